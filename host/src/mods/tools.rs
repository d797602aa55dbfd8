//! The tools of a session: their two names, and the list that the model is offered.

use std::sync::Arc;

use modrail_bus::Value;
use modrail_bus::tool::{ModTool, Standard};
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::events::text_of;
use super::skills::SKILL_TOOL;
use super::{Mods, ToolDefinition, ToolUse};
use crate::{Capability, Error, Notice, Tool};

const LONGEST_NAME: usize = 64;

/// A name that the common model APIs accept. One that has to change ends in a hash of the whole.
fn name_for_model(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if name.len() <= LONGEST_NAME && name.chars().all(is_plain) {
        return name.to_owned();
    }
    let hash =
        name.bytes().fold(0_u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let plain = name.chars().map(|c| if is_plain(c) { c } else { '_' });
    format!("{}_{hash:08x}", plain.take(LONGEST_NAME - 9).collect::<String>())
}

/// Whose tool or command something is, as Mods are told.
pub(super) fn provider(plugin: Option<&str>) -> Json {
    match plugin {
        Some(plugin) => json!({ "plugin": plugin, "tier": "user" }),
        None => json!({ "plugin": "engine", "tier": "core" }),
    }
}

impl Mods {
    fn has_standard_tools(&self) -> bool {
        self.session().shared().profile.rules.has_standard_tools
    }

    /// The host's tool of this name, if Mods see it as a standard one.
    pub(super) fn mapped_tool(&self, own_name: &str) -> Option<&Tool> {
        let tool = self.config().tools.iter().find(|tool| tool.name == own_name)?;
        (tool.standard.is_some() && self.has_standard_tools()).then_some(tool)
    }

    /// The host's first tool that is mapped onto the standard one of this name.
    pub(super) fn tool_for(&self, standard_name: &str) -> Option<&Tool> {
        let standard = Standard::named(standard_name).filter(|_| self.has_standard_tools())?;
        self.config().tools.iter().find(|tool| tool.standard == Some(standard))
    }

    /// The Mod's tool that has this name, for Mods or for the model.
    pub fn mod_tool(&self, name: &str) -> Option<ModTool> {
        let registered = self.session().shared().registered();
        let is_it = |tool: &&ModTool| tool.name == name || name_for_model(&tool.name) == name;
        registered.tools.iter().find(is_it).cloned()
    }

    pub(super) fn as_mods_see(&self, name: &str, input: &Arc<Json>) -> (String, Arc<Json>) {
        match self.mapped_tool(name) {
            Some(tool) => (tool.name_for_mods().to_owned(), tool.swap_names(input)),
            None => (
                self.mod_tool(name).map_or_else(|| name.to_owned(), |tool| tool.name),
                Arc::clone(input),
            ),
        }
    }

    pub(super) fn as_host_sees(&self, id: String, name: &str, input: Json) -> ToolUse {
        let mut call = ToolUse::new(id, name_for_model(name), input);
        if let Some(tool) = self.tool_for(name) {
            call.name.clone_from(&tool.name);
            call.input = tool.swap_names(&call.input);
        }
        call
    }

    /// The host's tools and the Mods', before any hook has had a say.
    pub(super) fn all_tools(&self) -> Vec<ToolDefinition> {
        let own = self.config().tools.iter().map(|tool| ToolDefinition {
            name: tool.name.clone(),
            description: tool.description.clone(),
            input_schema: tool.input_schema.clone().unwrap_or_else(|| json!({ "type": "object" })),
            plugin: None,
        });
        let of_mods = self.session().tools().into_iter().map(|tool| {
            let mut schema = tool.input_schema.as_object().cloned().unwrap_or_default();
            // A model's API refuses the whole request if one tool lacks this.
            schema.insert("type".to_owned(), "object".into());
            ToolDefinition {
                name: name_for_model(&tool.name),
                description: tool.description,
                input_schema: schema.into(),
                plugin: Some(tool.plugin),
            }
        });
        let agent = self.has_subagents().then(|| self.agent_tool());
        own.chain(agent).chain(self.skill_tool()).chain(of_mods).collect()
    }

    pub(super) fn is_denied(&self, own_name: &str) -> bool {
        self.permissions().denial(own_name).is_some()
    }

    pub(super) fn name_for_mods(&self, name: &str) -> String {
        self.as_mods_see(name, &Arc::default()).0
    }

    /// Whether a subagent's type and the `tool.offer` hooks let a tool be listed, or be called.
    pub(super) async fn is_offered(
        &self,
        tool: &str,
        purpose: &str,
        agent_id: Option<&str>,
        cancel: Option<&CancellationToken>,
    ) -> Result<bool, Error> {
        let kind = agent_id.and_then(|id| self.subagent_type(id));
        if kind.is_some_and(|kind| !self.may_use(&kind, tool)) {
            return Ok(false);
        }
        let input = || {
            let plugin = self.mod_tool(tool).map(|tool| tool.plugin);
            let mut input =
                json!({ "tool": tool, "provider": provider(plugin.as_deref()), "for": purpose });
            if let Some(agent) = agent_id {
                input["agentId"] = agent.into();
            }
            input
        };
        let answer =
            self.raise("tool.offer", input, || json!({ "isOffered": true }), cancel).await?;
        Ok(answer.is_none_or(|answer| *answer.value.get("isOffered") == Value::Bool(true)))
    }

    /// The tools to offer the model now, the Mods' own included, as the hooks describe them.
    pub async fn tools(&self) -> Result<Vec<ToolDefinition>, Error> {
        self.tools_for(None, None).await
    }

    pub(super) async fn tools_for(
        &self,
        agent_id: Option<&str>,
        cancel: Option<&CancellationToken>,
    ) -> Result<Vec<ToolDefinition>, Error> {
        let mut offered = Vec::new();
        for mut tool in self.all_tools() {
            let name = self.name_for_mods(&tool.name);
            if self.has_subagents() && name == Standard::Agent.name() {
                if agent_id.is_some() {
                    continue;
                }
                tool.description += &self.describe_subagents(cancel).await?;
            }
            if self.is_denied(&tool.name)
                || !self.is_offered(&name, "list", agent_id, cancel).await?
            {
                continue;
            }
            let input = || {
                let provider = provider(tool.plugin.as_deref());
                json!({ "tool": name, "description": tool.description, "provider": provider })
            };
            if let Some(answer) = self.pass("tool.describe", input, cancel).await? {
                answer.honours(&["tool", "provider", "description", "breakPromptCache"]);
                tool.description = text_of(answer.value.get("description"));
            }
            offered.push(tool);
        }
        Ok(offered)
    }

    /// A host that names no tools cannot be checked at the start. So the first call that passes a
    /// Mod's matchers by gives a notice, in case the Mod knows that tool by another name.
    pub(super) fn report_unnamed_tools(&self, called: &str) {
        let shared = self.session().shared();
        let is_named = !self.config().tools.is_empty() || !shared.profile.tool_aliases.is_empty();
        if is_named
            || !self.has_standard_tools()
            || called.starts_with("mcp__")
            || Standard::named(called).is_some()
        {
            return;
        }
        for member in shared.roster.read().members() {
            let mut matchers = member.hooks.iter().filter_map(|hook| hook.tool_matcher());
            let knows_standard = matchers
                .clone()
                .any(|matcher| matcher.names_any(&|name| Standard::named(name).is_some()));
            if knows_standard && !matchers.any(|matcher| matcher.might_match_text(called)) {
                self.notify_once(Notice::WithoutEffect(format!(
                    "{} guards tools by Claude Code's names, and this host has mapped none onto those; give `tools`",
                    member.name
                )));
            }
        }
    }

    /// Names, once, each permission rule and each hook that can match no tool. A host that learns
    /// of its tools after the start calls this with their names.
    pub async fn report_rules_without_effect(&self, more: impl IntoIterator<Item = String>) {
        let mut names: Vec<_> = self.config().tools.iter().map(|tool| tool.name.clone()).collect();
        names.extend(more);
        names.extend(self.has(Capability::Subagents).then(|| Standard::Agent.name().to_owned()));
        names.extend(self.has(Capability::Conversation).then(|| SKILL_TOOL.to_owned()));
        names.extend(self.session().tools().into_iter().map(|tool| tool.name));
        for why in self.permissions().without_effect(&names) {
            self.notify_once(Notice::WithoutEffect(why));
        }
        let for_mods: Vec<_> = names.iter().map(|name| self.name_for_mods(name)).collect();
        self.session().report_unknown_tools(names.into_iter().chain(for_mods)).await;
    }
}
