//! What a session of this host is made from.

use std::path::PathBuf;
use std::sync::Arc;

use modrail::services::{Authority, SqliteStore};
use modrail::{Activation, Consent, Engine, Plugin, SessionBuilder, Settings};

use crate::agent::tools;
use crate::args::{ProfileName, SessionArgs};
use crate::home::{Home, State, extensions};
use crate::host::BUILT_INS;

pub struct Recipe {
    pub args: SessionArgs,
    pub home: Home,
    pub workspace: PathBuf,
    pub settings: Settings,
    pub activation: Activation,
    pub authority: Authority,
    pub engine: Engine,
    pub is_interactive: bool,
}

impl Recipe {
    /// `--max-tool-calls` is for the whole run, so the calls of earlier sessions count.
    pub fn builder(&self, earlier_tool_calls: u64) -> anyhow::Result<SessionBuilder> {
        let mut builder = (self.engine.session())
            .settings(self.settings.clone())
            .activation(self.activation)
            .built_in_commands(BUILT_INS.map(|(name, ..)| name))
            .cwd(&self.workspace)
            .trace(self.args.trace)
            .interactive(self.is_interactive);
        if self.args.profile == ProfileName::Full {
            let mut profile = self.args.profile.profile();
            profile.tool_aliases = tools::aliases();
            let store = Arc::new(SqliteStore::new(self.home.path().join("store.sqlite")));
            builder = builder
                .profile(profile)
                .tools(tools::NAMES)
                .standard_services(&self.authority)
                .store(store);
        }
        if let Some(limit) = self.args.max_tool_calls {
            builder = builder.max_tool_calls(limit.saturating_sub(earlier_tool_calls));
        }
        let may_load = |consent| self.activation.decide(&self.settings, consent).is_ok();
        let mut named = Vec::new();
        for folder in &self.args.plugin_dir {
            builder = if may_load(Consent::Named) {
                let plugin = Plugin::open(folder)?;
                named.push(plugin.name().to_owned());
                builder.plugin(
                    if self.args.watch { plugin.being_edited() } else { plugin },
                    Consent::Named,
                )
            } else {
                builder.plugin_dir(folder)
            };
        }
        for plugin in extensions::enabled(&self.home, &State::read(&self.home)?) {
            builder = match plugin {
                // An author's working copy stands in for the installed one.
                Ok(plugin) if named.iter().any(|name| name == plugin.name()) => builder,
                Err(_) if !may_load(Consent::Installed) => builder,
                // All authority is for the author's own Mod, and not for whatever is installed.
                Ok(plugin)
                    if self.args.allow_all && plugin.is_mod() && may_load(Consent::Installed) =>
                {
                    crate::output::warn(&format!(
                        "the installed {} is left out, because of --allow-all",
                        plugin.name()
                    ));
                    builder
                }
                plugin => builder.plugin(plugin?, Consent::Installed),
            };
        }
        Ok(builder)
    }
}
