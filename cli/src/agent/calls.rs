//! One tool call through the Mods: each attempt is validated, checked, approved and run.

use std::path::PathBuf;

use modrail::{Attempt, Error, Fate, ToolOutcome, ToolRequest, ToolResult, Verdict};
use serde_json::{Value as Json, json};

use super::model::ToolUse;
use super::moments::texts;
use super::permissions::Permissions;
use super::tools::{self, Action, Output};
use super::{Approval, Turn};

pub struct ToolRunner {
    pub permissions: Permissions,
    pub workspace: PathBuf,
    /// The most bytes of output that a tool keeps.
    pub capture: usize,
}

pub struct Report {
    /// For the model.
    pub text: String,
    pub is_error: bool,
    /// Why the turn cannot go on, if it cannot.
    pub ends_turn: Option<Error>,
}

impl ToolRunner {
    pub async fn call(&self, turn: &Turn<'_>, call: &ToolUse) -> Report {
        let arguments = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
        let (input, fault) = match serde_json::from_str::<Json>(arguments) {
            Ok(input) if input.is_object() => (input, None),
            Ok(_) => (Json::Null, Some("The arguments must be a JSON object.".to_owned())),
            Err(error) => (Json::Null, Some(format!("The arguments are not valid JSON: {error}"))),
        };
        self.run(turn, ToolRequest::new(&call.id, &call.name, input), fault).await
    }

    pub async fn run(
        &self,
        turn: &Turn<'_>,
        request: ToolRequest,
        fault: Option<String>,
    ) -> Report {
        let (id, name) = (&request.id().to_owned(), &request.tool().to_owned());
        let is_of_mod = || turn.session.tools().iter().any(|tool| tool.name == *name);
        let refusal = if !tools::NAMES.contains(&name.as_str()) && !is_of_mod() {
            Some(format!("There is no tool {name}. The tools are {}.", tools::NAMES.join(", ")))
        } else {
            self.permissions.rules.denial(name).or(fault)
        };
        let request = request.cancel_on(turn.cancel.clone());
        // A call that can never run stays away from the Mods, but it still counts.
        let mut pending =
            turn.session.tool_call(if refusal.is_some() { request.native_only() } else { request });
        while let Some(attempt) = pending.next_attempt().await {
            match &refusal {
                Some(reason) => attempt.refuse(reason),
                None => self.attempt(turn, (id, name), attempt).await,
            }
        }
        let outcome = pending.outcome().await;
        let mut text = outcome.text();
        let mut is_error = outcome.is_error();
        let mut context = outcome.context.clone();
        if let Some(ran) = outcome.attempts.last().filter(|attempt| attempt.fate.has_run()) {
            let mut facts =
                json!({ "tool_name": name, "tool_use_id": id, "tool_input": *ran.input });
            facts[if is_error { "error" } else { "tool_response" }] = text.as_str().into();
            let event = if is_error { "PostToolUseFailure" } else { "PostToolUse" };
            match turn.classic(event, facts).await {
                Ok(after) => {
                    let added = texts(&after["additionalContext"]).chain(after["block"].as_str());
                    context.extend(added.map(str::to_owned));
                }
                Err(error) => {
                    text = format!("{}\nThe tool did run.", error.withheld_result());
                    is_error = true;
                    context.clear();
                }
            }
        }
        let mut text = tools::within_budget(text);
        context.iter().for_each(|more| text += &format!("\n\n{more}"));
        turn.printer.tool_call(&summary(name, &outcome), &details((id, name), &outcome, &text));
        let ends_turn = match outcome.result {
            ToolResult::Failed(error @ Error::ToolCallLimit(_)) => Some(error),
            _ => turn.session.ended().or(turn.cancel.is_cancelled().then_some(Error::Cancelled)),
        };
        Report { text, is_error, ends_turn }
    }

