//! One root dispatch and all that it causes, as a state machine.
//!
//! The work in flight is a tree of three kinds of node:
//!
//! - a *relay* is an event on its way to the next plugin that hears it, or to the end of the chain;
//! - a *layer* is one entry into one plugin, with its budget and its failure record;
//! - a *run* is one run of a hook or a catch inside a layer.
//!
//! Abandoning a node abandons all beneath it, and never starts other work. Feed the machine with
//! [`Chain::act`], [`Chain::reply`], [`Chain::tick`] and [`Chain::cancel`], and after each drain
//! [`Chain::poll`].

mod api;
mod conceal;
mod detached;
mod layer;
mod links;
mod messages;
mod recovery;
mod relay;
mod run;
mod stream;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::api::Raising;
use self::layer::Layer;
pub use self::messages::*;
use self::relay::{Relay, Waiter};
use self::run::HookRun;
use crate::catalogue::EventId;
use crate::failure::Failure;
use crate::hooks::Roster;
use crate::profile::Profile;
use crate::{ModIndex, Time, Value};

/// The event that a conversation begins with.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Root {
    /// The kind of event.
    pub event: EventId,
    /// The event.
    pub input: Value,
    /// What happens once it has passed every hook.
    pub end: RootEnd,
}

/// What the end of a root's chain does.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub enum RootEnd {
    /// What the event's row says.
    OfRow,
    /// The same, but only this Mod hears the event.
    OfRowAfter(ModIndex),
    /// It answers with this.
    Fixed(Value),
    /// It answers with the event, as the last hook passed it on.
    Echo,
    /// It asks whoever raised the event.
    Raiser,
}

/// The state of one conversation.
#[derive(Debug)]
pub struct Chain {
    profile: Arc<Profile>,
    roster: Arc<Roster>,
    is_traced: bool,
    now: Time,
    last_id: Id,
    relays: FxHashMap<Id, Relay>,
    layers: FxHashMap<Id, Layer>,
    calls: FxHashMap<Id, HookRun>,
    alarms: BTreeSet<(Time, Id)>,
    chains_raised: usize,
    /// They go out one at a time, so that no hook can reorder them.
    notifications: VecDeque<(Raising, Value)>,
    notifying: Option<Id>,
    /// Relays to the next plugin whose hook has failed. They no longer count as pending calls of
    /// any Mod, so they have a bound of their own.
    orphans: VecDeque<Id>,
    /// Calls of `$` whose hook has ended, each with the head of its chain.
    detached_calls: FxHashMap<Ticket, Id>,
    timers: BTreeSet<(Time, Ticket)>,
    offers: Vec<stream::Offer>,
    /// The streams whose reader waits for a chunk.
    pulls: FxHashSet<Ticket>,
    root: Id,
    answer: Option<Outcome>,
    is_settled: bool,
    outputs: VecDeque<Output>,
}

impl Chain {
    /// Raises `root`. A standing conversation has none. With `is_traced`, the outputs include a
    /// transcript.
    pub fn open(
        conversation: ConversationId,
        profile: Arc<Profile>,
        roster: Arc<Roster>,
        root: Option<Root>,
        is_traced: bool,
        now: Time,
    ) -> Self {
        let mut chain = Self {
            profile,
            roster,
            is_traced,
            now,
            last_id: conversation.first_id(),
            relays: FxHashMap::default(),
            layers: FxHashMap::default(),
            calls: FxHashMap::default(),
            alarms: BTreeSet::new(),
            chains_raised: 1,
            notifications: VecDeque::new(),
            notifying: None,
            orphans: VecDeque::new(),
            detached_calls: FxHashMap::default(),
            timers: BTreeSet::new(),
            offers: Vec::new(),
            pulls: FxHashSet::default(),
            root: conversation.first_id(),
            answer: None,
            is_settled: false,
            outputs: VecDeque::new(),
        };
        if let Some(root) = root {
            let raising = Raising::of_engine(chain.root, root.event, root.end);
            chain.raise(raising, root.input, Waiter::Root);
            chain.drain();
        }
        chain
    }

    /// Takes in registrations that were added since. Those in flight keep their addresses.
    pub fn set_roster(&mut self, roster: &Arc<Roster>) {
        if !Arc::ptr_eq(&self.roster, roster) {
            self.roster = Arc::clone(roster);
        }
    }

    /// Whether it has settled, and nothing that it caused is still going on.
    pub fn is_over(&self) -> bool {
        self.is_settled && self.relays.is_empty()
    }

