//! Where a path really leads.

use std::io;
use std::path::{Component, Path, PathBuf};

/// `path` from `base`, with each `..` applied. With `follows_links`, it is the real place, whose
/// last parts need not exist yet.
fn walk(base: &Path, path: &Path, follows_links: bool) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in base.join(path).components() {
        if part == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(part);
        if follows_links && resolved.is_symlink() {
            resolved = resolved.canonicalize()?;
        }
    }
    Ok(resolved)
}

/// The real place that `path` leads to from `base`. Its last parts need not exist yet.
pub fn real_path(base: &Path, path: &Path) -> io::Result<PathBuf> {
    walk(base, path, true)
}

/// The place that a grant names. A link in the workspace is not followed, since whoever wrote the
/// workspace could point it anywhere.
pub(super) fn granted_place(workspace: &Path, grant: &Path) -> Option<PathBuf> {
    let named = walk(workspace, grant, false).ok()?;
    if named.starts_with(workspace) { Some(named) } else { real_path(workspace, &named).ok() }
}
