//! A value on the worker link: a flat run of tokens, so that the reader decides how deep to go.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{MAX_DEPTH, Value};

/// Room for the records that the engine wraps around a value of the greatest depth.
const ENVELOPE_DEPTH: usize = 4;

#[derive(Serialize, Deserialize)]
enum Token<'a> {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    String(&'a str),
    /// This many values follow.
    List(usize),
    /// This many pairs of a string and a value follow.
    Record(usize),
}

fn flatten<'a>(value: &'a Value, tokens: &mut Vec<Token<'a>>) {
    match value {
        Value::Undefined => tokens.push(Token::Undefined),
        Value::Null => tokens.push(Token::Null),
        Value::Bool(flag) => tokens.push(Token::Bool(*flag)),
        Value::Number(number) => tokens.push(Token::Number(*number)),
        Value::String(text) => tokens.push(Token::String(text)),
        Value::List(items) => {
            tokens.push(Token::List(items.len()));
            items.iter().for_each(|item| flatten(item, tokens));
        }
        Value::Record(fields) => {
            tokens.push(Token::Record(fields.len()));
            for (key, value) in fields.iter() {
                tokens.push(Token::String(key));
                flatten(value, tokens);
            }
        }
    }
}

fn build<'a>(tokens: &mut impl Iterator<Item = Token<'a>>, levels: usize) -> Option<Value> {
    Some(match tokens.next()? {
        Token::Undefined => Value::Undefined,
        Token::Null => Value::Null,
        Token::Bool(flag) => flag.into(),
        Token::Number(number) => number.into(),
        Token::String(text) => text.into(),
        Token::List(count) => {
            let levels = levels.checked_sub(1)?;
            Value::list((0..count).map(|_| build(tokens, levels)).collect::<Option<Vec<_>>>()?)
        }
        Token::Record(count) => {
            let levels = levels.checked_sub(1)?;
            let fields = (0..count).map(|_| match tokens.next()? {
                Token::String(key) => Some((key, build(tokens, levels)?)),
                _ => None,
            });
            let fields = fields.collect::<Option<Vec<_>>>()?;
            // With a repeated key, a check could read one value and a tool the other.
            let mut keys: Vec<_> = fields.iter().map(|(key, _)| *key).collect();
            keys.sort_unstable();
            keys.is_sorted_by(|a, b| a != b).then(|| Value::record(fields))?
        }
    })
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tokens = Vec::new();
        flatten(self, &mut tokens);
        tokens.serialize(serializer)
    }
}

/// Needs a format that can lend its strings, such as postcard reading from a slice.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut tokens = Vec::<Token<'de>>::deserialize(deserializer)?.into_iter();
        build(&mut tokens, MAX_DEPTH + ENVELOPE_DEPTH)
            .filter(|_| tokens.len() == 0)
            .ok_or_else(|| D::Error::custom("malformed value"))
    }
}
