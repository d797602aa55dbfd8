//! Starting the host layer from a configuration.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use modrail_actors::control::services::{Call, Services};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::agent::NoAgent;
use super::assemble::Assembly;
use super::transcript::Transcript;
use super::{Agent, HostsShare, Mods, Pane, Shared, State, now_ms, serving};
use crate::{Capability, Config, Engine, Error, Isolation, Notice, Tool};

const DEFAULT_CONTEXT_WINDOW: u64 = 200_000;

/// What a session takes over from the one that it replaces.
#[derive(Clone)]
struct Inheritance {
    transcript: Arc<Mutex<Transcript>>,
    turns: u64,
    panes: Vec<Pane>,
}

/// A [`Config`], and the parts of a host that are not data. [`Mods::builder`] has an example.
#[derive(Clone)]
#[must_use]
pub struct ModsBuilder {
    config: Config,
    engine: Option<Engine>,
    isolation: Isolation,
    agent: Arc<dyn Agent>,
    services: Services,
    inheritance: Option<Inheritance>,
}

impl From<Config> for ModsBuilder {
    fn from(config: Config) -> Self {
        Self {
            config,
            engine: None,
            isolation: Isolation::Process,
            agent: Arc::new(NoAgent),
            services: Services::default(),
            inheritance: None,
        }
    }
}

impl ModsBuilder {
    /// Adds the plugin in a folder. Mods chain in the order in which they are added.
    pub fn plugin_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.config.plugins.push(folder.into().into());
        self
    }

    /// Adds one of the host's tools.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.config.tools.push(tool);
        self
    }

    /// Keeps the store and the cache in this folder, and not in the user's home.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.config.home = Some(folder.into());
        self
    }

    /// Changes any other part of the configuration.
    pub fn configure(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    /// Sets where Mods run. The default is a process, which needs
    /// [`run_worker_if_asked`](crate::run_worker_if_asked).
    pub fn isolation(self, isolation: Isolation) -> Self {
        Self { isolation, ..self }
    }

    /// Starts the session on the threads of an engine, with that one's isolation.
    pub fn engine(self, engine: &Engine) -> Self {
        Self { engine: Some(engine.clone()), ..self }
    }

    /// Gives the host's model, tools and user.
    pub fn agent(self, agent: Arc<dyn Agent>) -> Self {
        Self { agent, ..self }
    }

    /// Serves a method in the host layer's place, as [`SessionBuilder::serve`] does.
    ///
    /// [`SessionBuilder::serve`]: crate::SessionBuilder::serve
    pub fn serve<F>(self, event: &str, service: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<serde_json::Value, String>> + 'static,
    {
        self.serve_typed(event, service)
    }

    /// The same for a service with an error type of its own. The Mod gets the error's message.
    pub fn serve_typed<F, E: std::fmt::Display>(
        mut self,
        event: &str,
        service: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<serde_json::Value, E>> + 'static,
    {
        self.services.insert(event, service);
        self
    }

    /// Has the session go on with the conversation and the open panes of an earlier one.
    pub fn continuing(self, earlier: &Mods) -> Self {
        let state = earlier.state();
        let inheritance = Inheritance {
            transcript: Arc::clone(&state.transcript),
            turns: state.turns,
            panes: state.panes.clone(),
        };
        Self { inheritance: Some(inheritance), ..self }
    }

    /// Loads the Mods, and lets them hear of the start.
    pub async fn start(self) -> Result<Mods, Error> {
        let (mods, started) = self.launch().await?;
        started.await.map(|()| mods)
    }

    /// Like [`Self::start`], but gives the handle as soon as the Mods have loaded, so that a host
    /// can read notices while the future runs their start hooks.
    pub async fn launch(
        self,
    ) -> Result<(Mods, impl Future<Output = Result<(), Error>> + Send + use<>), Error> {
        let Self { config, engine, isolation, agent, services, inheritance } = self;

        let engine = engine.map_or_else(|| Engine::new(isolation), Ok)?;
        if !config.plugins.is_empty() {
            engine.runtime.start_worker_early();
        }
        let mut builder = engine.session();
        let served_by_host: Vec<_> = services.events().map(str::to_owned).collect();
        *builder.services_mut() = services;
        let late = Arc::new(OnceLock::new());
        serving::install(builder.services_mut(), &config, &late);
        let (builder, assembly) = Assembly::new(builder, &config, &served_by_host, &agent, &late)?;
        let (session, start_hooks) =
            builder.launch().await.map_err(|error| assembly.explain(error))?;
        let Assembly { workspace, home, settings, permissions, authority, plugins, .. } = assembly;
        let in_settings = settings.each::<std::num::NonZeroU64>("contextWindow")?.pop();
        let context_window = config.context_window.or(in_settings.map(Into::into));
        let is_continuing = inheritance.is_some();
        let inheritance = inheritance.unwrap_or_else(|| Inheritance {
            transcript: Transcript::new(config.capabilities.contains(&Capability::Conversation)),
            turns: 0,
            panes: Vec::new(),
        });
        let state = State {
            id: session.id().to_owned(),
            started_at: now_ms(),
            model: config.model.clone(),
            transcript: inheritance.transcript,
            turns: inheritance.turns,
            panes: inheritance.panes,
            ..State::default()
        };
        let parked = Arc::default();
        let closed = CancellationToken::new();
        let shared = Arc::new(Shared {
            session,
            config,
            agent,
            workspace,
            home,
            settings,
            permissions,
            authority,
            plugins,
            markdown_files: Default::default(),
            compacting: Default::default(),
            context_window: context_window.unwrap_or(DEFAULT_CONTEXT_WINDOW).max(1),
            served_by_host,
            state: state.into(),
            parked: Arc::downgrade(&parked),
            closed: closed.clone(),
            _held_copies: assembly.held_copies,
        });
        let _ = late.set(Arc::downgrade(&shared));
        let hosts_share = HostsShare { _parked: parked, _closing: closed.drop_guard() };
        let mods = Mods { shared, _hosts_share: Some(Arc::new(hosts_share)) };
        for warning in assembly.warnings {
            mods.notify(Notice::WithoutEffect(warning));
        }
        let starting = mods.inner_handle();
        let started = async move {
            starting.announce_start(if is_continuing { "resume" } else { "startup" }).await?;
            start_hooks.await?;
            if !starting.config().tools.is_empty() {
                starting.report_rules_without_effect([]).await;
            }
            starting.report_inactive(|_| true)
        };
        Ok((mods, started))
    }
}

impl std::fmt::Debug for ModsBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModsBuilder").field("config", &self.config).finish_non_exhaustive()
    }
}
