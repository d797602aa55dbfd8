//! From a configuration and the home to the parts of a session: settings, plugins and authority.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use modrail_bus::catalogue::End;
use modrail_bus::hooks::Tier;
use modrail_bus::profile::Profile;
use modrail_compiler::{Plugin, Scope, Settings};
use serde_json::Value as Json;

use super::Agent;
use super::grant_questions::GrantQuestions;
use super::serving::LateHandle;
use crate::home::{self, HeldCopies, Home, Installation, Owner, State};
use crate::services::Authority;
use crate::{
    Activation, Capability, Config, Consent, Error, Permissions, PluginSource, SessionBuilder, Tool,
};

/// What the host layer keeps of the making of a session.
pub(super) struct Assembly {
    pub workspace: PathBuf,
    pub home: Home,
    pub settings: Settings,
    pub permissions: Permissions,
    pub authority: Authority,
    /// The plugins that may load.
    pub plugins: Vec<Plugin>,
    pub held_copies: Option<HeldCopies>,
    pub warnings: Vec<String>,
    activation: Activation,
    owners: HashMap<String, Owner>,
}

fn unusable(path: &Path) -> impl Fn(std::io::Error) -> Error {
    |why| Error::Config(format!("{} cannot be opened: {why}", path.display()))
}

/// Objects are merged and lists add up, as they do between scopes.
fn merge(base: &mut Json, more: &Json) {
    match (base, more) {
        (Json::Object(base), Json::Object(more)) => {
            for (key, value) in more {
                merge(base.entry(key).or_insert(Json::Null), value);
            }
        }
        (Json::Array(base), Json::Array(more)) => base.extend(more.iter().cloned()),
        (base, more) => *base = more.clone(),
    }
}

fn read_settings(
    config: &Config,
    home: &Home,
    workspace: Option<&Path>,
) -> Result<Settings, Error> {
    let settings = if config.uses_home { home.settings(workspace)? } else { Settings::default() };
    if config.settings.is_empty() {
        return Ok(settings);
    }
    let mut own = settings.of_scope(Scope::User).cloned().unwrap_or_default();
    merge(&mut own, &config.settings.clone().into());
    Ok(settings.with(Scope::User, own)?)
}

fn profile_of(config: &Config, served_by_host: &[String]) -> Result<Profile, Error> {
    let mut profile = config.profile.profile()?;
    config.tools.iter().try_for_each(Tool::check)?;
    if profile.rules.has_standard_tools {
        profile.tool_aliases.extend(config.tools.iter().filter_map(Tool::alias));
    }
    // Where a Mod can run a command, the host's own are at the end of that chain.
    let run = profile.catalogue.find("command.run").map(|event| &profile.catalogue[event]);
    if let Some(row) = run.filter(|row| row.kind == crate::Kind::Shared) {
        profile.catalogue.insert(row.clone().ends(End::Host));
    }
    // The host layer's own service raises it anew, with the conversation that hooks must be shown.
    let has_own_service = config.capabilities.contains(&Capability::Model)
        && !served_by_host.iter().any(|event| event == "session.compact");
    let compact = profile.catalogue.find("session.compact").map(|event| &profile.catalogue[event]);
    if let Some(row) = compact.filter(|_| has_own_service) {
        let mut row = row.clone();
        row.is_raised_by_host = true;
        profile.catalogue.insert(row);
    }
    Ok(profile)
}

fn read_permissions(
    config: &Config,
    settings: &Settings,
    profile: &Profile,
) -> Result<Permissions, Error> {
    let mapped = config.tools.iter().filter(|tool| tool.standard.is_some());
    let mapped = mapped.map(|tool| (&*tool.name, tool.name_for_mods()));
    let aliases = profile.tool_aliases.iter().take(config.profile.tool_aliases.len());
    let aliased = aliases.map(|alias| (&*alias.native, &*alias.name));
    Permissions::read(settings, &mapped.chain(aliased).collect::<Vec<_>>())
}

