//! The supervisor: it opens conversations, settles each exactly once, and ends a worker that will
//! not stop. What the worker sends is handled in [`inbox`](super::inbox).

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Release;
use std::time::{Duration, Instant};

use actix::{Actor, Context, Handler};
use modrail_bus::catalogue::{EventId, Wait};
use modrail_bus::chain::{ConversationId, Id, Root};
use modrail_bus::failure::Failure;
use modrail_bus::hooks::Hook;
use modrail_bus::tool::Turns;
use modrail_bus::{ModIndex, Value};
use modrail_compiler::{LoadError, Program};
use rustc_hash::FxHashMap;
use tokio::sync::{mpsc, oneshot};

use super::backlog::MARK_EVERY;
use super::clock::{ClockOrder, Timed};
use super::services::EndRequest;
use super::waiting::Waiting;
use super::{Addresses, Answer, Flush, Limit, LinkEnd, SessionShared, scheduler};
use crate::error::{Error, Loss};
use crate::link::ToWorker;

/// How often a worker that has something to do is checked for a slice that cannot be interrupted.
const PATROL: Duration = Duration::from_millis(500);

pub enum Waiter {
    Host(oneshot::Sender<Result<Answer, Error>>),
    /// A host that also reads chunks.
    Reader(oneshot::Sender<Result<Answer, Error>>, mpsc::Sender<Value>),
    Scheduler,
}

pub struct Open {
    pub id: ConversationId,
    pub root: Root,
    pub limit: Limit,
    pub waiter: Waiter,
    /// Where the event goes once it has passed every hook, if its raiser ends the chain.
    pub ends: Option<mpsc::UnboundedSender<EndRequest>>,
    pub span: tracing::Span,
}

/// Cancels a conversation, which then settles with this error.
pub struct Cancel(pub ConversationId, pub Error);
/// An actor's reply to what the worker asked.
pub struct ServiceReply(pub Id, pub Result<Value, Failure>);
/// Asks to be told when the worker is idle.
pub struct Probe(pub oneshot::Sender<()>);
/// Has the worker put a new version of a Mod in the old one's place.
pub struct Reload(pub ModIndex, pub Program, pub oneshot::Sender<Result<bool, LoadError>>);
/// Asks for the event of a conversation that has yet to settle.
pub struct EventOf(pub ConversationId);
/// Ends the session.
pub struct End(pub Error);

pub enum Alarm {
    Deadline(Timed),
    /// A cancellation should have been acknowledged. The counts are those in the worker's status
    /// when it was sent.
    Grace {
        id: ConversationId,
        polls: u64,
        progress: u64,
    },
    Patrol,
}

/// A pull or a chunk, which the supervisor only passes on.
pub struct Forward(pub ToWorker);

messages!(Forward, Open, Cancel, ServiceReply, Probe, Reload, End, Alarm);

pub(super) struct Conversation {
    pub event: EventId,
    pub span: tracing::Span,
    pub cancelled: Option<Error>,
    pub limit: Limit,
    pub waiter: Waiter,
    pub ends: Option<mpsc::UnboundedSender<EndRequest>>,
    pub waiting: Waiting,
}

pub struct Supervisor {
    pub(super) shared: Arc<SessionShared>,
    pub(super) addresses: Addresses,
    pub(super) link: Option<LinkEnd>,
    pub(super) conversations: FxHashMap<ConversationId, Conversation>,
    pub(super) probes: VecDeque<oneshot::Sender<()>>,
    pub(super) reloads: VecDeque<oneshot::Sender<Result<bool, LoadError>>>,
    /// Until the Mods have loaded: who waits for that.
    pub(super) loading: Option<oneshot::Sender<()>>,
    pub(super) hooks: Vec<Vec<Hook>>,
    pub(super) serving: super::serving::Serving,
    /// The replies that open conversations wait for.
    pub(super) waits: FxHashMap<Id, Wait>,
    pub(super) turns: Turns,
    /// The bytes that have been sent since the last [`ToWorker::Mark`].
    unmarked: usize,
    is_patrolling: bool,
    /// The slice that the last patrol saw, and when a patrol first saw it.
    sighting: Option<(u64, Instant)>,
}

impl Supervisor {
    pub fn new(
        shared: Arc<SessionShared>,
        addresses: Addresses,
        link: Option<LinkEnd>,
        loaded: oneshot::Sender<()>,
    ) -> Self {
        Self {
            hooks: vec![Vec::new(); shared.names.len()],
            serving: Default::default(),
            shared,
            addresses,
            link,
            conversations: FxHashMap::default(),
            probes: VecDeque::new(),
            reloads: VecDeque::new(),
            loading: Some(loaded),
            waits: FxHashMap::default(),
            turns: Turns::default(),
            unmarked: 0,
            is_patrolling: false,
            sighting: None,
        }
    }

