//! What the realms of one worker share.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use modrail_bus::hooks::{Member, Roster};
use modrail_bus::profile::{Profile, Rules};
use modrail_bus::state::StateStore;
use modrail_bus::{ModIndex, Time};
use rustc_hash::FxHashMap;

use crate::binding::Strings;
use crate::runner::Runner;
use crate::status::{Clock, SharedStatus};

/// A Mod earns one unit of computing outside any dispatch for this many units of real time.
const BACKGROUND_SHARE: u32 = 10;

/// What the realms of one worker share with each other, and with the worker's actors.
pub struct WorkerShared {
    /// The events, limits and rules.
    pub profile: Arc<Profile>,
    /// What the control thread can see of this worker, and tell it, while guest code runs.
    pub status: SharedStatus,
    /// The session's time.
    pub clock: Clock,
    /// Who listens to what.
    pub roster: RefCell<Arc<Roster>>,
    /// What `$.state` keeps.
    pub state: RefCell<StateStore>,
    /// The nouns that a prepend plugin has taken off the `$` of those beneath it.
    pub withheld: RefCell<Vec<String>>,
    /// No guest code runs past this.
    pub deadline: Cell<Option<Time>>,
    pub(crate) cwd: String,
    pub(crate) runner: Rc<dyn Runner>,
    pub(crate) strings: Rc<Strings>,
    /// Promises are numbered over all realms, so that a Mod's new version gets no reply to the old.
    pub(crate) last_serial: Cell<u64>,
    /// For each Mod, when it will have earned back all its background time.
    rested_at: RefCell<FxHashMap<ModIndex, Time>>,
}

impl WorkerShared {
    /// The state of a worker that has no Mods yet.
    pub fn new(
        profile: Profile,
        cwd: String,
        status: SharedStatus,
        clock: Clock,
        runner: Rc<dyn Runner>,
    ) -> Self {
        Self {
            profile: Arc::new(profile),
            status,
            clock,
            roster: RefCell::default(),
            state: RefCell::default(),
            withheld: RefCell::default(),
            deadline: Cell::default(),
            cwd,
            runner,
            strings: Rc::default(),
            last_serial: Cell::default(),
            rested_at: RefCell::default(),
        }
    }

    /// The profile's rules.
    pub fn rules(&self) -> &Rules {
        &self.profile.rules
    }

    /// Reads one Mod's entry in the roster.
    pub fn member<T>(&self, plugin: ModIndex, read: impl FnOnce(&Member) -> T) -> T {
        read(&self.roster.borrow().members()[plugin])
    }

    /// Replaces the roster. Conversations that are under way take the new one at their next step.
    pub fn change_members(&self, change: impl FnOnce(&mut Vec<Member>)) {
        let mut members = self.roster.borrow().members().to_vec();
        change(&mut members);
        self.roster.replace(Arc::new(Roster::new(members, &self.profile.catalogue)));
    }

    /// Frees the long strings that were kept in case the next realm is given them too.
    pub fn forget_strings(&self) {
        self.strings.forget();
    }

    /// How long a Mod may now compute outside any dispatch.
    pub(crate) fn background_left(&self, plugin: ModIndex) -> Duration {
        let limits = &self.profile.limits;
        if !self.runner.limits_background_time() {
            return limits.slice;
        }
        let rested_at = self.rested_at.borrow().get(&plugin).copied().unwrap_or_default();
        let owed = rested_at.saturating_sub(self.clock.now()) / BACKGROUND_SHARE;
        limits.background.saturating_sub(owed)
    }

    pub(crate) fn charge_background(&self, plugin: ModIndex, spent: Duration) {
        let now = self.clock.now();
        let longest_rest = self.profile.limits.background.saturating_mul(2 * BACKGROUND_SHARE);
        let mut all = self.rested_at.borrow_mut();
        let rested_at = all.entry(plugin).or_default();
        let charged = (*rested_at).max(now) + spent * BACKGROUND_SHARE;
        *rested_at = charged.min(now.saturating_add(longest_rest));
    }
}
