//! `Date.prototype.toISOString`, for which QuickJS uses `printf`.

use rquickjs::IntoJs;

use super::FastPaths;
use crate::binding::{self, BuiltInCall, Js, Result};

impl FastPaths {
    pub(super) fn iso_string(&self, call: &BuiltInCall<'_>) -> Result<Option<Js>> {
        let date = call.this();
        if !binding::is_date(&date) {
            return Ok(None);
        }
        let time: f64 = binding::call_on(&self.get_time, &date)?.get()?;
        // Earlier times, and `NaN`, are left to QuickJS. So are years past 9999, which jiff refuses.
        let moment = (time >= 0.0).then(|| jiff::Timestamp::from_millisecond(time as i64).ok());
        let Some(moment) = moment.flatten() else { return Ok(None) };
        let printer = jiff::fmt::temporal::DateTimePrinter::new().precision(Some(3));
        printer.timestamp_to_string(&moment).into_js(&self.ctx).map(Some)
    }
}
