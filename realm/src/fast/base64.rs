//! `atob` of text in the usual form, with padding and without spaces.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::Simd;
use base64::engine::general_purpose::PAD;

use super::FastPaths;
use crate::binding::{self, BuiltInCall, Bytes, Js, Result};

static DECODER: LazyLock<Simd> = LazyLock::new(|| Simd::standard(PAD));

impl FastPaths {
    pub(super) fn decode_base64(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let text = call.argument(0);
        if binding::length_of(&text).is_none_or(|length| 8 * length >= self.watch.room()) {
            return Ok(None);
        }
        let Ok(bytes) = DECODER.decode(&*Bytes::of(&text)?) else {
            return Ok(None);
        };
        let units: Vec<u16> = bytes.into_iter().map(u16::from).collect();
        binding::string_of_units(&self.ctx, &units).map(Some)
    }
}
