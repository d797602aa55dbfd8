//! How a call ended, and what the model is to read of it.

use std::sync::Arc;

use modrail_bus::value::InexactInteger;
use serde_json::{Value as Json, json};

use super::ToolResponse;
use super::stages::Stages;
use crate::mods::transcript::{Appending, Row, text_block, text_in};
use crate::mods::{Message, Progress};
use crate::{AttemptRecord, Error, ToolOutcome, ToolResult};

/// A larger result is kept in the transcript only as its text.
const LARGEST_KEPT_RESULT: usize = 64 << 10;

/// Whose result a call has.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    /// The tool's own, untouched. [`ToolReport::run`] says of which run.
    Native,
    /// A Mod's, in place of the tool's or without one.
    Supplied,
    /// None, since a Mod denied the call.
    Denied,
    /// None, since validation, a verdict or a missing approval stopped it.
    Refused,
    /// None, since it was cancelled, passed a limit or lost its worker.
    Failed(Error),
}

/// The end of a tool call.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ToolReport {
    /// The call's id.
    pub id: String,
    /// The tool, by the host's name.
    pub tool: String,
    /// The arguments that were asked for.
    pub requested: Arc<Json>,
    /// Whose result it has.
    pub ending: Ending,
    /// The Mod that supplied the result, or denied the call.
    pub by: Option<String>,
    /// What the model is to read.
    pub text: String,
    /// Whether the call counts as failed.
    pub is_error: bool,
    /// What the Mods want the model to read after it.
    pub context: Vec<String>,
    /// Which of the host's runs the result is or was made of, counted from 0.
    pub run: Option<usize>,
    /// Every attempt, in order.
    pub attempts: Vec<AttemptRecord>,
    /// Why a Mod wants the turn to end here, if one does.
    pub stop_reason: Option<String>,
    /// The subagent that made the call, if one did.
    pub agent_id: Option<String>,
    result: Option<Result<Json, InexactInteger>>,
}

