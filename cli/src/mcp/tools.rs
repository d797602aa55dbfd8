//! `tools/call` and `resources/read`, through the Mods.

use modrail::{
    Approval, CallStep, Ending, ToolInput, ToolReport, ToolRequest, ToolResponse, Verdict,
    plain_server_name,
};
use rmcp::model::{CallToolResult, ContentBlock, ErrorData, TASKS_EXTENSION_ID};
use serde_json::{Value as Json, json};

use super::approval::{self, Progress};
use super::results::{Changed, Shown};
use super::{CLIENT_CAPABILITIES, Proxy, is_stateless, remove};
use crate::rpc::Answer;

/// The tool through which Claude Code's model reads a resource.
pub const READ_RESOURCE: &str = "ReadMcpResourceTool";

/// A request that hooks hear as a tool call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    CallTool,
    ReadResource,
}

fn is_error(answer: &Answer) -> bool {
    answer.as_ref().map_or(true, |result| result["isError"] == true)
}

fn is_unfinished(answer: &Answer) -> bool {
    answer.as_ref().is_ok_and(|result| result["resultType"] == "input_required")
}

/// The server's answer as hooks see it. It goes to the client whole unless a Mod changes that.
fn response_of(answer: &Answer, is_heard: bool) -> ToolResponse {
    if is_unfinished(answer) {
        return ToolResponse::unfinished();
    }
    let is_error = is_error(answer);
    ToolResponse::record(
        if is_heard { Shown::of(answer, is_error).into_record() } else { "".into() },
        is_error,
    )
}

fn error_result(text: String) -> Json {
    json!(CallToolResult::error(vec![ContentBlock::text(text)]))
}

/// What a Mod has made of the server's answer, if it has kept the form in which it was shown that.
fn change_in(report: &ToolReport, original: &Answer) -> Option<Changed> {
    match report.result()? {
        Ok(record) => Shown::of(original, is_error(original)).changed_to(record.clone(), original),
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

    fn answer_of(self, report: &ToolReport, runs: Vec<Answer>, params: &Json) -> Answer {
        let context = &report.context;
        let answer = match report.run.and_then(|run| runs.into_iter().nth(run)) {
            Some(original) if report.ending == Ending::Native => original,
            original => match original.and_then(|original| change_in(report, &original)) {
                Some(Changed::Whole(answer)) => answer,
                Some(Changed::Text(text)) => self.text_answer(text, report.is_error, params),
                None => self.text_answer(report.text.clone(), report.is_error, params),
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
        let is_of_mod = self.mods.session().has_tool(&name);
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
        if self.mods.hears_results() {
            remove(&mut params, "", "task");
            remove(&mut params, &format!("{CLIENT_CAPABILITIES}/extensions"), TASKS_EXTENSION_ID);
        }
        self.pass_through_mods(Method::CallTool, (tool, arguments), Verdict::Allow, params).await
    }

    pub(super) async fn read_resource(&self, params: Json) -> Answer {
        let server = self.server_name(&params).await;
        let own = match self.mods.permissions().verdict(&format!("mcp__{server}__*")) {
            Some(Verdict::Deny(why)) => return Err(ErrorData::internal_error(why, None)),
            ruled => ruled.unwrap_or(Verdict::Allow),
        };
        let arguments = json!({ "server": server, "uri": params["uri"] });
        self.pass_through_mods(
            Method::ReadResource,
            (READ_RESOURCE.to_owned(), arguments),
            own,
            params,
        )
        .await
    }

    async fn pass_through_mods(
        &self,
        method: Method,
        requested: (String, Json),
        own: Verdict,
        mut params: Json,
    ) -> Answer {
        let mut resumed = None;
        let mut runs = Vec::new();
        let mut approved = None;
        match self.approvals.resume(&requested, &mut params) {
            Some((Progress::Approved(input), _)) => approved = Some(input),
            Some((Progress::Parked { id, runs: earlier }, is_approved)) => {
                resumed = self.mods.resume(&id);
                if let Some(call) = &mut resumed
                    && let CallStep::Approve(asked) = call.step().await
                {
                    if is_approved {
                        approved = Some(asked.call.input);
                    } else {
                        call.refuse(asked.unanswered());
                    }
                }
                runs = resumed.as_ref().map_or_else(Vec::new, |_| earlier);
            }
            None => {}
        }
        let mut call = resumed.unwrap_or_else(|| {
            let id = format!("mcp_{}", self.calls.replace(self.calls.get() + 1));
            self.mods.call(ToolRequest::new(id, &requested.0, requested.1.clone()))
        });
        let has_forms = params.pointer(CLIENT_CAPABILITIES).is_some_and(approval::has_forms);
        let mut was_asked = false;
        loop {
            match call.step().await {
                CallStep::Done(report) => return method.answer_of(&report, runs, &params),
                CallStep::Approve(asked) => {
                    was_asked = true;
                    let is_approved =
                        approved.take_if(|input| *input == asked.call.input).is_some();
                    if !is_approved && is_stateless(&params) && has_forms {
                        call.park();
                        return Ok(self.approvals.ask(requested, &asked, runs, &params));
                    }
                    if is_approved || (!is_stateless(&params) && self.elicit(&asked).await) {
                        call.approve();
                    } else {
                        call.refuse(asked.unanswered());
                    }
                }
                CallStep::Run(run) => {
                    let forwarded = run.cancellation.run_until_cancelled(self.forward(
                        method,
                        &run,
                        params.clone(),
                    ));
                    let mut answer = forwarded
                        .await
                        .unwrap_or_else(|| Ok(error_result("It was cancelled.".to_owned())));
                    if let (true, Ok(result)) = (is_unfinished(&answer), &mut answer) {
                        // No hook sees such a result, so it keeps only what asks for the input.
                        if let Some(fields) = result.as_object_mut().filter(|_| run.is_result_heard)
                        {
                            fields.retain(|key, _| {
                                ["resultType", "inputRequests", "requestState"]
                                    .contains(&key.as_str())
                            });
                        }
                        if was_asked {
                            self.approvals.carry(requested.clone(), &run.input, result);
                        }
                    }
                    call.finish(response_of(&answer, run.is_result_heard));
                    runs.push(answer);
                }
                _ => call.decide(own.clone()),
            }
        }
    }

    async fn forward(&self, method: Method, run: &ToolInput, mut params: Json) -> Answer {
        match method {
            Method::CallTool => params["arguments"] = Json::clone(&run.input),
            Method::ReadResource => params["uri"] = run.input["uri"].clone(),
        }
        self.server.ask(method.name(), params).await
    }

    async fn elicit(&self, asked: &Approval) -> bool {
        if !approval::has_forms(&self.client_capabilities.borrow()) {
            return false;
        }
        let question = json!(approval::question(asked));
        tokio::select! {
            answer = self.client.ask("elicitation/create", question) => {
                answer.is_ok_and(|answer| approval::is_accepted(&answer))
            }
            () = asked.call.cancellation.cancelled() => false,
        }
    }
}
