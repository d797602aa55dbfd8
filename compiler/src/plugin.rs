//! A plugin folder whose manifest has been read.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use modrail_bus::hooks::Tier;
use modrail_bus::profile::Limits;

use crate::error::{LoadError, LoadStage};
use crate::graph::is_module_name;
use crate::manifest::{CLAUDE_MANIFEST, DEFAULT_HOOKS, Entry, Manifest, QWEN_MANIFEST};
use crate::reader::Reader;

pub(crate) const NO_MODULES: &str =
    r#"it has no modules; add hooks/hooks.json with { "modules": ["./register.ts"] }"#;

/// The marketplace of a plugin that came from none.
pub(crate) const INLINE: &str = "inline";

/// A Mod, or an ordinary extension that a Mod may depend on.
#[derive(Clone)]
pub struct Plugin {
    root: PathBuf,
    pub(crate) manifest: Manifest,
    entries: Result<Vec<Entry>, String>,
    pub(crate) marketplace: String,
    pub(crate) tier: Tier,
    stamp: Option<Stamp>,
    has_shell_hooks: bool,
    is_enabled: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

/// The manifest's size and times, which change when a plugin is installed again.
type Stamp = (u64, Option<SystemTime>, Option<SystemTime>);

fn stamp(manifest: &Path) -> Option<Stamp> {
    let metadata = manifest.symlink_metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok(), metadata.created().ok()))
}

