//! The execution facts of one tool call, and what they let a Mod's answer mean.
//!
//! Only the host writes here. A Mod's JSON can select an attempt or replace its output, but it
//! cannot add an attempt, hide one, or turn a failure into a success.

use crate::{Value, record};

/// What became of one attempt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fate {
    /// The tool ran to its end.
    Ran {
        /// Whether it reported an error.
        is_error: bool,
    },
    /// Validation, a verdict or a missing approval stopped it before it began, for this reason.
    Refused(String),
    /// It was cancelled, or the host dropped it.
    Cancelled {
        /// Whether the tool had begun, and so may have had effects.
        had_started: bool,
    },
}

impl Fate {
    /// Whether the tool may have had effects.
    pub fn has_run(&self) -> bool {
        matches!(self, Self::Ran { .. } | Self::Cancelled { had_started: true })
    }
}

/// What a call comes to.
#[derive(Debug, Clone, PartialEq)]
pub enum Choice {
    /// The host's own output of this attempt, counted from 0.
    Native(usize),
    /// This attempt was refused or cancelled, and the model must be told so.
    Unsuccessful(usize),
    /// A Mod's own result.
    Supplied {
        /// A record of the strings `output` and `error`.
        record: Value,
        /// Whether the call counts as failed.
        is_error: bool,
    },
    /// A Mod denied the call, for this reason.
    Denied(String),
}

#[derive(Debug)]
struct Entry {
    fate: Fate,
    /// The `result` that hooks were given.
    shown: Value,
}

/// The attempts of one call, in the order in which they ended.
#[derive(Debug, Default)]
pub struct Ledger {
    entries: Vec<Entry>,
}

const OMITTED: &str = "This result is too large to show to a Mod. Return it unchanged, with its ref, to keep all of it.";

impl Ledger {
    /// Records an attempt, and gives what `next` resolves to.
    ///
    /// `result` is the host's record of it, or `None` if that could not be made into a value.
    pub fn record(&mut self, fate: Fate, result: Option<Value>, payload_limit: usize) -> Value {
        let is_error = fate != Fate::Ran { is_error: false };
        let answer_for = |result: Value| {
            let text = match result.get("output") {
                output @ Value::String(_) if !is_error => output.clone(),
                _ => result.to_string().into(),
            };
            let answer = record! { "ref": self.entries.len() + 1, "result": result, "text": text };
            if is_error { answer.with("isError", true) } else { answer }
        };
        // The margin leaves room for the fields beside them.
        let fits = |value: &Value| value.weight() <= payload_limit.saturating_sub(64);
        let whole = result.filter(fits).map(answer_for).filter(|answer| fits(answer.get("text")));
        let answer = whole.unwrap_or_else(|| answer_for(record! { "output": OMITTED }));
        self.entries.push(Entry { fate, shown: answer.get("result").clone() });
        answer
    }

    /// Whether no attempt has ended yet.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Weighs the chain's answer against the facts.
    pub fn choose(&self, answer: &Value) -> Choice {
        let is_success = |entry: &Entry| entry.fate == Fate::Ran { is_error: false };
        let since_success =
            self.entries.iter().enumerate().rev().take_while(|(_, e)| !is_success(e));
        let mut refusals =
            since_success.filter(|(_, entry)| matches!(entry.fate, Fate::Refused(_)));
        if let Some((at, _)) = refusals.next() {
            return Choice::Unsuccessful(at);
        }
        if let Some(reason) = answer.get("deny").as_str() {
            return Choice::Denied(reason.to_owned());
        }
        let result = answer.get("result");
        let mut numbered = self.entries.iter().enumerate();
        let selected = numbered.find(|(at, _)| *answer.get("ref") == Value::from(at + 1));
        let last = self.entries.iter().enumerate().next_back();
        match (selected, last) {
            (Some((at, entry)), _) if entry.shown == *result => match entry.fate {
                Fate::Ran { .. } => Choice::Native(at),
                _ => Choice::Unsuccessful(at),
            },
            (None, Some((at, Entry { fate: Fate::Cancelled { .. }, .. })))
                if !self.entries.iter().any(is_success) =>
            {
                Choice::Unsuccessful(at)
            }
            _ => {
                let record = response_record(result);
                let source = selected.or(last).map(|(_, entry)| &entry.fate);
                let has_failed = source.is_some_and(|fate| *fate != Fate::Ran { is_error: false });
                Choice::Supplied { is_error: has_failed || record.field("error").is_some(), record }
            }
        }
    }
}

/// Keeps a record of output and error strings. Any other JSON becomes text, so that the host never
/// reads it as ids, media or facts, and its output budget applies to all of it.
fn response_record(result: &Value) -> Value {
    let is_plain = |(key, value): &crate::value::Field| {
        matches!(&**key, "output" | "error") && value.as_str().is_some()
    };
    let fields: Vec<_> =
        result.fields().iter().filter(|(_, value)| !value.is_undefined()).cloned().collect();
    match result {
        Value::String(_) => record! { "output": result.clone() },
        _ if !fields.is_empty() && fields.iter().all(is_plain) => Value::record(fields),
        _ => record! { "output": result.to_string() },
    }
}
