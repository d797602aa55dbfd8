//! What an event or an answer must look like, written much as TypeScript would.
//!
//! `{text?: string} | {deny: string, ...}` is a shape. A record is closed unless it ends in `...`.
//! The words are `string`, `number`, `boolean`, `true`, `false`, `null`, `undefined` and `any`,
//! with `defined` for anything but `undefined`, `text` for a string that is not empty and `name`
//! for one that matches `[A-Za-z0-9_-]{1,64}`. `'quoted'` is that string, and `T[]` a list.

mod parse;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::Value;

/// A shape and its source text, which is parsed when it is first needed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shape {
    source: String,
    #[serde(skip)]
    parsed: OnceLock<Result<Node, BadShape>>,
}

/// The text of a shape could not be parsed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the shape cannot be read from `{0}` on")]
pub struct BadShape(String);

#[derive(Debug, Clone)]
enum Node {
    Word { described: &'static str, fits: fn(&Value) -> bool },
    Literal(String),
    List(Box<Node>),
    Record { members: Vec<Member>, is_open: bool },
    Union(Vec<Node>),
}

#[derive(Debug, Clone)]
struct Member {
    key: String,
    is_optional: bool,
    shape: Node,
}

/// Whether `text` can name a command or a tool.
pub fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

impl Shape {
    /// Keeps `source` for later. [`Self::validate`] tells whether it can be parsed.
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), parsed: OnceLock::new() }
    }

    /// The text that this shape was made from.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Parses the text now.
    pub fn validate(&self) -> Result<(), BadShape> {
        self.node().map(drop)
    }

    fn node(&self) -> Result<&Node, BadShape> {
        self.parsed.get_or_init(|| parse::parse(&self.source)).as_ref().map_err(Clone::clone)
    }

    /// Says how `value` departs from this shape, if it does.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let node = self.node().map_err(|error| error.to_string())?;
        if node.fits(value) { Ok(()) } else { Err(node.explain(value, "it")) }
    }
}

impl Member {
    fn fits(&self, record: &Value) -> bool {
        match record.field(&self.key) {
            None => self.is_optional,
            Some(Value::Undefined) if self.is_optional => true,
            Some(value) => self.shape.fits(value),
        }
    }
}

fn stray_key<'a>(members: &[Member], record: &'a Value) -> Option<&'a str> {
    let is_known = |key: &str| members.iter().any(|member| member.key == key);
    let mut present = record.fields().iter().filter(|(_, value)| !value.is_undefined());
    present.find(|(key, _)| !is_known(key)).map(|(key, _)| &**key)
}

impl Node {
    fn fits(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Word { fits, .. }, _) => fits(value),
            (Self::Literal(text), _) => value.as_str() == Some(text),
            (Self::List(shape), Value::List(items)) => items.iter().all(|item| shape.fits(item)),
            (Self::Record { members, is_open }, Value::Record(_)) => {
                members.iter().all(|member| member.fits(value))
                    && (*is_open || stray_key(members, value).is_none())
            }
            (Self::Union(shapes), _) => shapes.iter().any(|shape| shape.fits(value)),
            _ => false,
        }
    }

    fn explain(&self, value: &Value, subject: &str) -> String {
        let nested = match (self, value) {
            (Self::List(shape), Value::List(items)) => items
                .iter()
                .find(|item| !shape.fits(item))
                .map(|item| shape.explain(item, &format!("an item of {subject}"))),
            (Self::Record { members, .. }, Value::Record(_)) => {
                match members.iter().find(|member| !member.fits(value)) {
                    Some(Member { key, shape, .. }) => Some(match value.field(key) {
                        Some(field) => shape.explain(field, &format!("`{key}`")),
                        None => format!("`{key}` is missing"),
                    }),
                    None => stray_key(members, value)
                        .map(|key| format!("`{key}` is not a supported field")),
                }
            }
            (Self::Union(shapes), Value::Record(_)) => shapes
                .iter()
                .find(|shape| shape.is_meant_by(value))
                .map(|shape| shape.explain(value, subject)),
            _ => None,
        };
        nested.unwrap_or_else(|| match value {
            Value::String(text) if text.len() <= 80 => {
                format!("{subject} must be {}, not {value}", self.describe())
            }
            _ => format!("{subject} must be {}, not {}", self.describe(), value.kind()),
        })
    }

    /// Whether `record` has the keys that single this alternative out.
    fn is_meant_by(&self, record: &Value) -> bool {
        let Self::Record { members, .. } = self else { return false };
        members.iter().all(|member| member.is_optional || record.field(&member.key).is_some())
    }

    fn describe(&self) -> String {
        match self {
            Self::Word { described, .. } => (*described).to_owned(),
            Self::Literal(text) => format!("'{text}'"),
            Self::List(_) => "an array".to_owned(),
            Self::Record { members, .. } => {
                let required = members.iter().filter(|member| !member.is_optional);
                match required.map(|member| &*member.key).collect::<Vec<_>>().join(", ") {
                    keys if keys.is_empty() => "an object".to_owned(),
                    keys => format!("{{ {keys} }}"),
                }
            }
            Self::Union(shapes) => {
                shapes.iter().map(Self::describe).collect::<Vec<_>>().join(" or ")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(shape: &str, value: serde_json::Value) -> Result<(), String> {
        Shape::new(shape).check(&Value::from_json(&value).unwrap())
    }

    #[test]
    fn a_mismatch_names_the_field() {
        let shape = "{tags?: ('a' | 'b')[]} | {deny: text, ...}";
        assert_eq!(check(shape, json!({ "deny": "no", "more": 1 })), Ok(()));
        assert_eq!(
            check(shape, json!({ "tags": ["c"] })).unwrap_err(),
            "an item of `tags` must be 'a' or 'b', not \"c\""
        );
        assert_eq!(check(shape, json!({ "x": 1 })).unwrap_err(), "`x` is not a supported field");
        assert_eq!(
            check(shape, json!(5)).unwrap_err(),
            "it must be an object or { deny }, not a number"
        );
    }

    #[test]
    fn a_required_any_needs_its_key_but_no_value() {
        let shape = Shape::new("{value: any}");
        assert_eq!(shape.check(&crate::record! { "value": Value::Undefined }), Ok(()));
        assert_eq!(shape.check(&Value::empty_record()).unwrap_err(), "`value` is missing");
    }

    #[test]
    fn malformed_text_is_reported() {
        for source in ["", "{a string}", "strung", "string |", "{a: any", "'open"] {
            assert!(Shape::new(source).validate().is_err(), "{source}");
        }
    }
}
