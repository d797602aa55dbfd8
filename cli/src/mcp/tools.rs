//! `tools/call`, through the Mods.

use modrail::{Attempt, ToolOutcome, ToolOutput, ToolRequest, ToolResult, Verdict};
use rmcp::model::{CallToolResult, ContentBlock, ErrorData, TASKS_EXTENSION_ID};
use serde_json::{Value as Json, json};

use super::approval::{self, Decision};
use super::{CLIENT_CAPABILITIES, Proxy, is_stateless, remove};
use crate::rpc::Answer;

/// The server's answer, which goes to the client whole unless a Mod changes it.
struct Served(Answer);

impl ToolOutput for Served {
    fn record(&self) -> Json {
        let text = match &self.0 {
            Ok(result) => text_of(result),
            Err(ErrorData { message, data: Some(data), .. }) => format!("{message}\n{data}"),
            Err(error) => error.message.to_string(),
        };
        json!({ if self.is_error() { "error" } else { "output" }: text })
    }

    fn is_error(&self) -> bool {
        self.0.as_ref().map_or(true, |result| result["isError"] == true)
    }

    fn is_unfinished(&self) -> bool {
        self.0.as_ref().is_ok_and(|result| result["resultType"] == "input_required")
    }
}

/// Whether each string in `data` is one of `texts`, or one of those is its JSON.
fn repeats(data: &Json, texts: &[&str]) -> bool {
    fn is_among(data: &Json, texts: &[&str]) -> bool {
        match data {
            Json::String(text) => texts.contains(&text.as_str()),
            Json::Object(fields) => fields.values().all(|field| is_among(field, texts)),
            _ => false,
        }
    }
    is_among(data, texts)
        || texts
            .iter()
            .any(|text| serde_json::from_str::<Json>(text).is_ok_and(|json| json == *data))
}

/// A result's text, and then as JSON its structured content and any field that is not known.
fn text_of(result: &Json) -> String {
    let blocks = result["content"].as_array().into_iter().flatten();
    let mut texts: Vec<_> = blocks
        .filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str()))
        .collect();
    let is_data = |key: &str| !["content", "isError", "resultType", "_meta"].contains(&key);
    let fields = result.as_object().into_iter().flatten();
    let data = fields.filter(|(key, data)| is_data(key) && !repeats(data, &texts));
    let data: Vec<_> = data.map(|(_, data)| data.to_string()).collect();
    texts.extend(data.iter().map(String::as_str));
    texts.join("\n")
}

fn error_result(text: String) -> Json {
    json!(CallToolResult::error(vec![ContentBlock::text(text)]))
}

fn answer_of(outcome: ToolOutcome<Served>) -> Answer {
    let mut result = match outcome.result {
        ToolResult::Native(Served(answer)) => answer?,
        _ if outcome.is_error() => error_result(outcome.text()),
        _ => json!(CallToolResult::success(vec![ContentBlock::text(outcome.text())])),
    };
    if let Some(Json::Array(content)) = result.get_mut("content") {
        content.extend(outcome.context.into_iter().map(|text| json!(ContentBlock::text(text))));
    }
    Ok(result)
}

impl Proxy {
    /// `mcp__SERVER__TOOL`. A stateless client may call before it has asked who the server is.
    async fn known_as(&self, tool: &str, params: &Json) -> String {
        if self.name.get().is_none() && is_stateless(params) {
            let _ = self.shake_hands("server/discover", json!({ "_meta": params["_meta"] })).await;
        }
        let server = self.name.get_or_init(|| "server".to_owned());
        let server = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        format!("mcp__{server}__{tool}")
    }

    pub(super) async fn call_tool(&self, mut params: Json) -> Answer {
        let Some(name) = params["name"].as_str().map(str::to_owned) else {
            return Err(ErrorData::invalid_params("tools/call needs a name", None));
        };
        let is_of_mod = self.session.tools().iter().any(|tool| tool.name == name);
        let tool = if is_of_mod { name } else { self.known_as(&name, &params).await };
        let native = match self.rules.verdict(&tool).unwrap_or(Verdict::Allow) {
            // A call that can never run stays away from the Mods, which could answer it themselves.
            Verdict::Deny(why) => return Ok(error_result(why)),
            native => native,
        };
        let arguments = match params["arguments"].take() {
            Json::Null => json!({}),
            arguments => arguments,
        };
        // A task's result is fetched by another request, which no hook would see.
        if self.session.is_hooked("tool.call") {
            remove(&mut params, "", "task");
            remove(&mut params, &format!("{CLIENT_CAPABILITIES}/extensions"), TASKS_EXTENSION_ID);
        }
        let mut decision = self.approvals.resume(&tool, &mut params);
        let id = format!("mcp_{}", self.calls.replace(self.calls.get() + 1));
        let mut call = self.session.tool_call(ToolRequest::new(id, &tool, arguments));
        let has_forms = params.pointer(CLIENT_CAPABILITIES).is_some_and(approval::has_forms);
        let mut has_run = false;
        while let Some(mut attempt) = call.next_attempt().await {
            if is_of_mod {
                attempt.refuse(format!("the Mod that registered {tool} did not answer this call"));
                continue;
            }
            let verdict = attempt.check(native.clone()).await;
            if let Verdict::Ask(reason) = &verdict {
                let is_approved = match decision.take_if(|made| made.input == **attempt.input()) {
                    Some(Decision { is_approved, .. }) => is_approved,
                    None if !is_stateless(&params) => self.elicit(&attempt, &tool, reason).await,
                    // The client makes the whole call again, so nothing of it may have run yet.
                    None if has_forms && !has_run => {
                        return Ok(self.approvals.ask(&tool, attempt.input(), reason, &params));
                    }
                    None => false,
                };
                if is_approved {
                    attempt.approve();
                }
            }
            let was_asked = matches!(verdict, Verdict::Ask(_));
            let (tool, params) = (&tool, &params);
            attempt
                .run(|input| {
                    has_run = true;
                    async move { self.forward(tool, &input, params.clone(), was_asked).await }
                })
                .await;
        }
        answer_of(call.outcome().await)
    }

    async fn forward(&self, tool: &str, input: &Json, mut params: Json, was_asked: bool) -> Served {
        params["arguments"] = input.clone();
        let mut served = Served(self.server.ask("tools/call", params).await);
        if let (true, Ok(result)) = (served.is_unfinished(), &mut served.0) {
            // No hook sees such a result, and it has no place for these.
            ["content", "structuredContent"].into_iter().for_each(|key| remove(result, "", key));
            if was_asked {
                self.approvals.carry(tool, input, result);
            }
        }
        served
    }

    async fn elicit(&self, attempt: &Attempt<'_, '_, Served>, tool: &str, reason: &str) -> bool {
        if !approval::has_forms(&self.client_capabilities.borrow()) {
            return false;
        }
        let question = json!(approval::question(tool, attempt.input(), reason));
        tokio::select! {
            answer = self.client.ask("elicitation/create", question) => {
                answer.is_ok_and(|answer| approval::is_accepted(&answer))
            }
            () = attempt.cancelled() => false,
        }
    }
}
