//! Conversion to and from the JSON that hosts use.

use std::fmt;

use serde_json::Value as Json;

use super::{MAX_DEPTH, TooDeep, Value};

/// The largest integer below which a JavaScript number holds every integer exactly.
pub(super) const EXACT_INTEGERS: f64 = 9_007_199_254_740_992.0;

impl Value {
    /// Copies JSON. Integers beyond 2^53 round, as they do in JavaScript.
    pub fn from_json(json: &Json) -> Result<Self, TooDeep> {
        Self::from_json_within(json, MAX_DEPTH)
    }

    fn from_json_within(json: &Json, levels: usize) -> Result<Self, TooDeep> {
        let below = || levels.checked_sub(1).ok_or(TooDeep);
        Ok(match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => Self::Number(number.as_f64().unwrap_or(f64::NAN)),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => {
                let levels = below()?;
                let items = items.iter().map(|item| Self::from_json_within(item, levels));
                Self::list(items.collect::<Result<Vec<_>, _>>()?)
            }
            Json::Object(fields) => {
                let levels = below()?;
                let fields = fields
                    .iter()
                    .map(|(key, value)| Ok((key.as_str(), Self::from_json_within(value, levels)?)));
                Self::record(fields.collect::<Result<Vec<_>, _>>()?)
            }
        })
    }

    /// Converts as `JSON.stringify` would: `undefined` fields go, and NaN becomes `null`.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Undefined | Self::Null => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Number(number) if number.fract() == 0.0 && number.abs() <= EXACT_INTEGERS => {
                Json::from(*number as i64)
            }
            Self::Number(number) => Json::from(*number),
            Self::String(text) => Json::from(&**text),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Record(fields) => fields
                .iter()
                .filter(|(_, value)| !value.is_undefined())
                .map(|(key, value)| (key.to_string(), value.to_json()))
                .collect(),
        }
    }
}

/// Compact JSON, or `undefined`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_undefined() { f.write_str("undefined") } else { self.to_json().fmt(f) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nesting_is_accepted_up_to_the_limit() {
        let nested = |levels| (0..levels).fold(json!(1), |inner, _| json!([inner]));
        assert_eq!(Value::from_json(&nested(MAX_DEPTH)).unwrap().depth(), MAX_DEPTH);
        assert_eq!(Value::from_json(&nested(MAX_DEPTH + 1)), Err(TooDeep));
    }
}
