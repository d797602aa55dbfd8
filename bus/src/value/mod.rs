//! The immutable tree that events and answers are made of.
//!
//! A clone shares the tree. Each list and record knows its weight and depth, so that a shared
//! subtree is checked against the payload limits without being walked.

mod exact;
mod json;
mod wire;

use std::sync::Arc;

pub use self::exact::InexactInteger;

/// How deeply lists and records may nest. It keeps every recursive walk far from a stack overflow.
pub const MAX_DEPTH: usize = 100;

/// A value was nested more deeply than [`MAX_DEPTH`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the value is nested more than {MAX_DEPTH} levels deep, or contains itself")]
pub struct TooDeep;

/// JSON, plus `undefined` and the numbers that JSON cannot spell.
#[derive(Debug, Clone, Default)]
pub enum Value {
    /// JavaScript's `undefined`.
    #[default]
    Undefined,
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// Any JavaScript number.
    Number(f64),
    /// Well-formed text.
    String(Arc<str>),
    /// An array.
    List(Arc<Branch<Value>>),
    /// An object, with its keys in order.
    Record(Arc<Branch<Field>>),
}

/// One key of a record, with its value.
pub type Field = (Arc<str>, Value);

/// The members of a list or record.
#[derive(Debug)]
pub struct Branch<T> {
    members: Vec<T>,
    weight: usize,
    footprint: usize,
    depth: usize,
}

impl<T> std::ops::Deref for Branch<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.members
    }
}

/// What an allocation costs beside its content.
const ALLOCATION: usize = 32;

impl<T> Branch<T> {
    /// `parts` gives a member's key, if it has one, and its value.
    fn new(members: Vec<T>, parts: impl Fn(&T) -> (Option<&str>, &Value)) -> Arc<Self> {
        let (mut weight, mut deepest) = (2_usize, 0);
        let mut footprint = size_of::<Self>() + 2 * ALLOCATION + members.len() * size_of::<T>();
        for (key, value) in members.iter().map(parts) {
            weight = weight
                .saturating_add(value.weight())
                .saturating_add(key.map_or(1, |key| key.len() + 4));
            footprint =
                footprint.saturating_add(value.footprint()).saturating_add(key.map_or(0, str::len));
            deepest = deepest.max(value.depth());
        }
        Arc::new(Self { members, weight, footprint, depth: deepest + 1 })
    }
}

static UNDEFINED: Value = Value::Undefined;

impl Value {
    /// Makes a list.
    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::List(Branch::new(items.into_iter().collect(), |item| (None, item)))
    }

    /// Makes a record. The keys must be distinct.
    pub fn record<K: Into<Arc<str>>>(fields: impl IntoIterator<Item = (K, Value)>) -> Self {
        let fields = fields.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Self::Record(Branch::new(fields, |(key, value): &Field| (Some(key), value)))
    }

    /// The record with no fields.
    pub fn empty_record() -> Self {
        Self::record(Vec::<Field>::new())
    }

    /// Roughly the bytes that this value takes as compact JSON. Payload limits are in this unit.
    pub fn weight(&self) -> usize {
        match self {
            Self::String(text) => text.len() + 2,
            Self::List(list) => list.weight,
            Self::Record(record) => record.weight,
            _ => 4,
        }
    }

    /// Roughly the bytes of memory that it keeps alive. Many small lists take 50 times their weight.
    pub fn footprint(&self) -> usize {
        match self {
            Self::String(text) => text.len() + ALLOCATION,
            Self::List(list) => list.footprint,
            Self::Record(record) => record.footprint,
            _ => 0,
        }
    }

    /// The levels of lists and records in this value.
    pub fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.depth,
            Self::Record(record) => record.depth,
            _ => 0,
        }
    }

    /// The address of the shared part. Live values with the same address are equal.
    pub fn address(&self) -> Option<usize> {
        match self {
            Self::String(text) => Some(Arc::as_ptr(text).addr()),
            Self::List(list) => Some(Arc::as_ptr(list).addr()),
            Self::Record(record) => Some(Arc::as_ptr(record).addr()),
            _ => None,
        }
    }

    /// A record's fields. Other values have none.
    pub fn fields(&self) -> &[Field] {
        match self {
            Self::Record(record) => record,
            _ => &[],
        }
    }

    /// A list's items. Other values have none.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(list) => list,
            _ => &[],
        }
    }

    /// The field named `key` if it is there, even when it holds `undefined`.
    pub fn field(&self, key: &str) -> Option<&Value> {
        self.fields().iter().find(|(name, _)| **name == *key).map(|(_, value)| value)
    }

    /// The field named `key`, or `undefined`.
    pub fn get(&self, key: &str) -> &Value {
        self.field(key).unwrap_or(&UNDEFINED)
    }

    /// A copy of this record with `key` set.
    #[must_use]
    pub fn with(&self, key: &str, value: impl Into<Value>) -> Self {
        let mut fields = self.fields().to_vec();
        match fields.iter_mut().find(|(name, _)| **name == *key) {
            Some(field) => field.1 = value.into(),
            None => fields.push((key.into(), value.into())),
        }
        Self::record(fields)
    }

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// The number, if this is one.
    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    /// Whether this is `undefined`.
    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined)
    }

    /// What this is, in words for an error message.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Undefined => "undefined",
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "an array",
            Self::Record(_) => "an object",
        }
    }
}

/// Equality of data: the order of keys does not count, and NaN equals itself.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Undefined, Self::Undefined) | (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::String(a), Self::String(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::List(a), Self::List(b)) => Arc::ptr_eq(a, b) || a.members == b.members,
            (Self::Record(a), Self::Record(b)) => {
                Arc::ptr_eq(a, b) || (a.weight == b.weight && same_fields(a, b))
            }
            _ => false,
        }
    }
}

fn same_fields(a: &[Field], b: &[Field]) -> bool {
    fn sorted(fields: &[Field]) -> Vec<&Field> {
        let mut fields: Vec<_> = fields.iter().collect();
        fields.sort_unstable_by(|x, y| x.0.cmp(&y.0));
        fields
    }
    let same_order = a.iter().zip(b).all(|(x, y)| x.0 == y.0);
    if same_order { a == b } else { sorted(a) == sorted(b) }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

/// Makes a record: `record! { "text": "hi", "count": 2.0 }`.
#[macro_export]
macro_rules! record {
    ($($key:literal: $value:expr),+ $(,)?) => {
        $crate::Value::record([$(($key, $crate::Value::from($value))),+])
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_order_does_not_count_for_equality() {
        assert_eq!(record! { "a": 1.0, "b": f64::NAN }, record! { "b": f64::NAN, "a": 1.0 });
        assert_ne!(record! { "a": 1.0, "b": 2.0 }, record! { "a": 1.0, "c": 2.0 });
    }

    #[test]
    fn a_shared_subtree_is_weighed_each_time_it_appears() {
        let doubled = (0..70).fold(Value::Null, |half, _| Value::list([half.clone(), half]));
        assert_eq!((doubled.weight(), doubled.depth()), (usize::MAX, 70));
    }
}
