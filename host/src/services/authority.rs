//! What each Mod may do, and the check at the end of each effect's chain.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use futures::future::LocalBoxFuture;
use modrail_actors::control::SessionShared;
use modrail_actors::control::services::Call;
use modrail_bus::profile::ProfileChecks;
use modrail_bus::tool::Translation;
use modrail_compiler::{Grants, Settings};
use parking_lot::Mutex;
use serde_json::json;

use super::judge::{Judge, Ruling};
use super::paths::real_path;
use super::places::Places;
use crate::Notice;
use crate::services::CallExt;

/// What an effect needs a grant for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Need {
    /// Reading at this real path.
    Read(PathBuf),
    /// Writing at this real path.
    Write(PathBuf),
    /// Reading or setting this variable, or giving it to a child.
    Env(String),
    /// Starting this program.
    Run(String),
    /// Connecting to a host.
    Net {
        /// Its name or address.
        host: String,
        /// The port.
        port: u16,
        /// Whether that is the scheme's usual one, which a grant need not name.
        is_usual_port: bool,
    },
    /// Asking the host's model.
    Model,
    /// Calling the tool that the host knows by this name.
    Tool(String),
}

impl Need {
    pub(super) fn path(&self) -> Option<&Path> {
        match self {
            Self::Read(path) | Self::Write(path) => Some(path),
            _ => None,
        }
    }
}

/// Why a Mod may not have an effect. Its text is for the Mod.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// A grant would allow it.
    #[error("{}", Notice::Ungranted { plugin: plugin.clone(), event: event.clone(), grant: Grants::clone(grant) })]
    Ungranted {
        /// The Mod that lacks it.
        plugin: String,
        /// The method.
        event: String,
        /// The least such grant.
        grant: Box<Grants>,
    },
    /// No grant would.
    #[error("{OUT_OF_REACH}")]
    OutOfReach,
    /// The check could not be made or recorded.
    #[error("{0}")]
    Unchecked(String),
}

impl From<Refusal> for String {
    fn from(refusal: Refusal) -> Self {
        refusal.to_string()
    }
}

type Asker = dyn Fn(String, Grants) -> LocalBoxFuture<'static, bool> + Send + Sync;

/// Decides on the effects of Mods. Clones share what has been granted since.
///
/// ```
/// # let engine = modrail::Engine::new(modrail::Isolation::Thread).unwrap();
/// let authority = modrail::services::Authority::new(".".as_ref(), &Default::default())?;
/// let builder = engine.session().standard_services(&authority.protect("secrets".as_ref()));
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Authority {
    pub(super) workspace: Arc<Path>,
    pub(super) settings: Arc<Settings>,
    pub(super) allows_all: bool,
    pub(super) protected: Arc<Vec<PathBuf>>,
    added: Arc<Mutex<HashMap<String, Grants>>>,
    /// What Mods have set for the host's own commands.
    pub(super) exported: Arc<Mutex<std::collections::BTreeMap<String, Option<String>>>>,
    asker: Option<Arc<Asker>>,
    audit: Option<Arc<File>>,
}

impl std::fmt::Debug for Authority {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Authority({})", self.workspace.display())
    }
}

pub(super) const OUT_OF_REACH: &str =
    "no grant reaches the host's own files, or a Mod's manifest and sources";

impl Authority {
    /// The grants in `settings`, whose relative paths start at `workspace`. Those in the
    /// [session's settings](crate::SessionBuilder::settings) count as well.
    pub fn new(workspace: &Path, settings: &Settings) -> std::io::Result<Self> {
        let authority = Self {
            workspace: workspace.canonicalize()?.into(),
            settings: Arc::new(settings.clone()),
            allows_all: false,
            protected: Arc::default(),
            added: Arc::default(),
            exported: Arc::default(),
            asker: None,
            audit: None,
        };
        // It is known by its name wherever it is, but it may be a link to somewhere else.
        let own_settings = Path::new(".modrail/settings.json");
        Ok(match real_path(&authority.workspace, own_settings) {
            Ok(target) if !target.ends_with(own_settings) => authority.protect(&target),
            _ => authority,
        })
    }

    /// Keeps a file or folder from every Mod, whatever it is granted. Any `.modrail` already is.
    #[must_use]
    pub fn protect(mut self, path: &Path) -> Self {
        let real = real_path(&self.workspace, path).unwrap_or_else(|_| path.to_owned());
        Arc::make_mut(&mut self.protected).push(real);
        self
    }

    /// Grants everything but what is protected. It is for an author's own Mod.
    #[must_use]
    pub fn allow_all(self) -> Self {
        Self { allows_all: true, ..self }
    }

    /// Writes a line of JSON for each effect and refusal. An effect that cannot be recorded is refused.
    #[must_use]
    pub fn audit_to(self, file: File) -> Self {
        Self { audit: Some(Arc::new(file)), ..self }
    }

