//! Describing a session, and starting it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use modrail_actors::control::services::{Call, Services};
use modrail_actors::control::{Control, HostSide, SessionShared};
use modrail_actors::link::{DEFAULT_SPIN, Setup};
use modrail_actors::notice_queue::NoticeQueue;
use modrail_bus::commands::CommandTable;
use modrail_bus::profile::Profile;

use modrail_compiler::{LoadError, LoadStage, Plan, Plugin, Settings};
use tracing::Instrument;

use crate::activation::{Activation, Consent};
use crate::engine::Engine;
use crate::session::{Session, SessionParts};
use crate::{Error, Notice};

#[derive(Debug, Clone)]
enum Source {
    Folder(PathBuf),
    Opened(Box<Plugin>),
}

/// What a session will be. Mods chain in the order in which they are added, consumers first.
///
/// ```
/// # futures::executor::block_on(async {
/// # let engine = modrail::Engine::new(modrail::Isolation::Thread)?;
/// let builder = engine.session().profile(modrail::Profile::full());
/// let builder = builder.serve("session.model", |_| async { Ok("my-model".into()) });
/// builder.start().await?.shutdown().await;
/// # Ok::<(), modrail::Error>(()) }).unwrap();
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct SessionBuilder {
    engine: Engine,
    plugins: Vec<(Source, Consent)>,
    profile: Profile,
    settings: Settings,
    activation: Activation,
    built_in_commands: Vec<String>,
    cwd: Option<PathBuf>,
    cache: Option<PathBuf>,
    is_interactive: bool,
    max_tool_calls: Option<u64>,
    services: Services,
    tools: Vec<String>,
    is_traced: bool,
    has_manual_clock: bool,
    spin: Duration,
}

impl SessionBuilder {
    pub(crate) fn new(engine: Engine) -> Self {
        Self {
            engine,
            plugins: Vec::new(),
            profile: Profile::core(),
            settings: Settings::default(),
            activation: Activation::default(),
            built_in_commands: Vec::new(),
            cwd: None,
            cache: None,
            is_interactive: false,
            max_tool_calls: None,
            services: Services::default(),
            tools: Vec::new(),
            is_traced: false,
            has_manual_clock: false,
            spin: DEFAULT_SPIN,
        }
    }

