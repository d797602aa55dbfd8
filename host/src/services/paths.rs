//! Where a path really leads.

use std::io;
use std::path::{Component, Path, PathBuf};

/// `path` from `base`, with each `..` taking away the name before it, even if that is a link.
pub(crate) fn normalised(base: &Path, path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in base.join(path).components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

/// The real place that `path` leads to from `base`. Its last parts need not exist yet.
///
/// Each `..` is applied first, and links are followed after that. That is how `$.fs` reads a path,
/// so a host's tools must open what this gives, or a guard would judge another file.
pub fn real_path(base: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in normalised(base, path).components() {
        resolved.push(part);
        if resolved.is_symlink() {
            resolved = resolved.canonicalize()?;
        }
    }
    Ok(resolved)
}

/// The place that a grant names. A link in the workspace is not followed, since whoever wrote the
/// workspace could point it anywhere.
pub(super) fn granted_place(workspace: &Path, grant: &Path) -> Option<PathBuf> {
    let named = normalised(workspace, grant);
    if named.starts_with(workspace) { Some(named) } else { real_path(workspace, &named).ok() }
}
