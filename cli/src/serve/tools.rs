//! `tool/call` and `tool/check`. The host checks, approves and runs each attempt when it is asked to.

use modrail::{
    AttemptRecord, CallStep, CancellationToken, Decision, Ending, ModTool, PendingCall, Session,
    ToolInput, ToolReport, ToolRequest, ToolResponse, Verdict,
};
use rmcp::model::ErrorData;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Open, Server};
use crate::rpc::Answer;

pub(super) fn list(session: &Session) -> Json {
    let describe = |tool: ModTool| {
        json!({
            "name": tool.name,
            "plugin": tool.plugin,
            "description": tool.description,
            "inputSchema": tool.input_schema,
        })
    };
    session.tools().into_iter().map(describe).collect()
}

/// A misspelt flag is refused, since it could skip the host's own check.
#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct CallParams {
    session: String,
    turn: Option<String>,
    id: Option<String>,
    tool: Option<String>,
    input: Json,
    agent_id: Option<String>,
    has_permissions: bool,
    checks_rewrites: bool,
    is_native_only: bool,
    is_of_mod: bool,
    verdict: Json,
    wrapper_verdict: Option<Json>,
}

impl CallParams {
    fn request(self) -> Result<ToolRequest, ErrorData> {
        let mut request = match (self.is_of_mod, self.id, self.tool) {
            (true, ..) if self.input["tool"].is_string() => ToolRequest::of_mod(&self.input),
            (false, Some(id), Some(tool)) => ToolRequest::new(id, tool, self.input),
            _ => {
                let why = "give `id` and `tool`, or with `isOfMod` a Mod's event as `input`";
                return Err(ErrorData::invalid_params(why, None));
            }
        };
        if let Some(agent) = self.agent_id {
            request = request.by_child_agent(agent);
        }
        if let Some(verdict) = &self.wrapper_verdict {
            request = request.behind_wrapper(verdict_of(verdict));
        }
        Ok(if self.is_native_only { request.native_only() } else { request })
    }

    pub(super) fn begin(
        self,
        open: &Open,
        cancel: Option<&CancellationToken>,
    ) -> Result<PendingCall, ErrorData> {
        let turn = self.turn.as_deref().map(|id| open.turn(id)).transpose()?;
        let wants_check: fn(&ToolInput) -> bool = match (self.has_permissions, self.checks_rewrites)
        {
            (true, _) => |_| true,
            (false, true) => |call| call.is_changed,
            (false, false) => |_| false,
        };
        let mut request = self.request()?;
        if let Some(token) = cancel {
            request = request.cancel_on(token.clone());
        }
        let call = match turn {
            Some(turn) => turn.call(request),
            None => open.mods.call(request),
        };
        Ok(call.checking_only(wants_check))
    }
}

/// What the host says that its tool gave.
pub(super) fn response_of(mut said: Json) -> ToolResponse {
    let is_one_field = said.as_object().is_some_and(|fields| fields.len() == 1);
    let mut only_text = |key: &str| match said.get_mut(key) {
        Some(Json::String(text)) if is_one_field => Some(std::mem::take(text)),
        _ => None,
    };
    if let Some(text) = only_text("output") {
        ToolResponse::text(text)
    } else if let Some(text) = only_text("error") {
        ToolResponse::error(text)
    } else if said["isUnfinished"] == true {
        ToolResponse::unfinished()
    } else {
        let is_error = !said["error"].is_null();
        ToolResponse::record(said, is_error)
    }
}

/// Anything that is not clearly a verdict denies.
fn verdict_of(json: &Json) -> Verdict {
    let reason = json["reason"].as_str().unwrap_or("the host gave no reason").to_owned();
    match json["decision"].as_str() {
        Some("allow") => Verdict::Allow,
        Some("ask") => Verdict::Ask(reason),
        _ => Verdict::Deny(reason),
    }
}

pub(super) fn decision_of(mut said: Json) -> Decision {
    let decision = Decision::from(verdict_of(&said));
    match said.get_mut("input") {
        Some(input) => decision.with_input(input.take()),
        None => decision,
    }
}

pub(super) async fn check_alone(open: &Open, call: CallParams) -> Answer {
    let own = verdict_of(&call.verdict);
    Ok(open.mods.check_tool(call.request()?, own).await.to_answer().to_json())
}

