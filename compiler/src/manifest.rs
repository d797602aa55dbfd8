//! A plugin's manifest, and the hooks files that make it a Mod.

use modrail_bus::spelling::nearest;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::reader::{self, Reader};
use crate::text;

pub(crate) const CLAUDE_MANIFEST: &str = ".claude-plugin/plugin.json";
pub(crate) const QWEN_MANIFEST: &str = "qwen-extension.json";
const AGENT_PLUGINS_MANIFEST: &str = "plugin.json";
pub(crate) const DEFAULT_HOOKS: &str = "hooks/hooks.json";

/// The parts that not every plugin needs stay JSON, so that they can be wrong where nothing uses them.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Manifest {
    #[serde(skip)]
    pub file: &'static str,
    pub name: String,
    #[serde(default)]
    pub version: Json,
    #[serde(default)]
    hooks: Json,
    #[serde(default)]
    pub user_config: Json,
    #[serde(default)]
    pub dependencies: Json,
    #[serde(default)]
    pub commands: Json,
    #[serde(default)]
    pub skills: Json,
    #[serde(default)]
    pub agents: Json,
}

#[derive(Debug, Deserialize)]
struct HooksFile {
    #[serde(default)]
    modules: Vec<String>,
}

/// A module that exports `register`.
#[derive(Debug, Clone, serde::Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The hooks file that names it.
    pub named_by: String,
    /// The path as written there.
    pub specifier: String,
}

fn read_json(reader: &Reader, path: &str) -> Result<Option<Json>, String> {
    let parse = |source: String| text::parse_json(&source).map_err(|why| format!("{path} {why}"));
    reader.read(path)?.map(parse).transpose()
}

/// A hooks file that only nearly names its modules would leave its guards off.
fn check_hooks_file(path: &str, json: &Json) -> Result<(), String> {
    let mut keys = json.as_object().into_iter().flat_map(Map::keys);
    let is_misspelt = |key: &&String| *key != "modules" && nearest(key, ["modules"]).is_some();
    match keys.find(is_misspelt) {
        Some(key) => Err(format!("{path}: `{key}` is not known; did you mean `modules`?")),
        None if json["hooks"].get("modules").is_some() => {
            Err(format!("{path}: `modules` belongs beside `hooks`, and not inside it"))
        }
        None => Ok(()),
    }
}

impl Manifest {
    pub fn read(reader: &Reader) -> Result<Self, String> {
        for file in [CLAUDE_MANIFEST, QWEN_MANIFEST, AGENT_PLUGINS_MANIFEST] {
            let Some(json) = read_json(reader, file)? else { continue };
            let schema = json["$schema"].as_str().unwrap_or_default();
            if file == AGENT_PLUGINS_MANIFEST && !schema.contains("agent-plugins.org") {
                continue;
            }
            let manifest: Self = text::typed(&json).map_err(|why| format!("{file}: {why}"))?;
            let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c);
            let name = &manifest.name;
            if !name.starts_with(char::is_alphanumeric)
                || !name.chars().all(is_allowed)
                || name.len() > 128
            {
                return Err(format!(
                    "{file}: the name {name:?} must start with a letter or digit, and have at most 128 letters, digits, `.`, `_` and `-`"
                ));
            }
            return Ok(Self { file, ..manifest });
        }
        Err(format!(
            "it has no manifest; add {CLAUDE_MANIFEST} with at least {{ \"name\": \"my-mod\" }}"
        ))
    }

    /// The Mod's entry modules. An ordinary extension has none.
    pub fn entries(&self, reader: &Reader) -> Result<Vec<Entry>, String> {
        if self.file == AGENT_PLUGINS_MANIFEST {
            return Ok(Vec::new());
        }
        if !(self.version.is_null() || self.version.is_string()) {
            return Err(format!("{}: `version` must be a string, such as \"1.0.0\"", self.file));
        }
        let declared = match &self.hooks {
            Json::Null => &[],
            Json::Array(several) => several.as_slice(),
            one => std::slice::from_ref(one),
        };
        let mut files: Vec<(String, Json)> = Vec::new();
        for hooks in declared {
            match hooks {
                Json::Object(inline) => {
                    check_hooks_file(self.file, hooks)?;
                    files.push((self.file.to_owned(), inline_hooks(inline)));
                }
                Json::String(path) => {
                    // A path outside the plugin is left to the host's classic hook loader.
                    let Some(path) = reader::join("", path) else { continue };
                    let missing =
                        || format!("{}: `hooks` names {path}, which does not exist", self.file);
                    let json = read_json(reader, &path)?.ok_or_else(missing)?;
                    files.push((path, json));
                }
                _ => return Err(format!("{}: `hooks` must be a path or an object", self.file)),
            }
        }
        let uses_default = self.file == CLAUDE_MANIFEST || !self.hooks.is_string();
        if uses_default && files.iter().all(|(path, _)| path != DEFAULT_HOOKS) {
            files.extend(
                read_json(reader, DEFAULT_HOOKS)?.map(|json| (DEFAULT_HOOKS.to_owned(), json)),
            );
        }
        let mut entries = Vec::new();
        for (path, json) in files {
            check_hooks_file(&path, &json)?;
            let HooksFile { modules } =
                text::typed(&json).map_err(|why| format!("{path}: {why}"))?;
            entries.extend(
                modules.into_iter().map(|specifier| Entry { named_by: path.clone(), specifier }),
            );
        }
        Ok(entries)
    }
}

/// Whether the usual hooks file, or the manifest itself, has hooks that are commands for a shell.
pub(crate) fn has_shell_hooks(manifest: &Manifest, reader: &Reader) -> bool {
    let file = read_json(reader, DEFAULT_HOOKS).ok().flatten().unwrap_or_default();
    let mut events =
        [&file["hooks"], &manifest.hooks].into_iter().filter_map(Json::as_object).flatten();
    events.any(|(name, hooks)| {
        name != "modules" && hooks.as_array().is_some_and(|hooks| !hooks.is_empty())
    })
}

/// Inline hooks are classic ones, unless they list modules, which are then relative to the manifest.
fn inline_hooks(inline: &Map<String, Json>) -> Json {
    inline
        .iter()
        .filter(|(key, _)| *key == "modules")
        .map(|(k, v)| (k.clone(), v.clone()))
        .collect()
}
