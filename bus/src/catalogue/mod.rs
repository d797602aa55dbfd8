//! The events that a profile knows. A new event is a row of data, not code.

mod core;
mod full;
mod methods;

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::Value;
use crate::pattern::Pattern;
use crate::shape::Shape;

/// Who raises an event, and whether they wait for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// The host raises it.
    Engine,
    /// The host raises it, and so can a Mod, whose call resolves to the answer as it is.
    Shared,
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
    /// The answer is always this.
    Fixed(Value),
    /// The text becomes a notice.
    Log,
    /// The session's state is read.
    ReadState,
    /// The session's state is written.
    WriteState,
    /// The host is told that what it has of an event is out of date.
    Invalidate,
    /// `next` rejects.
    Unanswered,
    /// The registry of commands and of the Mods' tools answers.
    Registry,
    /// The tool scheduler answers.
    Scheduler,
    /// The host answers.
    Host,
}

/// What a hook is waiting for while the host's side serves an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Wait {
    /// A service. That is the host's time, but the hook keeps its turn among tool calls.
    Service,
    /// A tool, an agent or a person. That is the host's time, and other calls go on meanwhile.
    Tool,
    /// The Mod's own sleep, which is the Mod's time.
    Sleep,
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
    /// What a hook may yield, if the event streams.
    pub chunk: Option<Shape>,
    /// Whether only a hook that names it hears it, since its hooks are of a special form.
    pub is_exact_only: bool,
    /// Whether a hook that names it hears only its own plugin's elements, unless its matcher has
    /// `plugin`.
    pub is_private: bool,
    /// Whether a Mod's call goes straight to the host, which then raises the event for the hooks.
    pub is_raised_by_host: bool,
    /// Whether a Mod's call gets that Mod as `origin`.
    pub is_stamped: bool,
    /// The event from whose hooks this method is refused.
    pub not_within: Option<String>,
    /// Whether it decides what runs or what reaches the model, so that a failed hook refuses it.
    pub is_gate: bool,
    /// Whether it names one of the host's tools, in `tool` or `tool_name`.
    pub is_about_tool: bool,
    /// Whether another Mod's call is concealed from a hook that lacks the grant for it.
    pub is_confidential: bool,
    /// What its caller waits for.
    pub wait: Wait,
    /// Whether its answer is a tool's, which says the same in `result` and in `text`.
    pub gives_tool_result: bool,
    /// Whether the user sees what a hook answers to a Mod's call.
    pub is_answer_shown: bool,
    /// Whether `null` is a value of this method. For any other, a service's `null` is `undefined`.
    pub may_be_null: bool,
    /// What an answer must keep to, beyond its shape.
    pub answer_rule: Option<AnswerRule>,
}

/// A rule about an answer that a shape cannot state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum AnswerRule {
    /// Each of its `sections` has an id of its own, and the shared ones come first.
    SectionsInOrder,
    /// Its `exitCode`, if it has one, is a whole number from 0 to 255.
    ExitCodeIsByte,
}

impl AnswerRule {
    pub(crate) fn check(self, answer: &Value) -> Result<(), String> {
        match self {
            Self::SectionsInOrder => {
                let sections = answer.get("sections").items();
                let is_shared = |section: &Value| section.get("scope").as_str() == Some("shared");
                if sections.iter().skip_while(|section| is_shared(section)).any(is_shared) {
                    return Err("a shared section cannot follow a session one".to_owned());
                }
                let mut ids = std::collections::HashSet::new();
                match sections
                    .iter()
                    .filter_map(|section| section.get("id").as_str())
                    .find(|id| !ids.insert(*id))
                {
                    Some(id) => Err(format!("two sections have the id {id:?}")),
                    None => Ok(()),
                }
            }
            Self::ExitCodeIsByte => match answer.get("exitCode").as_number() {
                Some(code) if f64::from(code as u8) != code => {
                    Err("`exitCode` must be a whole number from 0 to 255".to_owned())
                }
                _ => Ok(()),
            },
        }
    }
}

