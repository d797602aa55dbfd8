//! The handle of one set of loaded Mods.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use modrail_actors::control::registry::FinishStartUp;
use modrail_actors::control::serving::FinishCalls;
use modrail_actors::control::{Answer, Control, Limit, SessionShared, supervisor};
use modrail_actors::link::ToWorker;
use modrail_bus::catalogue::EventId;
use modrail_bus::chain::{ConversationId, Root, RootEnd};
use modrail_bus::{Value, record};
use modrail_compiler::Plugin;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::engine::Engine;
use crate::tool::{Lanes, unless_cancelled};
use crate::{Error, Notice, Notices};

pub(crate) struct SessionParts {
    pub shared: Arc<SessionShared>,
    pub control: Control,
    pub cwd: String,
    pub participants: Vec<Plugin>,
    pub is_interactive: bool,
    pub _engine: Engine,
}

pub(crate) struct Inner {
    pub parts: SessionParts,
    pub lanes: Lanes,
}

/// A set of loaded Mods, with their module state.
///
/// Dropping the last handle stops the worker at once, without `session.end`. It never blocks.
///
/// ```
/// # futures::executor::block_on(async {
/// # let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/hello-mod");
/// let engine = modrail::Engine::new(modrail::Isolation::Thread)?;
/// let session = engine.session().plugin_dir(folder).start().await?;
/// assert!(session.command("hello", "world").await?.text.starts_with("Hello, world!"));
/// session.shutdown().await;
/// # Ok::<(), modrail::Error>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Session(pub(crate) Arc<Inner>);

/// Cancels a conversation unless it is known to have settled.
pub(crate) struct CancelOnDrop<'a>(pub &'a Control, pub Option<ConversationId>);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.1 {
            self.0.supervisor.do_send(supervisor::Cancel(id, Error::Cancelled));
        }
    }
}

impl Session {
    pub(crate) fn new(parts: SessionParts) -> Self {
        Self(Arc::new(Inner { parts, lanes: Lanes::default() }))
    }

    pub(crate) fn shared(&self) -> &SessionShared {
        &self.0.parts.shared
    }

    pub(crate) fn control(&self) -> &Control {
        &self.0.parts.control
    }

    /// What hooks see as `sessionId`.
    pub fn id(&self) -> &str {
        &self.shared().id
    }

    /// Its events, limits and rules.
    pub fn profile(&self) -> &crate::Profile {
        &self.shared().profile
    }

    /// The queue of logs, failed hooks and the like.
    pub fn notices(&self) -> Notices {
        Notices(self.shared().notices.clone())
    }

    /// Why the session has ended, if it has. Every later call fails with this error.
    pub fn ended(&self) -> Option<Error> {
        self.shared().ended().cloned()
    }

    /// The id of the worker's process, for a host that monitors it. A thread has none.
    pub fn worker_process_id(&self) -> Option<u32> {
        self.control().process_id
    }

    /// The Mod whose code is running at this moment, for a host that monitors it.
    pub fn running_mod(&self) -> Option<String> {
        self.shared().running_mod()
    }

    /// Runs `session.end`, which has 1.5 seconds, and stops the worker. Open calls are cancelled,
    /// but those on the store and on files are let finish.
    pub async fn shutdown(&self) {
        self.shut_down_as(self.id()).await;
    }

    /// Runs the `session.end` hooks. The host layer has its own id, which changes with `/clear`.
    pub(crate) async fn run_end_hooks(&self, id: &str, reason: &str) {
        let end = record! { "sessionId": id, "reason": reason, "resume": record! { "id": id } };
        let limit = Limit::Within(self.shared().profile.limits.session_end);
        if self.ended().is_none()
            && let Err(error) =
                self.raise_if_heard(self.shared().events.session_end, end, limit).await
        {
            self.shared().notices.push(Notice::EndCutShort(error));
        }
    }

    pub(crate) async fn shut_down_as(&self, id: &str) {
        self.run_end_hooks(id, "other").await;
        self.finish_writes().await;
        let _ = self.control().supervisor.send(supervisor::End(Error::Closed)).await;
    }

