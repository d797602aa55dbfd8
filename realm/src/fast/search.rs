//! `includes`, `indexOf` and `toLowerCase` of a long string.

use super::FastPaths;
use super::text::LONG;
use crate::binding::{BuiltInCall, Bytes, Js, Result, Units, length_of, string_of_units};

/// QuickJS looks for a text in this many units in the time that it takes to try a pattern at one.
const UNITS_PER_STEP: usize = 8;

/// Whether a unit is Latin-1, or of a block that has no letter with a case.
fn is_simple(unit: u16) -> bool {
    (unit < 0x100)
        | (0x2000..0x2100).contains(&unit)
        | (0x2500..0x2C00).contains(&unit)
        | (0x3000..0xA000).contains(&unit)
}

fn lower_simple(unit: u16) -> u16 {
    let is_capital =
        (0x41..=0x5A).contains(&unit) | ((0xC0..=0xDE).contains(&unit) & (unit != 0xD7));
    unit + 0x20 * u16::from(is_capital)
}

impl FastPaths {
    /// Where the text is found, or -1. A subject has only ASCII as it is, so the text must be that.
    fn position(&self, call: &BuiltInCall<'_>) -> Result<Option<i32>> {
        let text = call.this();
        let Some(length) = length_of(&text).filter(|length| *length >= LONG) else {
            return Ok(None);
        };
        let (wanted, from) = (call.argument(0), call.argument(1));
        let from = if from.is_undefined() { Some(0) } else { from.as_int() };
        let (Some(from), Some(2..=LONG)) = (from, length_of(&wanted)) else { return Ok(None) };
        let wanted = Bytes::of(&wanted)?;
        if !wanted.is_ascii() {
            return Ok(None);
        }
        let from = usize::try_from(from).unwrap_or(0).min(length);
        let Some(text) = self.text(&text, length)? else { return Ok(None) };
        let distance = memchr::memmem::find(&text.subject().bytes[from..], &wanted);
        self.texts.note_search(distance.unwrap_or(length - from) / UNITS_PER_STEP);
        Ok(Some(distance.map_or(-1, |distance| (from + distance) as i32)))
    }

    pub(super) fn includes(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        Ok(self.position(call)?.map(|at| Js::new_bool(self.ctx.clone(), at >= 0)))
    }

    pub(super) fn index_of(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        Ok(self.position(call)?.map(|at| Js::new_int(self.ctx.clone(), at)))
    }

    pub(super) fn lower_case(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let text = call.this();
        if !length_of(&text).is_some_and(|length| length >= LONG && 8 * length < self.watch.room())
        {
            return Ok(None);
        }
        let units = Units::of(&text)?;
        if !units.iter().fold(true, |all, unit| all & is_simple(*unit)) {
            return Ok(None);
        }
        let lowered: Vec<_> = units.iter().copied().map(lower_simple).collect();
        string_of_units(&self.ctx, &lowered).map(Some)
    }
}
