//! The actor of one noun of `$`. It runs its services' calls side by side, and drops those that are
//! abandoned.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use actix::{Actor, Addr, AsyncContext, Context, Handler};
use futures::FutureExt;
use modrail_bus::catalogue::{EventId, Kind, Row};
use modrail_bus::chain::Id;
use modrail_bus::failure::Failure;
use modrail_bus::profile::ProfileChecks;
use modrail_bus::{Value, record};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::SessionShared;
use super::services::Call;
use super::supervisor::{ServiceReply, Supervisor};
use crate::error::panic_message;
use crate::notice::Notice;

/// What the worker wants to know of a call.
#[derive(Clone, Copy)]
pub enum Job {
    Answer,
    FindWhoMaySee,
}

pub struct Serve {
    pub ask: Id,
    pub event: EventId,
    pub call: Call,
    pub job: Job,
}

/// The call has been answered or abandoned.
pub struct Forget(pub Id);
/// Lets the calls that have begun finish, whatever becomes of the session, and then replies.
pub struct Finish(pub oneshot::Sender<()>);

messages!(Serve, Forget, Finish);

pub struct Noun {
    shared: Arc<SessionShared>,
    supervisor: Addr<Supervisor>,
    tasks: HashMap<Id, AbortOnDropHandle<()>>,
}

impl Noun {
    /// It stops, with all its calls, when its address is dropped.
    pub fn start(shared: Arc<SessionShared>, supervisor: Addr<Supervisor>) -> Addr<Self> {
        let context = Context::new();
        let address = context.address();
        tokio::task::spawn_local(context.into_future(Self {
            shared,
            supervisor,
            tasks: HashMap::new(),
        }));
        address
    }
}

impl Actor for Noun {
    type Context = Context<Self>;
}

fn answer_of(row: &Row, given: Value, is_whole: bool) -> Value {
    match given {
        _ if row.kind != Kind::Call => given,
        _ if is_whole => given.with("value", given.get("value").clone()),
        Value::Null if !row.may_be_null => record! { "value": Value::Undefined },
        value => record! { "value": value },
    }
}

async fn answer(shared: &SessionShared, event: EventId, call: Call) -> Result<Value, String> {
    let (service, is_whole) = shared.services.get(&call.event).ok_or("nothing serves it")?;
    if let Some(grant_keeper) = &shared.services.grant_keeper {
        grant_keeper.admit(&call).await?;
    }
    shared.backlog.room().await;
    let served = AssertUnwindSafe(async { service(call).await }).catch_unwind().await;
    let json =
        served.map_err(|panic| format!("its service panicked: {}", panic_message(&*panic)))??;
    let given = Value::from_json(&json).map_err(|why| why.to_string())?;
    let answer = answer_of(&shared.profile.catalogue[event], given, *is_whole);
    shared.profile.check_answer(event, &answer).map(|()| answer)
}

/// The places of the Mods that may see a call. In a session that has no grants, all may.
async fn who_may_see(shared: &SessionShared, event: EventId, call: Call) -> Value {
    let cleared = match &shared.services.grant_keeper {
        Some(grant_keeper) => grant_keeper.who_may_see(&call).await,
        None => shared.names.clone(),
    };
    let may_see = |name: &String| cleared.contains(name) || call.plugin.as_ref() == Some(name);
    let roster = shared.roster.read();
    for id in roster.listeners(event) {
        let plugin = &shared.names[id.plugin];
        // A hook that names the method may be a guard on its content. A wildcard only observes.
        if !may_see(plugin) && roster.hook(*id).pattern.exact().is_some() {
            let (plugin, event) = (plugin.clone(), call.event.clone());
            shared.notices.push_once(Notice::Concealed { plugin, event });
        }
    }
    let places = shared.names.iter().enumerate().filter(|(_, name)| may_see(name));
    Value::list(places.map(|(at, _)| at.into()))
}

impl Handler<Serve> for Noun {
    type Result = ();

    fn handle(&mut self, Serve { ask, event, call, job }: Serve, _: &mut Context<Self>) {
        let (shared, supervisor) = (Arc::clone(&self.shared), self.supervisor.clone());
        let task = tokio::task::spawn_local(async move {
            let refusal =
                |why| Failure::threw(format!("$.{}: {why}", shared.profile.catalogue[event].name));
            let result = match job {
                Job::Answer => answer(&shared, event, call).await.map_err(refusal),
                Job::FindWhoMaySee => Ok(who_may_see(&shared, event, call).await),
            };
            supervisor.do_send(ServiceReply(ask, result));
        });
        self.tasks.insert(ask, AbortOnDropHandle::new(task));
    }
}

impl Handler<Forget> for Noun {
    type Result = ();

    fn handle(&mut self, Forget(ask): Forget, _: &mut Context<Self>) {
        self.tasks.remove(&ask);
    }
}

impl Handler<Finish> for Noun {
    type Result = ();

    fn handle(&mut self, Finish(reply): Finish, _: &mut Context<Self>) {
        let done = futures::future::join_all(std::mem::take(&mut self.tasks).into_values());
        let limit = self.shared.profile.limits.layer;
        tokio::task::spawn_local(async move {
            let _ = tokio::time::timeout(limit, done).await;
            let _ = reply.send(());
        });
    }
}
