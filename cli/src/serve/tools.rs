//! `tool/call` and `tool/check`. The host checks, approves and runs each attempt when it is asked to.

use modrail::{
    Attempt, AttemptRecord, CancellationToken, ModTool, Session, ToolOutcome, ToolOutput,
    ToolRequest, ToolResult, Verdict,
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
pub struct Call {
    session: String,
    id: Option<String>,
    tool: Option<String>,
    input: Json,
    agent_id: Option<String>,
    has_permissions: bool,
    is_native_only: bool,
    is_of_mod: bool,
    verdict: Json,
    wrapper_verdict: Option<Json>,
}

impl Call {
    fn request(self) -> Result<ToolRequest, ErrorData> {
        let mut request = match (self.is_of_mod, self.id, self.tool) {
            (true, ..) if self.input["tool"].is_string() => ToolRequest::of_mod(&self.input),
            (false, Some(id), Some(tool)) => ToolRequest::new(id, tool, self.input),
            _ => {
                let why = "give `id` and `tool`, or with `isOfMod` a Mod's event as `input`";
                return Err(ErrorData::invalid_params(why, None));
            }
        };
        request = self.agent_id.into_iter().fold(request, ToolRequest::by_child_agent);
        request =
            self.wrapper_verdict.iter().map(verdict_of).fold(request, ToolRequest::behind_wrapper);
        Ok(if self.is_native_only { request.native_only() } else { request })
    }
}

/// What the host answered to `host/run`.
struct Ran(Json);

impl ToolOutput for Ran {
    fn record(&self) -> Json {
        self.0.record()
    }

    fn is_error(&self) -> bool {
        self.0.is_error()
    }

    fn is_unfinished(&self) -> bool {
        self.0["isUnfinished"] == true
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

pub(super) async fn check_alone(open: &Open, call: Call) -> Answer {
    let (native, request) = (verdict_of(&call.verdict), call.request()?);
    let native = open.rules.tighten(request.tool(), native);
    Ok(open.session.check_tool(&request, native).await.to_answer().to_json())
}

/// A Mod's change to an output that is not text, in the form that the host gave it.
fn changed_structure(outcome: &ToolOutcome<Ran>) -> Option<Json> {
    let replacement = outcome.replacement.as_ref().filter(|_| !outcome.is_error())?;
    let original = replacement.original.0.get("output").filter(|output| !output.is_string());
    let output = original.and_then(|_| replacement.record().ok())?.get_mut("output")?.take();
    Some(json!({ "output": output }))
}

fn describe(outcome: ToolOutcome<Ran>) -> Json {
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
    let (kind, by) = match &outcome.result {
        ToolResult::Native(_) => ("native", &None),
        ToolResult::Supplied { by, .. } => ("supplied", by),
        ToolResult::Denied { by, .. } => ("denied", by),
        ToolResult::Refused(_) => ("refused", &None),
        ToolResult::Failed(_) => ("failed", &None),
    };
    let mut answer = json!({
        "kind": kind,
        "by": by,
        "isError": outcome.is_error(),
        "context": outcome.context,
        "attempts": outcome.attempts.iter().map(attempt).collect::<Json>(),
    });
    answer["result"] = match (changed_structure(&outcome), &outcome.result) {
        (Some(changed), _) => changed,
        (None, ToolResult::Native(Ran(result))) => result.clone(),
        _ => json!({ if outcome.is_error() { "error" } else { "output" }: outcome.text() }),
    };
    answer
}

impl Server {
    pub(super) async fn call_tool(
        &self,
        open: &Open,
        call: Call,
        cancel: &CancellationToken,
    ) -> Answer {
        let (stop, has_permissions) = (open.ended.child_token(), call.has_permissions);
        let mut about = json!({ "session": call.session });
        let request = call.request()?.cancel_on(stop.clone());
        (about["id"], about["tool"]) = (request.id().into(), request.tool().into());
        let denial = open.rules.denial(request.tool());
        // A call that can never run stays away from the Mods, which could answer it themselves.
        let request = if denial.is_some() { request.native_only() } else { request };
        let mut outcome = std::pin::pin!(async {
            let mut call = open.session.tool_call(request);
            while let Some(attempt) = call.next_attempt().await {
                match &denial {
                    Some(why) => attempt.refuse(why),
                    None => self.attempt(open, attempt, &about, has_permissions).await,
                }
            }
            describe(call.outcome().await)
        });
        if let Some(outcome) = cancel.run_until_cancelled(&mut outcome).await {
            return Ok(outcome);
        }
        stop.cancel();
        Ok(outcome.await)
    }

    async fn attempt(
        &self,
        open: &Open,
        mut attempt: Attempt<'_, '_, Ran>,
        call: &Json,
        has_permissions: bool,
    ) {
        let about = |input: &Json| {
            let mut about = call.clone();
            about["input"] = input.clone();
            about
        };
        let cancelled = attempt.cancelled();
        let decide = async {
            let mut native = Verdict::Allow;
            if has_permissions {
                let said = self.host.ask("host/check", about(attempt.input())).await;
                let said = said.unwrap_or_else(|error| json!({ "reason": error.message }));
                native = verdict_of(&said);
                said.get("input").into_iter().for_each(|input| attempt.rebuild(input.clone()));
            }
            let native = open.rules.tighten(call["tool"].as_str().unwrap_or_default(), native);
            if let Verdict::Ask(reason) = attempt.check(native).await {
                let mut question = about(attempt.input());
                question["reason"] = reason.into();
                question["needsPerson"] = attempt.needs_person().into();
                if self.host.ask("host/approve", question).await == Ok(true.into()) {
                    attempt.approve();
                }
            }
        };
        tokio::select! {
            () = decide => {}
            () = cancelled => {}
        }
        let run = async |input: &Json| {
            let result = self.host.ask("host/run", about(input)).await;
            Ran(result.unwrap_or_else(|error| json!({ "error": error.message })))
        };
        attempt.run(|input| async move { run(&input).await }).await;
    }
}
