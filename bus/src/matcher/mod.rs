//! Matchers: partial objects that narrow a registration.
//!
//! Literals are decided here. A regular expression has JavaScript's syntax and may take long, so
//! the caller tests it, in the realm that made it and under that Mod's budget.

mod regex;

use serde::{Deserialize, Serialize};

pub use self::regex::Regex;
use crate::{Value, record};

/// How many objects and arrays a matcher may nest.
pub(crate) const MAX_LEVELS: usize = 8;
/// How many objects, arrays and leaves a matcher may have.
pub(crate) const MAX_NODES: usize = 256;
/// A longer input, in UTF-16 characters, is presumed to match a regular expression.
pub(crate) const MAX_REGEX_INPUT: usize = 65_536;

/// Why a matcher was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum MatcherError {
    /// It is not an object.
    #[error("a matcher must be a plain object")]
    NotAnObject,
    /// It holds something that is not data.
    #[error(
        "a matcher can hold only strings, numbers, booleans, null, regular expressions, arrays and objects"
    )]
    NotData,
    /// It has too many levels or nodes.
    #[error("a matcher can have at most {MAX_LEVELS} levels and {MAX_NODES} nodes")]
    TooLarge,
    /// A regular expression keeps state between tests.
    #[error("the matcher's {0} has the g or y flag; remove it")]
    Stateful(Regex),
    /// A regular expression can backtrack exponentially.
    #[error("the matcher's {0} repeats a group that repeats; test it inside the hook instead")]
    NestedQuantifier(Regex),
}

/// A matcher, or one part of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "Value", try_from = "Value")]
pub enum Matcher {
    /// Strictly this string, number, boolean or `null`.
    Is(Value),
    /// Text in which this is found.
    Regex(Regex),
    /// Any of these.
    AnyOf(Vec<Matcher>),
    /// An object with these fields, and maybe more.
    Has(Vec<(String, Matcher)>),
}

/// As it would be written in JavaScript.
impl std::fmt::Display for Matcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Is(value) => write!(f, "{}", value.to_json()),
            Self::Regex(regex) => write!(f, "{regex}"),
            Self::AnyOf(options) => {
                let options: Vec<_> = options.iter().map(ToString::to_string).collect();
                write!(f, "[{}]", options.join(", "))
            }
            Self::Has(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(key, part)| format!("{key}: {part}")).collect();
                write!(f, "{{ {} }}", fields.join(", "))
            }
        }
    }
}

/// Counts a matcher's nodes while it is built, so that a huge or cyclic one is refused early.
#[derive(Debug, Default)]
pub struct NodeCount(usize);

impl NodeCount {
    /// Counts one node that lies inside `level` objects and arrays.
    pub fn add(&mut self, level: usize, is_branch: bool) -> Result<(), MatcherError> {
        self.0 += 1;
        let fits = self.0 <= MAX_NODES && level + usize::from(is_branch) <= MAX_LEVELS;
        fits.then_some(()).ok_or(MatcherError::TooLarge)
    }
}

impl Matcher {
    /// The answer, unless it depends on a regular expression.
    pub fn decide(&self, event: &Value) -> Option<bool> {
        let mut has_asked = false;
        let at_best = self.matches(event, &mut |_, _| {
            has_asked = true;
            true
        });
        (!at_best || !has_asked).then_some(at_best)
    }

    /// The answer, with `test` to search the string form of a value.
    pub fn matches(&self, value: &Value, test: &mut impl FnMut(&Regex, &Value) -> bool) -> bool {
        match (self, value) {
            (Self::AnyOf(choices), _) => choices.iter().any(|choice| choice.matches(value, test)),
            (_, Value::List(items)) => items.iter().any(|item| self.matches(item, test)),
            (Self::Is(Value::Number(number)), _) => value.as_number() == Some(*number),
            (Self::Is(literal), _) => literal == value,
            (Self::Regex(_), Value::Undefined) => false,
            (Self::Regex(_), Value::String(text)) if is_too_long(text) => true,
            (Self::Regex(regex), _) => test(regex, value),
            (Self::Has(fields), Value::Record(_)) => {
                fields.iter().all(|(key, part)| part.matches(value.get(key), test))
            }
            (Self::Has(_), _) => false,
        }
    }

