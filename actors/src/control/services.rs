//! What a host gives a session to serve the ends of chains with.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use actix::Addr;
use futures::TryFutureExt;
use futures::future::LocalBoxFuture;
use modrail_bus::Value;
use modrail_bus::catalogue::EventId;
use modrail_bus::chain::Id;
use modrail_bus::failure::Failure;
use modrail_bus::profile::ProfileChecks;
use serde_json::Value as Json;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::SessionShared;
use super::supervisor::{EventOf, Forward, ServiceReply, Supervisor};
use crate::link::ToWorker;

/// An event that has passed every hook, for a service to answer.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Call {
    /// The name of the event.
    pub event: String,
    /// The event as the last hook passed it on.
    pub input: Json,
    /// The Mod that raised it, or `None` for the host.
    pub plugin: Option<String>,
    /// The Mods that changed it on the way, outermost first.
    pub rewritten_by: Vec<String>,
    /// Where the chunks of a streaming event go.
    pub chunks: Chunks,
}

/// Why a chunk was not sent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChunkError {
    /// Nobody waits for the method's answer.
    #[error("a void method has no chunks")]
    NoReader,
    /// It does not have the event's shape, or is past a limit.
    #[error("{0}")]
    Invalid(String),
}

impl From<ChunkError> for String {
    fn from(error: ChunkError) -> Self {
        error.to_string()
    }
}

/// The writing end of a stream.
#[derive(Clone)]
pub struct Chunks {
    pub(super) ask: Option<(Id, EventId)>,
    pub(super) pulled: Arc<Notify>,
    pub(super) shared: Arc<SessionShared>,
    pub(super) supervisor: Addr<Supervisor>,
    pub(super) runtime: tokio::runtime::Handle,
}

impl Chunks {
    /// Waits until the reader wants a chunk, and sends it.
    pub async fn send(&self, chunk: &Json) -> Result<(), ChunkError> {
        let (ask, event) = self.ask.ok_or(ChunkError::NoReader)?;
        let chunk = Value::from_json(chunk).map_err(|why| ChunkError::Invalid(why.to_string()))?;
        self.shared.profile.check_chunk(event, &chunk).map_err(ChunkError::Invalid)?;
        self.pulled.notified().await;
        self.supervisor.do_send(Forward(ToWorker::Chunk(ask, chunk)));
        Ok(())
    }
}

impl std::fmt::Debug for Chunks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Chunks").finish_non_exhaustive()
    }
}

/// The session that a call is of.
pub fn session_of(call: &Call) -> &Arc<SessionShared> {
    &call.chunks.shared
}

/// The event of the root dispatch in which a call was made, until that settles. A timer's call is in
/// none.
pub async fn open_dispatch_of(call: &Call) -> Option<&str> {
    let (ask, _) = call.chunks.ask?;
    let event = call.chunks.supervisor.send(EventOf(ask.conversation())).await.ok()??;
    Some(&call.chunks.shared.profile.catalogue[event].name)
}

/// The control thread's runtime, whose pool does the blocking work of services.
pub fn runtime_of(call: &Call) -> &tokio::runtime::Handle {
    &call.chunks.runtime
}

/// An event that has passed every hook, for whoever raised it to answer.
#[derive(Debug)]
pub struct EndRequest {
    pub input: Value,
    pub rewritten_by: Vec<String>,
    /// Cancelled once no hook waits for the answer.
    pub withdrawn: CancellationToken,
    pub chunks: Chunks,
}

impl EndRequest {
    /// Resolves the `next` of the last hook, or rejects it with a message.
    pub fn answer(&self, result: Result<Value, String>) {
        let Some((ask, event)) = self.chunks.ask else { return };
        let profile = &self.chunks.shared.profile;
        let checked =
            result.and_then(|answer| profile.check_answer(event, &answer).map(|()| answer));
        self.chunks.supervisor.do_send(ServiceReply(ask, checked.map_err(Failure::threw)));
    }
}

