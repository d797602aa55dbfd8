//! Claude Code's own tools, whose names, arguments and results published Mods are written to.

use serde::{Deserialize, Serialize};

use crate::Value;

/// One of Claude Code's tools. A host maps its own onto these, so that Mods recognise them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Standard {
    /// Runs a shell command.
    Bash,
    /// Reads a file.
    Read,
    /// Creates a file, or replaces its content.
    Write,
    /// Replaces text in a file.
    Edit,
    /// Changes a cell of a notebook.
    NotebookEdit,
    /// Finds files by their names.
    Glob,
    /// Searches the content of files.
    Grep,
    /// Fetches a web page.
    WebFetch,
    /// Searches the web.
    WebSearch,
    /// Hands a task to a subagent.
    Agent,
    /// Replaces the list of tasks.
    TodoWrite,
    /// Puts questions to the user.
    AskUserQuestion,
}

/// An argument of a standard tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: &'static str,
    /// Its type, as TypeScript spells it.
    pub kind: &'static str,
    /// Whether every call has it.
    pub is_required: bool,
}

impl Standard {
    /// Every standard tool.
    pub const ALL: [Self; 12] = [
        Self::Bash,
        Self::Read,
        Self::Write,
        Self::Edit,
        Self::NotebookEdit,
        Self::Glob,
        Self::Grep,
        Self::WebFetch,
        Self::WebSearch,
        Self::Agent,
        Self::TodoWrite,
        Self::AskUserQuestion,
    ];

    /// Whether no call of it changes anything.
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::Read | Self::Glob | Self::Grep | Self::WebFetch | Self::WebSearch)
    }

    /// Its name, and its arguments. An optional one ends in `?`, and one without a type is a string.
    fn signature(self) -> (&'static str, &'static str) {
        match self {
            Self::Bash => {
                ("Bash", "command description? timeout?:number run_in_background?:boolean")
            }
            Self::Read => ("Read", "file_path offset?:number limit?:number"),
            Self::Write => ("Write", "file_path content"),
            Self::Edit => ("Edit", "file_path old_string new_string replace_all?:boolean"),
            Self::NotebookEdit => {
                ("NotebookEdit", "notebook_path new_source cell_id? cell_type? edit_mode?")
            }
            Self::Glob => ("Glob", "pattern path?"),
            Self::Grep => ("Grep", "pattern path? glob? type? output_mode? head_limit?:number"),
            Self::WebFetch => ("WebFetch", "url prompt?"),
            Self::WebSearch => {
                ("WebSearch", "query allowed_domains?:string[] blocked_domains?:string[]")
            }
            Self::Agent => {
                ("Agent", "prompt description? subagent_type? model? run_in_background?:boolean")
            }
            Self::TodoWrite => ("TodoWrite", "todos:any[]"),
            Self::AskUserQuestion => ("AskUserQuestion", "questions:any[]"),
        }
    }

    /// What Mods see as `e.tool`.
    pub fn name(self) -> &'static str {
        self.signature().0
    }

    /// The tool with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    /// Its arguments.
    pub fn parameters(self) -> impl Iterator<Item = Parameter> {
        self.signature().1.split(' ').map(|written| {
            let (name, kind) = written.split_once(':').unwrap_or((written, "string"));
            Parameter { name: name.trim_end_matches('?'), kind, is_required: !name.ends_with('?') }
        })
    }

    /// The argument that names its file or folder, if it has one.
    pub fn path_parameter(self) -> Option<&'static str> {
        self.parameters().map(|parameter| parameter.name).find(|name| name.ends_with("path"))
    }

    /// Whether it changes the file that it is given.
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::Edit | Self::NotebookEdit)
    }
}

/// Whether `data` is only `text` under some names, as many MCP servers repeat their output.
fn only_repeats(data: &Value, text: &Value) -> bool {
    match data.fields() {
        [] => data.as_str().is_some() && data == text,
        fields => fields.iter().all(|(_, field)| only_repeats(field, text)),
    }
}

/// What a model reads of a result, whichever tool it is of.
pub fn text_of(result: &Value) -> Value {
    let is_text = |value: &&Value| value.as_str().is_some();
    let strings = |keys: &[&str]| -> Vec<Value> {
        let is_not_empty = |value: &&Value| value.as_str().is_some_and(|text| !text.is_empty());
        keys.iter().map(|key| result.get(key)).filter(is_not_empty).cloned().collect()
    };
    let joined = |texts: Vec<Value>| match &texts[..] {
        // The string itself, so that a large output is not copied.
        [only] => only.clone(),
        _ => texts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n").into(),
    };
    let fields = || result.fields().iter().filter(|(_, value)| !value.is_undefined());
    let is_plain = fields().next().is_some()
        && fields().all(|(key, value)| match &**key {
            "output" | "error" => is_text(&value),
            "structuredContent" => only_repeats(value, result.get("output")),
            _ => false,
        });
    let blocks = if result.field("agentId").is_some() { result.get("content") } else { result };
    let is_text_block = |block: &Value| block.get("type").as_str() == Some("text");

    if is_text(&result) {
        result.clone()
    } else if is_plain {
        joined(strings(&["output", "error"]))
    } else if is_text(&result.get("stdout")) {
        joined(strings(&["stdout", "stderr"]))
    } else if let Some(content) = Some(result.get("file").get("content")).filter(is_text) {
        content.clone()
    } else if let (Some(path), Some(_)) =
        (result.get("filePath").as_str(), result.field("structuredPatch"))
    {
        let said = Some(result.get("output")).filter(is_text);
        said.map_or_else(|| format!("Saved {path}.").into(), Value::clone)
    } else if !blocks.items().is_empty() && blocks.items().iter().all(is_text_block) {
        joined(blocks.items().iter().map(|block| block.get("text").clone()).collect())
    } else if let [(key, output)] = result.fields()
        && &**key == "output"
    {
        output.to_string().into()
    } else {
        result.to_string().into()
    }
}

/// A result of the same form as `like`, which says `text` and has nothing of the old output.
pub fn with_text(like: &Value, text: Value, is_error: bool) -> Value {
    if like.as_str().is_some() {
        text
    } else if is_error {
        Value::record([("error", text)])
    } else if like.field("stdout").is_some() {
        like.with("stdout", text).with("stderr", "")
    } else if like.get("file").field("content").is_some() {
        like.with("file", like.get("file").with("content", text))
    } else {
        Value::record([("output", text)])
    }
}
