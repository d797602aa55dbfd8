//! A tool's arguments as the flat fields of a `tool.call` event, and back.

use crate::Value;

const SHADOWED: &str = "$shadowed";

/// The fields of `tool.call` that belong to the host. Arguments with these names are shadowed.
pub const HOST_FIELDS: [&str; 6] =
    ["tool", "tool_use_id", "agentId", "consent", "requestMeta", SHADOWED];

/// The event for a call: `identity`, which has host fields only, then the arguments.
pub fn event_for(identity: &Value, arguments: &Value) -> Value {
    let (shadowed, flat): (Vec<_>, Vec<_>) =
        arguments.fields().iter().cloned().partition(|(key, _)| HOST_FIELDS.contains(&&**key));
    let shadowed = (!shadowed.is_empty()).then(|| (SHADOWED.into(), Value::record(shadowed)));
    Value::record(identity.fields().iter().cloned().chain(flat).chain(shadowed))
}

/// The arguments to run with. The shadowed ones come from `original`, the host's own event.
pub fn arguments_of(rewritten: &Value, original: &Value) -> Value {
    let flat = rewritten.fields().iter().filter(|(key, _)| !HOST_FIELDS.contains(&&**key));
    Value::record(flat.chain(original.get(SHADOWED).fields()).cloned())
}
