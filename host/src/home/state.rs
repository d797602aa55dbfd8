//! `state.json`: which plugins are installed, which folders are trusted, and what was granted.
//!
//! It is the only record of these, and it is replaced whole. A plugin's files are copied before it
//! names them and removed after it stops doing so, so an interruption leaves the old state intact.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use modrail_compiler::{Grants, Settings};
use serde::{Deserialize, Serialize};

use super::{Home, HomeError, save_atomically};

const FORMAT_VERSION: u64 = 2;
const RESET: &str =
    "mend it, or remove it to forget the installed plugins, trusted folders and saved grants";

/// What the home records.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    version: u64,
    /// The installed plugins, by name.
    pub extensions: BTreeMap<String, Installation>,
    /// The folders in and under which installed Mods run.
    pub trusted: Vec<PathBuf>,
    /// Where each marketplace comes from, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub marketplaces: BTreeMap<String, Origin>,
    /// What the user has answered "always" to, for Mods that are run from a folder.
    folder_grants: Vec<FolderGrants>,
    /// Version 1 kept such answers by name alone. These are the ones that no installation has.
    #[serde(rename = "grants", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) ownerless_grants: BTreeMap<String, Grants>,
}

/// One installed plugin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Installation {
    /// Its copy, inside `extensions`. Each installation gets a new one.
    pub folder: String,
    /// Whether it loads.
    pub enabled: bool,
    /// Where it came from. Version 1 did not record that.
    #[serde(default)]
    pub origin: Option<Origin>,
    /// What the user has allowed it.
    #[serde(default)]
    pub grants: Grants,
}

/// Where a plugin or a marketplace came from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Origin {
    /// A real folder, or the URL of a git repository.
    pub location: String,
    /// Whether it is such a URL.
    pub is_git: bool,
    /// The branch, tag or commit that was asked for.
    pub reference: Option<String>,
    /// The folder inside the repository.
    pub subfolder: Option<String>,
    /// The commit that was installed.
    pub commit: Option<String>,
    /// The marketplace that lists it.
    pub marketplace: Option<String>,
    /// Its name there, if that is known.
    pub listing: Option<String>,
    /// Whether it is Claude Code's copy, in which case the location is its `NAME@MARKETPLACE`.
    pub is_imported: bool,
}

impl Origin {
    /// Whether both are versions of one plugin. One from elsewhere is another, whatever its name.
    pub fn is_same_place(&self, other: &Self) -> bool {
        let folder = |origin: &Self| -> PathBuf {
            let parts = Path::new(origin.subfolder.as_deref().unwrap_or_default()).components();
            parts.filter(|part| *part != std::path::Component::CurDir).collect()
        };
        self.location == other.location && folder(self) == folder(other)
    }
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
    /// An installed one.
    Installed {
        /// Its [`Installation::folder`].
        copy: String,
    },
    /// One that is run from a folder.
    Folder {
        /// The real folder.
        folder: String,
        /// The name in its manifest.
        name: String,
    },
}

impl Owner {
    /// The owner of a plugin that is run from its own folder.
    pub fn of_folder(plugin: &crate::Plugin) -> Self {
        let folder = plugin.root().canonicalize().unwrap_or_else(|_| plugin.root().to_owned());
        Self::Folder { folder: folder.to_string_lossy().into_owned(), name: plugin.name().into() }
    }
}

fn read_state(file: &Path) -> Result<State, String> {
    let Some(json) = Settings::read_file(file).map_err(|why| format!("it {why}; {RESET}"))? else {
        return Ok(State { version: FORMAT_VERSION, ..State::default() });
    };
    match json["version"].as_u64() {
        None => return Err(format!("it has no version; {RESET}")),
        Some(1..=FORMAT_VERSION) => {}
        Some(other) => {
            return Err(format!(
                "its format is version {other}, and this modrail reads up to {FORMAT_VERSION}; upgrade modrail"
            ));
        }
    }
    let mut state: State =
        serde_path_to_error::deserialize(json).map_err(|why| format!("{why}; {RESET}"))?;
    if state.version == 1 {
        for (name, installation) in &mut state.extensions {
            installation.grants = state.ownerless_grants.remove(name).unwrap_or_default();
        }
    }
    Ok(State { version: FORMAT_VERSION, ..state })
}

impl Home {
    fn state_file(&self) -> PathBuf {
        self.path().join("state.json")
    }

    /// What it records now.
    pub fn state(&self) -> Result<State, HomeError> {
        let file = self.state_file();
        read_state(&file).map_err(|why| HomeError::Unreadable { file, why })
    }

    /// Applies a change under a lock. If the change fails, nothing is written.
    pub fn update<T, E: From<HomeError>>(
        &self,
        change: impl FnOnce(&mut State) -> Result<T, E>,
    ) -> Result<T, E> {
        let _lock = self.lock()?;
        let mut state = self.state()?;
        let result = change(&mut state)?;
        let text = serde_json::to_vec_pretty(&state).map_err(std::io::Error::other);
        text.and_then(|text| save_atomically(&self.state_file(), &text))
            .map_err(HomeError::unwritable(self.path()))?;
        self.remove_unused_copies(&state);
        Ok(result)
    }

    /// Saves that the user has allowed a Mod something for good.
    pub fn save_grants(&self, owner: &Owner, grants: &Grants) -> Result<(), HomeError> {
        self.update(|state| {
            let gone = || HomeError::NotInstalled("its Mod".to_owned());
            state.grants_of(owner).ok_or_else(gone)?.add(grants);
            if let Owner::Folder { name, .. } = owner {
                state.ownerless_grants.remove(name);
            }
            Ok(())
        })
    }
}

impl State {
    /// The trusted folder that `workspace` is in.
    pub fn trusting(&self, workspace: &Path) -> Option<&Path> {
        self.trusted.iter().map(PathBuf::as_path).find(|trusted| workspace.starts_with(trusted))
    }

    /// The installed plugin of this name.
    pub fn installation(&mut self, name: &str) -> Result<&mut Installation, HomeError> {
        self.extensions.get_mut(name).ok_or_else(|| HomeError::NotInstalled(name.to_owned()))
    }

    /// What the user has allowed a Mod. An installation that has gone has nothing.
    pub fn grants_of(&mut self, owner: &Owner) -> Option<&mut Grants> {
        match owner {
            Owner::Installed { copy } => {
                let mut installations = self.extensions.values_mut();
                Some(&mut installations.find(|installation| installation.folder == *copy)?.grants)
            }
            Owner::Folder { folder, name } => {
                let is_its = |saved: &FolderGrants| saved.folder == *folder && saved.name == *name;
                if !self.folder_grants.iter().any(is_its) {
                    self.folder_grants.push(FolderGrants {
                        folder: folder.clone(),
                        name: name.clone(),
                        grants: Grants::default(),
                    });
                }
                Some(&mut self.folder_grants.iter_mut().find(|saved| is_its(saved))?.grants)
            }
        }
    }
}
