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
use modrail_bus::{Value, record};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::Shared;
use super::services::Call;
use super::supervisor::{Reply, Supervisor};
use crate::error::panic_message;

pub struct Serve(pub Id, pub EventId, pub Call);
/// The call has been answered or abandoned.
pub struct Forget(pub Id);
/// Lets the calls that have begun finish, whatever becomes of the session, and then replies.
pub struct Finish(pub oneshot::Sender<()>);

messages!(Serve, Forget, Finish);

pub struct Noun {
    shared: Arc<Shared>,
    supervisor: Addr<Supervisor>,
    tasks: HashMap<Id, AbortOnDropHandle<()>>,
}

impl Noun {
    /// It stops, with all its calls, when its address is dropped.
    pub fn start(shared: Arc<Shared>, supervisor: Addr<Supervisor>) -> Addr<Self> {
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
        Value::Null if !row.may_be_null() => record! { "value": Value::Undefined },
        value => record! { "value": value },
    }
}

async fn answer(shared: &Shared, event: EventId, call: Call) -> Result<Value, String> {
    let (service, is_whole) = shared.services.get(&call.event).ok_or("nothing serves it")?;
    let served = AssertUnwindSafe(async { service(call).await }).catch_unwind().await;
    let json =
        served.map_err(|panic| format!("its service panicked: {}", panic_message(&*panic)))??;
    let given = Value::from_json(&json).map_err(|why| why.to_string())?;
    let answer = answer_of(&shared.profile.catalogue[event], given, *is_whole);
    shared.profile.check_answer(event, &answer).map(|()| answer)
}

impl Handler<Serve> for Noun {
    type Result = ();

    fn handle(&mut self, Serve(ask, event, call): Serve, _: &mut Context<Self>) {
        let (shared, supervisor) = (Arc::clone(&self.shared), self.supervisor.clone());
        let task = tokio::task::spawn_local(async move {
            let refusal =
                |why| Failure::threw(format!("$.{}: {why}", shared.profile.catalogue[event].name));
            supervisor.do_send(Reply(ask, answer(&shared, event, call).await.map_err(refusal)));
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
