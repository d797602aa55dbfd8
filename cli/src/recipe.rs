//! What a session of this host is made from.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use modrail::services::{Authority, SqliteStore};
use modrail::{Activation, Consent, Engine, Plugin, Profile, Session, SessionBuilder, Settings};

use crate::agent::tools;
use crate::args::{ProfileName, SessionArgs};
use crate::consent::GrantQuestions;
use crate::home::{self, HeldCopies, Home, Owner, State, extensions};
use crate::host::BUILT_INS;
use crate::output;

/// A session that is ready to start.
pub struct Prepared {
    pub builder: SessionBuilder,
    pub authority: Authority,
    pub held_copies: HeldCopies,
}

impl Prepared {
    pub async fn start(self) -> Result<(Session, HeldCopies), modrail::Error> {
        Ok((self.builder.start().await?, self.held_copies))
    }
}

pub struct Recipe {
    pub args: SessionArgs,
    pub home: Home,
    pub workspace: PathBuf,
    pub profile: Profile,
    pub settings: Settings,
    pub activation: Activation,
    pub questions: Option<GrantQuestions>,
    pub engine: Engine,
    /// Whether the run ends after its first turn.
    pub is_one_turn: bool,
    pub is_interactive: bool,
    /// Whether the named Mods may be edited while they run.
    pub is_watched: bool,
}

impl Recipe {
    pub fn new(home: Home, args: SessionArgs, is_interactive: bool) -> anyhow::Result<Self> {
        let (workspace, state) = (home::workspace()?, State::read(&home)?);
        let is_trusted = state.trusting(&workspace).is_some();
        let settings = home.settings((is_trusted && !args.safe_mode).then_some(&workspace))?;
        let own_settings = workspace.join(".modrail/settings.json");
        if !is_trusted && own_settings.exists() {
            let file = own_settings.display();
            output::warn(&format!(
                "{file} is not read, since the workspace is not trusted; see `modrail trust`"
            ));
        }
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
            questions: None,
            engine,
            is_one_turn: false,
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
    pub fn for_agent(&self, earlier_tool_calls: u64) -> anyhow::Result<Prepared> {
        let prepared = self.prepare(earlier_tool_calls)?;
        let mut profile = self.profile.clone();
        if self.args.profile == ProfileName::Full {
            profile.tool_aliases = tools::aliases();
        }
        let builder = prepared.builder.built_in_commands(BUILT_INS.map(|(name, ..)| name));
        Ok(Prepared { builder: builder.tools(tools::NAMES).profile(profile), ..prepared })
    }

    fn authority(
        &self,
        state: &mut State,
        owners: HashMap<String, Owner>,
    ) -> anyhow::Result<Authority> {
        // A settings file may be a link to somewhere else.
        let own_files = [self.home.path().to_owned(), self.home.settings_file()];
        let mut authority = Authority::new(&self.workspace, &self.settings)?;
        for path in own_files.iter().chain(&home::system_settings()) {
            authority = authority.protect(path);
        }
        for (plugin, owner) in &owners {
            state.grants_of(owner).iter().for_each(|grants| authority.grant(plugin, grants));
            if let Some(grants) = state.ownerless_grants.get(plugin) {
                output::warn(&format!(
                    "{grants} was once allowed for a Mod named {plugin}, but its folder was not recorded; allow it again when asked, or add it to pluginConfigs.{plugin}.grants"
                ));
            }
        }
        if let Some(path) = &self.args.audit {
            let file = File::options().append(true).create(true).open(path);
            let file = file.with_context(|| format!("{} cannot be opened", path.display()))?;
            authority = authority.audit_to(file).protect(path);
        }
        if self.args.allow_all {
            authority = authority.allow_all();
        }
        Ok(match &self.questions {
            Some(questions) => questions.attach(authority, owners),
            None => authority,
        })
    }

    /// `--max-tool-calls` is for the whole run, so the calls of earlier sessions count.
    pub fn prepare(&self, earlier_tool_calls: u64) -> anyhow::Result<Prepared> {
        let mut builder = (self.engine.session())
            .settings(self.settings.clone())
            .activation(self.activation)
            .profile(self.profile.clone())
            .cwd(&self.workspace)
            .cache_dir(self.home.path().join("cache"))
            .trace(self.args.trace)
            .interactive(self.is_interactive);
        if let Some(limit) = self.args.max_tool_calls {
            builder = builder.max_tool_calls(limit.saturating_sub(earlier_tool_calls));
        }
        let may_load = |consent| self.activation.decide(&self.settings, consent).is_ok();
        let mut owners = HashMap::new();
        for folder in &self.args.plugin_dir {
            if !may_load(Consent::Named) {
                builder = builder.plugin_dir(folder);
                continue;
            }
            let plugin = Plugin::open(folder)?;
            let name = plugin.name().to_owned();
            let folder = folder.canonicalize()?.to_string_lossy().into_owned();
            owners.insert(name.clone(), Owner::Folder { folder, name });
            let plugin = if self.is_watched { plugin.being_edited() } else { plugin };
            builder = builder.plugin(plugin, Consent::Named);
        }
        let (mut state, held_copies) = State::read_and_hold(&self.home)?;
        for installed in extensions::enabled(&self.home, &state, self.is_one_turn) {
            if installed.is_err() && !may_load(Consent::Installed) {
                continue;
            }
            let (plugin, owner) = installed?;
            // An author's working copy stands in for the installed one.
            if owners.contains_key(plugin.name()) {
                continue;
            }
            // All authority is for the author's own Mod, and not for whatever is installed.
            if self.args.allow_all && plugin.is_mod() && may_load(Consent::Installed) {
                output::warn(&format!(
                    "the installed {} is left out, because of --allow-all",
                    plugin.name()
                ));
                continue;
            }
            owners.insert(plugin.name().to_owned(), owner);
            builder = builder.plugin(plugin, Consent::Installed);
        }
        let authority = self.authority(&mut state, owners)?;
        if self.args.profile == ProfileName::Full {
            let store = Arc::new(SqliteStore::new(self.home.path().join("store.sqlite")));
            builder = builder.standard_services(&authority).store(store);
        }
        Ok(Prepared { builder, authority, held_copies })
    }
}
