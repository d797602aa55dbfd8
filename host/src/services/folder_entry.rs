//! Opening a real path without following any link, so that one which appears after the path was
//! checked cannot lead elsewhere.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, Metadata, OpenOptions, OpenOptionsExt};

/// A name in an open folder.
pub(super) struct FolderEntry {
    folder: Dir,
    name: OsString,
}

impl FolderEntry {
    pub fn at(path: &Path) -> io::Result<Self> {
        Self::reach(path, false)
    }

    /// Like [`Self::at`], but makes the folders on the way.
    pub fn making_folders(path: &Path) -> io::Result<Self> {
        Self::reach(path, true)
    }

    fn reach(path: &Path, makes_folders: bool) -> io::Result<Self> {
        let mut folder = Dir::open_ambient_dir("/", cap_std::ambient_authority())?;
        for name in path.parent().into_iter().flatten().skip(1) {
            if makes_folders && !folder.exists(name) {
                folder.create_dir_all(name)?;
            }
            folder = folder.open_dir_nofollow(name)?;
        }
        Ok(Self { folder, name: path.file_name().unwrap_or(".".as_ref()).to_owned() })
    }

    pub fn metadata(&self) -> io::Result<Metadata> {
        self.folder.symlink_metadata(&self.name)
    }

    pub fn open_folder(&self) -> io::Result<Dir> {
        self.folder.open_dir_nofollow(&self.name)
    }

    pub fn open_file(&self) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = self.folder.open_with(&self.name, &options)?;
        match file.metadata()? {
            found if found.is_file() => Ok(file),
            found if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            _ => Err(io::Error::other("it is not a regular file")),
        }
    }

    /// Replaces the file whole, so that a failure leaves the old one.
    pub fn replace(&self, mut content: impl Read) -> io::Result<()> {
        let Self { folder, name } = self;
        let draft = format!(".modrail-{}", uuid::Uuid::new_v4());
        let mut file = folder
            .open_with(&draft, OpenOptions::new().write(true).create_new(true).mode(0o600))?;
        let mut write = || {
            if let Ok(old) = folder.metadata(name) {
                file.set_permissions(old.permissions())?;
            }
            io::copy(&mut content, &mut file)?;
            file.flush().and_then(|()| folder.rename(&draft, folder, name))
        };
        write().inspect_err(|_| drop(folder.remove_file(&draft)))
    }

    pub fn move_to(&self, target: &Self) -> io::Result<()> {
        self.folder.rename(&self.name, &target.folder, &target.name)
    }

    pub fn remove(&self) -> io::Result<()> {
        if self.metadata()?.is_dir() {
            self.folder.remove_dir(&self.name)
        } else {
            self.folder.remove_file(&self.name)
        }
    }
}