    /// Whether a string can match, as far as that is known without a regular expression.
    pub fn might_match_text(&self, text: &str) -> bool {
        self.might_match_any(&|literal| literal == text)
    }

    /// The same, for any of the strings that `is_among` accepts.
    pub fn might_match_any(&self, is_among: &impl Fn(&str) -> bool) -> bool {
        match self {
            Self::Is(literal) => literal.as_str().is_some_and(is_among),
            Self::Regex(_) => true,
            Self::AnyOf(choices) => choices.iter().any(|choice| choice.might_match_any(is_among)),
            Self::Has(_) => false,
        }
    }

    /// Whether it has one of the strings that `is_among` accepts as a literal.
    pub fn names_any(&self, is_among: &impl Fn(&str) -> bool) -> bool {
        match self {
            Self::Is(literal) => literal.as_str().is_some_and(is_among),
            Self::AnyOf(choices) => choices.iter().any(|choice| choice.names_any(is_among)),
            Self::Regex(_) | Self::Has(_) => false,
        }
    }

    /// Whether any event at all could match.
    pub fn is_satisfiable(&self) -> bool {
        match self {
            Self::AnyOf(choices) => choices.iter().any(Self::is_satisfiable),
            Self::Has(fields) => fields.iter().all(|(_, part)| part.is_satisfiable()),
            Self::Is(_) | Self::Regex(_) => true,
        }
    }

    /// What this matcher demands of one top-level field, if anything.
    pub fn field(&self, key: &str) -> Option<&Matcher> {
        let Self::Has(fields) = self else { return None };
        fields.iter().find(|(name, _)| name == key).map(|(_, part)| part)
    }

    fn read(tagged: &Value, level: usize, nodes: &mut NodeCount) -> Result<Self, MatcherError> {
        let (tag, content) = tagged.fields().first().ok_or(MatcherError::NotData)?;
        nodes.add(level, content.depth() > 0)?;
        let mut below = |part| Self::read(part, level + 1, nodes);
        match (&**tag, content, tagged.get("flags").as_str()) {
            ("is", _, _) if content.depth() == 0 => Ok(Self::Is(content.clone())),
            ("regex", Value::String(source), Some(flags)) => {
                Regex::new(source, flags).map(Self::Regex)
            }
            ("anyOf", Value::List(choices), _) => {
                choices.iter().map(below).collect::<Result<_, _>>().map(Self::AnyOf)
            }
            ("has", Value::Record(fields), _) => fields
                .iter()
                .map(|(key, part)| Ok((key.to_string(), below(part)?)))
                .collect::<Result<_, _>>()
                .map(Self::Has),
            _ => Err(MatcherError::NotData),
        }
    }
}

fn is_too_long(text: &str) -> bool {
    text.len() > MAX_REGEX_INPUT && text.encode_utf16().nth(MAX_REGEX_INPUT).is_some()
}

/// The tagged form: `{ is }`, `{ regex, flags }`, `{ anyOf }` or `{ has }`.
impl From<Matcher> for Value {
    fn from(matcher: Matcher) -> Self {
        match matcher {
            Matcher::Is(literal) => record! { "is": literal },
            Matcher::Regex(regex) => record! { "regex": regex.source(), "flags": regex.flags() },
            Matcher::AnyOf(choices) => {
                record! { "anyOf": Self::list(choices.into_iter().map(Self::from)) }
            }
            Matcher::Has(fields) => {
                let fields = fields.into_iter().map(|(key, part)| (key, part.into()));
                record! { "has": Self::record(fields) }
            }
        }
    }
}

impl TryFrom<Value> for Matcher {
    type Error = MatcherError;

    fn try_from(tagged: Value) -> Result<Self, MatcherError> {
        Self::read(&tagged, 0, &mut NodeCount::default())
    }
}
