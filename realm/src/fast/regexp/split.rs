//! `split` and `match`, which give parts of the string as an array.

use rquickjs::atom::PredefinedAtom::LastIndex;

use super::search::{Search, whole};
use crate::binding::{BuiltInCall, Js, Object, Result, Span, array_of};
use crate::fast::FastPaths;

impl Search<'_> {
    /// The text between the matches, with the groups of each. There may be more than `limit`.
    fn split(&self, limit: usize) -> Option<Vec<Span>> {
        let (mut parts, length) = (Vec::new(), self.text.len());
        let (mut start, mut from) = (0, 0);
        while from < length && parts.len() < limit && self.find(from, &mut parts)? {
            let first = parts.len() - self.group_count;
            let found = whole(&parts[first..]);
            if found.start == length || found.end == start {
                parts.truncate(first);
                from = self.after(found.end);
                continue;
            }
            parts[first] = Span::new(Some(start..found.start));
            (start, from) = (found.end, found.end);
            if !self.may_go_on(&parts) {
                return None;
            }
        }
        parts.push(Span::new(Some(start..length)));
        Some(parts)
    }

    fn array(&self, spans: impl Iterator<Item = Span>) -> Result<Js> {
        let mut strings = Vec::with_capacity(spans.size_hint().0);
        for span in spans {
            // The heap does not refuse small strings. It stops the slice, and has only so much more.
            if self.paths.watch.stop().is_some() {
                return Err(rquickjs::Error::Allocation);
            }
            strings.push(self.string_of(span)?);
        }
        array_of(&self.paths.ctx, &strings).map(Into::into)
    }
}

impl FastPaths {
    pub(in crate::fast) fn split(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let limit = call.argument(1);
        let limit = if limit.is_undefined() { Some(-1) } else { limit.as_int() };
        let (Some(limit), Some(_)) = (limit, self.originals_for(call)?) else { return Ok(None) };
        let limit = limit.cast_unsigned() as usize;
        let search = self.whole_search(call)?.filter(|search| !search.text.is_empty());
        let Some(search) = search else { return Ok(None) };
        search.split(limit).map(|parts| search.array(parts.into_iter().take(limit))).transpose()
    }

    pub(in crate::fast) fn list_matches(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let Some(originals) = self.originals_for(call)? else { return Ok(None) };
        if !originals.is_global(&call.this())? {
            return originals.exec(&call.this(), &call.argument(0)).map(Some);
        }
        let Some(search) = self.whole_search(call)? else { return Ok(None) };
        let Some(groups) = search.find_all() else { return Ok(None) };
        call.this().get::<Object>()?.set(LastIndex, 0)?;
        if groups.is_empty() {
            return Ok(Some(Js::new_null(self.ctx.clone())));
        }
        search.array(groups.into_iter().step_by(search.group_count)).map(Some)
    }
}
