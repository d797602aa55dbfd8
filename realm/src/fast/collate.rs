//! `localeCompare` of two strings in the default locale, which a sort calls very often.

use super::FastPaths;
use crate::binding::{BuiltInCall, Bytes, Js, Result};
use crate::web;

impl FastPaths {
    pub(super) fn locale_compare(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let (one, other) = (call.this(), call.argument(0));
        let has_defaults = call.argument(1).is_undefined() && call.argument(2).is_undefined();
        if !one.is_string() || !other.is_string() || !has_defaults {
            return Ok(None);
        }
        let order = web::compare_by_default(&Bytes::of(&one)?, &Bytes::of(&other)?);
        Ok(order.map(|order| Js::new_int(self.ctx.clone(), order as i32)))
    }
}
