//! How a hook, or a call that it made, went wrong.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A position in an author's source.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The file, from the plugin's root.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// The kind of a [`Failure`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Cause {
    /// Guest code threw, or a call was rejected.
    Threw,
    /// A hook answered with the wrong shape.
    InvalidAnswer,
    /// A budget ran out.
    TimedOut,
    /// The hook is already active further up the same chain of calls.
    Reentry,
    /// The work was abandoned or cancelled.
    Cancelled,
    /// The event passed every hook, and nothing beneath them answers it.
    Unanswered,
    /// A Mod failed on a gate, or is marked `required` and failed, so the event was refused.
    Refused,
    /// The Mod's heap is full.
    OutOfMemory,
}

impl Cause {
    /// What a hook did, in words that have nothing of the Mod's own text.
    pub fn summary(self) -> &'static str {
        match self {
            Self::TimedOut => "ran out of time",
            Self::InvalidAnswer => "gave an invalid answer",
            Self::OutOfMemory => "ran out of memory",
            _ => "threw an error",
        }
    }

    /// What a catch reads as `next.error.kind`.
    pub fn guest_kind(self) -> &'static str {
        match self {
            Self::TimedOut => "timeout",
            Self::Reentry => "re-entry",
            _ => "throw",
        }
    }
}

/// What went wrong, and where.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// The kind of failure.
    pub cause: Cause,
    /// The error's message.
    pub message: String,
    /// The author's stack frames, innermost first.
    pub stack: Vec<Place>,
}

impl Failure {
    /// A failure that has no position yet.
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into(), stack: Vec::new() }
    }

    /// A rejection with this message.
    pub fn threw(message: impl Into<String>) -> Self {
        Self::new(Cause::Threw, message)
    }

    /// The rejection of work that nobody waits for any more.
    pub fn cancelled() -> Self {
        Self::new(Cause::Cancelled, "the call was cancelled")
    }

    /// The innermost position in the author's source.
    pub fn place(&self) -> Option<&Place> {
        self.stack.first()
    }

    /// Falls back on `place` if no position is known.
    #[must_use]
    pub(crate) fn or_at(mut self, place: Option<&Place>) -> Self {
        if self.stack.is_empty() {
            self.stack.extend(place.cloned());
        }
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.place().map_or(Ok(()), |place| write!(f, " (at {place})"))
    }
}
