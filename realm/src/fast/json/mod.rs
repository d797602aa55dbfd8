//! `JSON.parse` and `JSON.stringify`, without a reviver or a replacer.

mod parse;
mod stringify;

use super::text::LONG;
use crate::binding::{self, Bytes, Js, Result};

/// What lies deeper is left to QuickJS, which watches its stack.
const DEEPEST: usize = 48;

/// Lends a string as UTF-8, in which a lone surrogate is invalid.
#[inline]
fn with_utf8<T>(string: &Js, room: usize, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
    // QuickJS is slow to encode a long string that is not ASCII.
    if binding::length_of(string).is_some_and(|length| (LONG..room / 8).contains(&length)) {
        let bytes = binding::utf8_of(string)?;
        if memchr::memmem::find(&bytes, "\u{FFFD}".as_bytes()).is_none() {
            return Ok(read(&bytes));
        }
    }
    Ok(read(&Bytes::of(string)?))
}
