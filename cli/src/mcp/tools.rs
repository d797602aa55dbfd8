//! `tools/call` and `resources/read`, through the Mods.

use modrail::{Attempt, ToolOutcome, ToolOutput, ToolRequest, ToolResult, Verdict};
use rmcp::model::{CallToolResult, ContentBlock, ErrorData, TASKS_EXTENSION_ID};
use serde_json::{Value as Json, json};

use super::approval::{self, Decision};
use super::results::{Changed, Shown};
use super::{CLIENT_CAPABILITIES, Proxy, is_stateless, remove};
use crate::rpc::Answer;
use crate::rules::plain_server_name;

/// The tool through which Claude Code's model reads a resource.
pub const READ_RESOURCE: &str = "ReadMcpResourceTool";

/// A request that hooks hear as a tool call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    CallTool,
    ReadResource,
}

/// The server's answer, which goes to the client whole unless a Mod changes it.
struct Served(Answer);

impl ToolOutput for Served {
    fn record(&self) -> Json {
        Shown::of(&self.0, self.is_error()).into_record()
    }

    fn is_error(&self) -> bool {
        self.0.as_ref().map_or(true, |result| result["isError"] == true)
    }

    fn is_unfinished(&self) -> bool {
        self.0.as_ref().is_ok_and(|result| result["resultType"] == "input_required")
    }
}

fn error_result(text: String) -> Json {
    json!(CallToolResult::error(vec![ContentBlock::text(text)]))
}

/// What a Mod has made of the server's answer, if it has kept the form in which it was shown that.
fn change_in(outcome: &ToolOutcome<Served>) -> Option<Changed> {
    let replacement = outcome.replacement.as_ref()?;
    let original = &replacement.original;
    match replacement.record() {
        Ok(record) => Shown::of(&original.0, original.is_error()).changed_to(record, &original.0),
        Err(why) => Some(Changed::Whole(Ok(error_result(format!(
            "The tool ran, but its result was withheld, since {why}."
        ))))),
    }
}

impl Method {
    fn name(self) -> &'static str {
        match self {
            Self::CallTool => "tools/call",
            Self::ReadResource => "resources/read",
        }
    }

    fn text_answer(self, text: String, is_error: bool, params: &Json) -> Answer {
        match (self, is_error) {
            (Self::CallTool, true) => Ok(error_result(text)),
            (Self::CallTool, false) => {
                Ok(json!(CallToolResult::success(vec![ContentBlock::text(text)])))
            }
            (Self::ReadResource, true) => Err(ErrorData::internal_error(text, None)),
            (Self::ReadResource, false) => Ok(json!({
                "resultType": "complete", "ttlMs": 0, "cacheScope": "private",
                "contents": [{ "uri": params["uri"], "text": text }],
            })),
        }
    }

    fn answer_of(self, mut outcome: ToolOutcome<Served>, params: &Json) -> Answer {
        let is_error = outcome.is_error();
        let context = std::mem::take(&mut outcome.context);
        let answer = match change_in(&outcome) {
            Some(Changed::Whole(answer)) => answer,
            Some(Changed::Text(text)) => self.text_answer(text, is_error, params),
            None => match outcome.result {
                ToolResult::Native(Served(answer)) => answer,
                _ => self.text_answer(outcome.text(), is_error, params),
            },
        };
        let mut result = answer.map_err(|mut error| {
            context.iter().for_each(|more| *error.message.to_mut() += &format!("\n\n{more}"));
            error
        })?;
        for text in context {
            let (list, block) = match self {
                Self::CallTool => ("content", json!(ContentBlock::text(text))),
                Self::ReadResource => ("contents", json!({ "uri": params["uri"], "text": text })),
            };
            let list = result.as_object_mut().map(|fields| fields.entry(list).or_insert(json!([])));
            if let Some(Json::Array(blocks)) = list {
                blocks.push(block);
            }
        }
        Ok(result)
    }
}

impl Proxy {
    /// The `SERVER` of `mcp__SERVER__TOOL`. A stateless client may call before it has asked who the
    /// server is.
    pub(super) async fn server_name(&self, params: &Json) -> String {
        if self.name.get().is_none() && is_stateless(params) {
            let _ = self.shake_hands("server/discover", json!({ "_meta": params["_meta"] })).await;
        }
        plain_server_name(self.name.get_or_init(|| "server".to_owned()))
    }

    pub(super) async fn call_tool(&self, mut params: Json) -> Answer {
        let Some(name) = params["name"].as_str().map(str::to_owned) else {
            return Err(ErrorData::invalid_params("tools/call needs a name", None));
        };
        let is_of_mod = self.session.has_tool(&name);
        let tool = if is_of_mod {
            name
        } else {
            format!("mcp__{}__{name}", self.server_name(&params).await)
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
        self.pass_through_mods(Method::CallTool, tool, arguments, params).await
    }

    pub(super) async fn read_resource(&self, params: Json) -> Answer {
        let server = self.server_name(&params).await;
        if let Some(why) = self.rules.denial(&format!("mcp__{server}__*")) {
            return Err(ErrorData::internal_error(why, None));
        }
        let arguments = json!({ "server": server, "uri": params["uri"] });
        self.pass_through_mods(Method::ReadResource, READ_RESOURCE.to_owned(), arguments, params)
            .await
    }

    async fn pass_through_mods(
        &self,
        method: Method,
        tool: String,
        arguments: Json,
        mut params: Json,
    ) -> Answer {
        let is_of_mod = self.session.has_tool(&tool);
        let native = match self.rules.verdict(&tool).unwrap_or(Verdict::Allow) {
            // A call that can never run stays away from the Mods, which could answer it themselves.
            Verdict::Deny(why) => return method.text_answer(why, true, &params),
            native => native,
        };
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
                    async move { self.forward(method, tool, &input, params.clone(), was_asked).await }
                })
                .await;
        }
        method.answer_of(call.outcome().await, &params)
    }

    async fn forward(
        &self,
        method: Method,
        tool: &str,
        input: &Json,
        mut params: Json,
        was_asked: bool,
    ) -> Served {
        match method {
            Method::CallTool => params["arguments"] = input.clone(),
            Method::ReadResource => params["uri"] = input["uri"].clone(),
        }
        let mut served = Served(self.server.ask(method.name(), params).await);
        if let (true, Ok(result)) = (served.is_unfinished(), &mut served.0) {
            // No hook sees such a result, and it has no place for these.
            ["content", "contents", "structuredContent"]
                .into_iter()
                .for_each(|key| remove(result, "", key));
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
