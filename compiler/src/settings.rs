//! Settings files, and which of them wins.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use modrail_bus::hooks::ToolNames;
use modrail_bus::spelling;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use crate::grants::Grants;
use crate::plugin::{INLINE, Plugin};
use crate::text;

const FILE_LIMIT: u64 = 4 << 20;
const TOP_KEYS: [&str; 5] =
    ["disableAllHooks", "experimental", "permissions", "pluginConfigs", "slashCommands"];
const PLUGIN_KEYS: [&str; 5] = ["grants", "optional", "options", "required", "toolNames"];

/// Where settings come from, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// An administrator's defaults.
    SystemDefaults,
    /// The user's own.
    User,
    /// A project's. Add them only if the workspace is trusted. Its `pluginConfigs` never count.
    Workspace,
    /// An administrator's overrides.
    System,
}

/// Settings cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {message}")]
#[non_exhaustive]
pub struct SettingsError {
    /// The file, or the scope if the settings came from no file.
    pub origin: String,
    /// What is wrong.
    pub message: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Known {
    experimental: Experimental,
    disable_all_hooks: Option<bool>,
    slash_commands: SlashCommands,
    plugin_configs: BTreeMap<String, PluginConfig>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(expecting = "an object")]
struct Experimental {
    mods: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, expecting = "an object")]