    /// Whether an event has entered this Mod, and has not yet left it.
    pub fn is_in(&self, plugin: ModIndex) -> bool {
        self.layers.values().any(|layer| layer.plugin == plugin)
    }

    /// Whether a root dispatch is under way. A standing conversation never has one.
    pub fn is_dispatching(&self) -> bool {
        !self.is_settled && !self.is_standing()
    }

    fn is_standing(&self) -> bool {
        self.root.conversation().owner().is_some()
    }

    /// Takes in what a Mod's code did. An act of a run that has ended is ignored.
    pub fn act(&mut self, act: Act, now: Time) {
        self.now = now;
        match act {
            Act::Next { call, ticket, input, floor } => self.next(call, ticket, input, floor),
            Act::Api { call, caller, ticket, event, input } => {
                self.api((call, caller), ticket, event, input)
            }
            Act::Offer { call, ticket, chunk } => self.offer(call, ticket, chunk),
            Act::Pull(_, ticket) => drop(self.pulls.insert(ticket)),
            Act::Withdraw(call, ticket) => self.withdraw(call, ticket),
            Act::Sleep(_, ticket, time) => drop(self.timers.insert((time, ticket))),
            Act::Finish { call, finish } => self.finish(call, finish),
            Act::SliceEnded { payer, spent, exhausted } => {
                self.slice_ended(&payer, spent, exhausted);
            }
        }
        self.drain();
    }

    /// Takes in the reply to a [`Report::Ask`] or a [`Report::WhoMaySee`].
    pub fn reply(&mut self, ask: Id, result: Result<Value, Failure>, now: Time) {
        self.now = now;
        self.take_reply(ask, result);
        self.drain();
    }

    /// When [`Self::tick`] is next needed.
    pub fn deadline(&self) -> Option<Time> {
        let timer = self.timers.first().map(|(time, _)| *time);
        self.alarms.first().map(|(time, _)| *time).into_iter().chain(timer).min()
    }

    /// Times out the layers whose budget has run out.
    pub fn tick(&mut self, now: Time) {
        self.now = now;
        while let Some(&(_, layer)) = self.alarms.first().filter(|(time, _)| *time <= now) {
            self.alarms.pop_first();
            self.review_budget(layer);
        }
        self.ring_timers();
        self.drain();
    }

    /// Abandons everything. An answer that was only waiting for notifications is still given.
    pub fn cancel(&mut self, now: Time) {
        self.now = now;
        self.drop_notifications();
        for relay in [Some(self.root), self.notifying.take()].into_iter().flatten() {
            self.abandon_relay(relay);
        }
        self.cancel_detached_calls();
        self.answer.get_or_insert_with(|| Failure::cancelled().into());
        self.drain();
    }

    /// The next thing to do.
    pub fn poll(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// Starts queued notifications, and settles once they and the root are done.
    fn drain(&mut self) {
        self.cull_orphans();
        self.pump();
        while self.notifying.is_none() {
            let Some((raising, input)) = self.notifications.pop_front() else { break };
            self.notifying = Some(raising.head);
            self.raise(raising, input, Waiter::Notification);
        }
        if self.notifying.is_none()
            && !self.is_settled
            && let Some(answer) = self.answer.clone()
        {
            self.is_settled = true;
            self.report(Report::Settled(answer));
        }
    }

    fn new_id(&mut self) -> Id {
        self.last_id = self.last_id.following();
        self.last_id
    }

    fn report(&mut self, report: Report) {
        self.outputs.push_back(Output::Report(report));
    }

    fn deliver(&mut self, plugin: ModIndex, delivery: Delivery) {
        self.outputs.push_back(Output::Deliver(plugin, delivery));
    }

    fn trace(
        &mut self,
        depth: usize,
        from: Party,
        to: Party,
        message: impl FnOnce(&Self) -> String,
    ) {
        if self.is_traced {
            let name = |party| match party {
                Party::Mod(plugin) => self.roster.members()[plugin].name.clone(),
                Party::Actor(name) => name.to_owned(),
            };
            let step = Step {
                from: name(from),
                to: name(to),
                message: message(self),
                depth,
                changes: None,
                took: None,
            };
            self.report(Report::Step(step));
        }
    }

    /// The line that was just traced, to add details to.
    fn last_step(&mut self) -> Option<&mut Step> {
        match self.outputs.back_mut() {
            Some(Output::Report(Report::Step(step))) if self.is_traced => Some(step),
            _ => None,
        }
    }
}

/// One end of a line in the transcript.
#[derive(Debug, Clone, Copy)]
enum Party {
    Mod(ModIndex),
    Actor(&'static str),
}
