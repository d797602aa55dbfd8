//! What each Mod may do, and the check at the end of each effect's chain.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use futures::future::LocalBoxFuture;
use modrail_compiler::{Grants, Settings};
use parking_lot::Mutex;
use serde_json::json;

use super::paths::{granted_place, real_path};
use crate::control::services::Call;
use crate::notice::Notice;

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
}

type Asker = dyn Fn(String, Grants) -> LocalBoxFuture<'static, bool> + Send + Sync;

/// Decides on the effects of Mods. Clones share what has been granted since.
#[derive(Clone)]
pub struct Authority {
    pub(super) workspace: PathBuf,
    pub(super) settings: Arc<Settings>,
    pub(super) allows_all: bool,
    protected: Vec<PathBuf>,
    added: Arc<Mutex<HashMap<String, Grants>>>,
    asker: Option<Arc<Asker>>,
    audit: Option<Arc<File>>,
}

impl std::fmt::Debug for Authority {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Authority({})", self.workspace.display())
    }
}

impl Authority {
    /// The grants in `settings`, whose relative paths start at `workspace`.
    pub fn new(workspace: &Path, settings: &Settings) -> std::io::Result<Self> {
        let authority = Self {
            workspace: workspace.canonicalize()?,
            settings: Arc::new(settings.clone()),
            allows_all: false,
            protected: Vec::new(),
            added: Arc::default(),
            asker: None,
            audit: None,
        };
        Ok(authority)
    }

    /// Keeps a file or folder from every Mod, whatever it is granted. Any `.modrail` already is.
    #[must_use]
    pub fn protect(mut self, path: &Path) -> Self {
        self.protected.push(real_path(&self.workspace, path).unwrap_or_else(|_| path.to_owned()));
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

    pub(super) fn grants_of(&self, call: &Call, plugin: &str) -> Grants {
        let mut grants = self.added.lock().get(plugin).cloned().unwrap_or_default();
        call.shared().planned(plugin).iter().for_each(|planned| grants.add(&planned.grants));
        grants
    }

    fn covers(&self, granted: &[PathBuf], path: &Path) -> bool {
        let mut places = granted.iter().filter_map(|grant| granted_place(&self.workspace, grant));
        places.any(|place| path.starts_with(place))
    }

    fn is_protected(&self, call: &Call, need: &Need) -> bool {
        let (Need::Read(path) | Need::Write(path)) = need else { return false };
        // Moving a folder would move what is inside it.
        let touches = |place: &PathBuf| {
            path.starts_with(place) || (matches!(need, Need::Write(_)) && place.starts_with(path))
        };
        let mut other_mods = call.shared().names.iter().filter(|name| *name != call.caller());
        let is_code_of_another = matches!(need, Need::Write(_))
            && other_mods.any(|name| call.shared().real_folder(name).is_some_and(touches));
        path.iter().any(|part| part == ".modrail")
            || self.protected.iter().any(touches)
            || is_code_of_another
    }

    fn is_in_own_folder(&self, call: &Call, plugin: &str, need: &Need) -> bool {
        let (Need::Read(path), Some(folder)) = (need, call.shared().real_folder(plugin)) else {
            return false;
        };
        // An installed Mod's folder is inside the host's, but the host's may also be inside a Mod's.
        let is_kept_inside = |place: &PathBuf| place.starts_with(folder) && path.starts_with(place);
        path.strip_prefix(folder).is_ok_and(|inside| inside.iter().all(|part| part != ".modrail"))
            && !self.protected.iter().any(is_kept_inside)
    }

    fn is_granted(&self, grants: &Grants, need: &Need) -> bool {
        match need {
            _ if self.allows_all => true,
            Need::Read(path) => self.covers(&grants.read, path),
            Need::Write(path) => self.covers(&grants.write, path),
            Need::Env(name) => grants.env.contains(name),
            Need::Run(program) => grants.run.contains(program),
            Need::Net { host, port, is_usual_port } => grants.net.iter().any(|granted| {
                granted.eq_ignore_ascii_case(&format!("{host}:{port}"))
                    || (*is_usual_port && granted.eq_ignore_ascii_case(host))
            }),
            Need::Model => grants.model,
        }
    }

    /// The least grant that allows `need`.
    fn grant_for(&self, need: &Need) -> Grants {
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
        }
        grants
    }

    fn record(
        &self,
        call: &Call,
        plugin: &str,
        need: &Need,
        is_allowed: bool,
    ) -> Result<(), String> {
        let Some(mut file) = self.audit.as_deref() else { return Ok(()) };
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let line = json!({
            "time_ms": time, "plugin": plugin, "caller": call.caller(), "event": call.event,
            "needs": self.grant_for(need), "allowed": is_allowed,
        });
        file.write_all(format!("{line}\n").as_bytes())
            .map_err(|why| format!("the audit file cannot be written: {why}"))
    }

    /// Refuses a call unless its Mod may have the effect, and so may each Mod that rewrote it.
    pub async fn check(&self, call: &Call, need: &Need) -> Result<(), String> {
        for plugin in call.plugin.iter().chain(&call.rewritten_by) {
            if self.is_in_own_folder(call, plugin, need) {
                continue;
            }
            if self.is_protected(call, need) {
                self.record(call, plugin, need, false)?;
                return Err("no grant reaches the host's own files, or lets a Mod change another"
                    .to_owned());
            }
            let grant = self.grant_for(need);
            let is_allowed = self.is_granted(&self.grants_of(call, plugin), need)
                || match &self.asker {
                    Some(ask) => ask(plugin.clone(), grant.clone()).await,
                    None => false,
                };
            if !is_allowed {
                self.record(call, plugin, need, false)?;
                let refusal =
                    Notice::Ungranted { plugin: plugin.clone(), event: call.event.clone(), grant };
                let message = refusal.to_string();
                call.shared().notices.push_once(refusal);
                return Err(message);
            }
        }
        self.record(call, call.caller(), need, true)
    }
}
