//! The agent's tools. Each has one type, which gives both its schema and its validation.

mod files;
mod shell;

use std::path::Path;
use std::{fmt, io};

use modrail::services::real_path;
use modrail::{Session, ToolAlias};
use schemars::{JsonSchema, schema_for};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use self::files::{Edit, ReadFile, WriteFile};
use self::shell::Shell;

pub const NAMES: [&str; 4] = ["read_file", "write_file", "edit", "run_shell_command"];

/// The most bytes of one result that the model is given.
pub const OUTPUT_BUDGET: usize = 64 << 10;

/// The output, or the error.
pub type Output = Result<String, String>;

/// A call whose arguments are valid, with its paths resolved.
pub enum Action {
    Read(ReadFile),
    Write(WriteFile),
    Edit(Edit),
    Shell(Shell),
}

/// The names that Claude Code has for these tools, which many Mods match.
pub fn aliases() -> Vec<ToolAlias> {
    let printed = json!({ "stdout": "", "stderr": "", "interrupted": false });
    vec![
        ToolAlias::new("run_shell_command", "Bash")
            .argument("is_background", "run_in_background")
            .result(&printed, "stdout"),
        ToolAlias::new("read_file", "Read")
            .result(&json!({ "type": "text", "file": {} }), "file.content"),
        ToolAlias::new("write_file", "Write"),
        ToolAlias::new("edit", "Edit"),
    ]
}

/// These tools, and those that Mods have registered.
pub fn definitions(session: &Session) -> Vec<Json> {
    fn schema<T: JsonSchema>() -> Json {
        schema_for!(T).to_value()
    }
    let schemas =
        [schema::<ReadFile>(), schema::<WriteFile>(), schema::<Edit>(), schema::<Shell>()];
    let define = |name: &str, description: Json, parameters: Json| {
        json!({
            "type": "function",
            "function": { "name": name, "description": description, "parameters": parameters },
        })
    };
    let own = NAMES.into_iter().zip(schemas).map(|(name, mut schema)| {
        let parameters = json!({
            "type": "object",
            "properties": schema["properties"],
            "required": schema["required"],
        });
        define(name, schema["description"].take(), parameters)
    });
    let of_mods = session
        .tools()
        .into_iter()
        .map(|tool| define(&tool.name, tool.description.into(), tool.input_schema));
    own.chain(of_mods).collect()
}

/// Keeps the beginning and the end of a text that is too long.
pub fn within_budget(text: String) -> String {
    // The margin is for notes such as the one below, so that a text is cut only once.
    if text.len() <= OUTPUT_BUDGET + 512 {
        return text;
    }
    let (head, tail) = (
        text.floor_char_boundary(OUTPUT_BUDGET / 2),
        text.ceil_char_boundary(text.len() - OUTPUT_BUDGET / 2),
    );
    let lines_before = |at: usize| text[..at].matches('\n').count();
    format!(
        "{}\n[{} bytes left out, from line {} to line {}]\n{}",
        &text[..head],
        tail - head,
        lines_before(head) + 1,
        lines_before(tail) + 1,
        &text[tail..]
    )
}

fn typed<T: DeserializeOwned>(input: &Json) -> Result<T, String> {
    serde_path_to_error::deserialize(input).map_err(|error| error.to_string())
}

impl Action {
    pub fn parse(name: &str, input: &Json, workspace: &Path) -> Result<Self, String> {
        let mut action = match name {
            "read_file" => Self::Read(typed(input)?),
            "write_file" => Self::Write(typed(input)?),
            "edit" => Self::Edit(typed(input)?),
            _ => Self::Shell(typed::<Shell>(input)?.validated()?),
        };
        let path = match &mut action {
            Self::Read(ReadFile { file_path, .. })
            | Self::Write(WriteFile { file_path, .. })
            | Self::Edit(Edit { file_path, .. }) => file_path,
            Self::Shell(shell) => shell.directory.get_or_insert_default(),
        };
        *path =
            real_path(workspace, path).map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(action)
    }

    pub fn changed_file(&self) -> Option<&Path> {
        match self {
            Self::Write(WriteFile { file_path, .. }) | Self::Edit(Edit { file_path, .. }) => {
                Some(file_path)
            }
            _ => None,
        }
    }

    /// A file tool is brief, so it is let finish. A command is ended when `cancelled` is ready.
    /// At most `capture` bytes of the output are kept.
    pub async fn run(self, capture: usize, cancelled: impl Future<Output = ()>) -> Output {
        let (path, work): (_, Box<dyn FnOnce() -> io::Result<String> + Send>) = match self {
            Self::Shell(shell) => return shell.run(capture, cancelled).await,
            Self::Read(read) => (read.file_path.clone(), Box::new(move || read.run(capture))),
            Self::Write(write) => (write.file_path.clone(), Box::new(|| write.run())),
            Self::Edit(edit) => (edit.file_path.clone(), Box::new(|| edit.run())),
        };
        let result =
            tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(error.into()));
        result.map_err(|error| format!("{}: {error}", path.display()))
    }
}

/// What the user is asked to approve, whole.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(read) => write!(f, "{}", read.file_path.display()),
            Self::Write(write) => {
                write!(f, "{} becomes:\n{}", write.file_path.display(), write.content)
            }
            Self::Edit(edit) => {
                let which = if edit.replace_all { "each" } else { "one" };
                write!(
                    f,
                    "in {}, {which}:\n{}\nbecomes:\n{}",
                    edit.file_path.display(),
                    edit.old_string,
                    edit.new_string
                )
            }
            Self::Shell(shell) => write!(
                f,
                "in {}:\n{}",
                shell.directory.clone().unwrap_or_default().display(),
                shell.command
            ),
        }
    }
}
