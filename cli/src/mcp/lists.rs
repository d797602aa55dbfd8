//! What the server offers, with the Mods' tools and commands added.

use rmcp::model::{
    ErrorCode, ErrorData, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role,
    TASKS_EXTENSION_ID, Tool,
};
use serde_json::{Value as Json, json};

use super::tools::READ_RESOURCE;
use super::{Proxy, remove};
use crate::rpc::Answer;

/// A list to which Mods can add.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    Tools,
    Prompts,
}

impl List {
    pub const ALL: [Self; 2] = [Self::Tools, Self::Prompts];

    /// Its name as a capability, in a page, and in the names of methods.
    pub fn key(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
        }
    }
}

impl Proxy {
    fn own_items(&self, list: List) -> Vec<Json> {
        let tool = |tool: modrail::ModTool| {
            let mut schema = tool.input_schema.as_object().cloned().unwrap_or_default();
            // A client refuses the whole list if one tool lacks this.
            schema.insert("type".to_owned(), "object".into());
            json!(Tool::new(tool.name, tool.description, schema))
        };
        let prompt = |command: modrail::Command| {
            let mut args = PromptArgument::new("args").with_required(false);
            args.description = command.argument_hint;
            json!(Prompt::new(command.name, Some(command.description), Some(vec![args])))
        };
        match list {
            List::Tools => {
                let tools = self.mods.session().tools().into_iter();
                tools.filter(|own| self.is_answered(&own.name)).map(tool).collect()
            }
            List::Prompts => {
                let commands = self.mods.session().commands().into_iter();
                commands.filter(|command| !command.is_disabled).map(prompt).collect()
            }
        }
    }

    fn is_answered(&self, own_tool: &str) -> bool {
        let is_heard = self.mods.session().hears_tool(own_tool);
        if !is_heard {
            self.warn_once(format!(
                "{own_tool} is not listed, since no hook on tool.call answers it"
            ));
        }
        is_heard && self.mods.permissions().denial(own_tool).is_none()
    }

    /// Takes out of a page the server's tools that cannot be called, and what the rest cannot keep to.
    fn keep_callable(&self, server: &str, tools: &mut Vec<Json>) {
        let is_hooked = self.mods.hears_results();
        tools.retain_mut(|tool| {
            let name = format!("mcp__{server}__{}", tool["name"].as_str().unwrap_or_default());
            let needs_task = is_hooked && tool["execution"]["taskSupport"] == "required";
            if needs_task {
                self.warn_once(format!(
                    "{name} is not listed, since it runs only as a task, which no hook would hear"
                ));
            }
            if is_hooked {
                // A result that a Mod has changed may no longer fit the schema.
                remove(tool, "", "outputSchema");
                remove(tool, "/execution", "taskSupport");
            }
            let is_denied = self.mods.permissions().denial(&name).is_some();
            self.server_tools.borrow_mut().insert(name);
            !needs_task && !is_denied
        });
    }

    /// Names the rules and the hooks that can match none of the tools, once all are known.
    async fn report_without_effect(&self) {
        let tools: Vec<_> = self.server_tools.borrow().iter().cloned().collect();
        self.mods
            .report_rules_without_effect(tools.into_iter().chain([READ_RESOURCE.to_owned()]))
            .await;
    }

    /// `initialize` or `server/discover`.
    pub(super) async fn shake_hands(&self, method: &str, params: Json) -> Answer {
        self.client_capabilities.replace(params["capabilities"].clone());
        let mut result = self.server.ask(method, params).await?;
        let info = result.get("serverInfo");
        let info = info.unwrap_or(&result["_meta"]["io.modelcontextprotocol/serverInfo"]);
        if let Some(name) = info["name"].as_str() {
            self.name.get_or_init(|| name.to_owned());
        }
        if self.mods.hears_results() {
            remove(&mut result, "/capabilities/tasks/requests", "tools");
            remove(&mut result, "/capabilities/extensions", TASKS_EXTENSION_ID);
        }
        if let Some(Json::Object(offered)) = result.get_mut("capabilities") {
            for list in List::ALL.into_iter().filter(|list| !self.own_items(*list).is_empty()) {
                if let Json::Object(flags) = offered.entry(list.key()).or_insert(json!({})) {
                    flags.insert("listChanged".to_owned(), true.into());
                }
            }
        }
        self.changes.note_capabilities(&result["capabilities"], method == "initialize");
        Ok(result)
    }

    /// One page of the server's list. The Mods' own items follow the last page.
    pub(super) async fn list(&self, list: List, method: &str, params: Json) -> Answer {
        let own = self.own_items(list);
        let server = self.server_name(&params).await;
        let mut page = match self.server.ask(method, params).await {
            Err(error)
                if error.code == ErrorCode::METHOD_NOT_FOUND
                    && (!own.is_empty() || self.changes.is_promised(list)) =>
            {
                json!({ "resultType": "complete", "ttlMs": 0, "cacheScope": "private", list.key(): [] })
            }
            page => page?,
        };
        let is_last = page["nextCursor"].is_null();
        if let Some(Json::Array(items)) = page.get_mut(list.key()) {
            items.retain(|item| own.iter().all(|mine| mine["name"] != item["name"]));
            if list == List::Tools {
                self.keep_callable(&server, items);
            }
            items.extend(own.into_iter().filter(|_| is_last));
        }
        if list == List::Tools && is_last {
            self.report_without_effect().await;
        }
        Ok(page)
    }

    pub(super) async fn get_prompt(&self, params: Json) -> Answer {
        let name = params["name"].as_str().unwrap_or_default();
        let args = params["arguments"]["args"].as_str().unwrap_or_default();
        match self.mods.command(name, args, &modrail::CancellationToken::new()).await {
            Err(modrail::Error::UnknownCommand(_) | modrail::Error::DisabledCommand(_)) => {
                // A prompt is not a tool call, but a server that is denied whole must give nothing.
                let server = self.server_name(&params).await;
                match self.mods.permissions().denial(&format!("mcp__{server}__*")) {
                    Some(why) => Err(ErrorData::internal_error(why, None)),
                    None => self.server.ask("prompts/get", params).await,
                }
            }
            Err(error) => Err(ErrorData::internal_error(error.to_string(), None)),
            Ok(output) => {
                let prompt = output.prompt.unwrap_or(output.text.into());
                let context = prompt.context().iter().map(String::as_str);
                let texts = [prompt.text()].into_iter().chain(context);
                let messages = texts.map(|text| PromptMessage::new_text(Role::User, text));
                Ok(json!(GetPromptResult::new(messages.collect())))
            }
        }
    }
}
