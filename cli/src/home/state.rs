//! `state.json`: which plugins are installed, which folders are trusted, and what was granted.
//!
//! It is the only record of these, and it is replaced whole. A plugin's files are copied before it
//! names them and removed after it stops doing so, so an interruption leaves the old state intact.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use modrail::{Grants, Settings};
use serde::{Deserialize, Serialize};

use super::Home;
use crate::save;

const FORMAT_VERSION: u64 = 2;
const RESET: &str =
    "mend it, or remove it to forget the installed plugins, trusted folders and saved grants";
/// Only folders with this prefix are ours to remove.
pub const COPY_PREFIX: &str = "copy-";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    version: u64,
    pub extensions: BTreeMap<String, Installation>,
    pub trusted: Vec<PathBuf>,
    /// What the user has answered "always" to, for Mods that are run from a folder.
    folder_grants: Vec<FolderGrants>,
    /// Version 1 kept such answers by name alone. These are the ones that no installation has.
    #[serde(rename = "grants", skip_serializing_if = "BTreeMap::is_empty")]
    pub ownerless_grants: BTreeMap<String, Grants>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installation {
    /// Inside `extensions`. Each installation gets a new one.
    pub folder: String,
    pub enabled: bool,
    /// The folder that it was copied from. Version 1 did not record that.
    #[serde(default)]
    pub source: Option<String>,
    /// What the user has answered "always" to.
    #[serde(default)]
    pub grants: Grants,
}

#[derive(Debug, Serialize, Deserialize)]
struct FolderGrants {
    folder: String,
    name: String,
    grants: Grants,
}

/// The Mod that an answer of the user belongs to. Another with the same name has no part in it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Owner {
    /// The installation that has this copy.
    Installed { copy: String },
    /// The Mod of this name in this real folder.
    Folder { folder: String, name: String },
}

/// Keeps installed plugins' files on the disk for a session, even if they are replaced meanwhile.
#[derive(Debug)]
pub struct HeldCopies {
    home: Home,
    held: Vec<(String, File)>,
}

impl Drop for HeldCopies {
    fn drop(&mut self) {
        let copies: Vec<_> = self.held.drain(..).map(|(copy, _lock)| copy).collect();
        let has_any_gone = |state: State| {
            let is_named = |copy: &String| state.extensions.values().any(|one| one.folder == *copy);
            !copies.iter().all(is_named)
        };
        if !copies.is_empty() && State::read(&self.home).is_ok_and(has_any_gone) {
            let _ = State::update(&self.home, |_| Ok(()));
        }
    }
}

impl Home {
    fn state_file(&self) -> PathBuf {
        self.path().join("state.json")
    }

    pub fn extensions_folder(&self) -> PathBuf {
        self.path().join("extensions")
    }
}

impl State {
    pub fn read(home: &Home) -> anyhow::Result<Self> {
        let file = home.state_file();
        Self::read_file(&file).with_context(|| format!("{} cannot be read", file.display()))
    }

    fn read_file(file: &Path) -> anyhow::Result<Self> {
        let Some(json) = Settings::read_file(file).map_err(|why| anyhow!("it {why}; {RESET}"))?
        else {
            return Ok(Self { version: FORMAT_VERSION, ..Self::default() });
        };
        match json["version"].as_u64() {
            None => bail!("it has no version; {RESET}"),
            Some(1..=FORMAT_VERSION) => {}
            Some(other) => bail!(
                "its format is version {other}, and this modrail reads up to {FORMAT_VERSION}; upgrade modrail"
            ),
        }
        let mut state: Self =
            serde_path_to_error::deserialize(json).map_err(|why| anyhow!("{why}; {RESET}"))?;
        if state.version == 1 {
            for (name, installation) in &mut state.extensions {
                installation.grants = state.ownerless_grants.remove(name).unwrap_or_default();
            }
        }
        Ok(Self { version: FORMAT_VERSION, ..state })
    }

    /// Applies a change under a lock, so that two commands at once lose nothing.
    pub fn update<T>(
        home: &Home,
        change: impl FnOnce(&mut Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let cannot_write = || format!("{} cannot be written", home.path().display());
        fs::create_dir_all(home.extensions_folder()).with_context(cannot_write)?;
        let lock = File::create(home.path().join("state.lock")).with_context(cannot_write)?;
        lock.lock().with_context(cannot_write)?;
        let mut state = Self::read(home)?;
        let result = change(&mut state)?;
        save::atomically(&home.state_file(), &serde_json::to_vec_pretty(&state)?)
            .with_context(cannot_write)?;
        state.remove_unused_copies(home);
        Ok(result)
    }

    /// A copy that a session holds, or that cannot be removed now, is tried again at the next change.
    fn remove_unused_copies(&self, home: &Home) {
        for entry in fs::read_dir(home.extensions_folder()).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(COPY_PREFIX)
                && self.extensions.values().all(|installed| installed.folder != name)
                && let Ok(copy) = File::open(entry.path())
                && !matches!(copy.try_lock(), Err(fs::TryLockError::WouldBlock))
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    /// Reads the state, and keeps each copy that it names from being removed.
    pub fn read_and_hold(home: &Home) -> anyhow::Result<(Self, HeldCopies)> {
        let hold = |installation: &Installation| {
            let copy = File::open(home.extensions_folder().join(&installation.folder)).ok()?;
            copy.lock_shared().is_ok().then(|| (installation.folder.clone(), copy))
        };
        let mut state = Self::read(home)?;
        while !state.extensions.is_empty() {
            let held = state.extensions.values().filter_map(hold).collect();
            // A copy goes only after the state has stopped naming it.
            let now = Self::read(home)?;
            if now.extensions == state.extensions {
                return Ok((now, HeldCopies { home: home.clone(), held }));
            }
            state = now;
        }
        Ok((state, HeldCopies { home: home.clone(), held: Vec::new() }))
    }

    /// The trusted folder that `workspace` is in.
    pub fn trusting(&self, workspace: &Path) -> Option<&Path> {
        self.trusted.iter().map(PathBuf::as_path).find(|trusted| workspace.starts_with(trusted))
    }

    /// What the user has answered "always" to for a Mod. An installation that has gone has nothing.
    pub fn grants_of(&mut self, owner: &Owner) -> Option<&mut Grants> {
        match owner {
            Owner::Installed { copy } => {
                let mut installations = self.extensions.values_mut();
                Some(&mut installations.find(|installation| installation.folder == *copy)?.grants)
            }
            Owner::Folder { folder, name } => {
                let is_its = |saved: &FolderGrants| saved.folder == *folder && saved.name == *name;
                if !self.folder_grants.iter().any(is_its) {
                    let (folder, name) = (folder.clone(), name.clone());
                    self.folder_grants.push(FolderGrants {
                        folder,
                        name,
                        grants: Grants::default(),
                    });
                }
                Some(&mut self.folder_grants.iter_mut().find(|saved| is_its(saved))?.grants)
            }
        }
    }
}
