//! `state.json`: which plugins are installed, which folders are trusted, and what was granted.
//!
//! It is the only record of these, and it is replaced whole. A plugin's files are copied before it
//! names them and removed after it stops doing so, so an interruption leaves the old state intact.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use modrail::Settings;
use serde::{Deserialize, Serialize};

use super::Home;
use crate::save;

const FORMAT_VERSION: u64 = 1;
const RESET: &str =
    "mend it, or remove it to forget the installed plugins, trusted folders and saved grants";
/// Only folders with this prefix are ours to remove.
pub const COPY_PREFIX: &str = "copy-";

#[derive(Debug, Serialize, Deserialize)]
pub struct State {
    version: u64,
    #[serde(default)]
    pub extensions: BTreeMap<String, Installation>,
    #[serde(default)]
    pub trusted: Vec<PathBuf>,
    /// What the user has answered "always" to, for each plugin.
    #[serde(default)]
    pub grants: BTreeMap<String, modrail::Grants>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installation {
    /// Inside `extensions`. Each installation gets a new one.
    pub folder: String,
    pub enabled: bool,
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
        let parse = |bytes: Vec<u8>| {
            let json = Settings::parse_file(&bytes).map_err(|why| anyhow!("it {why}; {RESET}"))?;
            ensure!(json["version"].is_u64(), "it has no version; {RESET}");
            let version = &json["version"];
            ensure!(
                *version == FORMAT_VERSION,
                "its format is version {version}, and this modrail reads {FORMAT_VERSION}; upgrade modrail"
            );
            serde_path_to_error::deserialize(json).map_err(|why| anyhow!("{why}; {RESET}"))
        };
        match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self {
                version: FORMAT_VERSION,
                grants: BTreeMap::new(),
                extensions: BTreeMap::new(),
                trusted: Vec::new(),
            }),
            read => read
                .map_err(anyhow::Error::from)
                .and_then(parse)
                .with_context(|| format!("{} cannot be read", file.display())),
        }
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

    /// What cannot be removed now is tried again at the next change.
    fn remove_unused_copies(&self, home: &Home) {
        for entry in fs::read_dir(home.extensions_folder()).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(COPY_PREFIX)
                && self.extensions.values().all(|installed| installed.folder != name)
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    /// The trusted folder that `workspace` is in.
    pub fn trusting(&self, workspace: &Path) -> Option<&Path> {
        self.trusted.iter().map(PathBuf::as_path).find(|trusted| workspace.starts_with(trusted))
    }
}
