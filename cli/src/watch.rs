//! Notices when a Mod's sources change.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::watch;

pub struct SourceWatch {
    pub changes: watch::Receiver<()>,
    files: Arc<Mutex<BTreeSet<PathBuf>>>,
    unloaded: Vec<PathBuf>,
    _watcher: RecommendedWatcher,
}

pub fn is_skipped(name: &OsStr) -> bool {
    // macOS puts a `._NAME` beside each file on a foreign disk.
    name == "node_modules" || name == ".git" || name.as_encoded_bytes().starts_with(b"._")
}

fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    !path.iter().any(is_skipped)
        && ["ts", "js", "sx", "json", "md"].iter().any(|end| extension.ends_with(end))
}

impl SourceWatch {
    pub fn new(folders: &[PathBuf]) -> anyhow::Result<Self> {
        let (changed, changes) = watch::channel(());
        let files = Arc::<Mutex<BTreeSet<_>>>::default();
        let noted = Arc::clone(&files);
        let note = move |event: notify::Result<notify::Event>| {
            let event = event.ok().filter(|event| !matches!(event.kind, EventKind::Access(_)));
            for path in event.into_iter().flat_map(|event| event.paths) {
                if is_source(&path) {
                    noted.lock().insert(path);
                    changed.send_replace(());
                }
            }
        };
        let mut watcher = notify::recommended_watcher(note)?;
        for folder in folders {
            let unwatched = || format!("{} cannot be watched", folder.display());
            let real = folder.canonicalize().with_context(unwatched)?;
            watcher.watch(&real, RecursiveMode::Recursive).with_context(unwatched)?;
        }
        Ok(Self { changes, files, unloaded: Vec::new(), _watcher: watcher })
    }

    /// Has these count as changed again along with the next change, since they could not be loaded.
    pub fn put_back(&mut self, files: Vec<PathBuf>) {
        self.unloaded = files;
    }

    /// The files that have changed since this was last asked.
    pub fn take_changes(&mut self) -> Vec<PathBuf> {
        self.changes.mark_unchanged();
        let mut files = std::mem::take(&mut *self.files.lock());
        if !files.is_empty() {
            files.extend(self.unloaded.drain(..));
        }
        files.into_iter().collect()
    }
}
