//! One of the host's tools, and how it maps onto one of Claude Code's.

use std::collections::BTreeMap;
use std::sync::Arc;

use modrail_bus::tool::{Standard, ToolAlias, Translation};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

/// A tool of the host. If it is a [`Standard`] one, Mods see it as they would in Claude Code.
///
/// ```
/// use modrail::{Standard, Tool};
/// let view = Tool::new("view").standard(Standard::Read);
/// assert!(view.check().unwrap_err().to_string().contains("file_path"));
/// assert!(view.argument("path", "file_path").check().is_ok());
/// ```
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Tool {
    /// What the host's model calls it.
    pub name: String,
    /// What it does.
    #[serde(default)]
    pub description: String,
    /// The JSON Schema of its arguments, if the host has one.
    pub input_schema: Option<Json>,
    /// The standard tool that it is.
    pub standard: Option<Standard>,
    /// The standard tool's name for each argument, by the host's name.
    #[serde(default)]
    pub arguments: BTreeMap<String, String>,
}

impl Tool {
    /// A tool that Mods know by the host's name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Gives it the description and the schema that the model is offered.
    pub fn described(self, description: impl Into<String>, input_schema: Json) -> Self {
        Self { description: description.into(), input_schema: Some(input_schema), ..self }
    }

    /// Maps it onto a standard tool. Each argument that that one requires must be in the schema
    /// under the same name, or be named with [`Self::argument`].
    pub fn standard(self, standard: Standard) -> Self {
        Self { standard: Some(standard), ..self }
    }

    /// Says which of the standard tool's arguments one of the host's is.
    pub fn argument(mut self, own: &str, standard: &str) -> Self {
        self.arguments.insert(own.to_owned(), standard.to_owned());
        self
    }

    /// Fails if a guard on the standard tool would read a wrong or a missing argument.
    pub fn check(&self) -> Result<(), crate::Error> {
        let fault = |why| Err(crate::Error::Config(format!("the tool {}: {why}", self.name)));
        let Some(standard) = self.standard else {
            return if self.arguments.is_empty() {
                Ok(())
            } else {
                fault("it maps arguments, but names no standard tool".to_owned())
            };
        };
        let declared =
            self.input_schema.as_ref().and_then(|schema| schema["properties"].as_object());
        let names: Vec<_> = standard.parameters().map(|parameter| parameter.name).collect();
        for (own, mapped) in &self.arguments {
            if !names.contains(&mapped.as_str()) {
                let (tool, known) = (standard.name(), names.join(", "));
                return fault(format!("{tool} has no argument `{mapped}`, only {known}"));
            }
            if declared.is_some_and(|declared| !declared.contains_key(own)) {
                return fault(format!("it has no argument `{own}` to map onto `{mapped}`"));
            }
            if self.arguments.values().filter(|other| *other == mapped).count() > 1 {
                return fault(format!("two of its arguments are mapped onto `{mapped}`"));
            }
            if own != mapped && self.arguments.get(mapped).is_some_and(|onward| onward != own) {
                return fault(format!("`{mapped}` is mapped both from and onto; rename one"));
            }
        }
        for required in standard.parameters().filter(|parameter| parameter.is_required) {
            let is_mapped = self.arguments.values().any(|mapped| mapped == required.name);
            let is_own = declared.is_some_and(|declared| declared.contains_key(required.name))
                && !self.arguments.contains_key(required.name);
            if !is_mapped && !is_own {
                let (tool, name) = (standard.name(), required.name);
                return fault(format!("{tool} needs `{name}`; say which of its arguments that is"));
            }
        }
        Ok(())
    }

    /// The name by which Mods know it.
    pub(crate) fn name_for_mods(&self) -> &str {
        self.standard.map_or(&self.name, |standard| standard.name())
    }

    /// Gives the host's arguments their standard names, or the standard ones the host's. Names are
    /// swapped, so the way back is the same and no argument is lost.
    pub(crate) fn swap_names(&self, input: &Arc<Json>) -> Arc<Json> {
        let swapped = |key: &String| {
            let mut pairs =
                self.arguments.iter().flat_map(|(own, mapped)| [(own, mapped), (mapped, own)]);
            pairs.find(|(one, other)| *one == key && one != other).map(|(_, other)| other)
        };
        match input.as_object() {
            Some(fields) if fields.keys().any(|key| swapped(key).is_some()) => {
                let renamed = |(key, value): (&String, &Json)| {
                    (swapped(key).unwrap_or(key).clone(), value.clone())
                };
                Arc::new(fields.iter().map(renamed).collect())
            }
            _ => Arc::clone(input),
        }
    }

    /// How a Mod that is written to the host's names knows it.
    pub(crate) fn alias(&self) -> Option<ToolAlias> {
        let standard = self.standard.filter(|standard| standard.name() != self.name)?;
        let alias = ToolAlias::of_standard(standard, &self.name);
        Some(self.arguments.iter().fold(alias, |alias, (own, mapped)| alias.argument(mapped, own)))
    }
}