fn words(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

impl Row {
    /// An event that the host raises and answers, with nothing pinned.
    ///
    /// A shape is written much as in TypeScript, such as `{id: number, tags?: string[]}`. A record
    /// is closed unless it ends in `...`, and `any` fits everything.
    pub fn engine(name: &str, input: &str, answer: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind: Kind::Engine,
            input: Shape::new(input),
            pinned: Pinned::Fields(Vec::new()),
            answer: Shape::new(answer),
            end: End::Host,
            chunk: None,
            is_exact_only: false,
            is_private: false,
            is_raised_by_host: false,
            is_stamped: false,
            not_within: None,
            is_gate: false,
            is_about_tool: false,
            is_confidential: false,
            wait: Wait::Service,
            gives_tool_result: false,
            is_answer_shown: false,
            may_be_null: false,
            answer_rule: None,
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

    /// Makes the event a stream of chunks of this shape.
    #[must_use]
    pub fn streams(self, chunk: &str) -> Self {
        Self { chunk: Some(Shape::new(chunk)), is_exact_only: true, ..self }
    }

    /// Lets wildcards select a stream. Their hooks get its input and its answer, and no chunks.
    fn open_to_wildcards(self) -> Self {
        Self { is_exact_only: false, ..self }
    }

    /// Makes the event a gate: it is refused if a hook fails, unless that Mod is `optional`.
    #[must_use]
    pub fn gate(self) -> Self {
        Self { is_gate: true, ..self }
    }

    /// Sets what its caller waits for.
    #[must_use]
    pub fn waits_for(self, wait: Wait) -> Self {
        Self { wait, ..self }
    }

    fn about_tool(self) -> Self {
        Self { is_about_tool: true, ..self }
    }

    fn giving_tool_result(self) -> Self {
        Self { gives_tool_result: true, wait: Wait::Tool, ..self }
    }

    fn obeying(self, rule: AnswerRule) -> Self {
        Self { answer_rule: Some(rule), ..self }
    }

    fn stamped(self) -> Self {
        Self { is_stamped: true, ..self.pin("origin") }
    }

    fn not_within(self, event: &str) -> Self {
        Self { not_within: Some(event.to_owned()), ..self }
    }

    /// Puts back the pinned fields that a hook has left out of what it passes on.
    pub(crate) fn restore_pins(&self, given: &Value, passed: Value) -> Value {
        let is_pinned = |key: &str| match &self.pinned {
            Pinned::Fields(fields) => fields.iter().any(|name| name == key),
            Pinned::AllBut(free) => !free.iter().any(|name| name == key),
        };
        let pins = given.fields().iter().filter(|(key, _)| is_pinned(key));
        pins.fold(passed, |passed, (key, value)| match (&passed, passed.field(key)) {
            (Value::Record(_), None) => passed.with(key, value.clone()),
            _ => passed,
        })
    }

    /// Whether the host's side acts on this event once it has passed the hooks.
    pub(crate) fn reaches_host(&self) -> bool {
        !matches!(self.end, End::Echo(_) | End::Fixed(_) | End::Unanswered)
    }

    /// The first pinned field that differs between what a hook was given and what it passed on.
    pub(crate) fn changed_pin<'a>(
        &'a self,
        given: &'a Value,
        passed: &'a Value,
    ) -> Option<&'a str> {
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

/// What the engine asks of a row. The `modrail` crate does not export it.
pub trait RowChecks {
    /// Whether `pattern` selects this event.
    fn is_selected_by(&self, pattern: &Pattern) -> bool;
}

impl RowChecks for Row {
    fn is_selected_by(&self, pattern: &Pattern) -> bool {
        pattern.selects(&self.name) && (!self.is_exact_only || pattern.exact().is_some())
    }
}

/// A row's place in its catalogue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EventId(pub usize);

/// How many methods the Mods of a session can add to `$`.
pub const MOST_PROVIDED: usize = 256;

/// Every event of a profile.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Catalogue {
    /// Shared, since each session has several copies of its profile.
    rows: Arc<Vec<Row>>,
    /// The methods that Mods have added. They are known only beside the realms, and come last.
    #[serde(skip)]
    provided: OnceLock<Vec<OnceLock<Row>>>,
}

impl Catalogue {
    /// The specification's seven events.
    pub fn core() -> Self {
        Self { rows: core::rows().into(), provided: OnceLock::new() }
    }

    /// Every declared event and method.
    pub fn full() -> Self {
        Self {
            rows: Arc::new(full::rows().chain(methods::rows()).collect()),
            provided: OnceLock::new(),
        }
    }

    /// Adds an event of the host's own, or replaces the one of that name.
    pub fn insert(&mut self, row: Row) {
        let rows = Arc::make_mut(&mut self.rows);
        match rows.iter_mut().find(|held| held.name == row.name) {
            Some(held) => *held = row,
            None => rows.push(row),
        }
    }

    /// The event with this name.
    pub fn find(&self, name: &str) -> Option<EventId> {
        self.rows().find(|(_, row)| row.name == name).map(|(event, _)| event)
    }

    /// Every row, with its id.
    pub fn rows(&self) -> impl Iterator<Item = (EventId, &Row)> {
        let provided = self.provided.get().into_iter().flatten().map_while(OnceLock::get);
        self.rows.iter().chain(provided).enumerate().map(|(at, row)| (EventId(at), row))
    }

    /// The end of a message about `name`: the event that it is probably a misspelling of, if any.
    pub fn hint(&self, name: &str) -> String {
        let names = self.rows.iter().map(|row| row.name.as_str());
        let scored = names.map(|known| (strsim::damerau_levenshtein(name, known), known));
        let is_near = |&(distance, known): &(usize, &str)| {
            distance > 0 && (distance <= 2 || name.starts_with(known))
        };
        let nearest = scored.filter(is_near).min();
        nearest.map(|(_, known)| format!("; did you mean `{known}`?")).unwrap_or_default()
    }
}

/// What the engine asks of a catalogue. The `modrail` crate does not export it.
pub trait CatalogueLookup {
    /// Makes it the catalogue of a test, which has no host: nothing is served, gated or granted.
    fn remove_host(&mut self);

    /// The row of a method that a Mod adds, or `None` past [`MOST_PROVIDED`].
    fn provide(&self, name: &str, streams: bool) -> Option<EventId>;

    /// Whether Mods can add nouns to `$`, which they do in a hook on `engine.create`.
    fn takes_provided_nouns(&self) -> bool;

    /// Whether the part of `name` before its dot is a noun of the profile itself.
    fn has_noun_of(&self, name: &str) -> bool;

    /// The row of an id that may have come from outside.
    fn get(&self, event: EventId) -> Option<&Row>;
}

impl CatalogueLookup for Catalogue {
    fn takes_provided_nouns(&self) -> bool {
        self.find("engine.create").is_some()
    }

    fn remove_host(&mut self) {
        for row in Arc::make_mut(&mut self.rows) {
            row.is_gate = false;
            row.is_confidential = false;
            if matches!(
                row.end,
                End::Host | End::Registry | End::Scheduler | End::Log | End::Echo(_)
            ) {
                let done = End::Fixed(crate::record! { "value": Value::Undefined });
                row.end = if row.name.ends_with(".dispose") { done } else { End::Unanswered };
            }
        }
    }

    fn provide(&self, name: &str, streams: bool) -> Option<EventId> {
        let slots = self.provided.get_or_init(|| vec![OnceLock::new(); MOST_PROVIDED]);
        let made = || {
            let row = Row::call(name, "any").ends(End::Unanswered);
            if streams { row.streams("any") } else { row }
        };
        let at = slots.iter().position(|slot| slot.get_or_init(made).name == name)?;
        Some(EventId(self.rows.len() + at))
    }

    fn has_noun_of(&self, name: &str) -> bool {
        let noun = name.split('.').next().unwrap_or_default();
        self.rows
            .iter()
            .any(|row| row.name.strip_prefix(noun).is_some_and(|rest| rest.starts_with('.')))
    }

    fn get(&self, event: EventId) -> Option<&Row> {
        let provided = || self.provided.get()?.get(event.0 - self.rows.len())?.get();
        self.rows.get(event.0).or_else(provided)
    }
}

impl std::ops::Index<EventId> for Catalogue {
    type Output = Row;

    fn index(&self, event: EventId) -> &Row {
        self.get(event).unwrap_or_else(|| &self.rows[event.0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_parses() {
        for (_, row) in Catalogue::core().rows().chain(Catalogue::full().rows()) {
            assert!(row.chunk.iter().all(|chunk| chunk.validate().is_ok()), "{}", row.name);
            assert_eq!(row.input.validate().and(row.answer.validate()), Ok(()), "{}", row.name);
        }
    }
}
