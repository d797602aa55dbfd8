//! What a session of this host is made from.

use std::path::PathBuf;
use std::sync::Arc;

use modrail::services::{Authority, SqliteStore};
use modrail::{Activation, Consent, Engine, Plugin, Profile, SessionBuilder, Settings};

use crate::agent::tools;
use crate::args::{ProfileName, SessionArgs};
use crate::consent;
use crate::home::{self, Home, State, extensions};
use crate::host::BUILT_INS;

pub struct Recipe {
    pub args: SessionArgs,
    pub home: Home,
    pub workspace: PathBuf,
    pub profile: Profile,
    pub settings: Settings,
    pub activation: Activation,
    pub authority: Authority,
    pub engine: Engine,
    pub is_interactive: bool,
    /// Whether the named Mods may be edited while they run.
    pub is_watched: bool,
}

impl Recipe {
    pub fn new(home: Home, args: SessionArgs, is_interactive: bool) -> anyhow::Result<Self> {
        let (workspace, state) = (home::workspace()?, State::read(&home)?);
        let is_trusted = state.trusting(&workspace).is_some();
        let settings = home.settings((is_trusted && !args.safe_mode).then_some(&workspace))?;
        let authority = consent::authority(&args, &home, &state, &workspace, &settings)?;
        let activation = Activation {
            is_trusted,
            is_safe_mode: args.safe_mode,
            is_bare: args.bare,
            ..Activation::default()
        };
        let (engine, profile) = (Engine::new(args.isolation.isolation())?, args.profile.profile());
        Ok(Self {
            args,
            home,
            workspace,
            profile,
            settings,
            activation,
            authority,
            engine,
            is_interactive,
            is_watched: false,
        })
    }

    /// An installed Mod that cannot load stops every start, and its folder is none that the user knows.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let Some(modrail::Error::Load(modrail::LoadError { plugin, .. })) = error.downcast_ref()
        else {
            return error;
        };
        let is_named = |folder| Plugin::open(folder).is_ok_and(|named| named.name() == plugin);
        let is_installed =
            State::read(&self.home).is_ok_and(|state| state.extensions.contains_key(plugin));
        if !is_installed || self.args.plugin_dir.iter().any(is_named) {
            return error;
        }
        anyhow::anyhow!(
            "{error}\nIt is installed; to go on without it, run `modrail extensions disable {plugin}`"
        )
    }

    /// A session that also knows the example agent's commands and tools.
    pub fn for_agent(&self, earlier_tool_calls: u64) -> anyhow::Result<SessionBuilder> {
        let builder =
            self.builder(earlier_tool_calls)?.built_in_commands(BUILT_INS.map(|(name, ..)| name));
        Ok(match self.args.profile {
            ProfileName::Core => builder,
            ProfileName::Full => {
                let mut profile = self.profile.clone();
                profile.tool_aliases = tools::aliases();
                builder.tools(tools::NAMES).profile(profile)
            }
        })
    }

    /// `--max-tool-calls` is for the whole run, so the calls of earlier sessions count.
    pub fn builder(&self, earlier_tool_calls: u64) -> anyhow::Result<SessionBuilder> {
        let mut builder = (self.engine.session())
            .settings(self.settings.clone())
            .activation(self.activation)
            .profile(self.profile.clone())
            .cwd(&self.workspace)
            .cache_dir(self.home.path().join("cache"))
            .trace(self.args.trace)
            .interactive(self.is_interactive);
        if self.args.profile == ProfileName::Full {
            let store = Arc::new(SqliteStore::new(self.home.path().join("store.sqlite")));
            builder = builder.standard_services(&self.authority).store(store);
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
                    if self.is_watched { plugin.being_edited() } else { plugin },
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
