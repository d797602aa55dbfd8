//! `RegExp.prototype.exec`, through which every other use of a pattern goes.
//!
//! An automaton says where a match may start, and a sticky copy of the pattern is tried there. So
//! each match is still QuickJS's own.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rquickjs::atom::PredefinedAtom::LastIndex;
use rustc_hash::FxHashMap;

use super::FastPaths;
use super::automaton::{Automaton, Finding};
use super::subject::{LONG, Subject, TRAIL};
use crate::binding::{
    self, BuiltInCall, Charge, Function, Js, Object, Result, Units, address_of, length_of,
};

/// An object is looked at once it has searched this many short strings.
const HOT: u8 = 32;
/// A pattern gets an automaton once it has been given this many units.
const WORTH_COMPILING: usize = 4 << 10;
/// Using the automaton once takes as long as QuickJS takes to search this many units.
const COST_OF_USE: isize = 16;
/// After this many close matches, the automaton looks for one that is `LONG` units ahead.
const DENSE: u8 = 8;
const MOST_CREDIT: isize = 1 << 10;
const MOST_KNOWN: usize = 1 << 10;
const LONGEST_SOURCE: usize = 8 << 10;
/// What QuickJS takes to try a pattern at one place.
const STEP: Duration = Duration::from_nanos(20);
/// A loose automaton can read to the end for each match. Once such searches have lost this much time
/// in a slice, one that loses more is not used again.
const MOST_LOST: Duration = Duration::from_millis(10);
/// All automata are dropped when they take more than this, or than the room that is left.
const MOST_MEMORY: usize = 8 << 20;

#[derive(Default)]
struct Pattern {
    source: Arc<str>,
    flags: Arc<str>,
    units_given: Cell<usize>,
    /// What the automaton has lately saved on short strings. Below zero, QuickJS searches them.
    credit: Cell<isize>,
    /// How many matches in a row were close to the one before, in a long string.
    close_matches: Cell<u8>,
    /// How often its automaton has lost time after the slice had none left to lose.
    losses: Cell<u8>,
    /// The address of a string in which matches are dense, and the place of a later one. QuickJS
    /// searches alone up to there, since it cannot get lost on the way.
    dense_until: Cell<(usize, usize)>,
    compiled: OnceCell<Option<Compiled>>,
}

struct Compiled {
    automaton: RefCell<(Automaton, Charge)>,
    sticky: Object,
}

/// What `guest/regexp.js` gives: an object's source and flags, and a sticky copy of them.
struct Helpers {
    describe: Function,
    make_sticky: Function,
}

pub struct Patterns {
    helpers: OnceCell<Helpers>,
    /// Uses on short strings, by a hash of the object's address.
    uses: [Cell<u8>; 256],
    /// The object is kept so that its address stays its own.
    by_object: RefCell<FxHashMap<usize, (Js, Rc<Pattern>)>>,
    /// A literal makes a new object each time that it is evaluated.
    by_source: RefCell<FxHashMap<[Arc<str>; 2], Rc<Pattern>>>,
    memory: Cell<usize>,
    /// How often all were dropped. Each time doubles the work that earns an automaton.
    purges: Cell<u32>,
    short: RefCell<Subject>,
}

impl Default for Patterns {
    fn default() -> Self {
        Self {
            helpers: OnceCell::new(),
            uses: [const { Cell::new(0) }; 256],
            by_object: RefCell::default(),
            by_source: RefCell::default(),
            memory: Cell::default(),
            purges: Cell::default(),
            short: RefCell::default(),
        }
    }
}

impl Patterns {
    fn forget(&self) {
        self.by_object.take();
        self.by_source.take();
        self.memory.set(0);
        self.purges.update(|count| (count + 1).min(5));
    }

    fn is_hot(&self, regexp: &Js) -> bool {
        let uses = &self.uses[(address_of(regexp) >> 4) % 251];
        uses.set((uses.get() + 1) % HOT);
        uses.get() == 0
    }

