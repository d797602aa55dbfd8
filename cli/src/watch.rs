//! Notices when a Mod's sources change.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Context;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::watch;

pub struct SourceWatch {
    pub changes: watch::Receiver<()>,
    _watcher: RecommendedWatcher,
}

pub fn is_skipped(name: &OsStr) -> bool {
    // macOS puts a `._NAME` beside each file on a foreign disk.
    name == "node_modules" || name == ".git" || name.as_encoded_bytes().starts_with(b"._")
}

fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    !path.iter().any(is_skipped)
        && ["ts", "js", "sx", "json"].iter().any(|end| extension.ends_with(end))
}

impl SourceWatch {
    pub fn new(folders: &[PathBuf]) -> anyhow::Result<Self> {
        let (changed, changes) = watch::channel(());
        let mut watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if event.is_ok_and(|event| {
                    !matches!(event.kind, EventKind::Access(_))
                        && event.paths.iter().any(|path| is_source(path))
                }) {
                    changed.send_replace(());
                }
            })?;
        for folder in folders {
            watcher
                .watch(folder, RecursiveMode::Recursive)
                .with_context(|| format!("{} cannot be watched", folder.display()))?;
        }
        Ok(Self { changes, _watcher: watcher })
    }

    /// Whether anything has changed since this was last asked.
    pub fn take_change(&mut self) -> bool {
        self.changes.borrow_and_update().has_changed()
    }
}
