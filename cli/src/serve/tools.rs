//! `tool/call` and `tool/check`. The host checks, approves and runs each attempt when it is asked to.

use modrail::{Attempt, CancellationToken, Session, ToolRequest, ToolResult, Verdict};
use rmcp::model::ErrorData;
use serde_json::{Value as Json, json};

use super::{Server, text};
use crate::rpc::Answer;

fn request_of(params: &Json) -> Result<ToolRequest, ErrorData> {
    let request =
        ToolRequest::new(text(params, "id")?, text(params, "tool")?, params["input"].clone());
    Ok(params["agentId"].as_str().into_iter().fold(request, ToolRequest::by_child_agent))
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

pub(super) async fn check_alone(session: &Session, params: &Json) -> Answer {
    Ok(session
        .check_tool(&request_of(params)?, verdict_of(&params["verdict"]))
        .await
        .to_answer()
        .to_json())
}

impl Server {
    pub(super) async fn call_tool(
        &self,
        session: &Session,
        params: &Json,
        cancel: &CancellationToken,
    ) -> Answer {
        let mut call = session.tool_call(request_of(params)?.cancel_on(cancel.clone()));
        while let Some(attempt) = call.next_attempt().await {
            self.attempt(attempt, params).await;
        }
        let outcome = call.outcome().await;
        let attempts = outcome.attempts.iter().map(|attempt| json!({ "hasRun": attempt.fate.has_run(), "rewrittenBy": attempt.rewritten_by }));
        let mut answer = json!({ "isError": outcome.is_error(), "context": outcome.context, "attempts": attempts.collect::<Json>() });
        match outcome.result {
            ToolResult::Native(result) => answer["result"] = result,
            _ => {
                answer["result"] =
                    json!({ if outcome.is_error() { "error" } else { "output" }: outcome.text() })
            }
        }
        Ok(answer)
    }

    async fn attempt(&self, mut attempt: Attempt<'_, '_, Json>, call: &Json) {
        let about = |input: &Json| json!({ "session": call["session"], "id": call["id"], "tool": call["tool"], "input": input });
        let cancelled = attempt.cancelled();
        let decide = async {
            let native = match call["hasPermissions"].as_bool() {
                Some(true) => verdict_of(
                    &self.host.ask("host/check", about(attempt.input())).await.unwrap_or_default(),
                ),
                _ => Verdict::Allow,
            };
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
            self.host
                .ask("host/run", about(input))
                .await
                .unwrap_or_else(|error| json!({ "error": error.message }))
        };
        attempt.run(|input| async move { run(&input).await }).await;
    }
}
