//! The ends of chains that the host serves itself.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use actix::{Addr, Context, Handler};
use futures::future::LocalBoxFuture;
use modrail_bus::Value;
use modrail_bus::catalogue::EventId;
use modrail_bus::chain::{ConversationId, Id, Request};
use modrail_bus::failure::Failure;
use serde_json::Value as Json;
use tokio::sync::{Notify, oneshot};

use super::clock::{Order, Timed};
use super::noun::{Finish, Forget, Noun, Serve};
use super::supervisor::{Forward, Reply, Supervisor};
use super::{Limit, Shared};
use crate::link::ToWorker;
use crate::notice::Notice;

/// An event that has passed every hook, for a [service](crate::SessionBuilder::serve) to answer.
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

/// The writing end of a stream.
#[derive(Clone)]
pub struct Chunks {
    ask: Option<(Id, EventId)>,
    pulled: Arc<Notify>,
    shared: Arc<Shared>,
    supervisor: Addr<Supervisor>,
}

impl Chunks {
    /// Waits until the reader wants a chunk, and sends it.
    pub async fn send(&self, chunk: &Json) -> Result<(), String> {
        let (ask, event) = self.ask.ok_or("a void method has no chunks")?;
        let chunk = Value::from_json(chunk).map_err(|why| why.to_string())?;
        self.shared.profile.check_chunk(event, &chunk)?;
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

type Service = dyn Fn(Call) -> LocalBoxFuture<'static, Result<Json, String>> + Send + Sync;

#[derive(Clone, Default)]
pub struct Services {
    /// Each service, and whether it gives a method's whole answer and not just its value.
    by_event: HashMap<String, (Arc<Service>, bool)>,
    at_end: Vec<Arc<dyn Fn() + Send + Sync>>,
}

fn boxed<F>(service: impl Fn(Call) -> F + Send + Sync + 'static) -> Arc<Service>
where
    F: Future<Output = Result<Json, String>> + 'static,
{
    Arc::new(move |call| Box::pin(service(call)))
}

impl Services {
    pub fn insert<F>(&mut self, event: &str, service: impl Fn(Call) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<Json, String>> + 'static,
    {
        self.by_event.insert(event.to_owned(), (boxed(service), false));
    }

    pub fn get(&self, event: &str) -> Option<&(Arc<Service>, bool)> {
        self.by_event.get(event)
    }

    pub fn end(&self) {
        self.at_end.iter().for_each(|clean_up| clean_up());
    }
}

#[cfg(feature = "services")]
impl Services {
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

#[cfg(feature = "services")]
impl Call {
    pub(crate) fn shared(&self) -> &Shared {
        &self.chunks.shared
    }
}

impl std::fmt::Debug for Services {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.by_event.keys()).finish()
    }
}

/// The calls that services are working on.
#[derive(Default)]
pub struct Serving {
    tasks: BTreeMap<Id, (Addr<Noun>, Arc<Notify>)>,
    /// Each is started by its noun's first call.
    nouns: HashMap<String, Addr<Noun>>,
    /// The void methods whose lack of a service has been reported.
    reported: HashSet<EventId>,
}

impl Serving {
    pub fn pull(&self, ask: Id) {
        self.tasks.get(&ask).iter().for_each(|(_, pulled)| pulled.notify_one());
    }

    fn has_any_of(&self, conversation: ConversationId) -> bool {
        let first = self.tasks.range(conversation.first_id()..).next();
        first.is_some_and(|(ask, _)| ask.conversation() == conversation)
    }
}

impl Supervisor {
    pub(super) fn stop_serving(&mut self, ask: Id) {
        if let Some((noun, _)) = self.serving.tasks.remove(&ask) {
            noun.do_send(Forget(ask));
            self.mind_host_time(ask, Order::Resume);
        }
    }

    /// The root limit stands still from a conversation's first served call to its last.
    fn mind_host_time(&self, ask: Id, order: fn(Timed) -> Order) {
        let id = ask.conversation();
        let is_plain =
            self.conversations.get(&id).is_some_and(|open| matches!(open.limit, Limit::Root));
        if is_plain
            && !self.shared.profile.rules.root_limit_counts_host_time
            && !self.serving.has_any_of(id)
        {
            self.addresses.clock.do_send(order(Timed::Conversation(id)));
        }
    }

    /// Hands a request to its service. A notification has no `ask`.
    pub(super) fn serve(&mut self, ask: Option<Id>, request: &Request) -> Result<(), String> {
        let (shared, supervisor) = (Arc::clone(&self.shared), self.addresses.supervisor.clone());
        let row = &shared.profile.catalogue[request.event];
        let plugin = request.origin.map(|plugin| self.name(plugin)).transpose()?;
        let Some((service, _)) = shared.services.get(&row.name) else {
            let reason = "this host does not serve it".to_owned();
            match (ask, plugin) {
                (Some(ask), _) => supervisor
                    .do_send(Reply(ask, Err(Failure::threw(format!("$.{}: {reason}", row.name))))),
                (None, Some(plugin)) if self.serving.reported.insert(request.event) => {
                    shared.notices.push(Notice::CallDropped {
                        plugin,
                        event: row.name.clone(),
                        reason,
                    });
                }
                _ => {}
            }
            return Ok(());
        };
        let rewritten_by = request
            .rewritten_by
            .iter()
            .map(|plugin| self.name(*plugin))
            .collect::<Result<_, _>>()?;
        let pulled = Arc::new(Notify::new());
        let chunks = Chunks {
            ask: ask.map(|ask| (ask, request.event)),
            pulled: Arc::clone(&pulled),
            shared: Arc::clone(&shared),
            supervisor: supervisor.clone(),
        };
        let call = Call {
            event: row.name.clone(),
            input: request.input.to_json(),
            plugin,
            rewritten_by,
            chunks,
        };
        let Some(ask) = ask else {
            // It begins here and now, so that it comes before its dispatch's result.
            tokio::task::spawn_local(service(call));
            return Ok(());
        };
        if self.serving.tasks.len() > shared.names.len() * shared.profile.limits.pending_calls * 2 {
            return Err("more calls than its Mods can have pending".to_owned());
        }
        let name = row.name.split('.').next().unwrap_or_default().to_owned();
        let noun = self
            .serving
            .nouns
            .entry(name)
            .or_insert_with(|| Noun::start(Arc::clone(&shared), supervisor))
            .clone();
        noun.do_send(Serve(ask, request.event, call));
        self.mind_host_time(ask, Order::Pause);
        self.serving.tasks.insert(ask, (noun, pulled));
        Ok(())
    }
}

/// Asks to be told when this noun's calls that have begun are done.
pub struct FinishCalls(pub &'static str, pub oneshot::Sender<()>);

messages!(FinishCalls);

impl Handler<FinishCalls> for Supervisor {
    type Result = ();

    fn handle(&mut self, FinishCalls(noun, reply): FinishCalls, _: &mut Context<Self>) {
        if let Some(noun) = self.serving.nouns.get(noun) {
            noun.do_send(Finish(reply));
        }
    }
}
