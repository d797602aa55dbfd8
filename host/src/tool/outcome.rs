//! How a tool call ended: what was asked for, what ran, and who changed it.

use std::sync::Arc;

use modrail_bus::Value;
use modrail_bus::tool::Fate;
use modrail_bus::value::InexactInteger;
use serde_json::Value as Json;

use super::ToolOutput;
use crate::Error;

/// The host's own record of one attempt. No Mod can add, change or remove one.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AttemptRecord {
    /// The input that ran, or that was refused.
    pub input: Arc<Json>,
    /// The Mods that changed the input, outermost first.
    pub rewritten_by: Vec<String>,
    /// The Mod whose `tool.check` made the verdict stricter, if one did.
    pub tightened_by: Option<String>,
    /// What became of it.
    pub fate: Fate,
}

/// What to give the model.
#[derive(Debug, Clone, PartialEq)]
pub enum ToolResult<T> {
    /// The host's own output of one attempt, untouched.
    Native(T),
    /// A Mod gave its own result, in place of an attempt's or without one.
    Supplied {
        /// The `output` text.
        output: Option<String>,
        /// The `error` text.
        error: Option<String>,
        /// True also when the Mod replaced the output of an attempt that failed.
        is_error: bool,
        /// The Mod.
        by: Option<String>,
    },
    /// A Mod answered `{ deny }`.
    Denied {
        /// Its reason.
        reason: String,
        /// The Mod.
        by: Option<String>,
    },
    /// Validation, a verdict or a missing approval stopped the attempt, for this reason.
    Refused(String),
    /// The call was cancelled, passed a limit, or lost its worker.
    Failed(Error),
}

/// What a [`ToolResult::Supplied`] was made of, for a host whose results are more than text.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Replacement<T> {
    /// The host's own output that the Mod has replaced.
    pub original: T,
    pub(crate) record: Value,
}

impl<T: ToolOutput> Replacement<T> {
    /// The Mod's `result`, whole. Its large integers have the digits that they had in the original.
    pub fn record(&self) -> Result<Json, InexactInteger> {
        self.record.to_json_like(&self.original.record())
    }
}

/// The end of a tool call.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ToolOutcome<T> {
    /// The input that the model asked for.
    pub requested: Arc<Json>,
    /// Every attempt, in order, whatever the result.
    pub attempts: Vec<AttemptRecord>,
    /// What to give the model.
    pub result: ToolResult<T>,
    /// What the Mods want the model to read after it. Only the `full` profile has this.
    pub context: Vec<String>,
    /// If a Mod has replaced the output of an attempt: both of them.
    pub replacement: Option<Replacement<T>>,
}

impl<T: ToolOutput> ToolOutcome<T> {
    /// Whether the tool may have had effects.
    pub fn has_run(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.fate.has_run())
    }

    /// Whether the call counts as failed.
    pub fn is_error(&self) -> bool {
        match &self.result {
            ToolResult::Native(output) => output.is_error(),
            ToolResult::Supplied { is_error, .. } => *is_error,
            _ => true,
        }
    }

    /// The result as text for the model. A denial or failure after the tool has run says so.
    pub fn text(&self) -> String {
        let both = |output: Option<&str>, error: Option<&str>| {
            [output, error].into_iter().flatten().collect::<Vec<_>>().join("\n")
        };
        let reason = match &self.result {
            ToolResult::Native(output) => {
                return match output.record() {
                    Json::String(text) => text,
                    record => match (record["output"].as_str(), record["error"].as_str()) {
                        (None, None) => record.to_string(),
                        (output, error) => both(output, error),
                    },
                };
            }
            ToolResult::Supplied { output, error, .. } => {
                return both(output.as_deref(), error.as_deref());
            }
            ToolResult::Denied { reason, by: Some(plugin) } => {
                format!("Denied by {plugin}: {reason}")
            }
            ToolResult::Denied { reason, by: None } | ToolResult::Refused(reason) => reason.clone(),
            ToolResult::Failed(
                error @ (Error::GateClosed { .. } | Error::RequiredModFailed { .. }),
            ) if self.has_run() => error.withheld_result(),
            ToolResult::Failed(error) => format!("The call failed: {error}"),
        };
        if self.has_run() {
            format!("{reason}\nThe tool already ran, and its effects have not been undone.")
        } else {
            reason
        }
    }
}
