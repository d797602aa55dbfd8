//! The stages of an attempt from its run on: `tool.run`, the tool, and the classic hooks after it.

use std::sync::Arc;
use std::time::Instant;

use modrail_actors::control::services::EndRequest;
use modrail_bus::tool::{self, Fate};
use modrail_bus::{Value, record};

use super::pending::StepAnswer;
use super::stages::{Halt, Passage, Stages};
use super::{CallStep, ToolResponse};
use crate::mods::events::{Answered, Happening, texts_of};
use crate::{Error, ToolOutput};

/// A run that the `tool.run` hooks have been shown.
struct ShownRun {
    response: ToolResponse,
    result: Value,
}

impl Stages {
    async fn run_tool(&mut self, passage: &mut Passage) -> Result<ToolResponse, Halt> {
        let call = self.for_host(passage);
        if call.cancellation.is_cancelled() {
            return Err(Halt::Cancelled);
        }
        let had_started = std::mem::replace(&mut passage.has_started, true);
        let mut response = if self.is_subagent() {
            self.mods.run_subagent(&call).await
        } else if self.is_skill() {
            self.mods.run_skill(&call).await
        } else {
            match self.ask_host(CallStep::Run(call)).await {
                Ok(StepAnswer::Ran(response)) => response,
                Ok(_) => ToolResponse::error("The host did not run this call."),
                Err(halt) => {
                    passage.has_started = had_started || matches!(halt, Halt::Cancelled);
                    return Err(halt);
                }
            }
        };
        self.is_unfinished = response.is_unfinished();
        response.run = Some(self.runs);
        self.runs += 1;
        Ok(response.shaped(self.standard(), &self.for_checks(&passage.record.input)))
    }

    /// What the model reads in place of a result that the hooks could not check.
    fn withhold(&self, error: &Error, passage: &Passage) -> ToolResponse {
        let text = format!("{}\nThe tool did run.", error.withheld_result());
        ToolResponse::error(text).shaped(self.standard(), &passage.record.input)
    }

    pub(super) async fn run_through_hooks(
        &mut self,
        passage: &mut Passage,
    ) -> Result<ToolResponse, Halt> {
        let began = Instant::now();
        let response = if self.is_heard && self.mods.is_hooked("tool.run") {
            Box::pin(self.raise_run(passage)).await?
        } else {
            self.run_tool(passage).await?
        };
        if !self.is_heard || self.is_unfinished {
            return Ok(response);
        }
        self.after_use(passage, response, began).await
    }

    /// The end of `tool.run`. An input that a hook has changed there is checked and approved anew.
    async fn run_for_hook(
        &mut self,
        passage: &mut Passage,
        event: &Value,
        end: &EndRequest,
    ) -> Result<ToolResponse, Halt> {
        let mut own = Passage {
            record: passage.record.clone(),
            withdrawal: passage.withdrawal.or(Some(&end.withdrawn)),
            has_started: false,
        };
        if end.input != *event {
            let input = self.request.rewritten(&tool::arguments_of(&end.input, event));
            let input = input
                .map_err(|why| Halt::Refused(format!("The call was not made, since {why}.")))?;
            own.rewrite(input, end.rewritten_by.clone());
            self.authorise(&mut own, None).await?;
        }
        let ran = self.run_tool(&mut own).await;
        passage.has_started |= own.has_started;
        if ran.is_ok() {
            passage.record = own.record;
        }
        ran
    }

    async fn raise_run(&mut self, passage: &mut Passage) -> Result<ToolResponse, Halt> {
        let mods = self.mods.clone();
        let event = self.flat_event(passage);
        let Some(mut open) = mods.open("tool.run", || event.clone())? else {
            return self.run_tool(passage).await;
        };
        let event = Value::from_json(&event).unwrap_or_default();
        let cancellation = self.for_host(passage).cancellation;
        let authorised = passage.record.clone();
        let mut runs: Vec<ShownRun> = Vec::new();
        let answer = loop {
            let end =
                match cancellation.run_until_cancelled(open.next()).await.ok_or(Halt::Cancelled)? {
                    Happening::End(end) => end,
                    Happening::Chunk(_) => continue,
                    Happening::Settled(Ok(answer)) => break answer,
                    Happening::Settled(Err(error)) if passage.has_started => {
                        return Ok(self.withhold(&error, passage));
                    }
                    Happening::Settled(Err(error)) => return Err(error.into()),
                };
            let response = match runs.last().filter(|_| self.request.runs_once) {
                Some(earlier) => self.refuse_second_run(&earlier.response.model_text(), passage),
                None => {
                    passage.record.input = Arc::clone(&authorised.input);
                    match self.run_for_hook(passage, &event, &end).await {
                        Ok(response) if self.is_unfinished => return Ok(response),
                        Ok(response) => response,
                        Err(Halt::Cancelled) if end.withdrawn.is_cancelled() => continue,
                        Err(Halt::Refused(reason)) if passage.has_started => {
                            ToolResponse::error(reason).shaped(self.standard(), &authorised.input)
                        }
                        Err(halt) => return Err(halt),
                    }
                }
            };
            let mut ledger = tool::Ledger::default();
            let fate = Fate::Ran { is_error: response.is_error() };
            let record = Value::from_json(&ToolOutput::record(&response)).ok();
            let shown = ledger.record(fate, record.clone(), &mods.session().shared().profile);
            // The ledger shows a notice in place of a result that is too large.
            let is_whole = record.as_ref() == Some(shown.get("result"));
            let response = if is_whole {
                response
            } else {
                response.changed_to(shown.get("result").to_json(), "modrail")
            };
            runs.push(ShownRun { response, result: shown.get("result").clone() });
            end.answer(Ok(shown.with("ref", runs.len())));
        };
        self.read_run_answer(&answer, runs, passage)
    }