impl Assembly {
    pub fn new(
        builder: SessionBuilder,
        config: &Config,
        served_by_host: &[String],
        agent: &Arc<dyn Agent>,
        late: &LateHandle,
    ) -> Result<(SessionBuilder, Self), Error> {
        let named = config.cwd.as_deref().unwrap_or(Path::new("."));
        let workspace = named.canonicalize().map_err(unusable(named))?;
        let home = config.home.as_ref().map_or_else(Home::locate, |folder| Ok(Home::at(folder)))?;
        let (mut state, held_copies) = if config.uses_home {
            home.read_and_hold().map(|(state, held)| (state, Some(held)))?
        } else {
            (State::default(), None)
        };
        let is_trusted = config.is_trusted || state.trusting(&workspace).is_some();
        let trusted_workspace = (is_trusted && !config.is_safe_mode).then_some(&*workspace);
        let settings = read_settings(config, &home, trusted_workspace)?;
        let profile = profile_of(config, served_by_host)?;
        let mut assembly = Self {
            permissions: read_permissions(config, &settings, &profile)?,
            authority: Authority::new(&workspace, &settings).map_err(unusable(&workspace))?,
            activation: Activation {
                is_trusted,
                is_safe_mode: config.is_safe_mode,
                is_bare: config.is_bare,
                ..Activation::default()
            },
            workspace,
            home,
            settings,
            plugins: Vec::new(),
            held_copies,
            warnings: Vec::new(),
            owners: HashMap::new(),
        };
        let own_settings = assembly.workspace.join(home::WORKSPACE_SETTINGS);
        if config.uses_home && !is_trusted && own_settings.exists() {
            assembly.warnings.push(format!(
                "{} is not read, since the workspace is not trusted; see `modrail trust`",
                own_settings.display()
            ));
        }
        let mut builder = builder.profile(profile);
        for source in &config.plugins {
            builder = assembly.add_named(builder, source, config)?;
        }
        for (name, installation) in state.extensions.iter().filter(|(_, one)| one.enabled) {
            builder = assembly.add_installed(builder, name, installation, config)?;
        }
        assembly.add_saved_grants(&mut state);
        let builder = assembly.add_services(builder, config, agent, late)?;
        Ok((assembly.describe(builder, config), assembly))
    }

    fn may_load(&self, consent: Consent) -> bool {
        self.activation.decide(&self.settings, consent).is_ok()
    }

    fn add(
        &mut self,
        builder: SessionBuilder,
        plugin: Plugin,
        consent: Consent,
        owner: Owner,
    ) -> SessionBuilder {
        self.owners.insert(plugin.name().to_owned(), owner);
        if self.may_load(consent) {
            if plugin.is_mod() && plugin.has_shell_hooks() {
                let name = plugin.name();
                self.warnings
                    .push(format!("the shell hooks of {name} are not run, only its modules"));
            }
            self.plugins.push(plugin.clone());
        }
        builder.plugin(plugin, consent)
    }

    fn add_named(
        &mut self,
        builder: SessionBuilder,
        source: &PluginSource,
        config: &Config,
    ) -> Result<SessionBuilder, Error> {
        // Safe mode must survive a broken folder, so that is not opened.
        if !self.may_load(Consent::Named) {
            return Ok(builder.plugin_dir(&source.dir));
        }
        let no_tier = || Error::Config("a tier is prepend, user, append or builtin".to_owned());
        let tier = Tier::named(source.tier.as_deref().unwrap_or("user")).ok_or_else(no_tier)?;
        let mut plugin = Plugin::open(&source.dir)?.in_tier(tier);
        if let Some(marketplace) = &source.marketplace {
            plugin = plugin.in_marketplace(marketplace);
        }
        if config.outlasts_changes {
            plugin = plugin.being_edited();
        }
        let consent = if source.is_installed { Consent::Installed } else { Consent::Named };
        let owner = Owner::of_folder(&plugin);
        Ok(self.add(builder, plugin, consent, owner))
    }

