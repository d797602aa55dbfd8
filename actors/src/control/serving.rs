//! How the supervisor hands a request to the actor of its noun.

use std::collections::HashMap;
use std::sync::Arc;

use actix::{Addr, Context, Handler};
use modrail_bus::catalogue::Wait;
use modrail_bus::chain::{Id, Request};
use modrail_bus::failure::Failure;
use rustc_hash::FxHashMap;
use tokio::sync::{Notify, Semaphore, mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::noun::{Finish, Forget, Job, Noun, Serve};
use super::services::{Call, Chunks, EndRequest};
use super::supervisor::{ServiceReply, Supervisor};
use crate::notice::Notice;

/// The bytes of the void calls that their services have not finished with.
const MOST_NOTIFIED: usize = 16 << 20;
/// What such a call takes beside its input.
const OVERHEAD: usize = 1 << 10;

struct Task {
    server: Server,
    /// Wakes a service that waits to send a chunk.
    pulled: Arc<Notify>,
}

enum Server {
    Noun(Addr<Noun>),
    /// Whoever raised the event. Dropping the guard tells it that nobody waits any more.
    Raiser {
        _withdrawn: DropGuard,
    },
}

/// The calls that services are working on.
pub struct Serving {
    tasks: FxHashMap<Id, Task>,
    /// Each is started by its noun's first call.
    nouns: HashMap<String, Addr<Noun>>,
    room_to_notify: Arc<Semaphore>,
}

impl Default for Serving {
    fn default() -> Self {
        Self {
            tasks: FxHashMap::default(),
            nouns: HashMap::new(),
            room_to_notify: Arc::new(Semaphore::new(MOST_NOTIFIED)),
        }
    }
}

impl Serving {
    pub fn pull(&self, ask: Id) {
        if let Some(task) = self.tasks.get(&ask) {
            task.pulled.notify_one();
        }
    }
}

impl Supervisor {
    pub(super) fn stop_serving(&mut self, ask: Id) {
        if let Some(Task { server: Server::Noun(noun), .. }) = self.serving.tasks.remove(&ask) {
            noun.do_send(Forget(ask));
        }
    }

    fn call_of(&self, ask: Option<Id>, request: &Request) -> Result<Call, String> {
        let rewritten_by = request.rewritten_by.iter().map(|plugin| self.name(*plugin));
        Ok(Call {
            event: self.shared.profile.catalogue[request.event].name.clone(),
            input: request.input.to_json(),
            plugin: request.origin.map(|plugin| self.name(plugin)).transpose()?,
            rewritten_by: rewritten_by.collect::<Result<_, _>>()?,
            chunks: self.chunks_for(ask, request),
        })
    }

    fn chunks_for(&self, ask: Option<Id>, request: &Request) -> Chunks {
        Chunks {
            ask: ask.map(|ask| (ask, request.event)),
            pulled: Arc::default(),
            shared: Arc::clone(&self.shared),
            supervisor: self.addresses.supervisor.clone(),
            runtime: tokio::runtime::Handle::current(),
        }
    }

    fn check_room(&self) -> Result<(), String> {
        let most_pending = self.shared.names.len() * self.shared.profile.limits.pending_calls * 2;
        if self.serving.tasks.len() > most_pending {
            return Err("more calls than its Mods can have pending".to_owned());
        }
        Ok(())
    }

    pub(super) fn hand_to_raiser(
        &mut self,
        ask: Id,
        request: Request,
        ends: &mpsc::UnboundedSender<EndRequest>,
    ) -> Result<(), String> {
        self.check_room()?;
        let rewritten_by = request.rewritten_by.iter().map(|plugin| self.name(*plugin));
        let rewritten_by = rewritten_by.collect::<Result<_, _>>()?;
        let chunks = self.chunks_for(Some(ask), &request);
        let withdrawn = CancellationToken::new();
        let server = Server::Raiser { _withdrawn: withdrawn.clone().drop_guard() };
        self.serving.tasks.insert(ask, Task { server, pulled: Arc::clone(&chunks.pulled) });
        self.begin_wait(ask, Wait::Tool);
        let _ = ends.send(EndRequest { input: request.input, rewritten_by, withdrawn, chunks });
        Ok(())
    }

    pub(super) fn serve(&mut self, ask: Id, request: &Request) -> Result<(), String> {
        let row = &self.shared.profile.catalogue[request.event];
        if self.shared.services.get(&row.name).is_none() {
            let refusal = Failure::threw(format!("$.{}: this host does not serve it", row.name));
            self.addresses.supervisor.do_send(ServiceReply(ask, Err(refusal)));
            return Ok(());
        }
        self.hand_to_noun(ask, request, Job::Answer, row.wait)
    }

    pub(super) fn find_who_may_see(&mut self, ask: Id, request: &Request) -> Result<(), String> {
        self.hand_to_noun(ask, request, Job::FindWhoMaySee, Wait::Service)
    }

    fn hand_to_noun(
        &mut self,
        ask: Id,
        request: &Request,
        job: Job,
        wait: Wait,
    ) -> Result<(), String> {
        self.check_room()?;
        let call = self.call_of(Some(ask), request)?;
        let name = call.event.split('.').next().unwrap_or_default().to_owned();
        let start = || Noun::start(Arc::clone(&self.shared), self.addresses.supervisor.clone());
        let noun = self.serving.nouns.entry(name).or_insert_with(start).clone();
        let pulled = Arc::clone(&call.chunks.pulled);
        noun.do_send(Serve { ask, event: request.event, call, job });
        self.serving.tasks.insert(ask, Task { server: Server::Noun(noun), pulled });
        self.begin_wait(ask, wait);
        Ok(())
    }

    /// Begins a void call here and now, so that it comes before its dispatch's result.
    pub(super) fn notify(&mut self, request: &Request) -> Result<(), String> {
        let call = self.call_of(None, request)?;
        let bytes = u32::try_from(request.input.weight() + OVERHEAD).unwrap_or(u32::MAX);
        let room = Arc::clone(&self.serving.room_to_notify).try_acquire_many_owned(bytes);
        let reason = match (self.shared.services.get(&call.event), room) {
            (None, _) => "this host does not serve it",
            (_, Err(_)) => "the host is behind with earlier ones",
            (Some((service, _)), Ok(room)) => {
                let served = service(call);
                tokio::task::spawn_local(async move { drop((served.await, room)) });
                return Ok(());
            }
        };
        if let Some(plugin) = call.plugin {
            let reason = reason.to_owned();
            self.shared.notices.push_once(Notice::CallDropped {
                plugin,
                event: call.event,
                reason,
            });
        }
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