/// Keeps the beginning and the end of a text that is too long.
fn cut(text: &str, limit: usize) -> Option<String> {
    // The margin is for a note such as the one below, so that a text is cut only once.
    if text.len() <= limit + 512 {
        return None;
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    let line_at = |at: usize| text[..at].matches('\n').count() + 1;
    Some(format!(
        "{}\n[{} bytes left out, from line {} to line {}]\n{}",
        &text[..head],
        tail - head,
        line_at(head),
        line_at(tail),
        &text[tail..]
    ))
}

impl ToolReport {
    /// The text, and then the context.
    pub fn text_with_context(&self) -> String {
        let parts = std::iter::once(&self.text).chain(&self.context).map(String::as_str);
        parts.collect::<Vec<_>>().join("\n\n")
    }

    /// The whole result as the Mods have left it, if there is more to it than [`Self::text`]. It is
    /// an error if a Mod has made one of its large integers ambiguous.
    pub fn result(&self) -> Option<Result<&Json, &InexactInteger>> {
        self.result.as_ref().map(Result::as_ref)
    }

    /// Whether a tool may have had effects.
    pub fn has_run(&self) -> bool {
        self.attempts.iter().any(|attempt| attempt.fate.has_run())
    }

    fn replace_text(&mut self, text: String, by: Option<String>) {
        self.text = text;
        self.result = None;
        if matches!(self.ending, Ending::Native | Ending::Supplied) {
            self.ending = Ending::Supplied;
            self.by = by;
        }
    }
}

impl Stages {
    fn read_outcome(&mut self, mut outcome: ToolOutcome<ToolResponse>) -> ToolReport {
        let text = match &outcome.result {
            ToolResult::Native(response) => response.model_text(),
            _ => outcome.text(),
        };
        let is_error = outcome.is_error();
        let mut run = outcome.replacement.as_ref().and_then(|replaced| replaced.original.run);
        let mut result = outcome.replacement.as_ref().map(crate::Replacement::record);
        let (ending, by) = match outcome.result {
            ToolResult::Native(mut response) => {
                run = response.run;
                let by = response.changed_by.take();
                result = Some(Ok(response.into_record()));
                (if by.is_none() && run.is_some() { Ending::Native } else { Ending::Supplied }, by)
            }
            ToolResult::Supplied { by, .. } => (Ending::Supplied, by),
            ToolResult::Denied { by, .. } => (Ending::Denied, by),
            ToolResult::Refused(_) => (Ending::Refused, None),
            ToolResult::Failed(error) => (Ending::Failed(error), None),
        };
        for attempt in &mut outcome.attempts {
            attempt.input = self.in_host_names(&attempt.input);
        }
        outcome.context.append(&mut self.context);
        ToolReport {
            id: self.request.id.clone(),
            tool: self.own_name.clone(),
            requested: self.in_host_names(&self.request.input),
            ending,
            by,
            text,
            is_error,
            context: outcome.context,
            run,
            attempts: outcome.attempts,
            stop_reason: self.stop_reason.take(),
            agent_id: self.request.agent.clone(),
            result,
        }
    }

    /// The last gate before the model: `session.append` hears the result and its context.
    async fn screen(&self, report: &mut ToolReport) {
        let row = Appending {
            door: "tool-result",
            role: "user",
            origin: json!({ "kind": "tool", "tool": self.request.tool }),
            agent_id: self.request.agent.as_deref(),
        };
        let content = || {
            let result = json!({
                "type": "tool_result",
                "tool_use_id": report.id,
                "content": report.text,
                "is_error": report.is_error,
            });
            [result].into_iter().chain(report.context.iter().map(|text| text_block(text))).collect()
        };
        match self.mods.append(row, content, None).await {
            Ok(None) => {}
            Ok(Some((blocks, by))) => {
                let is_result =
                    |block: &&crate::Value| block.get("type").as_str() == Some("tool_result");
                let text = match blocks.items().iter().find(is_result) {
                    Some(result) => {
                        let texts =
                            blocks.items().iter().filter_map(|block| block.get("text").as_str());
                        report.context = texts.map(str::to_owned).collect();
                        text_in(result.get("content"))
                    }
                    None => {
                        report.context.clear();
                        text_in(&blocks)
                    }
                };
                if text != report.text {
                    report.replace_text(text, by);
                }
            }
            Err(_) if matches!(report.ending, Ending::Failed(_)) => report.context.clear(),
            Err(error) => {
                let ran = if report.has_run() { "\nThe tool did run." } else { "" };
                report.replace_text(format!("{}{ran}", error.withheld_result()), None);
                report.is_error = true;
                report.context.clear();
            }
        }
    }

    pub(super) async fn report(mut self, outcome: ToolOutcome<ToolResponse>) -> ToolReport {
        let mut report = self.read_outcome(outcome);
        let notes = std::mem::take(&mut self.notes);
        let turn = self.turn.clone().filter(|_| !self.request.is_from_mod);
        match &turn {
            Some(turn) => self.mods.add_notes(&turn.transcript, notes).await,
            None => report.context.extend(notes),
        }
        if self.is_heard && !self.request.is_from_mod && !self.is_unfinished {
            self.screen(&mut report).await;
        }
        let limit = self.mods.config().max_result_bytes.filter(|_| !self.request.is_from_mod);
        if let Some(text) = limit.and_then(|limit| cut(&report.text, limit)) {
            report.text = text;
        }
        if let Some(turn) = turn {
            let message = Message::ToolResult {
                id: report.id.clone(),
                text: report.text_with_context(),
                is_error: report.is_error,
            };
            let result = report.result().filter(|_| report.text.len() <= LARGEST_KEPT_RESULT);
            let result = result.and_then(Result::ok).cloned().unwrap_or_default();
            turn.note_result(&report, Row { result, ..Row::of(message) });
        }
        self.mods.shared.agent.show(&self.mods, Progress::Called(&report)).await;
        report
    }
}
