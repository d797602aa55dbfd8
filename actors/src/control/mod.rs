//! A session's actors on the control thread. They never run guest code, and never wait for it.

mod backlog;
pub mod clock;
mod inbox;
mod link_end;
mod noun;
pub mod registry;
pub mod scheduler;
pub mod services;
pub mod serving;
mod shared;
mod spin;
pub mod supervisor;
mod waiting;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use actix::{Addr, AsyncContext, Context};
use futures::FutureExt;
use modrail_bus::{Time, Value};
use tokio::sync::oneshot;

use self::clock::BudgetClock;
pub use self::link_end::{Heard, LinkEnd, Lost};
use self::registry::CommandRegistry;
use self::scheduler::ToolScheduler;
pub use self::shared::{HostSide, SessionShared};
use self::supervisor::Supervisor;
use crate::error::{Error, panic_message};
use crate::link::Setup;
use crate::process::Spawned;
use crate::runtime::Runtime;

/// How long a conversation may take.
#[derive(Debug, Clone, Copy)]
pub enum Limit {
    Root,
    /// What is left of the start-up limit.
    StartUp,
    Within(Duration),
}

/// A chain's answer, already checked against its row.
#[derive(Debug)]
pub struct Answer {
    pub value: Value,
    /// The last Mod that changed it.
    pub by: Option<String>,
}

/// Its reply shows that an actor has handled all earlier messages.
pub struct Flush;

messages!(Flush);

/// The addresses of a session's actors.
#[derive(Clone)]
pub struct Addresses {
    pub supervisor: Addr<Supervisor>,
    pub scheduler: Addr<ToolScheduler>,
    pub registry: Addr<CommandRegistry>,
    pub clock: Addr<BudgetClock>,
}

/// The host's hold on the actors. Dropping it stops them, and the worker.
pub struct Control {
    addresses: Addresses,
    pub process_id: Option<u32>,
    _alive: oneshot::Sender<()>,
}

impl std::ops::Deref for Control {
    type Target = Addresses;

    fn deref(&self) -> &Addresses {
        &self.addresses
    }
}

impl Control {
    /// Starts the actors and the worker, and waits until the Mods have loaded.
    pub async fn start(
        runtime: &Runtime,
        setup: Setup,
        host: HostSide,
    ) -> Result<(Arc<SessionShared>, Self), Error> {
        let (reply, started) = oneshot::channel();
        let (loaded, has_loaded) = oneshot::channel();
        let process = if setup.needs_worker() { runtime.spawn_worker().await? } else { None };
        runtime.on_control_thread(move || {
            drop(reply.send(Self::spawn(process, &setup, host, loaded)))
        });
        let (shared, control) = started
            .await
            .map_err(|_| Error::Internal("the control thread has gone".to_owned()))??;
        has_loaded.await.map_err(|_| shared.end_error())?;
        Ok((shared, control))
    }

    fn spawn(
        process: Option<Spawned>,
        setup: &Setup,
        host: HostSide,
        loaded: oneshot::Sender<()>,
    ) -> Result<(Arc<SessionShared>, Self), Error> {
        let supervisor = Context::new();
        let scheduler = Context::new();
        let registry = Context::new();
        let clock = Context::new();
        let addresses = Addresses {
            supervisor: supervisor.address(),
            scheduler: scheduler.address(),
            registry: registry.address(),
            clock: clock.address(),
        };
        let link = (setup.needs_worker())
            .then(|| LinkEnd::start(process, setup, addresses.supervisor.clone()));
        let link = link.transpose().map_err(|error| Error::CannotStart(error.to_string()))?;
        let status = link.as_ref().map(|link| link.status.clone()).unwrap_or_default();
        let commands = host.commands.clone();
        let shared = Arc::new(SessionShared::new(setup, status, host)?);
        let process_id = link.as_ref().and_then(LinkEnd::process_id);
        let actors = futures::future::join4(
            supervisor.into_future(Supervisor::new(
                Arc::clone(&shared),
                addresses.clone(),
                link,
                loaded,
            )),
            scheduler.into_future(ToolScheduler::new(Arc::clone(&shared), addresses.clone())),
            registry.into_future(CommandRegistry::new(
                Arc::clone(&shared),
                addresses.clone(),
                commands,
            )),
            clock.into_future(BudgetClock::new(shared.clock.clone(), addresses.clone())),
        );
        let (alive, dropped) = oneshot::channel::<()>();
        tokio::task::spawn_local(watch_over(actors, dropped, Arc::clone(&shared)));
        Ok((shared, Self { addresses, process_id, _alive: alive }))
    }

    /// Waits until no message is on its way anywhere, and gives the next deadline.
    pub async fn idle(&self, shared: &SessionShared) -> Option<Time> {
        loop {
            let before = shared.traffic.load(Acquire);
            let _ = self.scheduler.send(Flush).await;
            let _ = self.registry.send(Flush).await;
            let (reply, idle) = oneshot::channel();
            self.supervisor.do_send(supervisor::Probe(reply));
            let _ = idle.await;
            let root_deadline = self.clock.send(clock::Ring).await.ok().flatten();
            let _ = self.supervisor.send(Flush).await;
            if shared.traffic.load(Acquire) == before {
                let layer_deadline =
                    shared.status.next_alarm().filter(|_| shared.ended().is_none());
                return [root_deadline, layer_deadline].into_iter().flatten().min();
            }
        }
    }
}

/// Runs the actors until the host lets go. actix's own supervisor does not survive a panic, so a
/// panic ends the session here. The error is recorded before the actors are dropped, since dropping
/// them is what wakes the callers and kills the worker.
async fn watch_over(
    actors: impl Future,
    dropped: oneshot::Receiver<()>,
    shared: Arc<SessionShared>,
) {
    let mut actors = std::pin::pin!(actors);
    let error = tokio::select! {
        Err(panic) = AssertUnwindSafe(&mut actors).catch_unwind() => Error::Internal(panic_message(&*panic)),
        _ = dropped => Error::Closed,
    };
    shared.end(error);
}

#[cfg(test)]
mod tests {
    use actix::{Actor, Handler};
    use modrail_bus::profile::Profile;

    use super::*;

    struct Brittle;

    impl Actor for Brittle {
        type Context = Context<Self>;
    }

    impl Handler<Flush> for Brittle {
        type Result = ();

        fn handle(&mut self, _: Flush, _: &mut Context<Self>) {
            std::panic::resume_unwind(Box::new("a broken invariant"));
        }
    }

    #[test]
    fn a_panic_in_an_actor_ends_the_session_with_a_typed_error() {
        let setup = Setup::new(Profile::core());
        let shared =
            Arc::new(SessionShared::new(&setup, Default::default(), HostSide::default()).unwrap());
        let (context, (_alive, dropped)) = (Context::new(), oneshot::channel());
        let address: Addr<Brittle> = context.address();
        address.do_send(Flush);
        futures::executor::block_on(watch_over(
            context.into_future(Brittle),
            dropped,
            Arc::clone(&shared),
        ));
        assert_eq!(shared.ended(), Some(&Error::Internal("a broken invariant".to_owned())));
    }
}
