//! A Mod as its author's tools see it: alone, with no settings.

use modrail_bus::Value;
use modrail_bus::hooks::Tier;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::error::{LoadError, LoadStage};
use crate::graph::Sources;
use crate::manifest::Entry;
use crate::options;
use crate::plan::PlannedMod;
use crate::plugin::{NO_MODULES, Plugin};

/// The Mod that is being tested or validated.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModUnderTest {
    /// Its name, and where its code is.
    pub sources: Sources,
    version: Option<String>,
    /// `userConfig`.
    schema: Value,
}

impl ModUnderTest {
    /// Fails if the plugin has no modules, or its `userConfig` is wrong.
    pub fn of(plugin: &Plugin) -> Result<Self, LoadError> {
        let entries = plugin.entries()?;
        if entries.is_empty() {
            return Err(plugin.error(LoadStage::Manifest, NO_MODULES));
        }
        let schema = Value::from_json(&plugin.manifest.user_config)
            .map_err(|why| plugin.error(LoadStage::Options, why.to_string()))?;
        let sources =
            Sources { plugin: plugin.name().to_owned(), root: plugin.root().into(), entries };
        Ok(Self { sources, version: plugin.version().map(str::to_owned), schema })
    }

    /// A test file, given by its path from the Mod's root, as the plugin `test`.
    pub fn test_file(&self, path: &str) -> Sources {
        let entry = Entry { named_by: "the test run".to_owned(), specifier: format!("./{path}") };
        Sources { plugin: "test".to_owned(), root: self.sources.root.clone(), entries: vec![entry] }
    }

    /// The Mod with these values for its options. With `None`, a required one may be missing.
    pub fn planned(
        &self,
        tier: Tier,
        given: Option<&Value>,
        allows_sensitive: bool,
    ) -> Result<PlannedMod, LoadError> {
        let name = &self.sources.plugin;
        let mut schema = self.schema.to_json();
        if given.is_none() {
            let fields = schema.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
            fields.filter_map(Json::as_object_mut).for_each(|field| drop(field.remove("required")));
        }
        let stored =
            given.and_then(|given| given.to_json().as_object().cloned()).unwrap_or_default();
        let options = options::resolve(name, &schema, stored, allows_sensitive)
            .map_err(|why| LoadError::new(name, LoadStage::Options, why))?;
        Ok(PlannedMod {
            options,
            version: self.version.clone(),
            ..PlannedMod::bare(self.sources.clone(), tier)
        })
    }

    /// A plugin that a test defines beside the Mod. Its program is made apart.
    pub fn inline(&self, name: &str, tier: Tier) -> PlannedMod {
        let sources = Sources {
            plugin: name.to_owned(),
            root: self.sources.root.clone(),
            entries: Vec::new(),
        };
        PlannedMod::bare(sources, tier)
    }
}
