//! Loading one Mod afresh after its author has changed it.

use std::path::{Path, PathBuf};

use modrail_actors::control::Limit;
use modrail_actors::control::registry::Forget;
use modrail_actors::control::supervisor::Reload;
use modrail_bus::ModIndex;
use modrail_bus::chain::{Root, RootEnd};
use modrail_compiler::{Program, compile_all};
use tokio::sync::oneshot;

use super::Mods;
use crate::{Error, Notice};

impl Mods {
    /// The Mod whose code a file is, if that is all that a change to it can alter.
    fn owner_of_code(&self, file: &Path) -> Option<ModIndex> {
        let mods = self.session().shared().mods.iter().enumerate();
        let roots =
            mods.filter_map(|(at, planned)| Some((planned.root().canonicalize().ok()?, at)));
        let (_, at) = roots.filter(|(root, _)| file.starts_with(root)).max()?;
        // Manifests decide on the order of the Mods, and on their options.
        file.extension().is_some_and(|extension| extension != "json").then_some(at)
    }

    /// The worker has given up reading files, so a thread of the host compiles.
    async fn compile(&self, at: ModIndex) -> Result<Program, Error> {
        let (session, (reply, compiled)) = (self.session().clone(), oneshot::channel());
        let compile = move || {
            let shared = session.shared();
            let sources = &shared.mods[at].sources;
            drop(reply.send(compile_all(&[sources], &shared.profile, None, &|| false).pop()));
        };
        let failed = |why: String| Error::Internal(format!("the compiler cannot run: {why}"));
        std::thread::Builder::new().spawn(compile).map_err(|why| failed(why.to_string()))?;
        Ok(compiled.await.ok().flatten().ok_or_else(|| failed("it has stopped".to_owned()))??)
    }

    async fn reload_one(&self, at: ModIndex) -> Result<bool, Error> {
        let (session, (reply, reloaded)) = (self.session(), oneshot::channel());
        let (shared, control) = (session.shared(), session.control());
        control.supervisor.do_send(Reload(at, self.compile(at).await?, reply));
        if !reloaded.await.map_err(|_| shared.end_error())?? {
            return Ok(false);
        }
        let _ = control.registry.send(Forget(shared.names[at].clone())).await;
        let (event, input) = (shared.events.session_start, session.start_event());
        let root = Root { event, input, end: RootEnd::OfRowAfter(at) };
        session.dispatch(root, Limit::Root, None).await?;
        self.notify(Notice::Invalidated("ui.render".to_owned()));
        self.report_inactive(|name| name == shared.names[at])?;
        Ok(true)
    }

    /// Loads the Mods afresh that these changed files belong to, and gives their names. Each hears
    /// `session.start` again, and the other Mods keep their variables. A Mod that fails to load stays
    /// as it was. The paths must be real ones, without links.
    ///
    /// Gives `None` if the change takes a [new session](super::ModsBuilder::continuing): a manifest
    /// has changed, a hook of the Mod is running, a hook on `engine.create` or `plugin.register` has
    /// a say, or the profile lets Mods register only at the start.
    pub async fn reload(&self, files: &[PathBuf]) -> Result<Option<Vec<String>>, Error> {
        let owners = files.iter().map(|file| self.owner_of_code(file));
        let owners: Option<std::collections::BTreeSet<_>> = owners.collect();
        let Some(owners) = owners.filter(|_| self.session().profile().rules.registers_late) else {
            return Ok(None);
        };
        // One that fails must not keep the changes of the others from being loaded.
        let mut results = Vec::new();
        for at in &owners {
            results.push(self.reload_one(*at).await);
        }
        if results.contains(&Ok(false)) {
            return Ok(None);
        }
        results.into_iter().try_for_each(|result| result.map(drop))?;
        Ok(Some(owners.into_iter().map(|at| self.names()[at].clone()).collect()))
    }
}
