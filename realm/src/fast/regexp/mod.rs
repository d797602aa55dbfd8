//! Regular expressions.
//!
//! QuickJS's engine backtracks, and tries a pattern at each place in turn. Where that is slow, an
//! automaton says where a match may start, and the engine is tried only there.

mod automaton;
mod exec;
mod originals;
mod pattern;
mod replace;
mod search;
mod split;
mod superset;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::originals::Originals;
use self::pattern::Pattern;
use self::search::Search;
use super::FastPaths;
use crate::binding::{BuiltInCall, Js, Result, address_of, length_of};

/// An object is looked at once it has searched this many short strings.
const HOT: u8 = 32;
const MOST_KNOWN: usize = 1 << 10;
const LONGEST_SOURCE: usize = 8 << 10;
/// All patterns are dropped when they take more than this, or than the room that is left.
const MOST_MEMORY: usize = 8 << 20;

type SourceAndFlags = (Arc<str>, String);

/// The patterns that a realm has used.
#[derive(Default)]
pub struct Patterns {
    originals: OnceCell<Originals>,
    /// Uses on short strings, by a hash of the object's address.
    uses: [Cell<u8>; 31],
    /// The object is kept so that its address stays its own.
    by_object: RefCell<FxHashMap<usize, (Js, Rc<Pattern>)>>,
    /// A literal makes a new object each time that it is evaluated.
    by_source: RefCell<FxHashMap<SourceAndFlags, Rc<Pattern>>>,
    memory: Cell<usize>,
    /// How often all were dropped. Each time doubles the work that earns an automaton.
    purges: Cell<u32>,
}

impl Patterns {
    fn forget(&self) {
        self.by_object.take();
        self.by_source.take();
        self.memory.set(0);
        self.purges.update(|count| (count + 1).min(5));
    }

    fn is_hot(&self, regexp: &Js) -> bool {
        let uses = &self.uses[(address_of(regexp) >> 3) % self.uses.len()];
        uses.set((uses.get() + 1) % HOT);
        uses.get() == 0
    }

    fn known(&self, regexp: &Js) -> Option<Rc<Pattern>> {
        self.by_object.borrow().get(&address_of(regexp)).map(|(_, pattern)| Rc::clone(pattern))
    }

    fn of(&self, regexp: &Js) -> Result<Option<Rc<Pattern>>> {
        let (None, Some(originals)) = (self.known(regexp), self.originals.get()) else {
            return Ok(self.known(regexp));
        };
        let described = originals.describe(regexp)?;
        // That character may stand for a lone surrogate.
        if described.0.len() > LONGEST_SOURCE || described.0.contains(char::REPLACEMENT_CHARACTER) {
            return Ok(None);
        }
        if self.by_source.borrow().len() >= MOST_KNOWN {
            self.forget();
        }
        let mut by_source = self.by_source.borrow_mut();
        let pattern = by_source
            .entry(described)
            .or_insert_with_key(|(source, flags)| Rc::new(Pattern::new(source, flags)));
        let mut by_object = self.by_object.borrow_mut();
        if by_object.len() >= MOST_KNOWN {
            by_object.clear();
        }
        by_object.insert(address_of(regexp), (regexp.clone(), Rc::clone(pattern)));
        Ok(Some(Rc::clone(pattern)))
    }

    /// Counts what a pattern takes now, and drops all patterns if that is too much.
    fn account_for(&self, pattern: &Pattern, paths: &FastPaths) {
        let (before, now) = pattern.recount_memory(&paths.watch);
        self.memory.update(|total| (total + now).saturating_sub(before));
        if self.memory.get() > MOST_MEMORY.min(paths.watch.room()) {
            self.forget();
        }
    }
}

impl FastPaths {
    /// Notes the methods of `RegExp` as they are now. No guest code may have run yet.
    pub fn note_original_regexp(&self) -> Result<()> {
        let originals = Originals::take(&self.ctx)?;
        self.patterns.originals.get_or_init(|| originals);
        Ok(())
    }

    /// `compile` gives an object another pattern, and its arguments can run code before it does.
    pub(super) fn note_compile(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let result = call.plain();
        self.patterns.by_object.take();
        result.map(Some)
    }

    /// The originals, if this is a call on a string, and the built-in would run no guest code to
    /// find its matches.
    fn originals_for(&self, call: &BuiltInCall<'_>) -> Result<Option<&Originals>> {
        match self.patterns.originals.get().filter(|_| call.argument(0).is_string()) {
            Some(originals) => Ok(originals.are_used_by(&call.this())?.then_some(originals)),
            None => Ok(None),
        }
    }

    /// The search of a method that goes through its whole string.
    fn whole_search(&self, call: &BuiltInCall<'_>) -> Result<Option<Search<'_>>> {
        let pattern = self.patterns.of(&call.this())?.filter(|pattern| !pattern.is_sticky);
        let (Some(pattern), Some(length)) = (pattern, length_of(&call.argument(0))) else {
            return Ok(None);
        };
        self.texts.note_search(length);
        pattern.note_text(length);
        Search::new(self, pattern, &call.argument(0), length)
    }
}
