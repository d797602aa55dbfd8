//! Permission verdicts, and their restrictive merge.

use crate::{Value, record};

/// Whether a tool may run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// It may.
    Allow,
    /// It needs approval, for this reason.
    Ask(String),
    /// It may not, for this reason.
    Deny(String),
}

impl Verdict {
    fn strictness(&self) -> u8 {
        match self {
            Self::Allow => 0,
            Self::Ask(_) => 1,
            Self::Deny(_) => 2,
        }
    }

    /// Whether `other` would replace this verdict in a merge.
    pub fn is_looser_than(&self, other: &Self) -> bool {
        self.strictness() < other.strictness()
    }

    /// What `next` gives a `tool.check` hook.
    pub fn to_answer(&self) -> Value {
        match self {
            Self::Allow => record! { "decision": "allow" },
            Self::Ask(reason) => record! { "decision": "ask", "reason": &**reason },
            Self::Deny(reason) => record! { "decision": "deny", "reason": &**reason },
        }
    }

    /// Reads the answer of `plugin` to `tool.check`. One that cannot be read is a denial.
    pub fn from_answer(answer: &Value, plugin: &str) -> Self {
        let reason = |what: &str| match answer.get("reason").as_str() {
            Some(reason) if !reason.is_empty() => reason.to_owned(),
            _ => format!("{plugin} {what}"),
        };
        match answer.get("decision").as_str() {
            Some("allow") => Self::Allow,
            Some("ask") => Self::Ask(reason("asks for approval")),
            _ => Self::Deny(reason("denied this call")),
        }
    }
}
