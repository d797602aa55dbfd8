//! Gives back the digits of large integers, which are rounded on their way into JavaScript.
//!
//! Such a number is usually an id, and a rounded id is another thing's. So each one in a Mod's
//! rewrite must be traced to exactly one number of the original.

use std::collections::{HashMap, HashSet};

use serde_json::{Number, Value as Json};

use super::Value;
use super::json::EXACT_INTEGERS;

/// From here on JavaScript writes a number with an exponent, so that it cannot pass for an id.
const WRITTEN_AS_FLOAT: f64 = 1e21;

/// A large integer cannot be traced to one of the original's.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error(
    "a Mod gave the number {0}, but JavaScript rounds integers of this size, and it is not clear which one was meant; pass such ids as strings"
)]
pub struct InexactInteger(pub f64);

/// The original's large numbers, by the bits of what they round to. `None` if several round alike.
#[derive(Default)]
struct Originals<'a>(HashMap<u64, Option<&'a Number>>);

impl<'a> Originals<'a> {
    fn add(&mut self, json: &'a Json) {
        match json {
            Json::Number(number) => {
                if let Some(rounded) = number.as_f64().filter(|n| n.abs() >= EXACT_INTEGERS) {
                    let only = self.0.entry(rounded.to_bits()).or_insert(Some(number));
                    only.take_if(|only| *only != number);
                }
            }
            Json::Array(items) => items.iter().for_each(|item| self.add(item)),
            Json::Object(fields) => fields.values().for_each(|field| self.add(field)),
            _ => {}
        }
    }

    /// `in_place` is what the original has at the same place, or `null`.
    fn restore(&self, value: &Value, in_place: &Json) -> Result<Json, InexactInteger> {
        match value {
            Value::Number(number) if in_place.as_f64() == Some(*number) => Ok(in_place.clone()),
            Value::Number(number) if number.abs() >= EXACT_INTEGERS => {
                match self.0.get(&number.to_bits()) {
                    Some(Some(exact)) => Ok(Json::Number((*exact).clone())),
                    None if number.abs() >= WRITTEN_AS_FLOAT => Ok(value.to_json()),
                    _ => Err(InexactInteger(*number)),
                }
            }
            Value::List(items) => {
                let has_ambiguity = || self.0.values().any(Option::is_none);
                let earlier = in_place.as_array().filter(|earlier| {
                    earlier.len() == items.len() && !(has_ambiguity() && have_moved(items, earlier))
                });
                let in_place = |at: usize| earlier.map_or(&Json::Null, |earlier| &earlier[at]);
                items
                    .iter()
                    .enumerate()
                    .map(|(at, item)| self.restore(item, in_place(at)))
                    .collect()
            }
            Value::Record(fields) => fields
                .iter()
                .filter(|(_, field)| !field.is_undefined())
                .map(|(key, field)| Ok((key.to_string(), self.restore(field, &in_place[&**key])?)))
                .collect(),
            _ => Ok(value.to_json()),
        }
    }
}

/// Whether an item of a list now stands where another one stood.
fn have_moved(items: &[Value], earlier: &[Json]) -> bool {
    let as_shown = |json| Value::from_json(json).unwrap_or_default().to_string();
    let earlier: Vec<_> = earlier.iter().map(as_shown).collect();
    let known: HashSet<_> = earlier.iter().collect();
    let mut pairs = items.iter().map(Value::to_string).zip(&earlier);
    pairs.any(|(item, in_place)| item != *in_place && known.contains(&item))
}

impl Value {
    /// Like [`Self::to_json`], for a Mod's rewrite of `original`, whose numbers keep their digits.
    pub fn to_json_like(&self, original: &Json) -> Result<Json, InexactInteger> {
        let mut originals = Originals::default();
        originals.add(original);
        originals.restore(self, original)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const ID: u64 = 1_234_567_890_123_456_789;
    /// It rounds to the same number as `ID`.
    const NEIGHBOUR: u64 = ID + 12;
    const DISTANT: u64 = ID + 1_000_000;

    fn rewritten(original: &Json, rewrite: &Json) -> Option<Json> {
        Value::from_json(rewrite).unwrap().to_json_like(original).ok()
    }

    #[test]
    fn an_id_keeps_its_digits_in_place_and_wherever_it_is_unambiguous() {
        for (original, rewrite) in [
            (json!({ "a": ID, "b": NEIGHBOUR }), json!({ "a": ID, "b": NEIGHBOUR, "c": 1 })),
            (json!([ID, DISTANT]), json!([DISTANT])),
            (json!([ID, DISTANT]), json!([DISTANT, ID])),
            (json!({ "id": ID }), json!({ "ids": [ID], "size": 1e30 })),
            (json!([[ID, "a"], [NEIGHBOUR, "b"]]), json!([[ID, "x"], [NEIGHBOUR, "b"]])),
        ] {
            assert_eq!(rewritten(&original, &rewrite), Some(rewrite));
        }
    }

    #[test]
    fn an_id_that_cannot_be_traced_is_refused() {
        for (original, rewrite) in [
            (json!([ID, NEIGHBOUR]), json!([NEIGHBOUR])),
            (json!([[ID, "a"], [NEIGHBOUR, "b"]]), json!([[NEIGHBOUR, "b"], [ID, "a"]])),
            (json!({ "id": 1 }), json!({ "id": ID })),
        ] {
            assert_eq!(rewritten(&original, &rewrite), None, "{rewrite}");
        }
    }
}
