//! The copies of installed plugins: making one, holding one for a session, and removing old ones.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use modrail_compiler::{LoadError, Plugin};
use walkdir::WalkDir;

use super::{Home, HomeError, Installation, Origin, State};

/// Only folders with this prefix are ours to remove.
const COPY_PREFIX: &str = "copy-";
/// No Mod can import from these.
const LEFT_OUT: [&str; 2] = [".git", "node_modules"];

/// Keeps installed plugins' files on the disk for a session, even if they are replaced meanwhile.
#[derive(Debug)]
pub(crate) struct HeldCopies {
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
        if !copies.is_empty() && self.home.state().is_ok_and(has_any_gone) {
            let _ = self.home.update(|_| Ok::<_, HomeError>(()));
        }
    }
}

/// Links are copied as links, so that nothing outside the folder is drawn in. The reader refuses them.
fn copy_tree(
    from: &Path,
    to: &Path,
    home: &Path,
    after_each_file: fn(&Path) -> io::Result<()>,
) -> io::Result<()> {
    let from = from.canonicalize()?;
    // A home that does not exist yet is not inside the plugin.
    let home = home.canonicalize().unwrap_or_default();
    let is_kept = |entry: &walkdir::DirEntry| {
        LEFT_OUT.iter().all(|name| entry.file_name() != *name) && entry.path() != home
    };
    for entry in WalkDir::new(&from).min_depth(1).into_iter().filter_entry(is_kept) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(&from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir(target)?;
        } else if entry.file_type().is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(entry.path())?, target)?;
        } else if entry.file_type().is_file() {
            fs::copy(entry.path(), &target)?;
            after_each_file(&target)?;
        }
    }
    Ok(())
}

impl Home {
    pub(super) fn extensions_folder(&self) -> PathBuf {
        self.path().join("extensions")
    }

    /// Opens the copy of an installed plugin.
    pub fn open(&self, installation: &Installation) -> Result<Plugin, LoadError> {
        Plugin::open(self.extensions_folder().join(&installation.folder))
    }

    /// Copies into an empty folder what [`Self::install`] would copy, so that it can be tried first.
    pub fn copy_for_trial(&self, plugin: &Plugin, folder: &Path) -> Result<(), HomeError> {
        copy_tree(plugin.root(), folder, self.path(), |_| Ok(()))
            .map_err(HomeError::unwritable(folder))
    }

    /// Copies a plugin in, in place of any of the same name. Grants stay if its place is the same.
    pub fn install(&self, plugin: &Plugin, origin: Origin) -> Result<Installation, HomeError> {
        let folder = self.extensions_folder();
        let copy = || {
            let copy = tempfile::Builder::new().prefix(COPY_PREFIX).tempdir_in(&folder)?;
            copy_tree(plugin.root(), copy.path(), self.path(), |file| {
                File::open(file)?.sync_all()
            })?;
            Ok(copy.keep().file_name().unwrap_or_default().to_string_lossy().into_owned())
        };
        self.update(|state| {
            let earlier = state.extensions.remove(plugin.name());
            let is_same = |earlier: &Installation| {
                earlier.origin.as_ref().is_some_and(|before| before.is_same_place(&origin))
            };
            let installation = Installation {
                folder: copy().map_err(HomeError::unwritable(&folder))?,
                enabled: earlier.as_ref().is_none_or(|earlier| earlier.enabled),
                grants: earlier.filter(is_same).map(|earlier| earlier.grants).unwrap_or_default(),
                origin: Some(origin),
            };
            state.extensions.insert(plugin.name().to_owned(), installation.clone());
            Ok(installation)
        })
    }

    /// A copy that a session holds, or that cannot be removed now, is tried again at the next change.
    pub(super) fn remove_unused_copies(&self, state: &State) {
        for entry in fs::read_dir(self.extensions_folder()).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(COPY_PREFIX)
                && state.extensions.values().all(|installed| installed.folder != name)
                && let Ok(copy) = File::open(entry.path())
                && !matches!(copy.try_lock(), Err(fs::TryLockError::WouldBlock))
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    /// Reads the state, and keeps each copy that it names from being removed.
    pub(crate) fn read_and_hold(&self) -> Result<(State, HeldCopies), HomeError> {
        let hold = |installation: &Installation| {
            let copy = File::open(self.extensions_folder().join(&installation.folder)).ok()?;
            copy.lock_shared().is_ok().then(|| (installation.folder.clone(), copy))
        };
        let mut state = self.state()?;
        while !state.extensions.is_empty() {
            let held = state.extensions.values().filter_map(hold).collect();
            // A copy goes only after the state has stopped naming it.
            let now = self.state()?;
            if now.extensions == state.extensions {
                return Ok((now, HeldCopies { home: self.clone(), held }));
            }
            state = now;
        }
        Ok((state, HeldCopies { home: self.clone(), held: Vec::new() }))
    }
}
