//! What was made of a Mod's modules, kept on disk for the next start.
//!
//! Each Mod has one file, in which a module is found by the hash of its path and source. So nothing
//! stale can be found, and a file that fails its checksum counts as empty. Any failure here only
//! costs time.
//!
//! A file is opened while the worker can still open files, and written once it has given that up
//! and has made the bytecode. The checksum also covers for a write that is cut short or shared.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::graph::Translation;

const MOST_BYTES: u64 = 64 << 20;
const SUFFIX: &str = "compiled";

pub(crate) type Key = [u8; 32];

fn hash(parts: &[&[u8]]) -> Key {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.len().to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// Tells one build of the compiler and of QuickJS from another, even of the same version.
fn build_stamp() -> Option<String> {
    let program = std::env::current_exe().ok()?.metadata().ok()?;
    Some(format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()?))
}

#[derive(Default)]
pub(crate) struct Cache {
    /// The file, and this build's stamp.
    place: Option<(PathBuf, String)>,
    stored: HashMap<Key, Translation>,
    has_missed: bool,
}

/// A cache file that is waiting for its content.
#[derive(Debug)]
pub(crate) struct Draft {
    file: File,
    stamp: String,
    /// The bytes that are kept free for it.
    pub room: u64,
}

impl Cache {
    pub fn open(folder: Option<&Path>, root: &Path) -> Self {
        let name: String = hash(&[root.as_os_str().as_encoded_bytes()])
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        let place = folder
            .and_then(|folder| Some((folder.join(name).with_extension(SUFFIX), build_stamp()?)));
        let read = |(file, stamp): &(PathBuf, String)| {
            let bytes = fs::read(file).ok()?;
            let (checksum, body) = bytes.split_first_chunk()?;
            (hash(&[stamp.as_bytes(), body]) == *checksum)
                .then(|| postcard::from_bytes(body).ok())?
        };
        Self { stored: place.as_ref().and_then(read).unwrap_or_default(), place, has_missed: false }
    }

    /// The translation of `source`, which is read in the way that `manner` names.
    pub fn get_or<E>(
        &mut self,
        manner: &str,
        source: &str,
        translate: impl FnOnce() -> Result<Translation, E>,
    ) -> Result<(Option<Key>, Translation), E> {
        let key = self.place.as_ref().map(|_| hash(&[manner.as_bytes(), source.as_bytes()]));
        let stored = key.and_then(|key| self.stored.remove(&key));
        self.has_missed |= stored.is_none();
        Ok((key, stored.map_or_else(translate, Ok)?))
    }

    /// Empties the file for new content, unless all was found in it.
    pub fn draft(self, code_bytes: usize) -> Option<Draft> {
        let (path, stamp) = self.place.filter(|_| self.has_missed)?;
        fs::create_dir_all(path.parent()?).ok()?;
        // A function's bytecode holds its source, so nested code is there several times.
        let room = (16 * code_bytes as u64 + (64 << 10)).min(MOST_BYTES / 2);
        Some(Draft { file: File::create(path).ok()?, stamp, room })
    }
}

impl Draft {
    /// Writes nothing, and says so, if the entries do not fit.
    pub fn write(&mut self, entries: &[(Key, &Translation)]) -> bool {
        let Ok(body) = postcard::to_stdvec(entries) else { return false };
        let bytes = [&hash(&[self.stamp.as_bytes(), &body])[..], &body].concat();
        let fits = bytes.len() as u64 <= self.room;
        if fits {
            let _ = self.file.write_all(&bytes);
        }
        fits
    }
}

/// Removes the oldest files until the drafts fit, and gives up on the drafts that still do not.
pub(crate) fn make_room<'a>(
    folder: &Path,
    drafts: impl Iterator<Item = &'a mut Option<Draft>>,
) -> io::Result<()> {
    let mut total = 0;
    for draft in drafts {
        draft.take_if(|draft| total + draft.room > MOST_BYTES);
        total += draft.as_ref().map_or(0, |draft| draft.room);
    }
    if total == 0 {
        return Ok(());
    }
    let ours = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.path().extension() == Some(SUFFIX.as_ref()));
    let mut files: Vec<_> =
        ours.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
    for (metadata, path) in files {
        total += metadata.len();
        if total > MOST_BYTES {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