    fn read_run_answer(
        &mut self,
        answer: &Answered<'_>,
        mut runs: Vec<ShownRun>,
        passage: &mut Passage,
    ) -> Result<ToolResponse, Halt> {
        if let Some(reason) = answer.text("deny") {
            passage.record.tightened_by.clone_from(&answer.by);
            if !passage.has_started {
                return Err(Halt::Refused(reason.to_owned()));
            }
            let text =
                format!("{reason}\nThe tool already ran, and its effects have not been undone.");
            return Ok(ToolResponse::error(text).shaped(self.standard(), &passage.record.input));
        }
        self.context.extend(texts_of(answer.value.get("context")));
        if *answer.value.get("isEnd") == Value::Bool(true) {
            self.stop_reason = Some(format!("{} ended the turn", answer.plugin()));
        }
        let result = answer.value.get("result");
        let selected =
            (1..=runs.len()).find(|number| *answer.value.get("ref") == Value::from(*number));
        runs.truncate(selected.unwrap_or(runs.len()));
        let says_error = *answer.value.get("isError") == Value::Bool(true);
        Ok(match runs.pop() {
            Some(run) if run.result == *result => run.response,
            Some(run) => self.with_result(&run.response, result, answer, passage),
            None => ToolResponse::record(result.to_json(), says_error)
                .changed_to(result.to_json(), answer.plugin()),
        })
    }

    fn with_result(
        &self,
        response: &ToolResponse,
        result: &Value,
        answer: &Answered<'_>,
        passage: &Passage,
    ) -> ToolResponse {
        match result.to_json_like(&ToolOutput::record(response)) {
            Ok(result) => response.changed_to(result, answer.plugin()),
            Err(why) => {
                let text = format!("The tool ran, but its result was withheld, since {why}.");
                ToolResponse::error(text).shaped(self.standard(), &passage.record.input)
            }
        }
    }

    /// `classic.PostToolUse`, or `classic.PostToolUseFailure`.
    async fn after_use(
        &mut self,
        passage: &Passage,
        response: ToolResponse,
        began: Instant,
    ) -> Result<ToolResponse, Halt> {
        let facts = || {
            let mut facts = self.classic_facts(passage);
            facts["duration_ms"] = (began.elapsed().as_millis() as u64).into();
            if response.is_error() {
                facts["error"] = response.model_text().into();
                facts["is_interrupt"] = false.into();
            } else {
                facts["tool_response"] = ToolOutput::record(&response);
            }
            facts
        };
        let name = if response.is_error() { "PostToolUseFailure" } else { "PostToolUse" };
        let raised = self.mods.classic(name, facts, self.request.cancel.as_ref());
        let answer = match passage.withdrawal.run_until_cancelled(raised).await {
            None | Some(Err(Error::Cancelled)) => return Err(Halt::Cancelled),
            Some(Err(error)) => return Ok(self.withhold(&error, passage)),
            Some(Ok(answer)) => answer,
        };
        let outputs = ["updatedToolOutput", "updatedMCPToolOutput"];
        answer.honours(&[
            outputs[0],
            outputs[1],
            "block",
            "additionalContext",
            "preventContinuation",
            "stopReason",
        ]);
        self.context.extend(answer.context());
        self.context.extend(answer.text("block").map(str::to_owned));
        self.stop_reason = self.stop_reason.take().or(answer.stop_reason());
        let updated =
            outputs.iter().map(|key| answer.value.get(key)).find(|output| !output.is_undefined());
        Ok(match updated {
            // A hook that gives only text must not leave hooks above it a result of another form.
            Some(text @ Value::String(_)) => {
                let like = Value::from_json(&ToolOutput::record(&response))
                    .unwrap_or(record! { "output": "" });
                let result = tool::with_text(&like, text.clone(), response.is_error());
                self.with_result(&response, &result, &answer, passage)
            }
            Some(result) => self.with_result(&response, result, &answer, passage),
            None => response,
        })
    }
}