    /// A write that other Mods hear is still on its way down, and can return to the host's side once
    /// for each of them before it is served.
    async fn finish_writes(&self) {
        let writes = ["store.set", "store.delete", "fs.write", "fs.copy", "fs.rename", "fs.remove"];
        let is_heard = writes.iter().any(|event| self.is_hooked(event));
        let stops = if is_heard { self.shared().names.len() } else { 0 };
        for _ in 0..=stops {
            if is_heard {
                self.idle().await;
            }
            for noun in ["store", "fs"] {
                let (reply, finished) = oneshot::channel();
                self.control().supervisor.do_send(FinishCalls(noun, reply));
                let _ = finished.await;
            }
        }
    }

    pub(crate) fn start_event(&self) -> Value {
        let SessionParts { cwd, is_interactive, .. } = &self.0.parts;
        let surface = if *is_interactive { "terminal".into() } else { Value::Null };
        record! { "cwd": &**cwd, "surface": surface, "isInteractive": *is_interactive }
    }

    pub(crate) async fn run_start_hooks(&self) -> Result<(), Error> {
        let event = self.shared().events.session_start;
        let started = self.raise_if_heard(event, self.start_event(), Limit::StartUp).await;
        // This also waits for a registration that its hook did not wait for.
        let _ = self.control().registry.send(FinishStartUp).await;
        if let Err(error) = &started {
            self.control().supervisor.do_send(supervisor::End(error.clone()));
        }
        started
    }

    async fn raise_if_heard(
        &self,
        event: EventId,
        input: Value,
        limit: Limit,
    ) -> Result<(), Error> {
        if self.shared().roster.read().can_hear(event, &input) {
            self.dispatch(Root { event, input, end: RootEnd::OfRow }, limit, None).await?;
        }
        Ok(())
    }

    /// One root dispatch. After `cancel`, it still waits until the worker has let go of it.
    pub(crate) async fn dispatch(
        &self,
        root: Root,
        limit: Limit,
        cancel: Option<&CancellationToken>,
    ) -> Result<Answer, Error> {
        self.shared().check_input(root.event, &root.input)?;
        unless_cancelled(cancel, self.shared().backlog.room()).await;
        if cancel.is_some_and(CancellationToken::is_cancelled) {
            return Err(Error::Cancelled);
        }
        let (id, (reply, mut settled)) = (self.shared().new_conversation(), oneshot::channel());
        let span = tracing::Span::current();
        self.control().supervisor.do_send(supervisor::Open {
            id,
            root,
            limit,
            waiter: supervisor::Waiter::Host(reply),
            ends: None,
            span,
        });
        let mut guard = CancelOnDrop(self.control(), Some(id));
        let early = match cancel {
            Some(token) => token.run_until_cancelled(&mut settled).await,
            None => Some((&mut settled).await),
        };
        let result = match early {
            Some(result) => {
                guard.1 = None;
                result
            }
            None => {
                drop(guard);
                settled.await
            }
        };
        result.unwrap_or_else(|_| Err(self.shared().end_error()))
    }

    /// Starts or stops the transcript of later dispatches. See
    /// [`SessionBuilder::trace`](crate::SessionBuilder::trace).
    pub fn set_traced(&self, is_traced: bool) {
        self.control().supervisor.do_send(supervisor::Forward(ToWorker::Trace(is_traced)));
    }

    /// Waits until the Mods and the engine have nothing left to do but wait.
    pub async fn idle(&self) {
        self.control().idle(self.shared()).await;
    }

    /// Moves a [manual clock](crate::SessionBuilder::manual_clock), stopping at each deadline on the
    /// way until the session is idle. With a real clock it is the same as [`Self::idle`].
    pub async fn advance(&self, time: Duration) {
        let clock = &self.shared().clock;
        let target = clock.now().saturating_add(time);
        loop {
            let next = self.control().idle(self.shared()).await;
            if !clock.is_manual() || clock.now() >= target {
                return;
            }
            clock.advance_to(next.map_or(target, |next| next.min(target)));
        }
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("id", &self.id())
            .field("mods", &self.shared().names)
            .finish()
    }
}
