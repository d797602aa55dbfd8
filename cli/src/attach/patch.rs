//! A patch or a list of edits, as one `Write` or `Edit` for each file.

use std::path::Path;

use modrail::ToolInput;
use serde_json::{Value as Json, json};

use super::event::Event;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";

/// What a patch does to one file.
pub struct Section {
    /// Its lines as they were written.
    source: String,
    tool: &'static str,
    /// Its path as it was written, and as Mods see it.
    written: String,
    path: String,
    old: String,
    new: String,
    is_new_file: bool,
}

/// The calls that Mods see for one of the agent's.
pub enum Parts<'a> {
    Whole(&'a str, &'a Json),
    /// The input, the key that has the patch unless the input is its text, and its sections.
    Patch(&'a Json, Option<&'static str>, Vec<Section>),
    /// pi's `edit`, which has a list of replacements in one file.
    Edits(&'a Json),
}

fn sections_of(patch: &str, folder: Option<&str>) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for line in patch.lines() {
        // The agents find a header also among white space.
        let header = line.trim().strip_prefix("*** ").and_then(|header| header.split_once(':'));
        let opened = match header.map(|(action, path)| (action, path.trim().to_owned())) {
            Some(("Update File", path)) => Some(("Edit", path, false)),
            Some(("Add File", path)) => Some(("Write", path, true)),
            // A file that goes is written empty, and one that moves is written in its new place.
            Some(("Delete File" | "Move to", path)) => Some(("Write", path, false)),
            _ => None,
        };
        if let Some((tool, path, is_new_file)) = opened {
            sections.push(Section {
                source: String::new(),
                tool,
                path: Path::new(folder.unwrap_or_default())
                    .join(&path)
                    .to_string_lossy()
                    .into_owned(),
                written: path,
                old: String::new(),
                new: String::new(),
                is_new_file,
            });
        }
        let Some(section) = sections.last_mut().filter(|_| line.trim() != END) else { continue };
        section.source += &format!("{line}\n");
        if let Some(kept) = line.strip_prefix([' ', '-']) {
            section.old += &format!("{kept}\n");
        }
        if let Some(kept) = line.strip_prefix([' ', '+']) {
            section.new += &format!("{kept}\n");
        }
    }
    sections
}

impl Section {
    fn input(&self) -> Json {
        match self.tool {
            "Write" => json!({ "file_path": self.path, "content": self.new }),
            _ => json!({ "file_path": self.path, "old_string": self.old, "new_string": self.new }),
        }
    }

    /// Only a new file can be written anew, since an edit's hunks have been joined.
    fn rewritten(&self, run: &ToolInput) -> Option<String> {
        let path = run.input["file_path"].as_str().filter(|path| !path.contains(['\n', '\r']))?;
        let mut with_path = self.input();
        with_path["file_path"] = path.into();
        if with_path == *run.input {
            return Some(self.source.replacen(
                &format!(": {}", self.written),
                &format!(": {path}"),
                1,
            ))
            .filter(|source| source.contains(path));
        }
        let content = run.input["content"].as_str().filter(|_| self.is_new_file)?;
        Some(format!(
            "*** Add File: {path}\n{}",
            content.lines().map(|line| format!("+{line}\n")).collect::<String>()
        ))
    }
}

impl<'a> Parts<'a> {
    pub fn of(event: &'a Event) -> Result<Self, String> {
        let (tool, input) = (&*event.name, &event.input);
        if tool == "edit" && input.get("edits").is_some() {
            return input["edits"]
                .is_array()
                .then_some(Self::Edits(input))
                .ok_or("`edits` must be a list.".to_owned());
        }
        if tool != "apply_patch" {
            return Ok(Self::Whole(tool, input));
        }
        let key = ["command", "patchText", "input", "patch"]
            .into_iter()
            .find(|key| input[key].is_string());
        let patch = key.map_or(input, |key| &input[key]).as_str().unwrap_or_default();
        let sections = sections_of(patch, event.folder.as_deref());
        if sections.is_empty() {
            return Err("This patch names no file, so the Mods cannot check it.".to_owned());
        }
        Ok(Self::Patch(input, key, sections))
    }

    /// Each call's tool and input.
    pub fn calls(&self) -> impl Iterator<Item = (&'a str, Json)> {
        let calls = match self {
            Self::Whole(tool, input) => vec![(*tool, Json::clone(input))],
            Self::Patch(_, _, sections) => {
                sections.iter().map(|section| (section.tool, section.input())).collect()
            }
            Self::Edits(input) => {
                let joined = |key: &str| {
                    let edits = input["edits"].as_array().into_iter().flatten();
                    edits.filter_map(|edit| edit[key].as_str()).collect::<Vec<_>>().join("\n")
                };
                vec![(
                    "Edit",
                    json!({ "file_path": input["path"], "old_string": joined("oldText"), "new_string": joined("newText") }),
                )]
            }
        };
        calls.into_iter()
    }

    /// The agent's input for the calls as the Mods have left them, if it can say that.
    pub fn rejoined(&self, runs: &[ToolInput]) -> Option<Json> {
        let first = &runs.first()?.input;
        match self {
            Self::Whole(..) => Some(Json::clone(first)),
            Self::Patch(input, key, sections) => {
                let body: Option<String> = sections
                    .iter()
                    .zip(runs)
                    .map(|(section, run)| section.rewritten(run))
                    .collect();
                let mut input = Json::clone(input);
                let place = match key {
                    Some(key) => &mut input[key],
                    None => &mut input,
                };
                *place = format!("{BEGIN}\n{}{END}\n", body?).into();
                Some(input)
            }
            Self::Edits(input) => {
                let (_, mut shown) = self.calls().next()?;
                shown["file_path"] = first["file_path"].clone();
                let edits = match input["edits"].as_array()?.len() {
                    _ if shown == **first => input["edits"].clone(),
                    1 => {
                        json!([{ "oldText": first["old_string"], "newText": first["new_string"] }])
                    }
                    _ => return None,
                };
                Some(json!({ "path": first["file_path"], "edits": edits }))
            }
        }
    }
}
