//! What the model reads before the conversation: the system prompt, and the context blocks.

use std::path::Path;

use modrail_bus::Value;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::Mods;
use super::events::text_of;
use crate::{Capability, Error, Notice};

const INSTRUCTION_FILES: [&str; 4] =
    ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"];
const LARGEST_INSTRUCTION_FILE: u64 = 256 << 10;

fn joined(items: &Value) -> String {
    let texts = items.items().iter().filter_map(|item| item.get("text").as_str());
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

impl Mods {
    /// The instruction files from the top of the file system down to the workspace.
    fn instruction_files(&self) -> Vec<Json> {
        let mut seen = Vec::new();
        let mut read = |folder: &Path, name: &str| {
            // A link out of its folder could draw any of the user's files into a request.
            let path =
                folder.join(name).canonicalize().ok().filter(|path| path.starts_with(folder))?;
            let metadata =
                path.metadata().ok().filter(|file| file.is_file() && !seen.contains(&path))?;
            if metadata.len() > LARGEST_INSTRUCTION_FILE {
                let why =
                    format!("{} is not read, since it is larger than 256 KiB", path.display());
                self.notify_once(Notice::WithoutEffect(why));
                return None;
            }
            let content = String::from_utf8_lossy(&std::fs::read(&path).ok()?).into_owned();
            let kind = if name.contains("local") { "local" } else { "project" };
            seen.push(path.clone());
            let content = content.trim_start_matches('\u{feff}');
            Some(json!({ "path": path.to_string_lossy(), "kind": kind, "content": content }))
        };
        let folders: Vec<_> = self.workspace().ancestors().collect();
        let places = folders
            .into_iter()
            .rev()
            .flat_map(|folder| INSTRUCTION_FILES.map(|name| (folder, name)));
        places.filter_map(|(folder, name)| read(folder, name)).collect()
    }

    /// `prompt.context`. A host with a history of its own also has its own instruction files.
    pub(super) async fn context_blocks(
        &self,
        cancel: &CancellationToken,
    ) -> Result<Vec<String>, Error> {
        let mut input = json!({ "blocks": [] });
        if self.has(Capability::Conversation) {
            let files = self.instruction_files();
            for file in &files {
                let facts = || json!({ "file_path": file["path"], "memory_type": "Project", "load_reason": "session_start" });
                self.classic("InstructionsLoaded", facts, Some(cancel)).await?.honours(&[]);
            }
            let quoted = |file: &Json| {
                let [path, content] =
                    ["path", "content"].map(|key| file[key].as_str().unwrap_or_default());
                format!("The instructions in {path}:\n\n{content}")
            };
            let text = files.iter().map(quoted).collect::<Vec<_>>().join("\n\n");
            let instructions =
                (!files.is_empty()).then(|| json!({ "name": "claudeMd", "text": text }));
            let today = format!(
                "Today's date is {}.",
                jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::now()).date()
            );
            input["blocks"] = instructions
                .into_iter()
                .chain([json!({ "name": "currentDate", "text": today })])
                .collect();
            input["instructionFiles"] = files.into();
        }
        let text = match self.pass("prompt.context", || input.clone(), Some(cancel)).await? {
            Some(answer) => joined(answer.value.get("blocks")),
            None => joined(Value::from_json(&input).unwrap_or_default().get("blocks")),
        };
        Ok(if text.is_empty() { Vec::new() } else { vec![text] })
    }

    /// The host's sections of the system prompt, as the `prompt.section` hooks leave them.
    pub(super) async fn sections(
        &self,
        instructions: &str,
        cancel: Option<&CancellationToken>,
    ) -> Result<Json, Error> {
        let mut sections = Vec::new();
        for (name, own, scope) in
            [("intro", Some(instructions), "shared"), ("memory", None, "session")]
        {
            let answer = self
                .pass("prompt.section", || json!({ "name": name, "text": own }), cancel)
                .await?;
            let text = answer.map_or(own.unwrap_or_default().to_owned(), |answer| {
                text_of(answer.value.get("text"))
            });
            if !text.is_empty() {
                sections.push(json!({ "id": name, "text": text, "scope": scope }));
            }
        }
        Ok(json!({ "sections": sections }))
    }

    pub(super) async fn compose(
        &self,
        instructions: &str,
        cancel: &CancellationToken,
    ) -> Result<String, Error> {
        let unhooked = self.sections(instructions, Some(cancel)).await?;
        let input = || {
            let tools: Vec<_> =
                self.all_tools().iter().map(|tool| self.name_for_mods(&tool.name)).collect();
            let model = self.state().model.clone();
            json!({
                "model": model,
                "promptModel": model,
                "surfaces": self.surfaces(),
                "tools": tools,
                "outputStyle": null,
                "traits": [],
            })
        };
        let composed =
            match self.raise("prompt.compose", input, || unhooked.clone(), Some(cancel)).await? {
                Some(answer) => answer.value,
                None => Value::from_json(&unhooked).unwrap_or_default(),
            };
        Ok(joined(composed.get("sections")))
    }
}