struct SlashCommands {
    disabled: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub(crate) struct PluginConfig {
    pub tool_names: Option<ToolNames>,
    pub options: Map<String, Json>,
    pub required: Option<bool>,
    pub optional: Option<bool>,
    pub grants: Grants,
}

/// Hosts add keys of their own, so only one that is nearly a known key is refused.
fn refuse_misspelt(object: &Json, known: &[&str]) -> Result<(), String> {
    let keys = object.as_object().into_iter().flat_map(Map::keys);
    keys.filter(|key| !known.contains(&key.as_str())).try_for_each(|key| {
        let nearest = |key| spelling::nearest(key, known.iter().copied());
        let dotted = key.split_once('.').and_then(|(head, rest)| Some((nearest(head)?, rest)));
        match (nearest(key), dotted) {
            (Some(name), _) => Err(format!("`{key}` is no setting; did you mean `{name}`?")),
            (None, Some((name, rest))) => {
                Err(format!(r#"`{key}` is no setting; nest it, as in "{name}": {{ "{rest}": … }}"#))
            }
            (None, None) => Ok(()),
        }
    })
}

/// Refuses what would otherwise silently leave a guard or a grant without effect.
fn check(known: &Known, whole: &Json) -> Result<(), String> {
    refuse_misspelt(whole, &TOP_KEYS)?;
    for (parent, key) in [("experimental", "mods"), ("slashCommands", "disabled")] {
        refuse_misspelt(&whole[parent], &[key]).map_err(|why| format!("{parent}: {why}"))?;
    }
    known.plugin_configs.iter().try_for_each(|(name, config)| {
        refuse_misspelt(&whole["pluginConfigs"][name], &PLUGIN_KEYS)
            .and_then(|()| config.grants.check_paths())
            .map_err(|why| format!("pluginConfigs.{name}: {why}"))
    })
}

#[derive(Debug, Clone)]
struct Source {
    origin: String,
    known: Known,
    whole: Json,
    /// Whether it is a workspace's, and had `pluginConfigs`.
    has_ignored_configs: bool,
}

/// The keys of `pluginConfigs` that name a plugin, weakest first.
fn keys_of(name: &str, marketplace: &str) -> Vec<String> {
    let bare = (marketplace == INLINE).then(|| name.to_owned());
    bare.into_iter().chain([format!("{name}@{marketplace}")]).collect()
}

fn is_named_by(plugin: &Plugin, key: &str) -> bool {
    keys_of(plugin.name(), &plugin.marketplace).iter().any(|own| own == key)
}

/// The settings of every scope. They are read once: later edits need a new session.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    sources: BTreeMap<Scope, Source>,
}

impl Settings {
    /// Sets one scope from a JSON file, which may have comments. A missing file sets nothing.
    pub fn with_file(self, scope: Scope, path: impl AsRef<Path>) -> Result<Self, SettingsError> {
        let origin = path.as_ref().display().to_string();
        match Self::read_file(path.as_ref()) {
            Ok(None) => Ok(self),
            Ok(Some(json)) => self.add(scope, origin, json),
            Err(why) => Err(SettingsError { origin, message: format!("the file {why}") }),
        }
    }

    /// Reads a file as [`Self::parse_file`] does, unless there is none. A link that leads nowhere
    /// is an error, since the rules that it led to would be missing.
    pub fn read_file(path: &Path) -> Result<Option<Json>, String> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(FILE_LIMIT + 1).read_to_end(&mut bytes));
        match read {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                let deepest = path.ancestors().find(|place| place.symlink_metadata().is_ok());
                match deepest.filter(|place| !place.exists()) {
                    Some(link) => Err(format!(
                        "cannot be read, since the link {} leads nowhere; mend the link, or remove it",
                        link.display()
                    )),
                    None => Ok(None),
                }
            }
            Err(error) => Err(format!("cannot be read: {error}")),
            Ok(length) if length as u64 > FILE_LIMIT => Err("is larger than 4 MiB".to_owned()),
            Ok(_) => Self::parse_file(&bytes).map(Some),
        }
    }

    /// Reads a JSON object as a settings file is read, for a host's own files. An error is said of
    /// the file, such as "is not valid JSON".
    pub fn parse_file(bytes: &[u8]) -> Result<Json, String> {
        let source = text::decode(bytes)?;
        text::refuse_repeated_keys(&source).and_then(|()| text::parse_json(&source))
    }

    /// Sets one scope.
    pub fn with(self, scope: Scope, settings: Json) -> Result<Self, SettingsError> {
        self.add(scope, format!("{scope:?} settings"), settings)
    }

    fn add(mut self, scope: Scope, origin: String, mut whole: Json) -> Result<Self, SettingsError> {
        let has_ignored_configs = scope == Scope::Workspace
            && whole.as_object_mut().and_then(|keys| keys.shift_remove("pluginConfigs")).is_some();
        match text::typed(&whole).and_then(|known| check(&known, &whole).map(|()| known)) {
            Ok(known) => {
                self.sources.insert(scope, Source { origin, known, whole, has_ignored_configs })
            }
            Err(message) => return Err(SettingsError { origin, message }),
        };
        Ok(self)
    }

    fn known(&self) -> impl DoubleEndedIterator<Item = &Known> {
        self.sources.values().map(|source| &source.known)
    }

    /// Whether `experimental.mods` is on.
    pub fn opts_in(&self) -> bool {
        self.known().rev().find_map(|known| known.experimental.mods) == Some(true)
    }

    /// Whether `disableAllHooks` is on. A workspace cannot turn it off, and cannot turn it on
    /// while a Mod is `required`, since that would remove a guard.
    pub fn disables_all_hooks(&self) -> bool {
        let mut configs = self.known().flat_map(|known| known.plugin_configs.values());
        let has_guard = configs.any(|config| config.required == Some(true));
        let said = |(scope, source): (&Scope, &Source)| {
            let counts = |is_on: &bool| *scope != Scope::Workspace || (*is_on && !has_guard);
            source.known.disable_all_hooks.filter(counts)
        };
        self.sources.iter().rev().find_map(said) == Some(true)
    }

    /// `slashCommands.disabled` of all scopes together.
    pub fn disabled_commands(&self) -> Vec<String> {
        self.known().flat_map(|known| known.slash_commands.disabled.clone()).collect()
    }

    /// Whether `slashCommands.disabled` names a command. A host asks this of its own commands.
    pub fn disables_command(&self, name: &str) -> bool {
        modrail_bus::commands::is_disabled(name, &self.disabled_commands())
    }

    /// A key of the host's own, from each scope that has it, weakest first.
    pub fn each<T: DeserializeOwned>(&self, key: &str) -> Result<Vec<T>, SettingsError> {
        let read = |source: &Source| {
            let fail = |why| SettingsError {
                origin: source.origin.clone(),
                message: format!("{key}: {why}"),
            };
            Some(text::typed(source.whole.get(key)?).map_err(fail))
        };
        self.sources.values().filter_map(read).collect()
    }

    /// One scope's settings as they were written, if it has any.
    pub fn of_scope(&self, scope: Scope) -> Option<&Json> {
        self.sources.get(&scope).map(|source| &source.whole)
    }

    /// Gives the text of a settings file with one key set, or without a value removed. All else
    /// stays as it is, comments included.
    pub fn edit_file(source: &[u8], path: &[&str], value: Option<&Json>) -> Result<String, String> {
        text::with_key(&text::decode(source)?, path, value)
    }

    /// The keys of `pluginConfigs` that are `required`, and that name none of `plugins`.
    pub fn required_beside(&self, plugins: &[Plugin]) -> Vec<&str> {
        let configs = self.known().flat_map(|known| &known.plugin_configs);
        let last_word: BTreeMap<_, _> =
            configs.filter_map(|(key, config)| Some((key, config.required?))).collect();
        let is_there = |key: &String| plugins.iter().any(|plugin| is_named_by(plugin, key));
        let absent =
            last_word.into_iter().filter(|(key, is_required)| *is_required && !is_there(key));
        absent.map(|(key, _)| key.as_str()).collect()
    }

    /// Says of each part of `pluginConfigs` that looks meant for `plugins`, but does nothing, why not.
    pub(crate) fn without_effect(&self, plugins: &[Plugin]) -> Vec<String> {
        let mut found = Vec::new();
        for Source { origin, whole, has_ignored_configs, .. } in self.sources.values() {
            if *has_ignored_configs {
                found.push(format!(
                    "{origin}: a workspace's pluginConfigs do not count; move them to your own settings"
                ));
            }
            for (key, config) in whole["pluginConfigs"].as_object().into_iter().flatten() {
                if plugins.iter().any(|plugin| is_named_by(plugin, key)) {
                    let keys = config.as_object().into_iter().flat_map(Map::keys);
                    found.extend(keys.filter(|key| !PLUGIN_KEYS.contains(&key.as_str())).map(
                        |unknown| {
                            let known = PLUGIN_KEYS.join(", ");
                            format!("{origin}: pluginConfigs.{key}.{unknown} is none of {known}")
                        },
                    ));
                    continue;
                }
                let name = key.split('@').next().unwrap_or_default();
                let meant = spelling::nearest(name, plugins.iter().map(Plugin::name));
                let unconfigured =
                    plugins.iter().find(|plugin| Some(plugin.name()) == meant).filter(|plugin| {
                        let mut keys = self.known().flat_map(|known| known.plugin_configs.keys());
                        !keys.any(|key| is_named_by(plugin, key))
                    });
                found.extend(unconfigured.map(|plugin| {
                    let meant = &keys_of(plugin.name(), &plugin.marketplace)[0];
                    format!("{origin}: pluginConfigs.{key} names no plugin here; did you mean `{meant}`?")
                }));
            }
        }
        found
    }

    /// One plugin's entry of `pluginConfigs`, merged key by key.
    pub(crate) fn plugin_config(&self, plugin: &Plugin) -> PluginConfig {
        self.config_of(plugin.name(), &plugin.marketplace)
    }

    pub(crate) fn config_of(&self, name: &str, marketplace: &str) -> PluginConfig {
        let keys = keys_of(name, marketplace);
        let configs = self
            .known()
            .flat_map(|known| keys.iter().filter_map(|key| known.plugin_configs.get(key)));
        configs.fold(PluginConfig::default(), |mut merged, config| {
            merged.options.extend(config.options.clone());
            merged.grants.add(&config.grants);
            merged.tool_names = config.tool_names.or(merged.tool_names);
            // The two flags are one choice, so a stronger scope's `required` ends a weaker `optional`.
            if config.required == Some(true) || config.optional == Some(true) {
                (merged.required, merged.optional) = (None, None);
            }
            merged.required = config.required.or(merged.required);
            merged.optional = config.optional.or(merged.optional);
            merged
        })
    }
}
