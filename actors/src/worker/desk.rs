//! What the worker's actors share: each other's addresses, the alarms and the outbox.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use actix::{Addr, Handler, Message};
use modrail_bus::chain::{ConversationId, Delivery};
use modrail_bus::hooks::Roster;
use modrail_bus::profile::Profile;
use modrail_bus::{ModIndex, Time};
use rustc_hash::FxHashMap;

use super::conversation::Conversation;
use super::mod_actor::{Deliver, Mod};
use crate::link::{Clock, FromWorker, Setup, SharedPulse};

pub struct Desk {
    pub profile: Arc<Profile>,
    pub pulse: SharedPulse,
    pub clock: Clock,
    pub is_traced: bool,
    pub roster: RefCell<Arc<Roster>>,
    /// A Mod that was left out has no actor, and no hooks either.
    pub mods: RefCell<Vec<Option<Addr<Mod>>>>,
    pub conversations: RefCell<FxHashMap<ConversationId, Addr<Conversation>>>,
    alarms: RefCell<BTreeSet<(Time, ConversationId)>>,
    outbox: RefCell<Vec<FromWorker>>,
}

impl Desk {
    pub fn new(setup: &Setup, pulse: SharedPulse) -> Self {
        Self {
            profile: Arc::new(setup.profile.clone()),
            clock: Clock::new(setup.has_manual_clock, &pulse),
            pulse,
            is_traced: setup.is_traced,
            roster: RefCell::default(),
            mods: RefCell::default(),
            conversations: RefCell::default(),
            alarms: RefCell::default(),
            outbox: RefCell::default(),
        }
    }

    /// A message for a conversation that has settled is dropped.
    pub fn tell<M>(&self, conversation: ConversationId, message: M)
    where
        M: Message<Result = ()> + Send + 'static,
        Conversation: Handler<M>,
    {
        if let Some(address) = self.conversations.borrow().get(&conversation) {
            address.do_send(message);
        }
    }

    pub fn deliver(&self, plugin: ModIndex, delivery: Delivery) {
        if let Some(Some(address)) = self.mods.borrow().get(plugin) {
            address.do_send(Deliver(delivery));
        }
    }

    pub fn send(&self, message: FromWorker) {
        self.outbox.borrow_mut().push(message);
    }

    pub fn take_outbox(&self) -> Vec<FromWorker> {
        self.outbox.take()
    }

    pub fn move_alarm(&self, conversation: ConversationId, from: Option<Time>, to: Option<Time>) {
        let mut alarms = self.alarms.borrow_mut();
        if let Some(time) = from {
            alarms.remove(&(time, conversation));
        }
        alarms.extend(to.map(|time| (time, conversation)));
    }

    pub fn next_alarm(&self) -> Option<Time> {
        self.alarms.borrow().first().map(|(time, _)| *time)
    }

    pub fn take_due_alarms(&self) -> Vec<ConversationId> {
        let mut due = Vec::new();
        while self.next_alarm().is_some_and(|time| time <= self.clock.now()) {
            due.extend(self.alarms.borrow_mut().pop_first().map(|(_, id)| id));
        }
        due
    }
}
