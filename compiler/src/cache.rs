//! What the compiler made of a Mod's modules, kept on disk for the next start.
//!
//! Each Mod has one file, in which a module is found by the hash of its source. So nothing stale can
//! be found, and a file that fails its checksum counts as empty. Any failure here only costs time.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::graph::Translation;

const MOST_BYTES: u64 = 64 << 20;
const SUFFIX: &str = "compiled";

type Hash = [u8; 32];

fn hash(parts: &[&[u8]]) -> Hash {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.len().to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// Tells one build of the compiler from another, even of the same version.
fn build_stamp() -> Option<String> {
    let program = std::env::current_exe().ok()?.metadata().ok()?;
    Some(format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()?))
}

#[derive(Default)]
pub(crate) struct Cache {
    /// The file, and this build's stamp.
    place: Option<(PathBuf, String)>,
    stored: HashMap<Hash, Translation>,
    used: Vec<(Hash, Translation)>,
    has_missed: bool,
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
        Self { stored: place.as_ref().and_then(read).unwrap_or_default(), place, ..Self::default() }
    }

    /// The translation of `source`, which is read in the way that `manner` names.
    pub fn get_or<E>(
        &mut self,
        manner: &str,
        source: &str,
        translate: impl FnOnce() -> Result<Translation, E>,
    ) -> Result<Translation, E> {
        if self.place.is_none() {
            return translate();
        }
        let key = hash(&[manner.as_bytes(), source.as_bytes()]);
        self.has_missed |= !self.stored.contains_key(&key);
        let translation = self.stored.get(&key).cloned().map_or_else(translate, Ok)?;
        self.used.push((key, translation.clone()));
        Ok(translation)
    }

    pub fn save(self) {
        if let Some((file, stamp)) = self.place.filter(|_| self.has_missed)
            && let Ok(body) = postcard::to_stdvec(&self.used)
        {
            let _ = write(&file, &[&hash(&[stamp.as_bytes(), &body])[..], &body].concat());
        }
    }
}

fn write(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new().suffix(&format!(".{SUFFIX}")).tempfile_in(folder)?;
    draft.write_all(bytes)?;
    draft.persist(file)?;
    let ours = fs::read_dir(folder)?
        .flatten()
        .filter(|entry| entry.path().extension() == Some(SUFFIX.as_ref()));
    let mut files: Vec<_> =
        ours.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
    let mut total = 0;
    for (metadata, path) in files {
        total += metadata.len();
        if total > MOST_BYTES {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