    /// Adds the plugin in a folder that the user or the host has named.
    pub fn plugin_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.plugins.push((Source::Folder(folder.into()), Consent::Named));
        self
    }

    /// Adds a plugin that the host has opened, and perhaps given a marketplace.
    pub fn plugin(mut self, plugin: Plugin, consent: Consent) -> Self {
        self.plugins.push((Source::Opened(Box::new(plugin)), consent));
        self
    }

    /// Sets the events and limits. The default is [`Profile::core`].
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    /// Sets the source of options, `required`, `optional` and disabled commands.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// Sets what the activation decision knows of the host.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Names the host's own commands. A Mod's command of such a name becomes `plugin.name`.
    pub fn built_in_commands(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { built_in_commands: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the workspace. The default is the current folder.
    pub fn cwd(self, cwd: impl Into<PathBuf>) -> Self {
        Self { cwd: Some(cwd.into()), ..self }
    }

    /// Keeps compiled code in this folder, up to 64 MiB of it. Whoever can write there can change
    /// any Mod's code, so keep it from them.
    pub fn cache_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Tells Mods whether a person is at a terminal.
    pub fn interactive(self, is_interactive: bool) -> Self {
        Self { is_interactive, ..self }
    }

    /// Limits the session's tool calls. Each attempt after a call's first counts as one more.
    pub fn max_tool_calls(self, limit: u64) -> Self {
        Self { max_tool_calls: Some(limit), ..self }
    }

    /// Names the host's tools, so that a matcher which names none of them gives a
    /// [`Notice::UnknownTool`].
    pub fn tools(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: names.into_iter().map(Into::into).collect(), ..self }
    }

    #[cfg(feature = "services")]
    pub(crate) fn services_mut(&mut self) -> &mut Services {
        &mut self.services
    }

    /// Serves a method of `$`, or the end of an event, such as `session.cwd`. The service runs on
    /// the control thread, so it must not block. Its future is dropped if the call is abandoned.
    ///
    /// A method resolves to what the service gives, with `null` as `undefined`, and an event is
    /// answered with it. Nothing checks what a Mod may do through a service: that is for the
    /// service to decide.
    pub fn serve<F>(self, event: &str, service: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<serde_json::Value, String>> + 'static,
    {
        self.serve_typed(event, service)
    }

    /// The same for a service with an error type of its own. The Mod gets the error's message.
    ///
    /// ```
    /// # let engine = modrail::Engine::new(modrail::Isolation::Thread).unwrap();
    /// let builder = engine.session().serve_typed("session.cwd", |_| async {
    ///     std::env::current_dir().map(|folder| folder.to_string_lossy().into())
    /// });
    /// ```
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

    /// Asks for a [`Notice::Step`] for each message between Mods and the host, payloads included.
    pub fn trace(self, is_traced: bool) -> Self {
        Self { is_traced, ..self }
    }

    /// Sets how long modrail's threads keep looking for the next message before they sleep. The
    /// default of 100 µs makes dispatches faster. Zero turns it off, which saves processor time.
    pub fn spin(self, spin: Duration) -> Self {
        Self { spin, ..self }
    }

    /// For tests: budgets follow a clock that [`Session::advance`] moves, and so does a guest
    /// that computes for long. The watchdog keeps real time.
    pub fn manual_clock(self) -> Self {
        Self { has_manual_clock: true, ..self }
    }

    /// Loads the Mods and runs `session.start`. Dropping the future stops whatever has begun.
    pub async fn start(self) -> Result<Session, Error> {
        let span = tracing::info_span!("modrail.start");
        let (session, started) = self.launch().instrument(span.clone()).await?;
        started.instrument(span).await.map(|()| session)
    }

    /// Like [`Self::start`], but gives the session as soon as its Mods have loaded, together with
    /// the future that runs `session.start`. A host can then read notices, or move a manual clock,
    /// while that runs. Use the session for nothing else until the future has succeeded.
    pub async fn launch(
        self,
    ) -> Result<(Session, impl Future<Output = Result<(), Error>> + Send + use<>), Error> {
        let notices = NoticeQueue::default();
        let plugins = self.active_plugins(&notices)?;
        let mut plan = modrail_compiler::plan(&plugins, &self.settings, &self.profile)?;
        let cwd = self.cwd.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        // `$.fs` applies `..` to this, and must come to the same place as the host's tools.
        let cwd = cwd.canonicalize().unwrap_or(cwd).to_string_lossy().into_owned();
        let (shared, control) = loop {
            match self.load(&plan, &cwd, &notices).await {
                Err(error) => plan.leave_out(blame(&error, &plan).ok_or(error)?)?,
                Ok(loaded) => break loaded,
            }
        };
        plan.left_out.into_iter().for_each(|error| notices.push(Notice::ModLeftOut(error)));
        plan.without_effect.into_iter().for_each(|why| notices.push(Notice::WithoutEffect(why)));
        let session = Session::new(SessionParts {
            cwd,
            shared,
            control,
            participants: plan.participants,
            is_interactive: self.is_interactive,
            _engine: self.engine,
        });
        let starting = session.clone();
        let started = async move {
            starting.run_start_hooks().await?;
            if !self.tools.is_empty() {
                starting.report_unknown_tools(self.tools).await;
            }
            Ok(())
        };
        Ok((session, started))
    }

    /// Folders are not even opened while a switch is off, so that safe mode survives a broken one.
    fn active_plugins(&self, notices: &NoticeQueue) -> Result<Vec<Plugin>, LoadError> {
        let (mut plugins, mut shut) = (Vec::<Plugin>::new(), None);
        for (source, consent) in &self.plugins {
            let plugin = match (self.activation.decide(&self.settings, *consent), source) {
                (Ok(()), Source::Folder(folder)) => Plugin::open(folder)?,
                (Ok(()), Source::Opened(plugin)) => Plugin::clone(plugin),
                (Err(_), Source::Opened(plugin)) if !plugin.is_mod() => Plugin::clone(plugin),
                (Err(gate), source) => {
                    shut.get_or_insert((gate, Vec::new())).1.push(match source {
                        Source::Folder(folder) => folder.display().to_string(),
                        Source::Opened(plugin) => plugin.name().to_owned(),
                    });
                    continue;
                }
            };
            if plugins.iter().all(|other| other.root() != plugin.root()) {
                plugins.push(plugin);
            }
        }
        if let Some((gate, left_off)) = shut {
            if let Some(name) = self.settings.required_beside(&plugins).first() {
                let why = format!(
                    "pluginConfigs.{name}.required is set, but Mods are off because {gate}"
                );
                return Err(LoadError::new(name, LoadStage::Dependencies, why));
            }
            notices.push(Notice::ModsOff { gate, plugins: left_off });
        }
        Ok(plugins)
    }

    async fn load(
        &self,
        plan: &Plan,
        cwd: &str,
        notices: &NoticeQueue,
    ) -> Result<(Arc<SessionShared>, Control), Error> {
        let setup = Setup {
            profile: self.profile.clone(),
            mods: plan.mods.clone(),
            is_traced: self.is_traced,
            has_manual_clock: self.has_manual_clock,
            spin: self.spin,
            cwd: cwd.to_owned(),
            cache: self.cache.clone().map(Into::into),
            job: None,
        };
        let commands = CommandTable::new(
            self.built_in_commands.clone(),
            self.settings.disabled_commands(),
            self.profile.limits.commands,
        );
        let host = HostSide {
            commands,
            max_tool_calls: self.max_tool_calls,
            notices: notices.clone(),
            services: self.services.for_session(),
            authoring_reports: None,
        };
        Control::start(&self.engine.runtime, setup, host).await
    }
}

/// An `optional` Mod that took the worker down while it loaded, so that the rest can try again.
fn blame(error: &Error, plan: &Plan) -> Option<LoadError> {
    let Error::WorkerLost { plugin: Some(plugin), .. } = error else { return None };
    let planned =
        plan.mods.iter().find(|planned| planned.name() == plugin && planned.is_optional)?;
    Some(LoadError::new(planned.name(), LoadStage::Register, error.to_string()))
}
