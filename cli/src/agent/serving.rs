//! What the agent does for a Mod's calls.

use anyhow::{Context, ensure};
use modrail::services::{Authority, Need};
use modrail::{Call, Session, ToolRequest, Verdict};
use serde_json::{Value as Json, json};

use super::model::{Model, ToolUse};
use super::tools::Action;
use super::{Agent, Turn, tools};

const MOST_QUEUED: usize = 16;

fn text_of(content: &Json) -> String {
    let blocks = || {
        content
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|block| block["text"].as_str())
            .collect()
    };
    content.as_str().map_or_else(blocks, str::to_owned)
}

impl Agent {
    pub async fn complete(&self, authority: &Authority, call: &Call) -> anyhow::Result<Json> {
        authority.check(call, &Need::Model).await.map_err(anyhow::Error::msg)?;
        let unsupported =
            ["tools", "schema", "from"].into_iter().find(|field| !call.input[field].is_null());
        ensure!(
            unsupported.is_none(),
            "this host does not support `{}`",
            unsupported.unwrap_or_default()
        );
        let roles =
            [("system", text_of(&call.input["system"])), ("user", text_of(&call.input["prompt"]))];
        let said = roles.iter().filter(|(_, text)| !text.is_empty());
        let mut request = json!({ "messages": said.map(|(role, text)| json!({ "role": role, "content": text })).collect::<Json>() });
        if let Some(most) = call.input["maxTokens"].as_u64() {
            request["max_tokens"] = most.into();
        }
        let reply = self.model()?.reply(request, async |_| {}).await?;
        Ok(match reply.text.is_empty() {
            true => json!({ "isAnswered": false, "reason": "empty-reply", "usage": reply.usage }),
            false => json!({ "isAnswered": true, "text": reply.text, "usage": reply.usage }),
        })
    }

    /// The end of `turn.step`.
    pub async fn step_for_hooks(&self, call: &Call) -> anyhow::Result<Json> {
        let mut request = self.memory.borrow().request.clone();
        request["model"] = call.input["model"].clone();
        // A chunk that cannot be sent is too large to show, and the result still has it.
        let pass_on = async |text: &str| {
            drop(call.chunks.send(&json!({ "kind": "text", "index": 0, "text": text })).await)
        };
        let reply = self.model()?.reply(request, pass_on).await?;
        let input = |used: &ToolUse| {
            serde_json::from_str(&used.arguments).unwrap_or_else(|_| json!(used.arguments))
        };
        let uses: Json = reply
            .calls
            .iter()
            .map(|used| json!({ "id": used.id, "name": used.name, "input": input(used) }))
            .collect();
        let stop_reason = if reply.calls.is_empty() { "end_turn" } else { "tool_use" };
        Ok(json!({
            "turnId": call.input["turnId"], "index": call.input["index"],
            "answer": reply.text, "toolUses": uses, "stopReason": stop_reason, "usage": reply.usage,
        }))
    }

    pub async fn call_for_mod(&self, turn: &Turn<'_>, event: &Json) -> Json {
        let report = self.tools.run(turn, ToolRequest::of_mod(event), None).await;
        let key = if report.is_error { "error" } else { "output" };
        let mut answer = json!({ "result": { key: report.text }, "text": report.text });
        if report.is_error {
            answer["isError"] = true.into();
        }
        answer
    }

    /// What this host would say to a call, before any Mod has.
    pub fn verdict(&self, tool: &str, input: &Json) -> Json {
        let permissions = &self.tools.permissions;
        let verdict = match Action::parse(tool, input, &self.tools.workspace) {
            _ if permissions.rules.denial(tool).is_some() || !tools::NAMES.contains(&tool) => {
                Verdict::Deny(format!("{tool} is no tool that can be called"))
            }
            Ok(action) => permissions.verdict(tool, &action),
            Err(why) => Verdict::Deny(why),
        };
        verdict.to_answer().to_json()
    }

    pub fn list_tools(&self, session: &Session) -> Json {
        let describe = |definition: &Json| {
            let function = &definition["function"];
            json!({
                "name": function["name"],
                "description": function["description"],
                "inputSchema": function["parameters"],
                "mcp": false,
            })
        };
        tools::definitions(session).iter().map(describe).collect()
    }

    /// Keeps a Mod's prompt, which has passed the hooks, until the present turn is over.
    pub fn queue(&self, submitted: &Json) -> anyhow::Result<()> {
        Model::endpoint().context("no model endpoint is set")?;
        let queued = &mut self.memory.borrow_mut().queued;
        ensure!(queued.len() < MOST_QUEUED, "{MOST_QUEUED} prompts are waiting already");
        queued.push_back(submitted.clone());
        Ok(())
    }

    pub fn next_queued(&self) -> Option<Json> {
        self.memory.borrow_mut().queued.pop_front()
    }

    pub fn transcript(&self) -> Json {
        let memory = self.memory.borrow();
        let said = memory.messages.iter().filter(|message| message["role"] != "tool");
        let used = |call: &Json| {
            let input = call["function"]["arguments"]
                .as_str()
                .and_then(|text| serde_json::from_str::<Json>(text).ok());
            json!({ "tool_use_id": call["id"], "tool": call["function"]["name"], "input": input })
        };
        let uses = |message: &Json| {
            message["tool_calls"].as_array().into_iter().flatten().map(used).collect::<Json>()
        };
        said.map(|message| {
            json!({
                "role": message["role"],
                "text": message["content"],
                "toolUses": uses(message),
            })
        })
        .collect()
    }

    pub fn turns(&self) -> u64 {
        self.memory.borrow().turns
    }

    /// An endpoint does not tell the size of its model's context, so there is no `window`.
    pub fn usage(&self) -> Json {
        let tokens = self.memory.borrow().tokens;
        json!({
            "context": tokens.map_or(json!({}), |tokens| json!({ "tokens": tokens })),
            "rateLimits": [],
        })
    }
}
