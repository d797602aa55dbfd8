//! One source with its flags: its compiled forms, and which of them has been the quicker.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::automaton::Automaton;
use crate::binding::{Backtracker, Charge, Ctx, OwnedKey, Result, Watch};

/// A pattern gets an automaton once it has been given this many units.
const WORTH_COMPILING: usize = 4 << 10;
/// Using the automaton once takes as long as QuickJS takes to search this many units.
pub const COST_OF_USE: usize = 12;
const MOST_CREDIT: isize = 128;
/// A single loss may have been the machine's.
const MOST_LOSSES: u8 = 3;

pub struct GroupName {
    pub group: usize,
    pub name: String,
    pub key: OwnedKey,
}

#[derive(Default)]
pub struct Pattern {
    source: Arc<str>,
    flags: String,
    pub is_global: bool,
    pub is_sticky: bool,
    pub is_unicode: bool,
    pub has_indices: bool,
    units_given: Cell<usize>,
    /// What the automaton has lately saved, or would have. It is below zero where matches are dense.
    credit: Cell<isize>,
    /// How often its automaton has lost time after the slice had none left to lose.
    losses: Cell<u8>,
    /// Whether backtracking has got lost even at a place where a match starts.
    pub gets_lost: Cell<bool>,
    searching: OnceCell<Option<Backtracker>>,
    sticky: OnceCell<Option<Backtracker>>,
    names: OnceCell<Vec<GroupName>>,
    automaton: OnceCell<Option<RefCell<Automaton>>>,
    charge: RefCell<Option<Charge>>,
    counted_memory: Cell<usize>,
    /// Short searches until its memory is counted again.
    uncounted_searches: Cell<u8>,
}

impl Pattern {
    pub fn new(source: &Arc<str>, flags: &str) -> Self {
        Self {
            source: Arc::clone(source),
            flags: flags.to_owned(),
            is_global: flags.contains('g'),
            is_sticky: flags.contains('y'),
            is_unicode: flags.contains(['u', 'v']),
            has_indices: flags.contains('d'),
            ..Self::default()
        }
    }

    /// The pattern as it was written.
    pub fn searching(&self, ctx: &Ctx) -> Option<&Backtracker> {
        self.searching.get_or_init(|| Backtracker::compile(ctx, &self.source, &self.flags)).as_ref()
    }

    /// The same, to be tried at one place.
    pub fn sticky(&self, ctx: &Ctx) -> Option<&Backtracker> {
        let compile = || Backtracker::compile(ctx, &self.source, &format!("{}y", self.flags));
        self.sticky.get_or_init(compile).as_ref()
    }

    pub fn names(&self, ctx: &Ctx) -> Result<&[GroupName]> {
        if let Some(names) = self.names.get() {
            return Ok(names);
        }
        let names = self.searching(ctx).map(Backtracker::group_names).unwrap_or_default();
        let keyed = |(group, name): (_, String)| {
            Ok(GroupName { group, key: OwnedKey::named(ctx, &name)?, name })
        };
        let names = names.into_iter().map(keyed).collect::<Result<_>>()?;
        Ok(self.names.get_or_init(|| names))
    }

    pub fn automaton(&self) -> Option<&RefCell<Automaton>> {
        let build = || {
            self.uncounted_searches.set(0);
            Automaton::of(&self.source, &self.flags).map(RefCell::new)
        };
        self.automaton.get_or_init(build).as_ref()
    }

    pub fn can_have_automaton(&self) -> bool {
        self.losses.get() <= MOST_LOSSES && self.automaton.get().is_none_or(Option::is_some)
    }

    /// Whether the automaton is likely to be the quicker. Each purge doubles the work that earns one.
    pub fn prefers_automaton(&self, purges: u32) -> bool {
        self.credit.get() >= 0
            && self.units_given.get() >= WORTH_COMPILING << purges
            && !self.is_sticky
            && self.can_have_automaton()
    }

    pub fn note_text(&self, length: usize) {
        self.units_given.update(|given| given.saturating_add(length));
    }

    /// Notes how many units a search went on from where it began.
    pub fn note_distance(&self, distance: usize) {
        let saved = distance.cast_signed() - COST_OF_USE.cast_signed();
        self.credit.update(|credit| (credit + saved).clamp(-MOST_CREDIT, MOST_CREDIT));
    }

    pub fn note_slow_backtracking(&self) {
        self.units_given.set(usize::MAX);
        self.credit.set(MOST_CREDIT);
    }

    pub fn note_loss(&self) {
        self.losses.update(|count| count.saturating_add(1));
    }

    pub fn is_due_for_count(&self) -> bool {
        let left = self.uncounted_searches.get();
        self.uncounted_searches.set(left.checked_sub(1).unwrap_or(16));
        left == 0
    }

    /// Charges the automaton to the Mod's heap, in which the rest already is. Gives what all its
    /// forms took at the last count, and what they take now.
    pub fn recount_memory(&self, watch: &Rc<Watch>) -> (usize, usize) {
        let automaton = self.automaton.get().and_then(Option::as_ref);
        let outside = automaton.map_or(0, |automaton| automaton.borrow().memory_usage());
        self.charge.borrow_mut().get_or_insert_with(|| Charge::new(watch, 0)).set(outside);
        let compiled = [&self.searching, &self.sticky].into_iter().filter_map(OnceCell::get);
        let now = outside + compiled.flatten().map(|compiled| compiled.size).sum::<usize>();
        (self.counted_memory.replace(now), now)
    }
}
