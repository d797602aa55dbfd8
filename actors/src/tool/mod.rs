//! The host's side of a tool call. Tools run on the host's own task, and its output never leaves it.

mod attempt;
mod call;
mod lanes;
mod names;
mod outcome;
mod output;
mod request;

pub use self::attempt::Attempt;
pub use self::call::ToolCall;
pub(crate) use self::call::unless_cancelled;
pub(crate) use self::lanes::Lanes;
pub use self::outcome::{AttemptRecord, Replacement, ToolOutcome, ToolResult};
pub use self::output::ToolOutput;
pub use self::request::ToolRequest;

/// A tool that a Mod has registered, for the host to offer to its model.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModTool {
    /// `mcp__PLUGIN__NAME`.
    pub name: String,
    /// The Mod.
    pub plugin: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: serde_json::Value,
}
