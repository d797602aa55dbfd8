//! The execution facts of one tool call, and what they let a Mod's answer mean.
//!
//! Only the host writes here. A Mod's JSON can select an attempt or replace its output, but it
//! cannot add an attempt, hide one, or turn a failure into a success.

use super::standard;
use crate::profile::{Profile, Size};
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
    /// An attempt ran, but its result could not be shown to hooks. The model gets this notice.
    Withheld(String),
    /// A Mod's own result.
    Supplied {
        /// The attempt whose result it replaces, if there is one.
        replaces: Option<usize>,
        /// The result as the Mod gave it.
        whole: Value,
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
    /// The answer that hooks were given.
    shown: Value,
    is_withheld: bool,
}

/// The attempts of one call, in the order in which they ended.
#[derive(Debug, Default)]
pub struct Ledger {
    entries: Vec<Entry>,
}

const OMITTED: &str = "This result is too large to show to a Mod. Return it unchanged, with its ref, to keep all of it.";

fn withheld_notice(payload_limit: usize) -> String {
    format!(
        "The tool ran, but its result was withheld: Mods must check it, and they can be shown at most {} and 100 levels. Ask for less at a time.",
        Size(payload_limit)
    )
}

impl Ledger {
    /// Records an attempt, and gives what `next` resolves to.
    ///
    /// `shown` is the host's record of it, or `None` if that could not be made into a value.
    pub fn record(&mut self, fate: Fate, shown: Option<Value>, profile: &Profile) -> Value {
        let payload_limit = profile.limits.payload;
        let is_error = fate != Fate::Ran { is_error: false };
        let answer_for = |result: Value| {
            let text = match result.get("output") {
                output @ Value::String(_) if !is_error => output.clone(),
                _ if profile.rules.has_standard_tools => standard::text_of(&result),
                _ => result.to_string().into(),
            };
            let answer = record! { "ref": self.entries.len() + 1, "result": result, "text": text };
            if is_error { answer.with("isError", true) } else { answer }
        };
        // The margin leaves room for the fields beside them.
        let fits = |value: &Value| value.weight() <= payload_limit.saturating_sub(64);
        let whole = shown.filter(fits).map(answer_for).filter(|answer| fits(answer.get("text")));
        let is_withheld = whole.is_none() && profile.rules.withholds_unseen_results;
        let answer = match whole {
            Some(answer) => answer,
            None if is_withheld => answer_for(record! { "output": withheld_notice(payload_limit) }),
            None => answer_for(record! { "output": OMITTED }),
        };
        self.entries.push(Entry { fate, shown: answer.clone(), is_withheld });
        answer
    }

    /// Whether no attempt has ended yet.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Weighs the chain's answer against the facts.
    pub fn choose(&self, answer: &Value, profile: &Profile) -> Choice {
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
            (Some((at, entry)), _) if entry.shown.get("result") == result => match entry.fate {
                Fate::Ran { .. } if entry.is_withheld => {
                    Choice::Withheld(withheld_notice(profile.limits.payload))
                }
                Fate::Ran { .. } => Choice::Native(at),
                _ => Choice::Unsuccessful(at),
            },
            (None, Some((at, Entry { fate: Fate::Cancelled { .. }, .. })))
                if !self.entries.iter().any(is_success) =>
            {
                Choice::Unsuccessful(at)
            }
            _ => {
                let has_standard_tools = profile.rules.has_standard_tools;
                let record = response_record(result, has_standard_tools);
                let says_error = has_standard_tools && *answer.get("isError") == Value::Bool(true);
                let source = selected.or(last).map(|(_, entry)| &entry.fate);
                let has_failed = source.is_some_and(|fate| *fate != Fate::Ran { is_error: false });
                Choice::Supplied {
                    replaces: selected.or(last).map(|(at, _)| at),
                    whole: result.clone(),
                    is_error: has_failed || says_error || record.field("error").is_some(),
                    record,
                }
            }
        }
    }
}

/// A tool's answer says the same twice, in `result` and in `text`. If a hook has changed only one of
/// them, the other follows, so that what the hook took out cannot come back through it.
pub(crate) fn keep_in_step(beneath: &Value, answer: Value) -> Value {
    let is_same = |key| answer.get(key) == beneath.get(key);
    match (answer.get("text"), is_same("result"), is_same("text")) {
        (Value::String(_), false, true) => {
            answer.with("text", standard::text_of(answer.get("result")))
        }
        (text @ Value::String(_), true, false) => {
            let has_failed = *beneath.get("isError") == Value::Bool(true);
            answer.with(
                "result",
                standard::with_text(beneath.get("result"), text.clone(), has_failed),
            )
        }
        _ => answer,
    }
}

/// Keeps a record of output and error strings. Any other JSON becomes text, so that the host never
/// reads it as ids, media or facts, and its output budget applies to all of it.
fn response_record(result: &Value, has_standard_tools: bool) -> Value {
    let is_plain = |(key, value): &crate::value::Field| {
        matches!(&**key, "output" | "error") && value.as_str().is_some()
    };
    let fields: Vec<_> =
        result.fields().iter().filter(|(_, value)| !value.is_undefined()).cloned().collect();
    match result {
        Value::String(_) => record! { "output": result.clone() },
        _ if !fields.is_empty() && fields.iter().all(is_plain) => Value::record(fields),
        _ if has_standard_tools => record! { "output": standard::text_of(result) },
        _ => record! { "output": result.to_string() },
    }
}
