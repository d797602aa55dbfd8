//! What an agent's hook tells and is told, in no agent's form.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// When a hook runs. The two plugins use these names as they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    Start,
    Prompt,
    SystemPrompt,
    BeforeTool,
    AfterTool,
    /// A tool has failed, and the agent takes no other result in its place.
    ToolFailed,
    Stop,
    Interrupt,
    End,
    /// The agent wants the Mods' tools and commands.
    List,
    RunTool,
    RunCommand,
}

impl Moment {
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// Whether something unchecked would run or reach the model, if the Mods cannot be asked.
    pub fn is_gate(self) -> bool {
        matches!(
            self,
            Self::Prompt | Self::BeforeTool | Self::AfterTool | Self::RunTool | Self::RunCommand
        )
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    /// Which of the agent's conversations it is of, if one process has several.
    pub conversation: String,
    pub subagent: Option<String>,
    pub model: Option<String>,
    pub id: Option<String>,
    /// Where a patch's relative paths start, if that is not the workspace.
    pub folder: Option<String>,
    /// A tool or a command.
    pub name: String,
    pub input: Json,
    /// A prompt, a result, an answer or a command's arguments.
    pub text: String,
    pub is_error: bool,
}

/// What the agent is to do. Whatever is not set stays as it is.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    /// Why the prompt or the call may not go on, or why the turn may not end.
    pub refusal: Option<String>,
    /// Why a person must approve the call.
    pub question: Option<String>,
    pub input: Option<Json>,
    /// What takes the place of the event's text.
    pub text: Option<String>,
    pub is_error: bool,
    /// What the model is to read as well.
    pub context: Vec<String>,
    /// What the user is to read.
    pub messages: Vec<String>,
    /// The Mods' tools and commands, or the prompt that a command has come to.
    pub data: Json,
}

impl Outcome {
    pub fn refusing(reason: impl Into<String>) -> Self {
        Self { refusal: Some(reason.into()), ..Self::default() }
    }

    /// What keeps a gate closed when the Mods cannot be asked.
    pub fn failure(moment: Moment, why: &str) -> Self {
        let message = format!("modrail could not ask the Mods: {why}. See `modrail doctor`.");
        let mut outcome = match moment {
            Moment::AfterTool => {
                let text = format!("The tool ran, but its result was withheld, since {message}");
                Self { text: Some(text), is_error: true, ..Self::default() }
            }
            _ if moment.is_gate() => Self::refusing(&message),
            _ => Self::default(),
        };
        outcome.messages.push(message);
        outcome
    }

    pub fn joined_context(&self) -> Option<String> {
        (!self.context.is_empty()).then(|| self.context.join("\n\n"))
    }

    /// The new result and the context as one, for an agent that drops a context beside a result.
    pub fn text_with_context(&self) -> Option<String> {
        let text =
            self.text.as_deref().map(|text| if text.is_empty() { "(no output)" } else { text })?;
        Some(
            [text.to_owned()]
                .into_iter()
                .chain(self.joined_context())
                .collect::<Vec<_>>()
                .join("\n\n"),
        )
    }
}
