//! The tool scheduler: the end of the `tool.call` chain.
//!
//! It hands a call's attempts to the host one at a time, keeps their facts in a [`Ledger`], and ends
//! a call only when its conversation has settled and no attempt is with the host.

use std::collections::VecDeque;
use std::sync::Arc;

use actix::{Actor, AsyncContext, Context, Handler};
use modrail_bus::Value;
use modrail_bus::chain::{ConversationId, Id, Root, RootEnd};
use modrail_bus::failure::Failure;
use modrail_bus::tool::{self, Choice, Fate, Ledger};
use rustc_hash::FxHashMap;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Addresses, Answer, Flush, Limit, SessionShared, supervisor};
use crate::error::Error;

/// What the scheduler tells the host's side of a call.
pub enum Direction {
    /// Make this attempt, and answer with [`Finished`]. `arguments` is `None` if they are unchanged.
    Attempt { arguments: Option<Value>, rewritten_by: Vec<String>, cancelled: CancellationToken },
    /// The call is over. With a choice comes the last Mod that changed the answer.
    Done(Result<(Choice, Option<Answer>), Error>),
}

/// From the host: a call that some hook may hear.
pub struct Begin {
    pub id: ConversationId,
    pub event: Value,
    pub directions: mpsc::UnboundedSender<Direction>,
    pub span: tracing::Span,
}

/// From the host: how the attempt ended, and the record to show to hooks.
pub struct Finished(pub ConversationId, pub Fate, pub Option<Value>);
/// From the host: cancel the call. It still gets its [`Direction::Done`].
pub struct Abort(pub ConversationId);

/// From the worker: a `next` has reached the end of the chain.
pub struct Attempt {
    pub ask: Id,
    pub event: Value,
    pub rewritten_by: Vec<String>,
}

/// From the worker: nobody waits for that attempt any more.
pub struct Withdraw(pub Id);
/// From the supervisor.
pub struct Settled(pub ConversationId, pub Result<Answer, Error>);

messages!(Begin, Finished, Abort, Attempt, Withdraw, Settled);

struct Running {
    ask: Id,
    /// Dropping it cancels the attempt, also if this actor dies.
    cancel: Option<DropGuard>,
}

struct ScheduledCall {
    event: Value,
    directions: mpsc::UnboundedSender<Direction>,
    waiting: VecDeque<Attempt>,
    running: Option<Running>,
    accepted: usize,
    ledger: Ledger,
    /// Set once the host, or a limit, has ended the call. No answer can undo that.
    failure: Option<Error>,
    settled: Option<Result<Answer, Error>>,
}

impl ScheduledCall {
    fn cancel_attempts(&mut self) {
        self.waiting.clear();
        self.running.iter_mut().for_each(|running| running.cancel = None);
    }
}

pub struct ToolScheduler {
    shared: Arc<SessionShared>,
    addresses: Addresses,
    calls: FxHashMap<ConversationId, ScheduledCall>,
}

impl ToolScheduler {
    pub fn new(shared: Arc<SessionShared>, addresses: Addresses) -> Self {
        Self { shared, addresses, calls: FxHashMap::default() }
    }

    fn fail(&mut self, id: ConversationId, error: Error) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        call.cancel_attempts();
        call.failure.get_or_insert_with(|| error.clone());
        self.addresses.supervisor.do_send(supervisor::Cancel(id, error));
    }

    /// Starts the next attempt, or ends the call, if none is with the host.
    fn proceed(&mut self, id: ConversationId) {
        self.proceed_with(id, CancellationToken::new());
    }

    fn proceed_with(&mut self, id: ConversationId, cancelled: CancellationToken) {
        let Some(call) = self.calls.get_mut(&id).filter(|call| call.running.is_none()) else {
            return;
        };
        if let Some(settled) = call.settled.take() {
            let chosen = call.failure.take().map_or(settled, Err).map(|answer| {
                (call.ledger.choose(&answer.value, &self.shared.profile), Some(answer))
            });
            let _ = call.directions.send(Direction::Done(chosen));
            self.calls.remove(&id);
            return;
        }
        let Some(Attempt { ask, event, rewritten_by }) = call.waiting.pop_front() else { return };
        // The call itself has paid for its first attempt.
        if !call.ledger.is_empty()
            && let Err(error) = self.shared.count_tool_call()
        {
            return self.fail(id, error);
        }
        call.running = Some(Running { ask, cancel: Some(cancelled.clone().drop_guard()) });
        let arguments = (event != call.event).then(|| tool::arguments_of(&event, &call.event));
        let _ = call.directions.send(Direction::Attempt { arguments, rewritten_by, cancelled });
    }
}