    /// Has `ask` decide on each call that lacks a grant. It is given the plugin, and that grant.
    #[must_use]
    pub fn ask_with<F: Future<Output = bool> + 'static>(
        self,
        ask: impl Fn(String, Grants) -> F + Send + Sync + 'static,
    ) -> Self {
        Self { asker: Some(Arc::new(move |plugin, grants| Box::pin(ask(plugin, grants)))), ..self }
    }

    /// Adds to a plugin's grants, from now on.
    pub fn grant(&self, plugin: &str, grants: &Grants) {
        self.added.lock().entry(plugin.to_owned()).or_default().add(grants);
    }

    /// Whether writing at a real path could change the host's settings, a Mod's code, or which
    /// programs get started. A host should not approve that without asking. It reads the disk.
    pub fn is_sensitive(&self, path: &Path) -> bool {
        let places = Places::around(&self.workspace, [path]);
        self.is_hosts_own(path)
            || places.is_code_of_mod(path)
            || places.program_start(path).is_some_and(|place| !self.workspace.starts_with(place))
    }

    pub(crate) fn exported_variables(&self) -> Vec<(String, Option<String>)> {
        self.exported.lock().clone().into_iter().collect()
    }

    /// Whether a real path is the host's own, which no tool should change for a model either.
    pub fn is_hosts_own(&self, path: &Path) -> bool {
        path.iter().any(|part| part.eq_ignore_ascii_case(".modrail"))
            || self.protected.iter().any(|place| path.starts_with(place))
    }

    pub(crate) fn grants_of(&self, shared: &SessionShared, plugin: &str) -> Grants {
        let mut grants = self.added.lock().get(plugin).cloned().unwrap_or_default();
        for planned in shared.mods.iter().filter(|planned| planned.name() == plugin) {
            grants.add(&planned.grants);
            grants.add(&planned.grants_in(&self.settings));
        }
        grants
    }

    /// The least grant that allows `need`.
    fn grant_for(&self, shared: &SessionShared, need: &Need) -> Grants {
        let relative = |path: &PathBuf| match path.strip_prefix(&self.workspace) {
            Ok(inside) if inside.as_os_str().is_empty() => PathBuf::from("."),
            inside => inside.unwrap_or(path).to_string_lossy().into_owned().into(),
        };
        let mut grants = Grants::default();
        match need {
            Need::Read(path) => grants.read.push(relative(path)),
            Need::Write(path) => grants.write.push(relative(path)),
            Need::Env(name) => grants.env.push(name.clone()),
            Need::Run(program) => grants.run.push(program.clone()),
            Need::Net { host, is_usual_port: true, .. } => grants.net.push(host.clone()),
            Need::Net { host, port, .. } => grants.net.push(format!("{host}:{port}")),
            Need::Model => grants.model = true,
            Need::Tool(tool) => {
                let alias = shared.profile.alias_of(tool);
                grants.tools.push(alias.map_or(&**tool, Translation::standard_name).to_owned());
            }
        }
        grants
    }

    async fn record(
        &self,
        call: &Call,
        plugin: &str,
        need: &Need,
        is_allowed: bool,
    ) -> Result<(), Refusal> {
        let Some(file) = self.audit.clone() else { return Ok(()) };
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let line = json!({
            "time_ms": time, "plugin": plugin, "caller": call.caller(), "event": call.event,
            "needs": self.grant_for(call.shared(), need), "allowed": is_allowed,
        });
        let write = move || (&*file).write_all(format!("{line}\n").as_bytes());
        call.off_thread(move || {
            write().map_err(|why| format!("the audit file cannot be written: {why}"))
        })
        .await
        .map_err(Refusal::Unchecked)
    }

    /// For each of `plugins`, the ruling on each of `needs`.
    pub(super) async fn rule(
        &self,
        call: &Call,
        plugins: &[String],
        needs: &[Need],
    ) -> Result<Vec<Vec<Ruling>>, String> {
        let reads_disk = needs.iter().any(|need| need.path().is_some());
        let (authority, shared) = (self.clone(), Arc::clone(call.shared()));
        let (plugins, needs) = (plugins.to_vec(), needs.to_vec());
        let rule = move || {
            let judge = Judge::new(&authority, &shared, &needs);
            Ok(plugins.iter().map(|plugin| judge.rule(plugin)).collect())
        };
        if reads_disk { call.off_thread(rule).await } else { rule() }
    }

    /// Refuses a call unless its Mod may have the effect, and so may each Mod that rewrote it.
    pub async fn check(&self, call: &Call, need: &Need) -> Result<(), Refusal> {
        self.check_all(call, std::slice::from_ref(need)).await
    }

    pub(super) async fn check_all(&self, call: &Call, needs: &[Need]) -> Result<(), Refusal> {
        let plugins: Vec<_> = call.plugin.iter().chain(&call.rewritten_by).cloned().collect();
        for (plugin, rulings) in
            plugins.iter().zip(self.rule(call, &plugins, needs).await.map_err(Refusal::Unchecked)?)
        {
            // Nobody is asked about a call that would be refused anyway.
            if let Some(at) = rulings.iter().position(|ruling| *ruling == Ruling::OutOfReach) {
                self.record(call, plugin, &needs[at], false).await?;
                return Err(Refusal::OutOfReach);
            }
            for (need, _) in
                needs.iter().zip(rulings).filter(|(_, ruling)| *ruling != Ruling::Granted)
            {
                self.ask_for(call, plugin, need).await?;
            }
        }
        for need in needs {
            self.record(call, call.caller(), need, true).await?;
        }
        Ok(())
    }

    async fn ask_for(&self, call: &Call, plugin: &str, need: &Need) -> Result<(), Refusal> {
        let grant = self.grant_for(call.shared(), need);
        if let Some(ask) = &self.asker
            && ask(plugin.to_owned(), grant.clone()).await
        {
            return Ok(());
        }
        self.record(call, plugin, need, false).await?;
        let (plugin, event) = (plugin.to_owned(), call.event.clone());
        let notice = Notice::Ungranted {
            plugin: plugin.clone(),
            event: event.clone(),
            grant: grant.clone(),
        };
        call.shared().notices.push_once(notice);
        Err(Refusal::Ungranted { plugin, event, grant: grant.into() })
    }
}