impl Plugin {
    /// Reads the manifest and hooks file of the plugin in `folder`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, LoadError> {
        let folder = folder.as_ref();
        let fail =
            |why: String| LoadError::new(&folder.display().to_string(), LoadStage::Manifest, why);
        let opened = std::path::absolute(folder)
            .and_then(|root| Ok((Reader::open(&root, Limits::default().source.file)?, root)));
        let (reader, root) =
            opened.map_err(|error| fail(format!("the folder cannot be opened: {error}")))?;
        let manifest = Manifest::read(&reader).map_err(fail)?;
        Ok(Self {
            stamp: stamp(&root.join(manifest.file)),
            entries: manifest.entries(&reader),
            has_shell_hooks: crate::manifest::has_shell_hooks(&manifest, &reader),
            marketplace: INLINE.to_owned(),
            tier: Tier::User,
            is_enabled: None,
            manifest,
            root,
        })
    }

    /// Gives the plugin the identity `name@marketplace`, for its options and dependencies.
    #[must_use]
    pub fn in_marketplace(self, marketplace: impl Into<String>) -> Self {
        Self { marketplace: marketplace.into(), ..self }
    }

    /// Puts the plugin in another part of the chain than the user's.
    #[must_use]
    pub fn in_tier(self, tier: Tier) -> Self {
        Self { tier: tier.min(Tier::Builtin), ..self }
    }

    /// Has `is_enabled` asked before each command, which is refused once it says no.
    #[must_use]
    pub fn enabled_while(self, is_enabled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_enabled: Some(Arc::new(is_enabled)), ..self }
    }

    /// Lets commands run although the manifest has changed, for a host that reloads by itself.
    #[must_use]
    pub fn being_edited(self) -> Self {
        Self { stamp: None, ..self }
    }

    /// The name in the manifest.
    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    /// The version in the manifest.
    pub fn version(&self) -> Option<&str> {
        self.manifest.version.as_str()
    }

    /// The folder, as an absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether an import in its file `from` names a file that exists.
    pub fn can_resolve(&self, from: &str, specifier: &str) -> bool {
        crate::graph::can_resolve(self.root(), from, specifier)
    }

    /// Whether its manifest names plugins that it needs.
    pub fn has_dependencies(&self) -> bool {
        self.manifest.dependencies.as_array().is_some_and(|list| !list.is_empty())
    }

    /// Whether the plugin has modules to run, or a hooks file that is too broken to tell.
    pub fn is_mod(&self) -> bool {
        !self.entries.as_ref().is_ok_and(Vec::is_empty)
    }

    /// The manifests that can make a folder a Mod, as paths from that folder.
    pub const MANIFESTS: [&str; 2] = [CLAUDE_MANIFEST, QWEN_MANIFEST];

    /// Whether a file at this path from the plugin's folder could change the code that it runs.
    pub fn could_load(&self, path: &Path) -> bool {
        let named = self.entries.iter().flatten().map(|entry| entry.named_by.as_str());
        let mut lists = named.chain(Self::MANIFESTS).chain([DEFAULT_HOOKS]);
        let path = path.to_string_lossy().to_lowercase();
        lists.any(|list| Path::new(&list.to_lowercase()).starts_with(&path))
            || (self.is_mod() && is_module_name(&path))
    }

    /// Fails if the hooks file is broken. Opening does not, so that such a Mod can be `optional`.
    pub fn check_hooks_file(&self) -> Result<(), LoadError> {
        self.entries().map(drop)
    }

    /// The options that its manifest declares, as `userConfig`.
    pub fn declared_options(&self) -> &serde_json::Value {
        &self.manifest.user_config
    }

    /// The paths that its manifest gives as `commands`, `skills` or `agents`.
    pub fn declared_paths(&self, key: &str) -> impl Iterator<Item = &str> {
        let Manifest { commands, skills, agents, .. } = &self.manifest;
        let fields = [("commands", commands), ("skills", skills), ("agents", agents)];
        let given = fields.into_iter().find(|(name, _)| *name == key).map(|(_, given)| given);
        let paths =
            given.map(|given| given.as_array().map_or(std::slice::from_ref(given), |all| all));
        paths.into_iter().flatten().filter_map(serde_json::Value::as_str)
    }

    /// Whether it has hooks that are commands for a shell, which modrail does not run.
    pub fn has_shell_hooks(&self) -> bool {
        self.has_shell_hooks
    }

    /// Says why one of its options cannot have this value, if it cannot.
    pub fn check_option(&self, key: &str, value: &serde_json::Value) -> Result<(), LoadError> {
        crate::options::check_one(&self.manifest.user_config, key, value)
            .map_err(|why| self.error(LoadStage::Options, format!("the option `{key}` {why}")))
    }

    /// Says why it cannot load with the options that these settings give it, if it cannot.
    pub fn check_options(&self, settings: &crate::Settings) -> Result<(), LoadError> {
        let stored = settings.plugin_config(self).options;
        let resolved =
            crate::options::resolve(self.name(), &self.manifest.user_config, stored, true);
        resolved.map(drop).map_err(|why| self.error(LoadStage::Options, why))
    }

    /// The options that have no default, and must be set.
    pub fn required_options(&self) -> impl Iterator<Item = &str> {
        let fields = self.manifest.user_config.as_object().into_iter().flatten();
        fields
            .filter(|(_, field)| field["required"] == true && field["default"].is_null())
            .map(|(key, _)| key.as_str())
    }

    /// Whether the settings say by which names it knows tools.
    pub fn has_tool_names_in(&self, settings: &crate::Settings) -> bool {
        settings.plugin_config(self).tool_names.is_some()
    }

    pub(crate) fn entries(&self) -> Result<Vec<Entry>, LoadError> {
        self.entries.clone().map_err(|why| self.error(LoadStage::Manifest, why))
    }

    /// Whether it is still enabled, and still the installation that was opened.
    pub fn is_current(&self) -> bool {
        self.is_enabled.as_ref().is_none_or(|is_enabled| is_enabled())
            && (self.stamp.is_none() || stamp(&self.root.join(self.manifest.file)) == self.stamp)
    }

    pub(crate) fn error(&self, stage: LoadStage, message: impl Into<String>) -> LoadError {
        LoadError::new(self.name(), stage, message)
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plugin({}@{} in {})", self.name(), self.marketplace, self.root.display())
    }
}
