//! Joins the changes that hooks have made to two copies of the same content.
//!
//! One redactor may read a result's text and another its fields. What either took out must stay out.

use std::collections::HashSet;

use serde_json::Value as Json;

/// A pattern that ends at white space takes the end of a JSON string with it.
fn comparable(line: &str) -> &str {
    line.trim_end_matches(['"', ','])
}

fn lines_of(text: &str) -> HashSet<&str> {
    text.lines().map(comparable).collect()
}

/// Whether `one` adds or removes a line of `before` that `other` does not.
pub fn has_change_beyond(before: &str, one: &str, other: &str) -> bool {
    let [before, one, other] = [before, one, other].map(lines_of);
    one.iter().any(|line| !before.contains(line) && !other.contains(line))
        || before.intersection(&other).any(|line| !one.contains(line))
}

/// `one`, without the lines of `before` that only `other` has changed.
pub fn texts(before: &str, one: &str, other: &str) -> String {
    if !has_change_beyond(before, one, other) {
        return other.to_owned();
    }
    let [before, other] = [before, other].map(lines_of);
    let is_stale =
        |line: &str| before.contains(comparable(line)) && !other.contains(comparable(line));
    let lines =
        one.split('\n').map(|line| if is_stale(line) { "[changed by a Mod]" } else { line });
    lines.collect::<Vec<_>>().join("\n")
}

pub fn values(before: &Json, one: &Json, other: &Json) -> Json {
    match (before, one, other) {
        _ if other == before => one.clone(),
        (Json::String(before), Json::String(one), Json::String(other)) => {
            texts(before, one, other).into()
        }
        (Json::Array(earlier), Json::Array(one), Json::Array(other))
            if one.len() == earlier.len() && other.len() == earlier.len() =>
        {
            (0..earlier.len()).map(|at| values(&earlier[at], &one[at], &other[at])).collect()
        }
        (Json::Object(earlier), Json::Object(one), Json::Object(other)) => {
            let merged =
                other.iter().filter_map(|(key, field)| match (earlier.get(key), one.get(key)) {
                    (Some(before), Some(one)) => Some((key.clone(), values(before, one, field))),
                    (Some(_), None) => None,
                    (None, _) => Some((key.clone(), field.clone())),
                });
            merged.collect()
        }
        _ => other.clone(),
    }
}
