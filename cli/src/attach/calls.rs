//! A tool call of an agent: parked at its run by the hook before, and finished by the hook after.

use std::path::Path;

use modrail::services::real_path;
use modrail::{
    CallStep, Decision, Ending, PendingCall, Standard, ToolInput, ToolReport, ToolRequest,
    ToolResponse, Verdict,
};
use serde_json::Value as Json;

use super::agents::{EXIT_MARK, hold_output};
use super::event::{Event, Moment, Outcome};
use super::patch::Parts;
use super::session::AttachedSession;

/// Past this many, the oldest call whose after-event has not come is settled.
const MOST_OPEN: usize = 256;

/// A call that the agent has been let run.
pub struct OpenCall {
    conversation: String,
    is_of_subagent: bool,
    id: Option<String>,
    tool: String,
    /// What was asked for, and what runs. An agent without ids gives back one of them.
    inputs: [Json; 2],
    /// The parked calls that it has been taken apart into.
    parts: Vec<String>,
    is_held: bool,
}

/// Two hooks cannot give a Mod's own result without a run, so the model gets that as a refusal.
fn refusal_of(report: &ToolReport) -> String {
    match (&report.ending, &report.by) {
        (Ending::Supplied, Some(plugin)) => {
            format!("{plugin} answered in the tool's place:\n{}", report.text_with_context())
        }
        _ => report.text_with_context(),
    }
}

impl AttachedSession {
    fn standard_of(&self, tool: &str) -> Option<Standard> {
        self.mods.config().tools.iter().find(|own| own.name == tool)?.standard
    }

    /// An agent that could write modrail's home or hooks could switch its own guards off.
    fn check(&self, call: &ToolInput) -> Decision {
        let writes = self.standard_of(&call.tool).is_some_and(Standard::writes);
        let named =
            ["file_path", "filePath", "path"].iter().filter_map(|key| call.input[key].as_str());
        let mut paths = named
            .flat_map(|path| [path, path.trim_start_matches('@')])
            .flat_map(|path| {
                let in_home = path.strip_prefix("~/").zip(std::env::home_dir());
                [Path::new(path).to_owned()]
                    .into_iter()
                    .chain(in_home.map(|(rest, home)| home.join(rest)))
            })
            .map(|path| real_path(self.mods.workspace(), &path));
        if writes
            && paths.any(|path| path.is_ok_and(|path| self.mods.authority().is_hosts_own(&path)))
        {
            return Decision::invalid(
                "modrail keeps its own files, and the agent's hooks, from the agent's tools.",
            );
        }
        Verdict::Allow.into()
    }

    /// Takes a call up to its run. An error is what the model is told.
    async fn advance(
        &self,
        call: &mut PendingCall,
        question: &mut Option<String>,
    ) -> Result<ToolInput, String> {
        loop {
            match call.step().await {
                CallStep::Run(run) => return Ok(run),
                CallStep::Done(report) => return Err(refusal_of(&report)),
                CallStep::Check(check) => call.decide(self.check(&check)),
                // The agent asks before it runs anything.
                CallStep::Approve(asked) if self.agent.can_ask => {
                    *question = Some(asked.named_reason());
                    call.approve();
                }
                CallStep::Approve(asked) => call.refuse(format!(
                    "It needs a person's approval ({}), and a hook of {} cannot ask for that.",
                    asked.named_reason(),
                    self.agent.title
                )),
                _ => call.refuse("modrail cannot take this call further."),
            }
        }
    }

    pub async fn before_tool(&self, event: Event) -> Outcome {
        let parts = match Parts::of(&event) {
            Ok(parts) => parts,
            Err(why) => return Outcome::refusing(why),
        };
        let id = event.id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let mut outcome = Outcome::default();
        let mut calls = Vec::new();
        let mut runs = Vec::new();
        for (at, (tool, input)) in parts.calls().enumerate() {
            let id = if at == 0 { id.clone() } else { format!("{id}-{at}") };
            let mut call =
                self.begin_call(&event, ToolRequest::new(id, tool, input).at_most_once());
            match self.advance(&mut call, &mut outcome.question).await {
                Ok(run) => runs.push(run),
                Err(reason) => return self.refuse_all(calls, reason).await,
            }
            calls.push(call);
        }
        if runs.iter().any(|run| run.is_changed) {
            outcome.input = parts.rejoined(&runs);
            if outcome.input.is_none() {
                let reason = "A Mod has changed this edit in a way that cannot be put back into it. Write the whole file instead.";
                return self.refuse_all(calls, reason.to_owned()).await;
            }
        }
        let is_held = self.hold_if_unhooked(&event, &mut outcome);
        let open = OpenCall {
            inputs: [outcome.input.clone().unwrap_or_default(), event.input],
            conversation: event.conversation,
            is_of_subagent: event.subagent.is_some(),
            id: event.id,
            tool: event.name,
            parts: calls.iter().map(|call| call.id().to_owned()).collect(),
            is_held,
        };
        calls.into_iter().for_each(PendingCall::park);
        self.open_calls.borrow_mut().push(open);
        if self.open_calls.borrow().len() > MOST_OPEN {
            let oldest = self.open_calls.borrow_mut().remove(0);
            self.settle(oldest).await;
        }
        outcome
    }