    fn add_installed(
        &mut self,
        builder: SessionBuilder,
        name: &str,
        installation: &Installation,
        config: &Config,
    ) -> Result<SessionBuilder, Error> {
        let plugin = match self.home.open(installation) {
            Err(_) if !self.may_load(Consent::Installed) => return Ok(builder),
            Err(why) => {
                return Err(Error::Config(format!(
                    "the installed plugin {name} is broken; install it again, or uninstall it: {why}"
                )));
            }
            // An author's working copy stands in for the installed one.
            Ok(plugin) if self.owners.contains_key(plugin.name()) => return Ok(builder),
            Ok(plugin) if config.leaves_out_installed && plugin.is_mod() => return Ok(builder),
            Ok(plugin) => plugin,
        };
        // All authority is for the author's own Mod, and not for whatever is installed.
        if config.allows_all && plugin.is_mod() && self.may_load(Consent::Installed) {
            self.warnings.push(format!("the installed {name} is left out, because of --allow-all"));
            return Ok(builder);
        }
        let owner = Owner::Installed { copy: installation.folder.clone() };
        let loaded_copy = (!config.outlasts_changes).then(|| installation.folder.clone());
        let is_current = move |now: &Installation| {
            now.enabled && loaded_copy.as_ref().is_none_or(|copy| *copy == now.folder)
        };
        let home = self.home.clone();
        let name = name.to_owned();
        let is_enabled = move || {
            home.state().is_ok_and(|state| state.extensions.get(&name).is_some_and(&is_current))
        };
        Ok(self.add(builder, plugin.enabled_while(is_enabled), Consent::Installed, owner))
    }

    fn add_saved_grants(&mut self, state: &mut State) {
        for (plugin, owner) in &self.owners {
            if let Some(grants) = state.grants_of(owner) {
                self.authority.grant(plugin, grants);
            }
            if let Some(grants) = state.ownerless_grants.get(plugin) {
                self.warnings.push(format!(
                    "{grants} was once allowed for a Mod named {plugin}, but its folder was not recorded; allow it again when asked, or add it to pluginConfigs.{plugin}.grants"
                ));
            }
        }
    }

    fn add_services(
        &mut self,
        builder: SessionBuilder,
        config: &Config,
        agent: &Arc<dyn Agent>,
        late: &LateHandle,
    ) -> Result<SessionBuilder, Error> {
        let store_files = config.store.iter().flat_map(|store| {
            ["", "-wal", "-shm", "-journal"].map(|end| format!("{}{end}", store.display()).into())
        });
        // A settings file may be a link to somewhere else.
        let own_files = [self.home.path().to_owned(), self.home.settings_file()];
        let protected = (own_files.into_iter().chain(home::system_settings()).chain(store_files))
            .chain(config.cache.iter().chain(&config.audit).chain(&config.protected).cloned());
        let mut authority = self.authority.clone();
        for path in protected {
            authority = authority.protect(&std::path::absolute(&path).unwrap_or(path));
        }
        if let Some(path) = &config.audit {
            let file = File::options().append(true).create(true).open(path);
            authority = authority.audit_to(file.map_err(unusable(path))?);
        }
        if config.allows_all {
            authority = authority.allow_all();
        }
        if config.is_interactive {
            let questions = GrantQuestions::new(agent, late, self.owners.clone());
            authority =
                authority.ask_with(move |plugin, grants| questions.clone().ask(plugin, grants));
        }
        self.authority = authority;
        let builder = builder.standard_services(&self.authority);
        #[cfg(feature = "sqlite")]
        let builder = {
            let file = config.store.clone().unwrap_or(self.home.path().join("store.sqlite"));
            builder.store(Arc::new(crate::services::SqliteStore::new(file)))
        };
        Ok(builder)
    }

    fn describe(&self, builder: SessionBuilder, config: &Config) -> SessionBuilder {
        let mut builder = builder
            .settings(self.settings.clone())
            .activation(self.activation)
            .cwd(&self.workspace)
            .cache_dir(config.cache.clone().unwrap_or(self.home.path().join("cache")))
            .built_in_commands(&config.built_in_commands)
            .trace(config.is_traced)
            .interactive(config.is_interactive);
        if let Some(limit) = config.max_tool_calls {
            builder = builder.max_tool_calls(limit);
        }
        if let Some(micros) = config.spin_micros {
            builder = builder.spin(Duration::from_micros(micros));
        }
        builder
    }

    /// An installed Mod that cannot load stops every start, and its folder is none that the user knows.
    pub fn explain(&self, error: Error) -> Error {
        match error {
            Error::Load(mut error)
                if matches!(self.owners.get(&error.plugin), Some(Owner::Installed { .. })) =>
            {
                if error.stage == crate::LoadStage::Options {
                    let name = &error.plugin;
                    error.message +=
                        &format!(", or run `modrail extensions config {name} OPTION VALUE`");
                }
                error.message += &format!(
                    "\nIt is installed; to go on without it, run `modrail extensions disable {}`",
                    error.plugin
                );
                error.into()
            }
            other => other,
        }
    }
}