/// What knows the Mods' grants, beside the services that check them for themselves.
pub trait GrantKeeper: Send + Sync {
    /// Refuses a call that may not reach its service, whoever gave that service.
    fn admit<'a>(&'a self, call: &'a Call) -> LocalBoxFuture<'a, Result<(), String>>;

    /// The Mods that hold the grants for a call, and so may see its content.
    fn who_may_see<'a>(&'a self, call: &'a Call) -> LocalBoxFuture<'a, Vec<String>>;

    /// Refuses a tool's input if a change to it has led to a place that is kept from Mods. It may
    /// block, and is called on the host's task.
    fn check_changed_input(
        &self,
        shared: &SessionShared,
        change: &InputChange<'_>,
    ) -> Result<(), String>;
}

/// The input that a tool is about to run with, which is not the one that was asked for.
pub struct InputChange<'a> {
    pub tool: &'a str,
    pub requested: &'a Json,
    pub changed: &'a Json,
    /// Whether a Mod made the call, in which case its grants were checked on `requested`.
    pub is_from_mod: bool,
}

type Service = dyn Fn(Call) -> LocalBoxFuture<'static, Result<Json, String>> + Send + Sync;
type Installer = dyn Fn(&mut Services) + Send + Sync;

#[derive(Clone, Default)]
pub struct Services {
    /// Each service, and whether it gives a method's whole answer and not just its value.
    by_event: HashMap<String, (Arc<Service>, bool)>,
    at_end: Vec<Arc<dyn Fn() + Send + Sync>>,
    installers: Vec<Arc<Installer>>,
    pub grant_keeper: Option<Arc<dyn GrantKeeper>>,
}

fn boxed<F, E: Display>(service: impl Fn(Call) -> F + Send + Sync + 'static) -> Arc<Service>
where
    F: Future<Output = Result<Json, E>> + 'static,
{
    Arc::new(move |call| Box::pin(service(call).map_err(|error| error.to_string())))
}

impl Services {
    pub fn insert<F, E: Display>(
        &mut self,
        event: &str,
        service: impl Fn(Call) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<Json, E>> + 'static,
    {
        self.by_event.insert(event.to_owned(), (boxed(service), false));
    }

    pub fn get(&self, event: &str) -> Option<&(Arc<Service>, bool)> {
        self.by_event.get(event)
    }

    pub fn events(&self) -> impl Iterator<Item = &str> {
        self.by_event.keys().map(String::as_str)
    }

    /// The services of one session, which share no state with those of another.
    pub fn for_session(&self) -> Self {
        let mut services = self.clone();
        for install in std::mem::take(&mut services.installers) {
            install(&mut services);
        }
        services
    }

    pub fn end(&self) {
        self.at_end.iter().for_each(|clean_up| clean_up());
    }

    /// Has `install` add services afresh to each session.
    pub fn per_session(&mut self, install: impl Fn(&mut Self) + Send + Sync + 'static) {
        self.installers.push(Arc::new(install));
    }

    /// Like [`Self::insert`], unless the event has a service already.
    pub fn offer<F>(&mut self, event: &str, service: impl Fn(Call) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<Json, String>> + 'static,
    {
        self.by_event.entry(event.to_owned()).or_insert_with(|| (boxed(service), false));
    }

    pub fn offer_whole<F>(
        &mut self,
        event: &str,
        service: impl Fn(Call) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = Result<Json, String>> + 'static,
    {
        self.by_event.entry(event.to_owned()).or_insert_with(|| (boxed(service), true));
    }

    /// It runs before anyone learns that the session has ended, so a host can then exit at once.
    pub fn at_end(&mut self, clean_up: impl Fn() + Send + Sync + 'static) {
        self.at_end.push(Arc::new(clean_up));
    }
}

impl std::fmt::Debug for Services {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.by_event.keys()).finish()
    }
}