    pub(super) fn send(&mut self, message: ToWorker) {
        let Some(link) = &mut self.link else { return };
        if !matches!(message, ToWorker::Probe) {
            self.shared.traffic.fetch_add(1, Release);
        }
        self.unmarked += message.weight();
        let mut sent = link.send(message);
        super::spin::stay_awake(self.shared.spin);
        if self.unmarked >= MARK_EVERY {
            self.shared.backlog.add(self.unmarked);
            sent = sent.and(link.send(ToWorker::Mark(std::mem::take(&mut self.unmarked))));
        }
        if let Err(loss) = sent {
            self.lose(loss);
        }
    }

    fn patrol_soon(&mut self) {
        if !std::mem::replace(&mut self.is_patrolling, true) {
            self.addresses.clock.do_send(ClockOrder::Watch(PATROL, Alarm::Patrol));
        }
    }

    fn patrol(&mut self) {
        self.is_patrolling = false;
        let slice = self.shared.status.running().map(|(_, slice)| slice);
        self.sighting = slice.map(|slice| {
            self.sighting.filter(|(seen, _)| *seen == slice).unwrap_or((slice, Instant::now()))
        });
        let limits = &self.shared.profile.limits;
        if self.sighting.is_some_and(|(_, since)| {
            since.elapsed() > limits.slice.saturating_add(limits.cancel_grace)
        }) {
            self.lose(Loss::Stuck(limits.slice));
        } else if slice.is_some()
            || self.loading.is_some()
            || !self.reloads.is_empty()
            || !self.conversations.is_empty()
            // A Mod's timer can start a slice without any message from the control thread.
            || self.shared.status.next_alarm().is_some()
        {
            self.patrol_soon();
        }
    }

    fn cancel(&mut self, id: ConversationId, error: Error) {
        let Some(conversation) =
            self.conversations.get_mut(&id).filter(|open| open.cancelled.is_none())
        else {
            return;
        };
        if conversation.waiting.is_unopened() {
            return self.settle(id, Err(error));
        }
        conversation.cancelled = Some(error);
        self.watch_for_acknowledgement(id);
        self.shared.status.cancel(id);
        self.send(ToWorker::Cancel(id));
        self.leave_lane(id);
    }

    fn watch_for_acknowledgement(&self, id: ConversationId) {
        let status = &self.shared.status;
        let grace = Alarm::Grace { id, polls: status.polls(), progress: status.progress() };
        self.addresses
            .clock
            .do_send(ClockOrder::Watch(self.shared.profile.limits.cancel_grace, grace));
    }

    fn grace_is_over(&mut self, id: ConversationId, polls_then: u64, progress_then: u64) {
        let Some(error) = self.conversations.get(&id).and_then(|open| open.cancelled.clone())
        else {
            return;
        };
        let status = &self.shared.status;
        // The worker is healthy if it is running another conversation's code, and that can still be
        // interrupted. The mark in its status keeps this conversation from going any further.
        if status.polls() != polls_then && !status.is_running(id) {
            self.settle(id, Err(error));
        } else if status.progress() != progress_then && !status.is_running(id) {
            // The worker is working through a backlog, and has not come to the cancellation yet.
            self.watch_for_acknowledgement(id);
        } else {
            self.lose(Loss::IgnoredCancellation(self.shared.profile.limits.cancel_grace));
        }
    }

    fn start_up_timed_out(&self) -> Error {
        Error::StartUpTimedOut {
            limit: self.shared.profile.limits.start_up,
            plugin: self.shared.running_mod(),
        }
    }

    fn time_out(&mut self, id: ConversationId) {
        let Some(Conversation { event, limit, .. }) = self.conversations.get(&id) else { return };
        let timed_out = |limit| Error::TimedOut {
            event: self.shared.profile.catalogue[*event].name.clone(),
            limit,
        };
        let error = match limit {
            Limit::Root => timed_out(self.shared.profile.limits.root),
            Limit::Within(limit) => timed_out(*limit),
            Limit::StartUp => self.start_up_timed_out(),
        };
        self.cancel(id, error);
    }

    pub(super) fn settle(&mut self, id: ConversationId, result: Result<Answer, Error>) {
        self.leave_lane(id);
        let Some(conversation) = self.conversations.remove(&id) else { return };
        if conversation.waiting.is_waiting() {
            self.waits.retain(|ask, _| ask.conversation() != id);
        }
        tracing::debug!(parent: &conversation.span, is_ok = result.is_ok(), "settled");
        self.addresses.clock.do_send(ClockOrder::Clear(Timed::Conversation(id)));
        self.tell(id, conversation.waiter, result);
    }

    fn tell(&self, id: ConversationId, waiter: Waiter, result: Result<Answer, Error>) {
        self.shared.traffic.fetch_add(1, Release);
        match waiter {
            Waiter::Host(reply) | Waiter::Reader(reply, _) => drop(reply.send(result)),
            Waiter::Scheduler => self.addresses.scheduler.do_send(scheduler::Settled(id, result)),
        }
    }

