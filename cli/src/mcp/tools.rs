//! `tools/list` and `tools/call`, through the Mods.

use modrail::{Attempt, CancellationToken, ToolOutput, ToolRequest, ToolResult, Verdict};
use rmcp::model::ErrorData;
use serde_json::{Value as Json, json};

use super::Proxy;
use crate::rpc::Answer;

/// The server's answer, which goes to the client whole unless a Mod changes it.
struct Served(Answer);

impl ToolOutput for Served {
    fn record(&self) -> Json {
        let text = self.0.as_ref().map_or_else(|error| error.message.to_string(), text_of);
        json!({ if self.is_error() { "error" } else { "output" }: text })
    }

    fn is_error(&self) -> bool {
        self.0.as_ref().map_or(true, |result| result["isError"] == true)
    }

    fn is_unfinished(&self) -> bool {
        self.0.as_ref().is_ok_and(|result| result["resultType"] == "input_required")
    }
}

fn text_of(result: &Json) -> String {
    let blocks = result["content"].as_array().into_iter().flatten();
    let texts: Vec<_> = blocks
        .filter_map(|block| block["text"].as_str().or(block["resource"]["text"].as_str()))
        .collect();
    match result.get("structuredContent") {
        Some(structured) if texts.is_empty() => structured.to_string(),
        _ => texts.join("\n"),
    }
}

impl Proxy {
    pub(super) async fn list_tools(&self, params: Json) -> Answer {
        let describe = |tool: modrail::ModTool| json!({ "name": tool.name, "description": tool.description, "inputSchema": tool.input_schema });
        let mut page = self
            .list(
                "tools/list",
                params,
                "tools",
                self.session.tools().into_iter().map(describe).collect(),
            )
            .await?;
        // A result that a Mod has replaced has no structured content, which a schema would demand.
        let tools = page
            .get_mut("tools")
            .and_then(Json::as_array_mut)
            .filter(|_| self.session.is_hooked("tool.call"));
        tools
            .into_iter()
            .flatten()
            .filter_map(Json::as_object_mut)
            .for_each(|tool| drop(tool.shift_remove("outputSchema")));
        Ok(page)
    }

    pub(super) async fn call_tool(&self, mut params: Json, cancel: &CancellationToken) -> Answer {
        let name = params["name"]
            .as_str()
            .ok_or_else(|| ErrorData::invalid_params("tools/call needs a name", None))?
            .to_owned();
        let is_of_mod = self.session.tools().iter().any(|tool| tool.name == name);
        let server = self
            .name
            .borrow()
            .as_ref()
            .unwrap_or(&self.program)
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let known_as = if is_of_mod { name } else { format!("mcp__{server}__{name}") };
        let arguments = Some(params["arguments"].take())
            .filter(|arguments| !arguments.is_null())
            .unwrap_or(json!({}));
        // A task's result is fetched by another request, which the Mods would never see.
        params.as_object_mut().and_then(|params| params.shift_remove("task"));
        let id = format!("mcp_{}", self.session.tool_calls());
        let mut call = self
            .session
            .tool_call(ToolRequest::new(id, &known_as, arguments).cancel_on(cancel.clone()));
        while let Some(attempt) = call.next_attempt().await {
            if is_of_mod {
                attempt
                    .refuse(format!("the Mod that registered {known_as} did not answer this call"));
            } else {
                self.attempt(attempt, &known_as, params.clone()).await;
            }
        }
        let outcome = call.outcome().await;
        match outcome.result {
            ToolResult::Native(Served(answer)) => {
                answer.map_err(|error| self.name_the_server(error))
            }
            _ => Ok(
                json!({ "resultType": "complete", "content": [{ "type": "text", "text": outcome.text() }], "isError": outcome.is_error() }),
            ),
        }
    }

    fn name_the_server(&self, error: ErrorData) -> ErrorData {
        if self.server.is_closed() {
            ErrorData::internal_error(format!("the MCP server {} has ended", self.program), None)
        } else {
            error
        }
    }

    async fn attempt(&self, mut attempt: Attempt<'_, '_, Served>, tool: &str, mut params: Json) {
        if let Verdict::Ask(why) = attempt.check(Verdict::Allow).await {
            let question = format!("Allow {tool} with {}? {why}", attempt.input());
            let is_approved = tokio::select! {
                is_approved = self.elicit(question) => is_approved,
                () = attempt.cancelled() => false,
            };
            if is_approved {
                attempt.approve();
            }
        }
        attempt
            .run(|arguments| async move {
                params["arguments"] = Json::clone(&arguments);
                Served(self.server.ask("tools/call", params).await)
            })
            .await;
    }

    async fn elicit(&self, message: String) -> bool {
        let offered = self.client_capabilities.borrow()["elicitation"].clone();
        let has_forms =
            offered.as_object().is_some_and(|modes| modes.is_empty() || modes.contains_key("form"));
        let request = json!({ "message": message, "requestedSchema": { "type": "object", "properties": {} } });
        has_forms
            && self
                .client
                .ask("elicitation/create", request)
                .await
                .is_ok_and(|answer| answer["action"] == "accept")
    }
}
