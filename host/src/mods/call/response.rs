//! What a host's tool gave, and the form in which Claude Code's would have given it.

use std::path::Path;
use std::time::Duration;

use modrail_bus::Value;
use modrail_bus::tool::{self, Standard};
use serde_json::{Value as Json, json};
use similar::{ChangeTag, TextDiff};

use crate::ToolOutput;

/// A larger file is left out of the result of a change to it, so that the result can be shown.
const LARGEST_SHOWN_FILE: usize = 1 << 20;
const DIFF_TIME: Duration = Duration::from_millis(200);

#[derive(Debug, Clone)]
enum Content {
    /// It gets the form of its tool's result once that tool is known.
    Text(String),
    Record(Json),
}

/// The end of a tool's run.
///
/// ```
/// use modrail::ToolResponse;
/// let response: ToolResponse = std::fs::read_to_string("no such file").into();
/// assert!(response.is_error());
/// ```
#[derive(Debug, Clone)]
pub struct ToolResponse {
    content: Content,
    is_error: bool,
    is_unfinished: bool,
    /// The run that it is, or that a hook has made it of.
    pub(super) run: Option<usize>,
    /// The Mod that has made it.
    pub(super) changed_by: Option<String>,
}

fn patch(before: &str, after: &str) -> Json {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    let hunk = |operations: Vec<similar::DiffOp>| {
        let changes = operations.iter().flat_map(|operation| diff.iter_changes(operation));
        let line = |change: similar::Change<&str>| {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            format!("{sign}{}", change.value().trim_end_matches(['\r', '\n']))
        };
        let (first, last) = (operations.first()?, operations.last()?);
        Some(json!({
            "oldStart": first.old_range().start + 1,
            "oldLines": last.old_range().end - first.old_range().start,
            "newStart": first.new_range().start + 1,
            "newLines": last.new_range().end - first.new_range().start,
            "lines": changes.map(line).collect::<Vec<_>>(),
        }))
    };
    diff.grouped_ops(3).into_iter().filter_map(hunk).collect()
}

impl ToolResponse {
    fn of(content: Content, is_error: bool) -> Self {
        Self { content, is_error, is_unfinished: false, run: None, changed_by: None }
    }

    /// A plain output. Mods get it in the form of the standard tool, if the tool is one.
    pub fn text(text: impl Into<String>) -> Self {
        Self::of(Content::Text(text.into()), false)
    }

    /// A failure, which no Mod can turn into a success.
    pub fn error(text: impl Into<String>) -> Self {
        Self::of(Content::Text(text.into()), true)
    }

    /// A result that Mods see as it is.
    pub fn record(record: Json, is_error: bool) -> Self {
        Self::of(Content::Record(record), is_error)
    }

    /// No result yet, such as a request for more input. It ends the call, and no hook sees it.
    pub fn unfinished() -> Self {
        Self { is_unfinished: true, ..Self::text("") }
    }

    /// What `Read` gives for the lines of a file from `start_line` on, counted from 1.
    pub fn read(path: &Path, content: &str, start_line: usize, total_lines: usize) -> Self {
        let file = json!({
            "filePath": path.to_string_lossy(),
            "content": content,
            "numLines": content.matches('\n').count() + 1,
            "startLine": start_line,
            "totalLines": total_lines,
        });
        Self::record(json!({ "type": "text", "file": file }), false)
    }

    fn changed_file(path: &Path, before: Option<&str>, after: &str) -> Json {
        let shown = before.filter(|before| before.len().max(after.len()) <= LARGEST_SHOWN_FILE);
        json!({
            "filePath": path.to_string_lossy(),
            "originalFile": shown,
            "structuredPatch": shown.map_or(json!([]), |before| patch(before, after)),
            "userModified": false,
        })
    }

    /// What `Write` gives. `before` is `None` for a new file.
    pub fn wrote(path: &Path, before: Option<&str>, content: &str) -> Self {
        let mut result = Self::changed_file(path, before, content);
        result["type"] = if before.is_some() { "update" } else { "create" }.into();
        result["content"] = content.into();
        Self::record(result, false)
    }

    /// What `Edit` gives, for the file before and after it and the text that it replaced.
    pub fn edited(
        path: &Path,
        [before, after]: [&str; 2],
        [old, new]: [&str; 2],
        is_all: bool,
    ) -> Self {
        let mut result = Self::changed_file(path, Some(before), after);
        result["oldString"] = old.into();
        result["newString"] = new.into();
        result["replaceAll"] = is_all.into();
        Self::record(result, false)
    }

    /// Whether the tool failed.
    pub fn is_error(&self) -> bool {
        self.is_error
    }

    /// Gives a plain text the form of its tool's result.
    pub(super) fn shaped(mut self, standard: Option<Standard>, input: &Json) -> Self {
        let mut text = match self.content {
            Content::Text(text) => text,
            // A guard of a standard tool reads that tool's fields, and would miss a nested result.
            Content::Record(Json::Object(mut fields))
                if standard.is_some() && fields.len() == 1 && fields.contains_key("output") =>
            {
                match fields["output"].take() {
                    Json::String(text) => text,
                    output if standard == Some(Standard::Bash) && output["stdout"].is_string() => {
                        return Self { content: Content::Record(output), ..self };
                    }
                    output => output.to_string(),
                }
            }
            Content::Record(_) => return self,
        };
        let (mut record, key) = match standard {
            Some(_) if self.is_error => {
                return Self { content: Content::Record(text.into()), ..self };
            }
            None if self.is_error => (json!({}), "error"),
            Some(Standard::Bash) => {
                text.truncate(text.trim_end().len());
                (json!({ "stdout": "", "stderr": "", "interrupted": false }), "stdout")
            }
            Some(Standard::Read) => {
                let path = Path::new(input["file_path"].as_str().unwrap_or_default());
                let lines = text.matches('\n').count() + 1;
                return Self { run: self.run, ..Self::read(path, &text, 1, lines) };
            }
            Some(Standard::Write | Standard::Edit) => {
                (json!({ "filePath": input["file_path"], "structuredPatch": [] }), "output")
            }
            _ => (json!({}), "output"),
        };
        record[key] = text.into();
        self.content = Content::Record(record);
        self
    }

    /// The same run, with the result that a Mod has given it. A failure stays one.
    pub(super) fn changed_to(&self, record: Json, by: &str) -> Self {
        Self { content: Content::Record(record), changed_by: Some(by.to_owned()), ..*self }
    }

    pub(super) fn into_record(self) -> Json {
        match self.content {
            Content::Text(text) => text.into(),
            Content::Record(record) => record,
        }
    }

    /// What the model reads of it.
    pub(super) fn model_text(&self) -> String {
        match &self.content {
            Content::Text(text) => text.clone(),
            Content::Record(record) => match Value::from_json(record) {
                Ok(value) => tool::text_of(&value).as_str().unwrap_or_default().to_owned(),
                Err(_) => record.to_string(),
            },
        }
    }
}

impl ToolOutput for ToolResponse {
    fn record(&self) -> Json {
        match &self.content {
            Content::Text(text) => json!({ if self.is_error { "error" } else { "output" }: text }),
            Content::Record(record) => record.clone(),
        }
    }

    fn is_error(&self) -> bool {
        self.is_error
    }

    fn is_unfinished(&self) -> bool {
        self.is_unfinished
    }
}

impl From<String> for ToolResponse {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl<T: Into<ToolResponse>, E: std::fmt::Display> From<Result<T, E>> for ToolResponse {
    fn from(result: Result<T, E>) -> Self {
        result.map_or_else(|error| Self::error(error.to_string()), Into::into)
    }
}
