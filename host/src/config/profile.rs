//! The parts of a profile that a configuration can choose.

use std::collections::BTreeMap;
use std::time::Duration;

use modrail_bus::catalogue::Row;
use modrail_bus::profile::{Profile, ToolLane};
use modrail_bus::tool::ToolAlias;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::Error;

/// Changes to the `full` profile, or to `core`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[non_exhaustive]
pub struct ProfileChoices {
    /// Whether to start from `core`.
    pub is_core: bool,
    /// Second names, by the host's name of the tool. [`Tool::standard`](crate::Tool::standard)
    /// does the same, and is checked.
    pub tool_aliases: BTreeMap<String, AliasChoice>,
    /// The host's own events and methods.
    pub events: Vec<HostEvent>,
    /// Which tool calls wait for each other.
    pub tool_lane: Option<ToolLane>,
    /// Whether hooks hear the calls of child agents.
    pub hears_child_agents: Option<bool>,
    /// Whether a tool's run counts towards the root limit.
    pub root_limit_counts_host_time: Option<bool>,
    /// A plugin's own time in one event.
    pub layer_ms: Option<u32>,
    /// The time of one root dispatch.
    pub root_ms: Option<u32>,
    /// The bytes of a Mod's heap.
    pub memory: Option<u32>,
    /// The bytes of an event or an answer.
    pub payload: Option<u32>,
}

/// A [`ToolAlias`] as data.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AliasChoice {
    name: String,
    #[serde(default)]
    arguments: BTreeMap<String, String>,
    result: Option<(Json, String)>,
}

/// A [`Row`] as data. Without an `answer` it is a method of `$`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostEvent {
    pub(crate) name: String,
    input: String,
    answer: Option<String>,
}

impl ProfileChoices {
    /// The profile that these choices give.
    pub fn profile(&self) -> Result<Profile, Error> {
        let mut profile = if self.is_core { Profile::core() } else { Profile::full() };
        for (native, choice) in &self.tool_aliases {
            let mut alias = ToolAlias::new(native, &choice.name);
            for (from, to) in &choice.arguments {
                alias = alias.argument(from, to);
            }
            if let Some((template, path)) = &choice.result {
                alias = alias.result(template, path);
            }
            profile.tool_aliases.push(alias);
        }
        for HostEvent { name, input, answer } in &self.events {
            let row = match answer {
                Some(answer) => Row::engine(name, input, answer),
                None => Row::call(name, input),
            };
            let checked = row.input.validate().and(row.answer.validate());
            checked.map_err(|why| Error::Config(format!("{name}: {why}")))?;
            profile.catalogue.insert(row);
        }
        let rules = &mut profile.rules;
        rules.tool_lane = self.tool_lane.unwrap_or(rules.tool_lane);
        rules.hears_child_agents = self.hears_child_agents.unwrap_or(rules.hears_child_agents);
        rules.root_limit_counts_host_time =
            self.root_limit_counts_host_time.unwrap_or(rules.root_limit_counts_host_time);
        let limits = &mut profile.limits;
        let time = |ms: u32| Duration::from_millis(ms.into());
        limits.layer = self.layer_ms.map_or(limits.layer, time);
        limits.root = self.root_ms.map_or(limits.root, time);
        limits.memory = self.memory.map_or(limits.memory, |bytes| bytes as usize);
        limits.payload = self.payload.map_or(limits.payload, |bytes| bytes as usize);
        Ok(profile)
    }
}
