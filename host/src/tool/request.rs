//! What the model asked for.

use std::sync::Arc;

use modrail_bus::tool::{HOST_FIELDS, Verdict};
use modrail_bus::value::{InexactInteger, TooDeep};
use modrail_bus::{Value, record};
use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;

use super::LanePlace;

/// One tool call, before any Mod has seen it.
#[derive(Debug, Clone)]
#[must_use]
pub struct ToolRequest {
    pub(crate) id: String,
    pub(crate) tool: String,
    pub(crate) input: Arc<Json>,
    pub(crate) agent: Option<String>,
    pub(crate) is_native_only: bool,
    pub(crate) is_from_mod: bool,
    pub(crate) wrapper_gate: Verdict,
    pub(crate) cancel: Option<CancellationToken>,
    pub(crate) lane_place: Option<LanePlace>,
    /// Why it can never run, such as arguments that are not JSON.
    #[cfg_attr(not(feature = "services"), expect(dead_code, reason = "the host layer reads it"))]
    pub(crate) fault: Option<String>,
    #[cfg_attr(not(feature = "services"), expect(dead_code, reason = "the host layer reads it"))]
    pub(crate) runs_once: bool,
}

impl ToolRequest {
    /// A call of `tool`, under the id that the model gave it.
    ///
    /// Hooks see the fields of `input` flat. An input that is not an object, such as free text, is
    /// shown to them as the one field `input`, and is unwrapped again for the tool.
    pub fn new(
        id: impl Into<String>,
        tool: impl Into<String>,
        input: impl Into<Arc<Json>>,
    ) -> Self {
        Self {
            id: id.into(),
            tool: tool.into(),
            input: input.into(),
            agent: None,
            is_native_only: false,
            is_from_mod: false,
            wrapper_gate: Verdict::Allow,
            cancel: None,
            lane_place: None,
            fault: None,
            runs_once: false,
        }
    }

    /// The call in a Mod's `$.tool.call`, as its service is given it. It has passed the `tool.call`
    /// hooks already, so only its check is still to come.
    pub fn of_mod(event: &Json) -> Self {
        let text = |key| event[key].as_str().unwrap_or_default();
        let input = Self::arguments_in(event);
        Self { is_from_mod: true, ..Self::new(text("tool_use_id"), text("tool"), input) }
    }

    /// The arguments that are the flat fields of a `tool.call` event.
    pub(crate) fn arguments_in(event: &Json) -> Json {
        let fields = event.as_object().into_iter().flatten();
        let arguments = fields.filter(|(key, _)| !HOST_FIELDS.contains(&key.as_str()));
        arguments.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    /// The call's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The arguments that were asked for.
    pub fn input(&self) -> &Json {
        &self.input
    }

    /// Marks the call as a child agent's. Whether hooks hear it is [a rule of the profile].
    /// If they do, they see `agentId`, and the child has a lane of its own.
    ///
    /// [a rule of the profile]: crate::Rules::hears_child_agents
    pub fn by_child_agent(self, agent_id: impl Into<String>) -> Self {
        Self { agent: Some(agent_id.into()), ..self }
    }

    /// Keeps the call from every hook: for a tool, or a caller, whose results no Mod may author.
    pub fn native_only(self) -> Self {
        Self { is_native_only: true, ..self }
    }

    /// For the resolved target of a deferred wrapper. Hooks see the target, and the verdict of the
    /// wrapper's own permission gate is merged into the check of every attempt.
    pub fn behind_wrapper(self, gate: Verdict) -> Self {
        Self { wrapper_gate: gate, ..self }
    }

    /// For a host that cannot run a call again: [`Mods`](crate::Mods) refuses a hook's second `next`.
    pub fn at_most_once(self) -> Self {
        Self { runs_once: true, ..self }
    }

    /// Cancels the call when `token` is. Unlike dropping the call, this still gives an outcome.
    pub fn cancel_on(self, token: CancellationToken) -> Self {
        Self { cancel: Some(token), ..self }
    }

    /// The host's fields of both tool events.
    pub(crate) fn identity(&self) -> Value {
        let identity = record! { "tool": &*self.tool, "tool_use_id": &*self.id };
        self.agent
            .as_deref()
            .map_or_else(|| identity.clone(), |agent| identity.with("agentId", agent))
    }

    /// An input as hooks see it.
    pub(crate) fn shown(input: &Json) -> Result<Value, TooDeep> {
        let value = Value::from_json(input)?;
        Ok(if input.is_object() {
            value
        } else {
            record! { "input": value }
        })
    }

    /// The input for what hooks have made of the arguments.
    pub(crate) fn rewritten(&self, arguments: &Value) -> Result<Json, InexactInteger> {
        if self.input.is_object() { arguments } else { arguments.get("input") }
            .to_json_like(&self.input)
    }
}
