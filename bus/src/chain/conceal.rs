//! Keeping the content of one Mod's call from the Mods that lack the grant for it.
//!
//! Grants are known only on the host's side. So before such a call goes to another Mod, the chain
//! asks who may see it. Any other Mod gets a copy without content, and can only refuse the call or
//! pass it on.

use std::rc::Rc;

use super::relay::EventInFlight;
use super::{Chain, Outcome};
use crate::failure::Failure;
use crate::{ModIndex, Value, record};

/// The fields that say what is asked for, which a guard needs in order to decide.
const OPEN_FIELDS: [&str; 18] = [
    "argv",
    "as",
    "cwd",
    "from",
    "ifVersion",
    "isVersioned",
    "key",
    "length",
    "maxTokens",
    "method",
    "model",
    "name",
    "offset",
    "path",
    "resolve",
    "timeoutMs",
    "to",
    "url",
];

/// A call without its content. Each field keeps its type, so that a hook can still read it.
pub(super) fn blank_input(input: &Value) -> Value {
    let blank = |key: &str, value: &Value| match value {
        _ if OPEN_FIELDS.contains(&key) && !matches!(value, Value::Record(_)) => value.clone(),
        Value::Record(_) if key == "init" => blank_input(value),
        Value::Record(_) => Value::empty_record(),
        Value::List(_) => Value::list([]),
        Value::String(_) => "".into(),
        _ => Value::Undefined,
    };
    Value::record(input.fields().iter().map(|(key, value)| (key.clone(), blank(key, value))))
}

/// The answer to a call, without its value.
pub(super) fn blank_answer(answer: &Value) -> Value {
    match answer.get("deny") {
        reason @ Value::String(_) => record! { "deny": reason.clone() },
        _ => record! { "value": Value::Undefined },
    }
}

pub(super) fn blank_outcome(outcome: Outcome) -> Outcome {
    Outcome { result: outcome.result.map(|answer| blank_answer(&answer)), ..outcome }
}

/// Why a hook may not change or answer a call that is concealed from it.
pub(super) const ONLY_PASS_OR_DENY: &str =
    "this Mod lacks the grant for another Mod's call, so it can only deny it or pass it on";

/// The Mods that the host's side has named. If it has failed, there are none.
pub(super) fn cleared_by(reply: Result<Value, Failure>) -> Rc<[ModIndex]> {
    let named = reply.unwrap_or_default();
    named.items().iter().filter_map(Value::as_number).map(|index| index as ModIndex).collect()
}

impl Chain {
    /// Whether an event is one Mod's confidential call, and `plugin` is another Mod.
    fn is_foreign_to(&self, in_flight: &EventInFlight, plugin: ModIndex) -> bool {
        self.profile.catalogue[in_flight.raising.event].is_confidential
            && in_flight.raising.origin().is_some_and(|caller| caller != plugin)
    }

    /// Whether the host's side must be asked who may see an event, before it goes any further.
    pub(super) fn needs_clearance(
        &self,
        in_flight: &EventInFlight,
        first_plugin: ModIndex,
    ) -> bool {
        let mut listeners = self.roster.listeners(in_flight.raising.event).iter();
        self.profile.catalogue[in_flight.raising.event].is_confidential
            && in_flight.cleared.is_none()
            && listeners
                .any(|id| id.plugin >= first_plugin && self.is_foreign_to(in_flight, id.plugin))
    }

    pub(super) fn is_concealed_from(&self, in_flight: &EventInFlight, plugin: ModIndex) -> bool {
        self.is_foreign_to(in_flight, plugin)
            && !in_flight.cleared.as_ref().is_some_and(|cleared| cleared.contains(&plugin))
    }
}
