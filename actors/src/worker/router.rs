//! What the worker's actors share: each other's addresses, and the alarms.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use actix::{Addr, Handler, Message};
use modrail_bus::chain::{Act, ConversationId, Delivery, Outcome};
use modrail_bus::hooks::Hook;
use modrail_bus::{ModIndex, Time};
use modrail_realm::{Realm, WorkerShared};
use rustc_hash::FxHashMap;

use super::conversation::{Acts, Conversation};
use super::mod_actor::{Deliver, MatchTools, Mod};
use super::mode::Mode;
use crate::link::FromWorker;

pub struct Router {
    pub shared: Rc<WorkerShared>,
    pub mode: Rc<dyn Mode>,
    pub is_traced: Cell<bool>,
    /// A Mod that was left out has no actor, and no hooks either.
    pub mods: RefCell<FxHashMap<ModIndex, Addr<Mod>>>,
    pub conversations: RefCell<FxHashMap<ConversationId, Addr<Conversation>>>,
    /// How the conversation [`ConversationId::LOADING`] has settled.
    pub loading_outcome: RefCell<Option<Outcome>>,
    /// How many aborts have been sent to Mods, and not yet delivered.
    pub aborts: Cell<usize>,
    /// Whether a conversation that was asked to look for a Mod has an event in it.
    pub has_found_mod: Cell<bool>,
    alarms: RefCell<BTreeSet<(Time, ConversationId)>>,
}

impl Router {
    pub fn new(shared: Rc<WorkerShared>, mode: Rc<dyn Mode>, is_traced: bool) -> Self {
        Self {
            shared,
            mode,
            is_traced: is_traced.into(),
            mods: RefCell::default(),
            conversations: RefCell::default(),
            loading_outcome: RefCell::default(),
            aborts: Cell::default(),
            has_found_mod: Cell::default(),
            alarms: RefCell::default(),
        }
    }

    /// Queues a message for the control thread.
    pub fn send(&self, message: FromWorker) {
        self.mode.send(message, &self.shared);
    }

    /// A message for a conversation that is over is dropped.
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
        if let Some(address) = self.mods.borrow().get(&plugin) {
            self.aborts
                .update(|count| count + usize::from(matches!(delivery, Delivery::Abort { .. })));
            address.do_send(Deliver(delivery));
        }
    }

    pub fn match_tools(&self, hooks: &[(ModIndex, usize)], names: Arc<[String]>) {
        for (plugin, hook) in hooks {
            if let Some(address) = self.mods.borrow().get(plugin) {
                address.do_send(MatchTools(*hook, Arc::clone(&names)));
            }
        }
    }

    pub fn set_hooks(&self, plugin: ModIndex, hooks: Vec<Hook>) {
        self.send(FromWorker::Registered(plugin, hooks.clone()));
        self.shared.change_members(|members| members[plugin].hooks = hooks);
    }

    /// Passes on what a realm did in a slice: the hooks that it added first, and then its acts.
    pub fn pass_on(&self, realm: &Realm, mut acts: Vec<Act>) {
        if let Some(hooks) = realm.take_changed_hooks() {
            self.set_hooks(realm.plugin(), hooks);
        }
        // A promise that hooks share lets one slice advance several conversations.
        while let Some(conversation) = acts.first().map(Act::conversation) {
            let others = acts.extract_if(.., |act| act.conversation() != conversation).collect();
            self.tell(conversation, Acts(std::mem::replace(&mut acts, others)));
        }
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
        while self.next_alarm().is_some_and(|time| time <= self.shared.clock.now()) {
            due.extend(self.alarms.borrow_mut().pop_first().map(|(_, id)| id));
        }
        due
    }
}
