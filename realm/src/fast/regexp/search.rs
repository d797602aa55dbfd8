//! Finding the matches of one pattern in one string, by whichever engine is the quicker.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::automaton::{Automaton, Finding};
use super::pattern::{COST_OF_USE, Pattern};
use crate::binding::{Js, Key, Object, Result, Span, string_of_units};
use crate::fast::FastPaths;
use crate::fast::text::{LONG, Text};

/// Backtracking is given up after this many steps, about the cost of building an automaton.
pub const PATIENCE: usize = 20_000;
/// At a place where a match may start, it also gets this many steps for each unit that follows.
const STEPS_PER_UNIT: usize = 8;
/// What QuickJS takes to try a pattern at one place.
const STEP: Duration = Duration::from_nanos(20);
/// A loose automaton can read to the end for each match. Once such searches have lost this much time
/// in a slice, one that loses more is not used again.
const MOST_LOST: Duration = Duration::from_millis(10);
/// The engine asks whether to stop only within a search, so a loop asks after this many.
const MATCHES_PER_POLL: usize = 256;

/// Each function that finds gives `None` if the built-in must do the work, as when it was stopped.
pub struct Search<'a> {
    pub paths: &'a FastPaths,
    pub pattern: Rc<Pattern>,
    pub text: Rc<Text>,
    /// The spans that each match has. The first is the whole match.
    pub group_count: usize,
}

impl Drop for Search<'_> {
    fn drop(&mut self) {
        // Counting takes as long as a short search, in which an automaton cannot grow by much.
        if self.text.len() >= LONG || self.pattern.is_due_for_count() {
            self.paths.patterns.account_for(&self.pattern, self.paths);
        }
    }
}

/// Where a match is.
pub fn whole(groups: &[Span]) -> Range<usize> {
    groups[0].range().unwrap_or_default()
}

impl<'a> Search<'a> {
    pub fn new(
        paths: &'a FastPaths,
        pattern: Rc<Pattern>,
        string: &Js,
        length: usize,
    ) -> Result<Option<Self>> {
        let group_count = pattern.searching(&paths.ctx).map(|engine| engine.group_count);
        let parts = group_count.zip(paths.text(string, length)?);
        Ok(parts.map(|(group_count, text)| Self { paths, pattern, text, group_count }))
    }

    fn is_inside_pair(&self, at: usize) -> bool {
        let has = |at: usize, half: Range<u16>| self.text.get(at).is_some_and(|u| half.contains(u));
        self.pattern.is_unicode && has(at, 0xDC00..0xE000) && at > 0 && has(at - 1, 0xD800..0xDC00)
    }

    /// Where a search goes on after an empty match.
    pub fn after(&self, at: usize) -> usize {
        at + 1 + usize::from(self.is_inside_pair(at + 1))
    }

    /// Adds the groups of the first match from this place on, and tells whether there is one.
    pub fn find(&self, from: usize, groups: &mut Vec<Span>) -> Option<bool> {
        let (Self { paths, pattern, .. }, first) = (self, groups.len());
        if from > self.text.len() {
            return Some(false);
        }
        let engine = pattern.searching(&paths.ctx)?;
        let mut found = None;
        if pattern.can_have_automaton() {
            if !pattern.prefers_automaton(paths.patterns.purges.get()) {
                match paths.watch.within(PATIENCE, || engine.search(&self.text, from, groups)) {
                    Some(ended) => found = Some(ended?),
                    None => pattern.note_slow_backtracking(),
                }
            }
            found = found.or_else(|| self.find_by_automaton(from, groups));
        }
        let is_found = found.or_else(|| engine.search(&self.text, from, groups))?;
        let reached = if is_found { whole(&groups[first..]).start } else { self.text.len() };
        pattern.note_distance(reached.saturating_sub(from));
        Some(is_found)
    }

    fn find_by_automaton(&self, from: usize, groups: &mut Vec<Span>) -> Option<bool> {
        let automaton = self.pattern.automaton().filter(|_| !self.is_inside_pair(from))?;
        let is_timed = self.text.len() >= LONG && automaton.borrow().is_loose();
        let (began, first) = (is_timed.then(Instant::now), groups.len());
        let found = self.try_candidates(automaton, from, groups);
        if let Some(began) = began {
            let reached = match found {
                Some(true) => whole(&groups[first..]).end,
                Some(false) => self.text.len(),
                None => from,
            };
            let affordable = STEP * (reached.saturating_sub(from) + LONG) as u32;
            let (lost, total) =
                (began.elapsed().saturating_sub(affordable), &self.paths.texts.lost_time);
            total.update(|total| total + lost);
            if !lost.is_zero() && total.get() > MOST_LOST {
                self.pattern.note_loss();
            }
        }
        found
    }

