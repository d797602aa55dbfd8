//! Loading one Mod afresh after its author has changed it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use modrail_actors::control::Limit;
use modrail_actors::control::registry::Forget;
use modrail_actors::control::supervisor::Reload;
use modrail_bus::ModIndex;
use modrail_bus::chain::{Root, RootEnd};
use modrail_compiler::{Program, compile_all};
use tokio::sync::oneshot;

use super::Mods;
use crate::{Error, Notice, UnsupportedEvents};

/// What a change to a file alters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    /// Data, such as a Mod itself may write.
    Nothing,
    Markdown,
    Code(ModIndex),
    /// Manifests decide on the order of the Mods, and on their options.
    Session,
}

impl Mods {
    fn change_in(&self, file: &Path) -> Change {
        let plugins = self.shared.plugins.iter();
        let roots = plugins.filter_map(|plugin| Some((plugin.root().canonicalize().ok()?, plugin)));
        let owners =
            roots.filter_map(|(root, plugin)| Some((file.strip_prefix(root).ok()?, plugin)));
        let Some((inner, plugin)) = owners.min_by_key(|(inner, _)| inner.as_os_str().len()) else {
            return Change::Session;
        };
        let at = self.names().iter().position(|name| name == plugin.name());
        match file.extension().and_then(OsStr::to_str) {
            Some("md") => Change::Markdown,
            Some("json") if !plugin.could_load(inner) => Change::Nothing,
            Some("json") => Change::Session,
            _ => at.map_or(Change::Session, Change::Code),
        }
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
        // Its hooks are known only once it has taken the old version's place, too late to refuse it.
        if self.unsupported_events()? == UnsupportedEvents::Reject {
            return Ok(false);
        }
        let (session, (reply, reloaded)) = (self.session(), oneshot::channel());
        let (shared, control) = (session.shared(), session.control());
        control.supervisor.do_send(Reload(at, self.compile(at).await?, reply));
        if !reloaded.await.map_err(|_| shared.end_error())?? {
            return Ok(false);
        }
        let _ = control.registry.send(Forget(shared.names[at].clone())).await;
        self.forget_subagent_types_of(&shared.names[at]);
        let (event, input) = (shared.events.session_start, session.start_event());
        let root = Root { event, input, end: RootEnd::OfRowAfter(at) };
        session.dispatch(root, Limit::Root, None).await?;
        self.notify(Notice::Invalidated("ui.render".to_owned()));
        if !self.config().tools.is_empty() {
            self.report_rules_without_effect([]).await;
        }
        self.report_inactive(|name| name == shared.names[at])?;
        Ok(true)
    }

    /// Loads the Mods afresh that these changed files belong to, and tells how that went for each.
    /// It hears `session.start` again, and the other Mods keep their variables. After [`Error::Load`]
    /// it stays as it was. Markdown is read again too. The paths must be real ones, without links.
    ///
    /// Gives `None` if the change takes a [new session](super::ModsBuilder::continuing): a manifest
    /// has changed, a hook of the Mod is running, a hook on `engine.create` or `plugin.register` has
    /// a say, unsupported events are rejected, or the profile lets Mods register only at the start.
    pub async fn reload(&self, files: &[PathBuf]) -> Option<Vec<(String, Result<(), Error>)>> {
        let changes: BTreeSet<_> = files.iter().map(|file| self.change_in(file)).collect();
        let mut results = Vec::new();
        // A new session, if one is needed, makes the rest needless.
        for change in changes.into_iter().rev() {
            match change {
                Change::Nothing => {}
                Change::Markdown => *self.shared.markdown_files.lock() = None,
                Change::Code(at) if self.session().profile().rules.registers_late => {
                    match self.reload_one(at).await {
                        Ok(false) => return None,
                        result => results.push((self.names()[at].clone(), result.map(drop))),
                    }
                }
                Change::Code(_) | Change::Session => return None,
            }
        }
        results.reverse();
        Some(results)
    }
}