    fn of(&self, regexp: &Js, is_long: bool) -> Result<Option<Rc<Pattern>>> {
        if let Some((_, pattern)) = self.by_object.borrow().get(&address_of(regexp)) {
            return Ok(Some(Rc::clone(pattern)));
        }
        let Some(helpers) = self.helpers.get().filter(|_| is_long || self.is_hot(regexp)) else {
            return Ok(None);
        };
        let described: Object = helpers.describe.call((regexp.clone(),))?;
        let source = binding::to_text(&described.get("source")?)?;
        let flags = binding::to_text(&described.get("flags")?)?;
        // That character may stand for a lone surrogate.
        if source.len() > LONGEST_SOURCE || source.contains(char::REPLACEMENT_CHARACTER) {
            return Ok(None);
        }
        if self.by_source.borrow().len() >= MOST_KNOWN {
            self.forget();
        }
        let mut by_source = self.by_source.borrow_mut();
        let pattern = by_source
            .entry([source.clone(), flags.clone()])
            .or_insert_with(|| Rc::new(Pattern { source, flags, ..Pattern::default() }));
        let mut by_object = self.by_object.borrow_mut();
        if by_object.len() >= MOST_KNOWN {
            by_object.clear();
        }
        by_object.insert(address_of(regexp), (regexp.clone(), Rc::clone(pattern)));
        Ok(Some(Rc::clone(pattern)))
    }
}

/// What a search came to, and how many units it went on from where it began.
struct Searched {
    found: Option<Js>,
    distance: usize,
}

impl FastPaths {
    pub fn set_regexp_helpers(&self, made: &Object) -> Result<()> {
        let helpers =
            Helpers { describe: made.get("describe")?, make_sticky: made.get("makeSticky")? };
        self.patterns.helpers.get_or_init(|| helpers);
        Ok(())
    }

    /// `compile` gives an object another pattern, and its arguments can run code before it does.
    pub(super) fn note_compile(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let result = call.plain_on(&call.this());
        self.patterns.by_object.take();
        result.map(Some)
    }

