//! `RegExp.prototype.exec`, through which `test`, `search` and `matchAll` go too.

use std::rc::Rc;

use rquickjs::atom::PredefinedAtom::{Groups, Index, Input, LastIndex};

use super::originals::last_index_of;
use super::pattern::Pattern;
use super::search::{PATIENCE, Search, whole};
use crate::binding::{self, BuiltInCall, Js, Key, Object, OwnedKey, Result, Span, array_of};
use crate::fast::FastPaths;
use crate::fast::text::LONG;

/// No pattern is slow on a shorter string.
const SHORTEST: usize = 16;

impl Search<'_> {
    /// The array that `exec` gives for a match.
    fn result(&self, groups: &[Span]) -> Result<Js> {
        let ctx = &self.paths.ctx;
        let number = |at: usize| Js::new_int(ctx.clone(), at as i32);
        let values = groups.iter().map(|span| self.string_of(*span)).collect::<Result<Vec<_>>>()?;
        let result = array_of(ctx, &values)?;
        Key::from(Index).define(&result, &number(whole(groups).start))?;
        Key::from(Input).define(&result, &self.text.string)?;
        Key::from(Groups).define(&result, &self.by_name(&values)?)?;
        if self.pattern.has_indices {
            let pair = |span: &Span| match span.range() {
                Some(range) => Ok(array_of(ctx, &[range.start, range.end].map(number))?.into()),
                None => Ok(Js::new_undefined(ctx.clone())),
            };
            let pairs = groups.iter().map(pair).collect::<Result<Vec<_>>>()?;
            let indices = array_of(ctx, &pairs)?;
            Key::from(Groups).define(&indices, &self.by_name(&pairs)?)?;
            OwnedKey::named(ctx, "indices")?.define(&result, &indices)?;
        }
        Ok(result.into())
    }
}

fn start_of(pattern: &Pattern, last_index: usize) -> usize {
    if pattern.is_global || pattern.is_sticky { last_index } else { 0 }
}

impl FastPaths {
    pub(in crate::fast) fn exec(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let Some(length @ SHORTEST..) = binding::length_of(&call.argument(0)) else {
            return Ok(None);
        };
        let this = call.this();
        let Some(regexp) = this.as_object().filter(|_| binding::is_regexp(&this)) else {
            return Ok(None);
        };
        let Some(last_index) = last_index_of(regexp)? else { return Ok(None) };
        let pattern = match self.patterns.known(&this) {
            None if length >= LONG || self.patterns.is_hot(&this) => self.patterns.of(&this)?,
            known => known,
        };
        if let Some(pattern) = &pattern {
            pattern.note_text(length);
            if !pattern.can_have_automaton() {
                return Ok(None);
            }
            if pattern.prefers_automaton(self.patterns.purges.get())
                && let Some(found) = self.exec_by_search(call, pattern, (length, last_index))?
            {
                return Ok(Some(found));
            }
        }
        if let Some(found) = self.watch.within(PATIENCE, || call.plain()) {
            let found = found?;
            if let Some(pattern) = pattern {
                let reached = found.as_object().map_or(Ok(length), |found| found.get(Index))?;
                let distance = reached.saturating_sub(start_of(&pattern, last_index));
                pattern.note_distance(distance);
                self.texts.note_search(distance);
            }
            return Ok(Some(found));
        }
        // The built-in has thrown its interrupt, and has changed nothing.
        self.ctx.catch();
        let Some(pattern) = self.patterns.of(&this)? else { return Ok(None) };
        pattern.note_slow_backtracking();
        self.texts.note_search(length);
        self.exec_by_search(call, &pattern, (length, last_index))
    }

    fn exec_by_search(
        &self,
        call: &BuiltInCall<'_>,
        pattern: &Rc<Pattern>,
        (length, last_index): (usize, usize),
    ) -> Result<Option<Js>> {
        let Some(search) = Search::new(self, Rc::clone(pattern), &call.argument(0), length)? else {
            return Ok(None);
        };
        let (from, mut groups) = (start_of(pattern, last_index), Vec::new());
        let Some(is_found) = search.find(from, &mut groups) else { return Ok(None) };
        let found = is_found.then(|| whole(&groups));
        self.texts.note_search(found.as_ref().map_or(length, |at| at.end).saturating_sub(from));
        if pattern.is_global || pattern.is_sticky {
            call.this().get::<Object>()?.set(LastIndex, found.map_or(0, |at| at.end as i32))?;
        }
        Ok(Some(if is_found { search.result(&groups)? } else { Js::new_null(self.ctx.clone()) }))
    }
}
