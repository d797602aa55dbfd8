//! Writing a file so that an interruption leaves either the old content or the new.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Writes a file so that an interruption leaves the old content or the new. It keeps the permissions
/// of a file that exists, and a new one is for its owner alone. `path` must not be a link, or the link is replaced.
pub fn save_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or_else(|| io::Error::other("that is not a file's path"))?;
    std::fs::create_dir_all(folder)?;
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o600)).tempfile_in(folder)?;
    if let Ok(old) = path.metadata() {
        if !old.is_file() || old.permissions().readonly() {
            return Err(io::Error::other("it is read-only, or not a regular file"));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    std::fs::File::open(folder)?.sync_all()
}