    pub(super) fn lose(&mut self, loss: Loss) {
        self.end(Error::WorkerLost { loss, plugin: self.shared.running_mod() });
    }

    pub(super) fn end(&mut self, error: Error) {
        let error = self.shared.end(error).clone();
        self.link = None;
        self.loading = None;
        self.probes.clear();
        self.reloads.clear();
        self.turns = Turns::default();
        self.serving = Default::default();
        let open: Vec<_> = self.conversations.keys().copied().collect();
        for id in open {
            self.settle(id, Err(error.clone()));
        }
    }
}

impl Actor for Supervisor {
    type Context = Context<Self>;

    fn started(&mut self, _: &mut Context<Self>) {
        if self.link.is_none() {
            return self.finish_loading();
        }
        self.addresses
            .clock
            .do_send(ClockOrder::Set(Timed::Loading, self.shared.profile.limits.start_up));
        self.patrol_soon();
    }
}

impl Handler<Open> for Supervisor {
    type Result = ();

    fn handle(
        &mut self,
        Open { id, root, limit, waiter, ends, span }: Open,
        _: &mut Context<Self>,
    ) {
        if self.link.is_none() {
            return self.tell(id, waiter, Err(self.shared.end_error()));
        }
        let (limits, now) = (&self.shared.profile.limits, self.shared.clock.now());
        let deadline = match limit {
            Limit::Root => now.saturating_add(limits.root),
            Limit::Within(limit) => now.saturating_add(limit),
            Limit::StartUp => limits.start_up,
        };
        let waiting = Waiting::of(&root, &self.shared.profile);
        self.conversations.insert(
            id,
            Conversation { event: root.event, span, cancelled: None, limit, waiter, ends, waiting },
        );
        self.addresses.clock.do_send(ClockOrder::Set(Timed::Conversation(id), deadline));
        self.send_in_turn(id, ToWorker::Open(id, root));
        self.patrol_soon();
    }
}

impl Handler<Cancel> for Supervisor {
    type Result = ();

    fn handle(&mut self, Cancel(id, error): Cancel, _: &mut Context<Self>) {
        self.cancel(id, error);
    }
}

impl Handler<ServiceReply> for Supervisor {
    type Result = ();

    fn handle(&mut self, ServiceReply(ask, result): ServiceReply, _: &mut Context<Self>) {
        self.stop_serving(ask);
        let reply = ToWorker::Reply(ask, result);
        match self.end_wait(ask) {
            Some(Wait::Tool) => self.send_in_turn(ask.conversation(), reply),
            _ => self.send(reply),
        }
        self.patrol_soon();
    }
}

impl Handler<Forward> for Supervisor {
    type Result = ();

    fn handle(&mut self, Forward(message): Forward, _: &mut Context<Self>) {
        self.send(message);
        self.patrol_soon();
    }
}

impl Handler<Probe> for Supervisor {
    type Result = ();

    fn handle(&mut self, Probe(reply): Probe, _: &mut Context<Self>) {
        if self.link.is_some() {
            self.probes.push_back(reply);
            self.send(ToWorker::Probe);
        }
    }
}

impl Handler<Reload> for Supervisor {
    type Result = ();

    fn handle(&mut self, Reload(at, program, reply): Reload, _: &mut Context<Self>) {
        if let (Some(_), Some(planned)) = (&self.link, self.shared.mods.get(at).cloned()) {
            self.reloads.push_back(reply);
            self.send(ToWorker::Reload(at, Box::new((planned, program))));
            self.patrol_soon();
        }
    }
}

impl actix::Message for EventOf {
    type Result = Option<EventId>;
}

impl Handler<EventOf> for Supervisor {
    type Result = Option<EventId>;

    fn handle(&mut self, EventOf(id): EventOf, _: &mut Context<Self>) -> Option<EventId> {
        self.conversations.get(&id).map(|conversation| conversation.event)
    }
}

impl Handler<End> for Supervisor {
    type Result = ();

    fn handle(&mut self, End(error): End, _: &mut Context<Self>) {
        self.end(error);
    }
}

impl Handler<Alarm> for Supervisor {
    type Result = ();

    fn handle(&mut self, alarm: Alarm, _: &mut Context<Self>) {
        match alarm {
            _ if self.link.is_none() => {}
            Alarm::Deadline(Timed::Loading) if self.loading.is_none() => {}
            Alarm::Deadline(Timed::Loading) => self.end(self.start_up_timed_out()),
            Alarm::Deadline(Timed::Conversation(id)) => self.time_out(id),
            Alarm::Deadline(Timed::Turn(id)) => self.leave_lane(id),
            Alarm::Grace { id, polls, progress } => self.grace_is_over(id, polls, progress),
            Alarm::Patrol => self.patrol(),
        }
    }
}

impl Handler<Flush> for Supervisor {
    type Result = ();

    fn handle(&mut self, _: Flush, _: &mut Context<Self>) {}
}
