//! The events that a profile knows. A new event is a row of data, not code.

mod core;

use serde::{Deserialize, Serialize};

use crate::Value;
use crate::shape::Shape;

/// Who raises an event, and whether they wait for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// The host raises it.
    Engine,
    /// A Mod raises it through `$`. It is answered with `{ value }` or `{ deny }`.
    Call,
    /// Like a call, but the Mod does not wait and cannot fail.
    Notification,
}

/// Which fields of an event a hook may not change for the hooks beneath it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Pinned {
    /// These fields.
    Fields(Vec<String>),
    /// Every field but these. None may be added, either.
    AllBut(Vec<String>),
}

/// What happens when an event has passed every hook.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum End {
    /// The answer is these fields of the event.
    Echo(Vec<String>),
    /// `next` rejects.
    Unanswered,
    /// The command registry answers.
    Registry,
    /// The tool scheduler answers.
    Scheduler,
    /// The host answers.
    Host,
}

/// One event.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Row {
    /// Its name, such as `tool.call`.
    pub name: String,
    /// Who raises it.
    pub kind: Kind,
    /// What `next` and `$` accept.
    pub input: Shape,
    /// What a hook may not change.
    pub pinned: Pinned,
    /// What a hook may answer.
    pub answer: Shape,
    /// What the end of the chain does.
    pub end: End,
}

fn words(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

impl Row {
    /// An event that the host raises and answers, with nothing pinned. See [`crate::shape`].
    pub fn engine(name: &str, input: &str, answer: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind: Kind::Engine,
            input: Shape::new(input),
            pinned: Pinned::Fields(Vec::new()),
            answer: Shape::new(answer),
            end: End::Host,
        }
    }

    /// A method of `$`.
    pub fn call(name: &str, input: &str) -> Self {
        let answer = "{deny: string, ...} | {value: any, deny?: undefined, ...}";
        Self { kind: Kind::Call, ..Self::engine(name, input, answer) }
    }

    /// A method of `$` that returns nothing.
    pub fn notification(name: &str, input: &str) -> Self {
        Self { kind: Kind::Notification, ..Self::call(name, input) }
    }

    /// Pins the fields in a list separated by spaces.
    #[must_use]
    pub fn pin(self, fields: &str) -> Self {
        Self { pinned: Pinned::Fields(words(fields)), ..self }
    }

    /// Pins every field but those in a list separated by spaces.
    #[must_use]
    pub fn pin_all_but(self, fields: &str) -> Self {
        Self { pinned: Pinned::AllBut(words(fields)), ..self }
    }

    /// Has the end of the chain answer with these fields of the event.
    #[must_use]
    pub fn echo(self, fields: &str) -> Self {
        Self { end: End::Echo(words(fields)), ..self }
    }

    /// Sets what the end of the chain does.
    #[must_use]
    pub fn ends(self, end: End) -> Self {
        Self { end, ..self }
    }

    /// Whether the host's side acts on this event once it has passed the hooks.
    pub fn reaches_host(&self) -> bool {
        !matches!(self.end, End::Echo(_) | End::Unanswered)
    }

    /// The first pinned field that differs between what a hook was given and what it passed on.
    pub fn changed_pin<'a>(&'a self, given: &'a Value, passed: &'a Value) -> Option<&'a str> {
        let is_changed = |key: &&str| given.get(key) != passed.get(key);
        match &self.pinned {
            Pinned::Fields(fields) => fields.iter().map(String::as_str).find(is_changed),
            Pinned::AllBut(free) => (given.fields().iter().chain(passed.fields()))
                .map(|(key, _)| &**key)
                .filter(|key| !free.iter().any(|name| name == key))
                .find(is_changed),
        }
    }
}

/// A row's place in its catalogue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EventId(pub usize);

/// Every event of a profile.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Catalogue {
    rows: Vec<Row>,
}

impl Catalogue {
    /// The specification's seven events.
    pub fn core() -> Self {
        Self { rows: core::rows() }
    }

    /// The event with this name.
    pub fn find(&self, name: &str) -> Option<EventId> {
        self.rows.iter().position(|row| row.name == name).map(EventId)
    }

    /// The row of an id that may have come from outside.
    pub fn get(&self, event: EventId) -> Option<&Row> {
        self.rows.get(event.0)
    }

    /// Every row, with its id.
    pub fn rows(&self) -> impl Iterator<Item = (EventId, &Row)> {
        self.rows.iter().enumerate().map(|(at, row)| (EventId(at), row))
    }

    /// The event that `name` is probably a misspelling of.
    pub fn suggest(&self, name: &str) -> Option<&str> {
        let names = self.rows.iter().map(|row| row.name.as_str());
        let scored = names.map(|known| (strsim::damerau_levenshtein(name, known), known));
        scored.filter(|(distance, _)| *distance <= 2).min().map(|(_, known)| known)
    }
}

impl std::ops::Index<EventId> for Catalogue {
    type Output = Row;

    fn index(&self, event: EventId) -> &Row {
        &self.rows[event.0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_parses() {
        for (_, row) in Catalogue::core().rows() {
            assert_eq!(row.input.validate().and(row.answer.validate()), Ok(()), "{}", row.name);
        }
    }
}
