//! `$.config`: a Mod's own options. Another's may be secrets, so they are neither listed nor set.

use modrail_bus::Value;
use modrail_compiler::{Plugin, Scope};
use serde_json::{Value as Json, json};

use super::Mods;
use super::tools::provider;
use crate::Notice;

impl Mods {
    fn plugin_named(&self, name: &str) -> Option<&Plugin> {
        self.shared.plugins.iter().find(|plugin| plugin.name() == name)
    }

    fn is_locked(&self, plugin: &str, option: &str) -> bool {
        let overrides = self.settings().of_scope(Scope::System);
        let is_overridden =
            overrides.is_some_and(|all| !all["pluginConfigs"][plugin]["options"][option].is_null());
        is_overridden || !self.config().uses_home
    }

    pub(super) fn list_options(&self, plugin: &str) -> Json {
        let planned = self.session().shared().mods.iter().find(|planned| planned.name() == plugin);
        let loaded = planned.map_or(&Value::Undefined, |planned| &planned.options);
        let declared =
            self.plugin_named(plugin).and_then(|plugin| plugin.declared_options().as_object());
        let row = |(option, field): (&String, &Json)| {
            let key = format!("{plugin}.{option}");
            let kind = match field["type"].as_str() {
                _ if field["options"].is_array() => "choice",
                Some(kind @ ("boolean" | "number")) => kind,
                _ => "text",
            };
            let value = self.state().changed_options.get(&key).cloned();
            let mut row = json!({
                "key": key,
                "label": field["title"],
                "description": field["description"],
                "kind": kind,
                "value": value.unwrap_or_else(|| loaded.get(option).to_json()),
                "provider": provider(Some(plugin)),
                "isLocked": self.is_locked(plugin, option),
            });
            if let Some(options) = field.get("options") {
                row["options"] = options.clone();
            }
            row
        };
        declared
            .into_iter()
            .flatten()
            .filter(|(_, field)| field["sensitive"] != true)
            .map(row)
            .collect()
    }

    /// Saves an option in the user's settings. It blocks.
    pub(super) fn set_option(&self, plugin: &str, key: &str, value: &Json) -> Result<(), String> {
        let own = key.strip_prefix(plugin).and_then(|rest| rest.strip_prefix('.'));
        let (Some(option), Some(opened)) = (own, self.plugin_named(plugin)) else {
            return Err(format!("{plugin} can set only its own options, as `{plugin}.NAME`"));
        };
        opened.check_option(option, value).map_err(|error| error.message)?;
        if self.is_locked(plugin, option) {
            return Err(format!("`{key}` is locked"));
        }
        let path = ["pluginConfigs", plugin, "options", option];
        self.shared.home.set_setting(&path, Some(value)).map_err(|error| error.to_string())?;
        self.state().changed_options.insert(key.to_owned(), value.clone());
        self.notify(Notice::Invalidated("config.list".to_owned()));
        Ok(())
    }
}
