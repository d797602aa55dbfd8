//! Long strings on their way into a realm.
//!
//! QuickJS keeps text with wide characters as UTF-16, and decodes UTF-8 into that slowly. The same
//! text usually goes into several realms in turn, so a worker converts it once.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use super::{Ctx, Js, Result, string_of_units};

const LONG: usize = 4 << 10;
const MOST_KEPT: usize = 4;

struct Converted {
    text: Arc<str>,
    /// `None` if each character fits in a byte.
    units: Option<Vec<u16>>,
}

/// The long strings that a worker's realms were given last.
#[derive(Default)]
pub struct Strings(RefCell<VecDeque<Converted>>);

impl Strings {
    pub fn forget(&self) {
        self.0.borrow_mut().clear();
    }

    pub(super) fn make(&self, ctx: &Ctx, text: &Arc<str>) -> Result<Js> {
        let narrow = || rquickjs::String::from_str(ctx.clone(), text).map(Into::into);
        if text.len() < LONG {
            return narrow();
        }
        let mut kept = self.0.borrow_mut();
        let at = kept.iter().position(|one| Arc::ptr_eq(&one.text, text)).unwrap_or_else(|| {
            let is_wide = !text.is_ascii() && text.chars().any(|character| character > '\u{ff}');
            let units = is_wide.then(|| text.encode_utf16().collect());
            kept.truncate(MOST_KEPT - 1);
            kept.push_front(Converted { text: Arc::clone(text), units });
            0
        });
        kept[at].units.as_ref().map_or_else(narrow, |units| string_of_units(ctx, units))
    }
}