    fn hold_if_unhooked(&self, event: &Event, outcome: &mut Outcome) -> bool {
        let is_guarded = || {
            self.mods.hears_results()
                || ["tool.check", "classic.PreToolUse"]
                    .iter()
                    .any(|name| self.mods.session().is_hooked(name))
        };
        if !self.agent.has_unhooked_streams
            || self.standard_of(&event.name) != Some(Standard::Bash)
            || !is_guarded()
        {
            return false;
        }
        let input = outcome.input.as_ref().unwrap_or(&event.input);
        let Some(held) = input["command"].as_str().and_then(hold_output) else { return false };
        outcome.input.get_or_insert_with(|| event.input.clone())["command"] = held.into();
        true
    }

    async fn refuse_all(&self, calls: Vec<PendingCall>, reason: String) -> Outcome {
        for mut call in calls {
            call.refuse(&reason);
            call.step().await;
        }
        // An agent takes a denial without a reason for none.
        Outcome::refusing(if reason.trim().is_empty() {
            "A Mod denied this call.".to_owned()
        } else {
            reason
        })
    }

    fn take_open_call(&self, event: &Event) -> Option<OpenCall> {
        let mut open = self.open_calls.borrow_mut();
        let is_of_tool = |call: &OpenCall| call.tool == event.name;
        let at = match &event.id {
            Some(_) => open.iter().position(|call| call.id == event.id),
            None => (open
                .iter()
                .position(|call| is_of_tool(call) && call.inputs.contains(&event.input)))
            .or_else(|| open.iter().position(is_of_tool)),
        };
        at.map(|at| open.remove(at))
    }

    pub async fn after_tool(&self, moment: Moment, event: Event) -> Outcome {
        let open = self.take_open_call(&event);
        let calls: Option<Vec<_>> = open
            .as_ref()
            .and_then(|open| open.parts.iter().map(|id| self.mods.resume(id)).collect());
        let Some(calls) = calls else {
            let is_heard = self.mods.hears_results() && moment == Moment::AfterTool;
            return if is_heard {
                Outcome::failure(moment, "they were started afresh while it ran")
            } else {
                Outcome::default()
            };
        };
        let last_line = event.text.trim_end().lines().next_back().unwrap_or_default();
        let is_error = event.is_error
            || (open.is_some_and(|open| open.is_held) && last_line.starts_with(EXIT_MARK));
        let mut outcome = Outcome { is_error, ..Outcome::default() };
        for mut call in calls {
            let text = outcome.text.as_ref().unwrap_or(&event.text).clone();
            call.finish(if outcome.is_error {
                ToolResponse::error(text)
            } else {
                ToolResponse::text(text)
            });
            let report = call.run().await;
            outcome.context.extend(report.context.iter().cloned());
            if report.ending != Ending::Native {
                outcome.text = Some(report.text.clone());
                outcome.is_error = report.is_error;
            }
        }
        if let Some(turn) = self.turn(&event).filter(|_| event.subagent.is_none()) {
            outcome.context.extend(turn.take_context());
            if turn.must_stop() {
                outcome.context.push("A Mod has ended this turn. Call no more tools.".to_owned());
            }
        }
        if moment == Moment::ToolFailed && outcome.text.take().is_some() {
            outcome.messages.push(format!(
                "a Mod changed a tool's error, but {} sends the model the original",
                self.agent.title
            ));
        }
        outcome
    }

    async fn settle(&self, open: OpenCall) {
        for call in open.parts.iter().filter_map(|id| self.mods.resume(id)) {
            call.cancel().await;
        }
    }

    /// Ends the calls whose after-event has not come by the end of their turn.
    pub async fn settle_calls(&self, conversation: &str) {
        // A subagent can outlast the turn that started it.
        let is_over =
            |call: &mut OpenCall| call.conversation == conversation && !call.is_of_subagent;
        let over: Vec<_> = self.open_calls.borrow_mut().extract_if(.., is_over).collect();
        for open in over {
            self.settle(open).await;
        }
    }
}
