//! What all realms of a worker share with each other and with its actors.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use modrail_bus::hooks::{Member, Roster};
use modrail_bus::profile::Profile;
use modrail_bus::state::StateStore;
use modrail_bus::{ModIndex, Time};
use rustc_hash::FxHashMap;

use super::realm::Strings;
use super::trial::Bench;
use crate::link::{Clock, FromWorker, Setup, SharedPulse};

/// How much real time earns one unit of computing outside any dispatch.
const BACKGROUND_SHARE: u32 = 10;

pub struct World {
    pub profile: Arc<Profile>,
    pub pulse: SharedPulse,
    pub clock: Clock,
    pub cwd: String,
    pub roster: RefCell<Arc<Roster>>,
    pub strings: Rc<Strings>,
    pub state: RefCell<StateStore>,
    /// The nouns that a prepend plugin has taken off the `$` of those beneath it.
    pub withheld: RefCell<Vec<String>>,
    /// There only while a Mod is being tested or validated.
    pub bench: Option<Bench>,
    /// No guest code runs past this.
    pub deadline: Cell<Option<Time>>,
    /// For each Mod, when it will have earned back all its background time.
    rested_at: RefCell<FxHashMap<ModIndex, Time>>,
    outbox: RefCell<Vec<FromWorker>>,
}

impl World {
    pub fn new(setup: &Setup, pulse: SharedPulse) -> Self {
        Self {
            profile: Arc::new(setup.profile.clone()),
            clock: Clock::new(setup.has_manual_clock, &pulse),
            pulse,
            cwd: setup.cwd.clone(),
            roster: RefCell::default(),
            strings: Rc::default(),
            state: RefCell::default(),
            withheld: RefCell::default(),
            bench: setup.trial.as_ref().map(|_| Bench::default()),
            deadline: Cell::default(),
            rested_at: RefCell::default(),
            outbox: RefCell::default(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.profile.rules.has_full_api
    }

    pub fn member<T>(&self, plugin: ModIndex, read: impl FnOnce(&Member) -> T) -> T {
        read(&self.roster.borrow().members()[plugin])
    }

    pub fn change_members(&self, change: impl FnOnce(&mut Vec<Member>)) {
        let mut members = self.roster.borrow().members().to_vec();
        change(&mut members);
        self.roster.replace(Arc::new(Roster::new(members, &self.profile.catalogue)));
    }

    /// How long a Mod may now compute outside any dispatch. In a test, the test's timeout decides.
    pub fn background_left(&self, plugin: ModIndex) -> Duration {
        let limits = &self.profile.limits;
        let rested_at = self.rested_at.borrow().get(&plugin).copied().unwrap_or_default();
        let owed = rested_at.saturating_sub(self.clock.now()) / BACKGROUND_SHARE;
        if self.bench.is_some() { limits.slice } else { limits.background.saturating_sub(owed) }
    }

    pub fn charge_background(&self, plugin: ModIndex, spent: Duration) {
        let (mut all, now) = (self.rested_at.borrow_mut(), self.clock.now());
        let rested_at = all.entry(plugin).or_default();
        let longest = self.profile.limits.background.saturating_mul(2 * BACKGROUND_SHARE);
        *rested_at =
            ((*rested_at).max(now) + spent * BACKGROUND_SHARE).min(now.saturating_add(longest));
    }

    /// In a test, what a host would hear of goes to the bench instead.
    pub fn send(&self, message: FromWorker) {
        let message = match &self.bench {
            Some(bench) => bench.intercept(message, self),
            None => Some(message),
        };
        self.outbox.borrow_mut().extend(message);
    }

    pub fn take_outbox(&self) -> Vec<FromWorker> {
        self.outbox.take()
    }
}
