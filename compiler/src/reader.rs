//! The confined reader: regular files inside one plugin's folder, reached through no link.

use std::io::{self, Read};
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use modrail_bus::profile::Size;

use crate::text;

/// Joins a relative path to a folder, both given from the plugin's root with `/` between parts.
///
/// Gives `None` if the path is absolute or leaves the plugin.
pub(crate) fn join(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with(['/', '\\']) || relative.get(1..2) == Some(":") {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

#[derive(Debug)]
pub(crate) struct Reader {
    root: Dir,
    file_limit: usize,
}

impl Reader {
    pub fn open(root: &Path, file_limit: usize) -> io::Result<Self> {
        Ok(Self { root: Dir::open_ambient_dir(root, cap_std::ambient_authority())?, file_limit })
    }

    /// Reads a file at a path that [`join`] gave. A folder counts as no file.
    pub fn read(&self, path: &str) -> Result<Option<String>, String> {
        let bytes = match self.read_bytes(path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(format!("{path} cannot be read: {error}")),
        };
        if bytes.len() > self.file_limit {
            let limit = Size(self.file_limit);
            return Err(format!("{path} is larger than {limit}; split it into smaller files"));
        }
        text::decode(&bytes).map(Some).map_err(|why| format!("{path} {why}"))
    }

    /// Each step refuses to follow a link, so a swap between a look and an open gains nothing.
    fn read_bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        let mut parts = path.split('/');
        let name = parts.next_back().unwrap_or_default();
        let mut folder = None;
        for part in parts {
            let parent = folder.as_ref().unwrap_or(&self.root);
            if !is_folder(parent, part)? {
                return Err(io::ErrorKind::NotFound.into());
            }
            folder = Some(parent.open_dir_nofollow(part)?);
        }
        let folder = folder.as_ref().unwrap_or(&self.root);
        if is_folder(folder, name)? {
            return Err(io::ErrorKind::NotFound.into());
        }
        // Without `nonblock`, opening a named pipe would wait for a writer.
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = folder.open_with(name, &options)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let most = self.file_limit as u64 + 1;
        let mut bytes = Vec::with_capacity(metadata.len().min(most) as usize + 1);
        file.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn is_folder(parent: &Dir, name: &str) -> io::Result<bool> {
    let metadata = parent.symlink_metadata(name)?;
    if metadata.is_symlink() {
        return Err(io::Error::other(format!(
            "`{name}` is a symbolic link; put a copy in its place"
        )));
    }
    Ok(metadata.is_dir())
}
