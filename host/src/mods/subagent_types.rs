//! The types of subagent: the built-in ones, a plugin's in Markdown, and those that Mods register.

use std::sync::Arc;

use modrail_bus::Value;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::Mods;
use super::markdown::Kind;
use super::tools::provider;
use crate::{Error, Notice};

pub(super) const GENERAL: &str = "general-purpose";
const MOST_REGISTERED: usize = 64;

/// The name, the description, the instructions, and whether it may change files.
const BUILT_IN: [(&str, &str, &str, bool); 3] = [
    (
        GENERAL,
        "Any task.",
        "Do the task with the tools, and then report what you found or did.",
        true,
    ),
    (
        "Explore",
        "Finds things out.",
        "Find the answer with the tools, change nothing, and report it.",
        false,
    ),
    (
        "Plan",
        "Plans a change.",
        "Study the code with the tools, change nothing, and give a plan.",
        false,
    ),
];

#[derive(Default)]
pub(super) struct SubagentType {
    pub name: String,
    pub instructions: String,
    pub model: Option<String>,
    /// How often it may ask the model.
    pub most_steps: Option<usize>,
    plugin: Option<String>,
    description: String,
    /// Without the first it has every tool.
    tools: Option<Vec<String>>,
    disallowed_tools: Vec<String>,
}

/// A list of tools, or their names with commas or spaces between. A rule keeps its parentheses.
fn names_in(given: &Json) -> Option<Vec<String>> {
    let texts = match given {
        Json::Array(items) => items.iter().filter_map(Json::as_str).collect(),
        other => vec![other.as_str()?],
    };
    let mut is_in_rule = false;
    let is_separator = move |character: char| {
        is_in_rule = character == '(' || (is_in_rule && character != ')');
        !is_in_rule && (character.is_whitespace() || ",[]\"'".contains(character))
    };
    let names = texts.into_iter().flat_map(|text| text.split(is_separator));
    Some(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
}

impl SubagentType {
    /// `spec` is what a Mod registers, or a file's front matter.
    fn of_plugin(plugin: &str, name: String, spec: &Json, instructions: &str) -> Self {
        Self {
            name,
            instructions: instructions.to_owned(),
            model: spec["model"].as_str().map(str::to_owned),
            most_steps: (spec["maxTurns"].as_u64().map(|turns| turns as usize))
                .or_else(|| spec["maxTurns"].as_str()?.parse().ok()),
            plugin: Some(plugin.to_owned()),
            description: spec["description"].as_str().unwrap_or_default().trim().to_owned(),
            tools: names_in(&spec["tools"]),
            disallowed_tools: names_in(&spec["disallowedTools"]).unwrap_or_default(),
        }
    }
}

impl Mods {
    /// A rule about some of a tool's calls, such as `Bash(rm:*)`, stands for the whole tool.
    /// The host's permissions still decide on each call.
    pub(super) fn may_use(&self, kind: &SubagentType, tool: &str) -> bool {
        let is_about = |entry: &&String| {
            let name = entry.split('(').next().unwrap_or_default();
            name == "*" || self.name_for_mods(name) == tool
        };
        if kind.disallowed_tools.iter().any(|entry| is_about(&entry)) {
            return false;
        }
        let Some(tools) = &kind.tools else { return true };
        let allowing = tools.iter().find(is_about);
        if let Some(rule) = allowing.filter(|entry| entry.contains('(')) {
            self.notify_once(Notice::WithoutEffect(format!(
                "{rule} in the `tools` of {} allows all of {tool}; guard its calls with a hook",
                kind.name
            )));
        }
        allowing.is_some()
    }

    pub(super) fn subagent_types(&self) -> Vec<Arc<SubagentType>> {
        let built_in = BUILT_IN.map(|(name, description, instructions, may_write)| SubagentType {
            name: name.to_owned(),
            instructions: instructions.to_owned(),
            description: description.to_owned(),
            disallowed_tools: ["Write", "Edit", "NotebookEdit"]
                .into_iter()
                .filter(|_| !may_write)
                .map(Into::into)
                .collect(),
            ..SubagentType::default()
        });
        let written =
            self.markdown_files().into_iter().filter(|file| file.kind == Kind::Agent).map(|file| {
                let spec = file.front_matter.clone().into();
                SubagentType::of_plugin(&file.plugin, file.name.clone(), &spec, &file.body)
            });
        let registered = self.state().subagent_types.clone();
        built_in.into_iter().chain(written).map(Arc::new).chain(registered).collect()
    }

    pub(super) fn subagent_type_named(&self, name: &str) -> Option<Arc<SubagentType>> {
        self.subagent_types().into_iter().rfind(|kind| kind.name == name)
    }

    /// Whether the `agent.offer` hooks let the model know of a type, and use it.
    pub(super) async fn offers_subagent(
        &self,
        SubagentType { name, description, plugin, .. }: &SubagentType,
        cancel: Option<&CancellationToken>,
    ) -> Result<bool, Error> {
        let input = || {
            json!({
                "agent": name,
                "description": description,
                "source": if plugin.is_some() { "plugin" } else { "built-in" },
                "provider": provider(plugin.as_deref()),
            })
        };
        let answer =
            self.raise("agent.offer", input, || json!({ "isOffered": true }), cancel).await?;
        Ok(answer.is_none_or(|answer| *answer.value.get("isOffered") == Value::Bool(true)))
    }

    pub(super) async fn describe_subagents(
        &self,
        cancel: Option<&CancellationToken>,
    ) -> Result<String, Error> {
        let mut lines = String::new();
        for kind in self.subagent_types() {
            if self.offers_subagent(&kind, cancel).await? {
                lines += &format!("\n- {}: {}", kind.name, kind.description);
            }
        }
        Ok(lines)
    }

    pub(super) fn forget_subagent_types_of(&self, plugin: &str) {
        self.state().subagent_types.retain(|kind| kind.plugin.as_deref() != Some(plugin));
    }

    /// `$.agent.register`, or without `spec` the `dispose` of that.
    pub(super) fn register_subagent(
        &self,
        plugin: &str,
        name: &str,
        spec: Option<&Json>,
    ) -> Result<Json, String> {
        let name = format!("{plugin}:{name}");
        let types = &mut self.state().subagent_types;
        types.retain(|kind| kind.name != name);
        let Some(spec) = spec else { return Ok(Json::Null) };
        if types.len() >= MOST_REGISTERED {
            return Err(format!("a session can have {MOST_REGISTERED} types of subagent"));
        }
        let instructions = spec["prompt"].as_str().unwrap_or_default();
        types.push(Arc::new(SubagentType::of_plugin(plugin, name.clone(), spec, instructions)));
        Ok(json!({ "agent": name }))
    }
}