    async fn attempt(
        &self,
        turn: &Turn<'_>,
        (id, name): (&str, &str),
        mut attempt: Attempt<'_, '_, Output>,
    ) {
        if !tools::NAMES.contains(&name) {
            return attempt
                .refuse(format!("The Mod that registered {name} did not answer this call."));
        }
        let mut before = Json::Null;
        if turn.session.is_hooked("classic.PreToolUse") {
            let mut event = Json::clone(attempt.input());
            (event["tool"], event["tool_use_id"]) = (name.into(), id.into());
            before = turn
                .raise("classic.PreToolUse", event, json!({}))
                .await
                .unwrap_or_else(|error| json!({ "deny": error.to_string() }));
        }
        if let Some(reason) = before["deny"].as_str() {
            return attempt.refuse(reason);
        }
        if before["updatedInput"].is_object() {
            attempt.rebuild(before["updatedInput"].take());
        }
        let action = match Action::parse(name, attempt.input(), &self.workspace) {
            Ok(action) => action,
            Err(why) => {
                return attempt.refuse(format!("The arguments of {name} are not valid: {why}"));
            }
        };
        let asked_before = before["ask"].as_str();
        let verdict = match (asked_before, self.permissions.verdict(name, &action)) {
            (Some(added), Verdict::Ask(own)) => Verdict::Ask(format!("{added}; {own}")),
            (Some(added), Verdict::Allow) => Verdict::Ask(added.to_owned()),
            (_, own) => own,
        };
        if let Verdict::Ask(why) = attempt.check(verdict).await {
            let needs_person = asked_before.is_some() || attempt.needs_person();
            if needs_person || !self.permissions.mode_approves(&action, turn.authority) {
                let facts = json!({ "tool_name": name, "tool_input": **attempt.input() });
                // A Mod can refuse here, but only the user can approve.
                let decision = match turn.classic("PermissionRequest", facts).await {
                    Ok(mut answer) => answer["decision"].take(),
                    Err(error) => return attempt.refuse(error.to_string()),
                };
                let asker =
                    attempt.tightened_by().map(|plugin| format!("{plugin}: ")).unwrap_or_default();
                if decision["behavior"] == "deny" {
                    return attempt.refuse(
                        decision["message"].as_str().unwrap_or("A Mod refused the permission."),
                    );
                }
                if !turn.approver.is_present() {
                    let remedy = if needs_person {
                        "Only a person can answer a Mod's question, so use a terminal."
                    } else {
                        "See --approval-mode and permissions.allow."
                    };
                    return attempt.refuse(format!(
                        "{name} needs approval ({asker}{why}), and nobody could be asked. {remedy}"
                    ));
                }
                let changed = changed_by(attempt.rewritten_by());
                turn.printer.end_stream();
                let question = format!("{name}{changed} needs approval ({asker}{why})\n{action}");
                let approval = tokio::select! {
                    approval = turn.approver.ask(&question, "Allow it? [y/N] ") => approval,
                    () = attempt.cancelled() => return,
                };
                match approval {
                    Approval::Given | Approval::Always => {}
                    Approval::Declined => {
                        return attempt.refuse(format!("The user declined this call of {name}."));
                    }
                    Approval::Interrupted => return turn.cancel.cancel(),
                }
            }
            attempt.approve();
        }
        let cancelled = attempt.cancelled();
        attempt.run_to_end(|_| action.run(self.capture, cancelled)).await;
    }
}

fn changed_by(plugins: &[String]) -> String {
    if plugins.is_empty() {
        String::new()
    } else {
        format!(", as changed by {},", plugins.join(" and "))
    }
}

fn summary(name: &str, outcome: &ToolOutcome<Output>) -> String {
    let last = outcome.attempts.last();
    let named = |plugin: &Option<String>| plugin.clone().unwrap_or_else(|| "a Mod".to_owned());
    let ending = match (&outcome.result, last.and_then(|attempt| attempt.tightened_by.as_ref())) {
        (ToolResult::Native(Ok(_)), _) => "ran".to_owned(),
        (ToolResult::Native(Err(_)), _) => "ran and failed".to_owned(),
        (ToolResult::Supplied { by: None, .. }, _) => "ran, but its result was withheld".to_owned(),
        (ToolResult::Supplied { by, .. }, _) => format!("got its result from {}", named(by)),
        (ToolResult::Denied { by, .. }, _) => format!("was denied by {}", named(by)),
        (ToolResult::Refused(_), Some(plugin)) => format!("was refused after a check by {plugin}"),
        (ToolResult::Refused(_), None) => "was refused".to_owned(),
        (ToolResult::Failed(error), _) => format!("failed: {error}"),
    };
    let retries = if outcome.attempts.len() > 1 {
        format!(" ({} attempts)", outcome.attempts.len())
    } else {
        String::new()
    };
    format!(
        "* {name}{} {ending}{retries}",
        changed_by(last.map_or(&[], |attempt| &attempt.rewritten_by))
    )
}

fn details((id, name): (&str, &str), outcome: &ToolOutcome<Output>, text: &str) -> Json {
    let attempts = outcome.attempts.iter().map(|attempt| {
        let fate = match attempt.fate {
            Fate::Ran { .. } => "ran",
            Fate::Refused(_) => "refused",
            Fate::Cancelled { had_started: true } => "interrupted",
            Fate::Cancelled { had_started: false } => "cancelled",
        };
        json!({
            "input": *attempt.input,
            "rewritten_by": attempt.rewritten_by,
            "tightened_by": attempt.tightened_by,
            "fate": fate,
        })
    });
    let answered_by = match &outcome.result {
        ToolResult::Supplied { by, .. } | ToolResult::Denied { by, .. } => by.as_deref(),
        _ => None,
    };
    json!({
        "tool": name,
        "tool_use_id": id,
        "requested": *outcome.requested,
        "attempts": attempts.collect::<Vec<_>>(),
        "answered_by": answered_by,
        "is_error": outcome.is_error(),
        "text": text,
    })
}
