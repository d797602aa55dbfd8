//! Finding the hooks that can match none of the host's tools.

use modrail_actors::control::supervisor::{Forward, Probe};
use modrail_actors::link::ToWorker;
use modrail_bus::hooks::Hook;
use tokio::sync::oneshot;

use crate::session::Session;

impl Session {
    /// Gives a [`Notice::UnknownTool`](crate::Notice::UnknownTool), once, for each hook whose matcher
    /// accepts none of these tools. It is for a host that learns of its tools after the start.
    pub async fn report_unknown_tools(&self, tools: impl IntoIterator<Item = impl Into<String>>) {
        let shared = self.shared();
        let mut names: Vec<String> = tools.into_iter().map(Into::into).collect();
        names.extend(shared.profile.tool_aliases.iter().map(|alias| alias.name.clone()));
        names.extend(self.tools().into_iter().map(|tool| tool.name));
        // A Mod may yet register a tool of its own, and `$.ui.ask` calls one that no host lists.
        let is_known = |name: &str| {
            name == "AskUserQuestion"
                || names.iter().any(|known| known == name)
                || shared.names.iter().any(|plugin| name.starts_with(&format!("mcp__{plugin}__")))
        };
        let is_in_doubt = |hook: &Hook| {
            hook.tool_matcher().is_some_and(|matcher| !matcher.names_any(&is_known))
                && hook.hears_tools(&shared.profile.catalogue)
        };
        let mut hooks = Vec::new();
        for (plugin, member) in shared.roster.read().members().iter().enumerate() {
            let doubtful = member.hooks.iter().enumerate().filter(|(_, hook)| is_in_doubt(hook));
            hooks.extend(doubtful.map(|(index, _)| (plugin, index)));
        }
        if hooks.is_empty() {
            return;
        }
        // Only a Mod's realm can test its regular expressions.
        let (reply, tested) = oneshot::channel();
        self.control().supervisor.do_send(Forward(ToWorker::MatchTools { hooks, names }));
        self.control().supervisor.do_send(Probe(reply));
        let _ = tested.await;
    }
}