    fn compiled<'a>(&self, pattern: &'a Pattern, length: usize) -> Result<Option<&'a Compiled>> {
        pattern.units_given.update(|given| given.saturating_add(length));
        let is_due = pattern.compiled.get().is_none()
            && pattern.units_given.get() >= WORTH_COMPILING << self.patterns.purges.get();
        if let Some(helpers) = self.patterns.helpers.get().filter(|_| is_due) {
            let compiled = match Automaton::of(&pattern.source, &pattern.flags) {
                Some(automaton) => Some(Compiled {
                    automaton: RefCell::new((automaton, Charge::new(&self.watch, 0))),
                    sticky: helpers.make_sticky.call((&*pattern.source, &*pattern.flags))?,
                }),
                None => None,
            };
            let _ = pattern.compiled.set(compiled);
        }
        Ok(pattern.compiled.get().and_then(Option::as_ref))
    }

    fn find(&self, compiled: &Compiled, subject: &Subject, from: usize) -> Finding {
        let (automaton, charge) = &mut *compiled.automaton.borrow_mut();
        let finding = automaton.find(subject, from);
        let bytes = automaton.memory_usage();
        self.patterns.memory.update(|total| (total + bytes).saturating_sub(charge.bytes()));
        charge.set(bytes);
        finding
    }

    /// Gives `None` if QuickJS would do better alone.
    fn search(
        &self,
        call: &BuiltInCall<'_>,
        (pattern, compiled): (&Pattern, &Compiled),
        subject: &Subject,
        from: usize,
    ) -> Result<Option<Searched>> {
        let length = subject.bytes.len();
        let is_inside_pair =
            |at: usize| subject.bytes.get(at) == Some(&TRAIL) && pattern.flags.contains('u');
        if is_inside_pair(from) {
            return Ok(None);
        }
        // In units that QuickJS could have searched meanwhile.
        let mut spent = 0;
        let mut at = from;
        while at <= length {
            let (start, end) = match self.find(compiled, subject, at) {
                Finding::Candidate { start, end } => (start, end),
                Finding::Nothing => break,
                Finding::Unknown => return Ok(None),
            };
            if !is_inside_pair(start) {
                compiled.sticky.set(LastIndex, start)?;
                let found = call.plain_on(&compiled.sticky)?;
                if !found.is_null() {
                    return Ok(Some(Searched { found: Some(found), distance: start - from }));
                }
            }
            spent += COST_OF_USE as usize + end.saturating_sub(start) / 8;
            at = start + 1;
            if spent > LONG + (at - from) || self.watch.must_stop() {
                return Ok(None);
            }
        }
        Ok(Some(Searched { found: None, distance: length - from }))
    }

    fn search_long(
        &self,
        call: &BuiltInCall<'_>,
        (pattern, compiled): (&Pattern, &Compiled),
        length: usize,
        from: usize,
    ) -> Result<Option<Searched>> {
        let text = call.argument(0);
        let (address, until) = pattern.dense_until.get();
        if address == address_of(&text) && (until.saturating_sub(2 * LONG)..until).contains(&from) {
            return Ok(None);
        }
        let Some(long) = self.long_subject(&text, length)? else { return Ok(None) };
        let began = compiled.automaton.borrow().0.is_loose().then(Instant::now);
        if pattern.close_matches.get() >= DENSE && from > 0 && from + LONG < length {
            let ahead = self.search(call, (pattern, compiled), &long.subject, from + LONG)?;
            if ahead.is_some_and(|ahead| ahead.found.is_some() && ahead.distance < LONG) {
                pattern.dense_until.set((address_of(&text), from + LONG));
            }
            pattern.close_matches.set(DENSE - 1);
        }
        let searched = self.search(call, (pattern, compiled), &long.subject, from)?;
        let distance = searched.as_ref().map_or(0, |searched| searched.distance);
        self.subjects.note_search(distance);
        let affordable = STEP * (distance + LONG) as u32;
        if let Some(lost) = began.and_then(|began| began.elapsed().checked_sub(affordable)) {
            self.subjects.lost_time.update(|total| total + lost);
            pattern
                .losses
                .update(|count| count + u8::from(self.subjects.lost_time.get() > MOST_LOST));
        }
        let is_close = distance < COST_OF_USE as usize;
        pattern.close_matches.update(|count| if is_close { count.saturating_add(1) } else { 0 });
        Ok(searched)
    }

    pub(super) fn exec(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let (this, text) = (call.this(), call.argument(0));
        let (Some(regexp), Some(length)) = (this.as_object(), length_of(&text)) else {
            return Ok(None);
        };
        if length < COST_OF_USE as usize || !binding::is_regexp(&this) {
            return Ok(None);
        }
        let Some(pattern) = self.patterns.of(&this, length >= LONG)? else { return Ok(None) };
        // A single loss may have been the machine's.
        if pattern.flags.contains('y') || pattern.losses.get() > 3 {
            return Ok(None);
        }
        if length < LONG && pattern.credit.get() < 0 {
            pattern.credit.update(|credit| credit + 1);
            return Ok(None);
        }
        let Some(compiled) = self.compiled(&pattern, length)? else { return Ok(None) };
        // Any other value could run code as it is converted.
        let Some(last_index) = regexp.get::<_, Js>(LastIndex)?.as_int() else { return Ok(None) };
        let is_global = pattern.flags.contains('g');
        let from = if is_global { usize::try_from(last_index).unwrap_or(0) } else { 0 };
        if from > length {
            return Ok(None);
        }
        let searched = if length < LONG {
            let mut subject = self.patterns.short.take();
            subject.fill(&Units::of(&text)?);
            let searched = self.search(call, (&pattern, compiled), &subject, from)?;
            self.patterns.short.replace(subject);
            let saved = searched.as_ref().map_or(0, |searched| searched.distance.cast_signed());
            pattern.credit.update(|credit| (credit + saved - COST_OF_USE).min(MOST_CREDIT));
            searched
        } else {
            self.search_long(call, (&pattern, compiled), length, from)?
        };
        if self.patterns.memory.get() > MOST_MEMORY.min(self.watch.room()) {
            self.patterns.forget();
        }
        let Some(Searched { found, .. }) = searched else {
            let found = call.plain_on(&this)?;
            // A search in vain shows that converting strings would pay again.
            if found.is_null() {
                self.subjects.note_search(length - from);
            }
            return Ok(Some(found));
        };
        if is_global {
            let end: i32 = if found.is_some() { compiled.sticky.get(LastIndex)? } else { 0 };
            regexp.set(LastIndex, end)?;
        }
        Ok(Some(found.unwrap_or_else(|| Js::new_null(self.ctx.clone()))))
    }
}
