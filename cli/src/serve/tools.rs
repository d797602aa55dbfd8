//! `tool/call` and `tool/check`. The host checks, approves and runs each attempt when it is asked to.

use modrail::{
    Attempt, AttemptRecord, CancellationToken, ModTool, Session, ToolOutcome, ToolRequest,
    ToolResult, Verdict,
};
use rmcp::model::ErrorData;
use serde_json::{Value as Json, json};

use super::{Server, text};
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

/// `params` must be an object. Its input is taken out, since it may be large.
fn request_of(params: &mut Json) -> Result<ToolRequest, ErrorData> {
    let input = params["input"].take();
    let mut request = match params["isOfMod"] == true {
        true => ToolRequest::of_mod(&input),
        false => ToolRequest::new(text(params, "id")?, text(params, "tool")?, input),
    };
    if let Some(agent) = params["agentId"].as_str() {
        request = request.by_child_agent(agent);
    }
    if let Some(gate) = params.get("wrapperVerdict") {
        request = request.behind_wrapper(verdict_of(gate));
    }
    Ok(if params["isNativeOnly"] == true { request.native_only() } else { request })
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

pub(super) async fn check_alone(session: &Session, mut params: Json) -> Answer {
    let (request, native) = (request_of(&mut params)?, verdict_of(&params["verdict"]));
    Ok(session.check_tool(&request, native).await.to_answer().to_json())
}

fn describe(outcome: ToolOutcome<Json>) -> Json {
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
    answer["result"] = match outcome.result {
        ToolResult::Native(result) => result,
        _ => json!({ if outcome.is_error() { "error" } else { "output" }: outcome.text() }),
    };
    answer
}

impl Server {
    pub(super) async fn call_tool(
        &self,
        name: &str,
        session: &Session,
        mut params: Json,
        cancel: &CancellationToken,
    ) -> Answer {
        let request = request_of(&mut params)?.cancel_on(cancel.clone());
        let about = json!({ "session": name, "id": request.id(), "tool": request.tool() });
        let mut call = session.tool_call(request);
        while let Some(attempt) = call.next_attempt().await {
            self.attempt(attempt, &about, params["hasPermissions"] == true).await;
        }
        Ok(describe(call.outcome().await))
    }

    async fn attempt(
        &self,
        mut attempt: Attempt<'_, '_, Json>,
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
            if let Verdict::Ask(reason) = attempt.check(native).await {
                let mut question = about(attempt.input());
                question["reason"] = reason.into();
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
            result.unwrap_or_else(|error| json!({ "error": error.message }))
        };
        attempt.run(|input| async move { run(&input).await }).await;
    }
}