    fn try_candidates(
        &self,
        automaton: &RefCell<Automaton>,
        from: usize,
        groups: &mut Vec<Span>,
    ) -> Option<bool> {
        let last = if self.pattern.is_sticky { from } else { self.text.len() };
        // In units that QuickJS could have searched meanwhile.
        let mut spent = 0;
        let mut at = from;
        while at <= last {
            let finding = automaton.borrow_mut().find(self.text.subject(), at);
            let (start, end) = match finding {
                Finding::Candidate { start, end } if start <= last => (start, end),
                Finding::Candidate { .. } | Finding::Nothing => break,
                Finding::Unknown => return None,
            };
            if !self.is_inside_pair(start) && self.matches_at(automaton, start, groups)? {
                return Some(true);
            }
            spent += COST_OF_USE + end.saturating_sub(start) / 8;
            at = start + 1;
            if spent > LONG + (at - from) || self.paths.watch.must_stop() {
                return None;
            }
        }
        Some(false)
    }

    /// The match is QuickJS's own, unless that gets lost and the automaton can follow the pattern.
    fn matches_at(
        &self,
        automaton: &RefCell<Automaton>,
        start: usize,
        groups: &mut Vec<Span>,
    ) -> Option<bool> {
        let engine = self.pattern.sticky(&self.paths.ctx)?;
        if !self.pattern.gets_lost.get() {
            let steps = PATIENCE + STEPS_PER_UNIT * (self.text.len() - start);
            match self.paths.watch.within(steps, || engine.search(&self.text, start, groups)) {
                Some(found) => return found,
                None => self.pattern.gets_lost.set(true),
            }
        }
        let exact = automaton.borrow_mut().exact_match(self.text.subject(), start);
        let Some(exact) = exact else { return engine.search(&self.text, start, groups) };
        let range_of = |group| exact.get_group(group).map(|span| span.range());
        groups.extend((0..self.group_count).map(range_of).map(Span::new));
        Some(true)
    }

    /// Whether a loop that has found so many spans may go on.
    pub fn may_go_on(&self, groups: &[Span]) -> bool {
        let watch = &self.paths.watch;
        !(groups.len() / self.group_count).is_multiple_of(MATCHES_PER_POLL)
            || (!watch.must_stop() && 8 * size_of_val(groups) < watch.room())
    }

    /// The groups of each match in turn, or only of the first unless the pattern is global.
    pub fn find_all(&self) -> Option<Vec<Span>> {
        let (mut groups, mut from) = (Vec::new(), 0);
        while self.find(from, &mut groups)? && self.pattern.is_global {
            let found = whole(&groups[groups.len() - self.group_count..]);
            from = if found.is_empty() { self.after(found.end) } else { found.end };
            if !self.may_go_on(&groups) {
                return None;
            }
        }
        Some(groups)
    }

    /// What a group has matched, or `undefined`.
    pub fn string_of(&self, span: Span) -> Result<Js> {
        match span.range() {
            Some(range) => string_of_units(&self.paths.ctx, &self.text[range]),
            None => Ok(Js::new_undefined(self.paths.ctx.clone())),
        }
    }

    /// The `groups` of a match, given a value for each group. It is `undefined` if none has a name.
    pub fn by_name(&self, values: &[Js]) -> Result<Js> {
        let (ctx, names) = (&self.paths.ctx, self.pattern.names(&self.paths.ctx)?);
        if names.is_empty() {
            return Ok(Js::new_undefined(ctx.clone()));
        }
        let object = Object::new_proto(ctx.clone(), None)?;
        for named in names {
            let (key, value): (Key, _) = (*named.key, &values[named.group]);
            // Groups in different alternatives can share a name.
            if !value.is_undefined() || key.read(&object)?.is_none() {
                key.define(&object, value)?;
            }
        }
        Ok(object.into_value())
    }
}