impl Actor for ToolScheduler {
    type Context = Context<Self>;
}

impl Handler<Begin> for ToolScheduler {
    type Result = ();

    fn handle(&mut self, Begin { id, event, directions, span }: Begin, _: &mut Context<Self>) {
        let root =
            Root { event: self.shared.events.tool_call, input: event.clone(), end: RootEnd::OfRow };
        self.addresses.supervisor.do_send(supervisor::Open {
            id,
            root,
            limit: Limit::Root,
            waiter: supervisor::Waiter::Scheduler,
            ends: None,
            span,
        });
        let call = ScheduledCall {
            event,
            directions,
            waiting: VecDeque::new(),
            running: None,
            accepted: 0,
            ledger: Ledger::default(),
            failure: None,
            settled: None,
        };
        self.calls.insert(id, call);
    }
}

impl Handler<Attempt> for ToolScheduler {
    type Result = ();

    fn handle(&mut self, attempt: Attempt, context: &mut Context<Self>) {
        let (id, limits) = (attempt.ask.conversation(), &self.shared.profile.limits);
        let is_open = |call: &&mut ScheduledCall| call.failure.is_none() && call.settled.is_none();
        let Some(call) = self.calls.get_mut(&id).filter(is_open) else { return };
        let refusal = if call.accepted >= limits.attempts {
            format!("one tool call can make at most {} attempts", limits.attempts)
        } else if call.waiting.len() + usize::from(call.running.is_some())
            >= limits.outstanding_attempts
        {
            format!(
                "one tool call can have at most {} attempts outstanding",
                limits.outstanding_attempts
            )
        } else {
            call.accepted += 1;
            call.waiting.push_back(attempt);
            // It starts after the messages that are already waiting, since one may withdraw it.
            return context.notify(Proceed(id));
        };
        self.addresses
            .supervisor
            .do_send(supervisor::ServiceReply(attempt.ask, Err(Failure::threw(refusal))));
    }
}

struct Proceed(ConversationId);

messages!(Proceed);

impl Handler<Proceed> for ToolScheduler {
    type Result = ();

    fn handle(&mut self, Proceed(id): Proceed, _: &mut Context<Self>) {
        self.proceed(id);
    }
}

impl Handler<Withdraw> for ToolScheduler {
    type Result = ();

    fn handle(&mut self, Withdraw(ask): Withdraw, _: &mut Context<Self>) {
        let Some(call) = self.calls.get_mut(&ask.conversation()) else { return };
        if call.running.is_none() && call.waiting.front().is_some_and(|first| first.ask == ask) {
            // Its turn had come, so the host records it, as cancelled before it began.
            let cancelled = CancellationToken::new();
            cancelled.cancel();
            self.proceed_with(ask.conversation(), cancelled);
        }
        let Some(call) = self.calls.get_mut(&ask.conversation()) else { return };
        call.waiting.retain(|attempt| attempt.ask != ask);
        call.running
            .iter_mut()
            .filter(|running| running.ask == ask)
            .for_each(|running| running.cancel = None);
    }
}

impl Handler<Finished> for ToolScheduler {
    type Result = ();

    fn handle(&mut self, Finished(id, fate, record): Finished, _: &mut Context<Self>) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let Some(running) = call.running.take() else { return };
        let answer = call.ledger.record(fate, record, &self.shared.profile);
        if let Some(guard) = running.cancel {
            guard.disarm();
            self.addresses.supervisor.do_send(supervisor::ServiceReply(running.ask, Ok(answer)));
        }
        self.proceed(id);
    }
}

impl Handler<Abort> for ToolScheduler {
    type Result = ();

    fn handle(&mut self, Abort(id): Abort, _: &mut Context<Self>) {
        // A host that has dropped the call will not report on the attempt that it was given.
        if let Some(call) = self.calls.get_mut(&id).filter(|call| call.directions.is_closed()) {
            call.running = None;
        }
        self.fail(id, Error::Cancelled);
        self.proceed(id);
    }
}

impl Handler<Settled> for ToolScheduler {
    type Result = ();

    fn handle(&mut self, Settled(id, result): Settled, _: &mut Context<Self>) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        call.cancel_attempts();
        call.settled = Some(result);
        self.proceed(id);
    }
}

impl Handler<Flush> for ToolScheduler {
    type Result = ();

    fn handle(&mut self, _: Flush, _: &mut Context<Self>) {}
}
