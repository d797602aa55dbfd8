//! Which events a registration selects.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::catalogue::Catalogue;

/// An exact name, a prefix such as `command.*`, `*`, or one negation of the first two.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    is_negated: bool,
    is_prefix: bool,
    /// The name, or the prefix with its dot. It is empty for `*`.
    stem: String,
}

/// Why a pattern was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PatternError {
    /// It has none of the four forms.
    #[error(
        "`{0}` is not a pattern: use an event name, `noun.*`, `*`, or `!` before a name or `noun.*`"
    )]
    Malformed(String),
    /// It names no event of the profile.
    #[error("`{pattern}` names no event of this profile{hint}")]
    Unknown {
        /// The pattern as written.
        pattern: String,
        /// See [`Catalogue::hint`].
        hint: String,
    },
}

/// Longer than any event's name, and short enough to quote in an error.
const MAX_LENGTH: usize = 200;

impl Pattern {
    /// Reads a pattern, whatever events exist.
    pub fn parse(text: &str) -> Result<Self, PatternError> {
        let body = text.strip_prefix('!').unwrap_or(text);
        let stem = body.strip_suffix('*').unwrap_or(body);
        let (is_negated, is_prefix) = (body.len() < text.len(), stem.len() < body.len());
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-$".contains(c))
        };
        let is_well_formed = match (is_prefix, stem.strip_suffix('.')) {
            (true, Some(nouns)) => nouns.split('.').all(is_word),
            (true, None) => stem.is_empty() && !is_negated,
            (false, _) => stem.split('.').all(is_word),
        };
        if !is_well_formed || text.len() > MAX_LENGTH {
            return Err(PatternError::Malformed(text.chars().take(MAX_LENGTH).collect()));
        }
        Ok(Self { is_negated, is_prefix, stem: stem.to_owned() })
    }

    /// Refuses a pattern whose name or prefix fits no event of `catalogue`.
    pub fn check_against(&self, catalogue: &Catalogue) -> Result<(), PatternError> {
        if catalogue.rows().any(|(_, row)| self.names(&row.name)) {
            return Ok(());
        }
        Err(PatternError::Unknown { pattern: self.to_string(), hint: catalogue.hint(&self.stem) })
    }

    /// The name, or the prefix with its dot.
    pub fn stem(&self) -> &str {
        &self.stem
    }

    fn names(&self, event: &str) -> bool {
        if self.is_prefix { event.starts_with(&self.stem) } else { event == self.stem }
    }

    /// Whether this pattern selects `event`.
    pub fn selects(&self, event: &str) -> bool {
        self.names(event) != self.is_negated
    }

    /// The event, if this pattern is exactly its name.
    pub fn exact(&self) -> Option<&str> {
        (!self.is_negated && !self.is_prefix).then_some(&self.stem)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let negation = if self.is_negated { "!" } else { "" };
        let star = if self.is_prefix { "*" } else { "" };
        write!(f, "{negation}{}{star}", self.stem)
    }
}