/// A step of a parked call. The host has the input already, unless it has changed.
pub(super) fn about(call: &ToolInput, step: &str) -> Json {
    let mut about = json!({ "step": step, "isResultHeard": call.is_result_heard });
    if call.is_changed {
        about["input"] = Json::clone(&call.input);
    }
    about
}

/// The end of a call. Without `runs`, a result that no Mod has changed is not sent back.
pub(super) fn describe(report: &ToolReport, runs: Option<Vec<Json>>) -> Json {
    let attempt = |attempt: &AttemptRecord| {
        let mut described = json!({
            "hasRun": attempt.fate.has_run(),
            "rewrittenBy": attempt.rewritten_by,
            "tightenedBy": attempt.tightened_by,
        });
        if !attempt.rewritten_by.is_empty() {
            described["input"] = Json::clone(&attempt.input);
        }
        described
    };
    let kind = match report.ending {
        Ending::Native => "native",
        Ending::Supplied => "supplied",
        Ending::Denied => "denied",
        Ending::Refused => "refused",
        _ => "failed",
    };
    let mut answer = json!({
        "kind": kind,
        "by": report.by,
        "isError": report.is_error,
        "context": report.context,
        "attempts": report.attempts.iter().map(attempt).collect::<Json>(),
    });
    if runs.is_none() {
        answer["run"] = report.run.into();
    }
    // A Mod's change to an output that is not text keeps the form that the host gave it.
    let changed = report.result().and_then(Result::ok).and_then(|result| result.get("output"));
    answer["result"] = match changed.filter(|output| !output.is_string() && !report.is_error) {
        _ if report.ending == Ending::Native => {
            runs.zip(report.run).and_then(|(runs, run)| runs.into_iter().nth(run)).into()
        }
        Some(output) => json!({ "output": output }),
        None => json!({ if report.is_error { "error" } else { "output" }: report.text }),
    };
    answer
}

impl Server {
    pub(super) async fn call_tool(
        &self,
        open: &Open,
        params: CallParams,
        cancel: &CancellationToken,
    ) -> Answer {
        let stop = open.ended.child_token();
        let call = params.begin(open, Some(&stop))?;
        let mut outcome = Box::pin(self.take_steps(&open.name, call));
        if let Some(outcome) = cancel.run_until_cancelled(&mut outcome).await {
            return Ok(outcome);
        }
        stop.cancel();
        Ok(outcome.await)
    }

    /// Asks the host about a step. Gives `None` if nobody waits for that any more.
    async fn ask_about(
        &self,
        method: &str,
        session: &str,
        call: &ToolInput,
        mut params: Json,
    ) -> Option<Answer> {
        params["session"] = session.into();
        params["id"] = call.id.as_str().into();
        params["tool"] = call.tool.as_str().into();
        params["input"] = Json::clone(&call.input);
        call.cancellation.run_until_cancelled(self.host.ask(method, params)).await
    }

    async fn take_steps(&self, session: &str, mut call: PendingCall) -> Json {
        let mut runs = Vec::new();
        loop {
            match call.step().await {
                CallStep::Done(report) => return describe(&report, Some(runs)),
                CallStep::Check(check) => {
                    if let Some(said) =
                        self.ask_about("host/check", session, &check, json!({})).await
                    {
                        call.decide(decision_of(
                            said.unwrap_or_else(|error| json!({ "reason": error.message })),
                        ));
                    }
                }
                CallStep::Approve(asked) => {
                    let question =
                        json!({ "reason": asked.reason, "needsPerson": asked.needs_person });
                    match self.ask_about("host/approve", session, &asked.call, question).await {
                        Some(Ok(Json::Bool(true))) => call.approve(),
                        _ => call.refuse(asked.unanswered()),
                    }
                }
                CallStep::Run(run) => {
                    let said = self.ask_about("host/run", session, &run, json!({})).await;
                    let said = said.unwrap_or_else(|| Ok(json!({ "error": "it was cancelled" })));
                    let said = said.unwrap_or_else(|error| json!({ "error": error.message }));
                    call.finish(response_of(said.clone()));
                    runs.push(said);
                }
                _ => call.refuse("The call has a step that this protocol lacks."),
            }
        }
    }
}
