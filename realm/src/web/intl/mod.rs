//! `Intl` over icu4x. `guest/intl.js` checks the options, and sends only what can be honoured.
//!
//! Making a formatter takes longer than using it, so each is made once for its options.

mod collation;
mod date;
mod number;
mod words;

use std::fmt::Display;

use icu_locale_core::Locale;
use modrail_bus::Value;

pub use self::collation::{collator, compare_by_default};
pub use self::date::read_system_zone;
use super::{Formatter, text};

type Result<T> = std::result::Result<T, String>;

fn why(error: impl Display) -> String {
    error.to_string()
}

fn locale_of(options: &Value) -> Result<Locale> {
    let tag = text(options.get("locale"));
    Locale::try_from_str(tag).map_err(|_| format!("{tag:?} is not a locale"))
}

fn is_set(options: &Value, key: &str) -> bool {
    *options.get(key) == Value::Bool(true)
}

pub fn compute(what: &str, options: &Value) -> Result<Value> {
    match what {
        "locale" => Ok(locale_of(options)?.to_string().into()),
        "zone" => date::zone_name(options),
        _ => Err(format!("nothing computes {what}")),
    }
}

pub fn formatter(kind: &str, options: &Value) -> Result<Formatter> {
    let locale = locale_of(options)?;
    match kind {
        "number" => number::formatter(&locale, options),
        "date" => date::formatter(&locale, options),
        "relative" => words::relative(&locale, options),
        "plural" => words::plural(&locale, options),
        "list" => words::list(&locale, options),
        "segments" => Ok(words::segments(options)),
        _ => Err(format!("nothing formats {kind}")),
    }
}
