//! `$.fs`. A path is checked where it really leads, and only that place is then opened.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use cap_std::fs::Metadata;
use modrail_actors::control::services::{Call, Services};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::sync::Semaphore;
use walkdir::WalkDir;

use super::folder_entry::FolderEntry;
use super::paths::real_path;
use super::places::Places;
use super::{Authority, Encoding, Need, Served, io_message, refuse_fields};
use crate::services::CallExt;

const METHODS: [&str; 8] = ["read", "list", "exists", "stat", "write", "copy", "rename", "remove"];
/// Each can hold megabytes, and a thread.
const MOST_AT_ONCE: usize = 8;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum FileCall {
    Read {
        path: PathBuf,
        #[serde(rename = "as")]
        encoding: Encoding,
        offset: Option<u64>,
        length: Option<u64>,
    },
    List {
        path: PathBuf,
    },
    Exists {
        path: PathBuf,
    },
    Stat {
        path: PathBuf,
        resolve: bool,
        #[serde(skip)]
        is_link: bool,
    },
    Write {
        path: PathBuf,
        text: String,
        base64: Option<String>,
    },
    Copy {
        from: PathBuf,
        to: PathBuf,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    Remove {
        path: PathBuf,
    },
}

fn describe(metadata: &Metadata, is_link: bool) -> Json {
    let kind = if metadata.is_file() {
        "file"
    } else if metadata.is_dir() {
        "dir"
    } else {
        "other"
    };
    let modified = metadata
        .modified()
        .ok()
        .and_then(|time| time.into_std().duration_since(SystemTime::UNIX_EPOCH).ok());
    let milliseconds = modified.unwrap_or_default().as_secs_f64() * 1e3;
    json!({ "kind": kind, "size": metadata.len(), "mtimeMs": milliseconds, "isLink": is_link })
}

pub(super) fn read(path: &Path, offset: u64, length: u64, room: usize) -> io::Result<Vec<u8>> {
    let mut file = FolderEntry::at(path)?.open_file()?;
    let mut bytes = Vec::new();
    file.seek(io::SeekFrom::Start(offset))?;
    file.take(length.min(room as u64 + 1)).read_to_end(&mut bytes)?;
    if bytes.len() > room {
        let why =
            format!("it has more than {room} bytes; read it in parts, with offset and length");
        return Err(io::Error::other(why));
    }
    Ok(bytes)
}

fn list(path: &Path) -> io::Result<Json> {
    let mut entries = Vec::new();
    for entry in FolderEntry::at(path)?.open_folder()?.entries()? {
        let entry = entry?;
        // A link is not followed, since it may lead out of the grant.
        let Ok(metadata) = entry.metadata() else { continue };
        let mut described = describe(&metadata, metadata.is_symlink());
        if !metadata.is_file() {
            described["size"] = 0.into();
        }
        described["name"] = entry.file_name().to_string_lossy().into();
        entries.push(described);
    }
    entries.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
    Ok(entries.into())
}

/// Moving a folder also writes all that is in it. These are the paths among those that a grant on
/// the folder does not cover.
fn guarded_inside(authority: &Authority, from: &Path, to: &Path) -> Vec<PathBuf> {
    let places = Places::around(&authority.workspace, [from, to]);
    let is_guarded = |path: &PathBuf| {
        authority.is_hosts_own(path)
            || places.is_code_of_mod(path)
            || places.leads_to_program_start(path)
            || places.program_start(path) == Some(path)
    };
    let inside = WalkDir::new(from).follow_root_links(false).min_depth(1).into_iter().flatten();
    let both_ends = inside.flat_map(|entry| {
        let moved = entry.path().strip_prefix(from).ok().map(|relative| to.join(relative));
        moved.into_iter().chain([entry.into_path()])
    });
    both_ends.filter(is_guarded).collect()
}

impl FileCall {
    /// Puts real paths in the place of the given ones, and says what the call needs there.
    fn resolve(&mut self, authority: &Authority) -> Result<Vec<Need>, String> {
        let resolve = |path: &mut PathBuf, follows_last_link: bool| {
            let real = match (path.parent(), path.file_name()) {
                (Some(folder), Some(name)) if !follows_last_link => {
                    real_path(&authority.workspace, folder).map(|folder| folder.join(name))
                }
                _ => real_path(&authority.workspace, path),
            };
            *path = real.map_err(|error| io_message(&error, &path.display()))?;
            Ok::<_, String>(path.clone())
        };
        let target = |path: &mut PathBuf| resolve(path, true);
        // What is moved or removed is a link itself.
        let itself = |path: &mut PathBuf| resolve(path, false);
        Ok(match self {
            Self::Read { path, .. } | Self::List { path } | Self::Exists { path } => {
                vec![Need::Read(target(path)?)]
            }
            Self::Stat { path, is_link, .. } => {
                *is_link = path.is_symlink();
                let leads_nowhere = *is_link && !path.exists();
                vec![Need::Read(resolve(path, !leads_nowhere)?)]
            }
            Self::Write { path, .. } => vec![Need::Write(target(path)?)],
            Self::Copy { from, to } => vec![Need::Read(target(from)?), Need::Write(target(to)?)],
            Self::Remove { path } => vec![Need::Write(itself(path)?)],
            Self::Rename { from, to } => {
                let (from, to) = (itself(from)?, itself(to)?);
                let inside = guarded_inside(authority, &from, &to);
                // Without `read`, a file could be moved to where its mover may read it.
                let ends = [Need::Read(from.clone()), Need::Write(from), Need::Write(to)];
                ends.into_iter().chain(inside.into_iter().map(Need::Write)).collect()
            }
        })
    }

    /// The path that an error names.
    fn subject(&self) -> &Path {
        match self {
            Self::Read { path, .. }
            | Self::List { path }
            | Self::Exists { path }
            | Self::Stat { path, .. }
            | Self::Write { path, .. }
            | Self::Remove { path }
            | Self::Copy { from: path, .. }
            | Self::Rename { from: path, .. } => path,
        }
    }

    fn perform(&self, room: usize) -> io::Result<Json> {
        let done = |()| Json::Null;
        match self {
            Self::Read { path, encoding, offset, length } => {
                let bytes = read(path, offset.unwrap_or(0), length.unwrap_or(u64::MAX), room)?;
                Ok(match encoding {
                    Encoding::Bytes => json!({ "base64": BASE64_STANDARD.encode(bytes) }),
                    Encoding::Text => String::from_utf8_lossy(&bytes).into(),
                })
            }
            Self::List { path } => list(path),
            Self::Exists { path } => {
                Ok(FolderEntry::at(path).and_then(|entry| entry.metadata()).is_ok().into())
            }
            Self::Stat { path, resolve, is_link } => {
                let mut described = describe(&FolderEntry::at(path)?.metadata()?, *is_link);
                if *resolve && !path.is_symlink() {
                    described["realPath"] = path.to_string_lossy().into();
                }
                Ok(described)
            }
            Self::Write { path, base64: Some(encoded), .. } => {
                let bytes = BASE64_STANDARD.decode(encoded).map_err(io::Error::other)?;
                FolderEntry::making_folders(path)?.replace(&*bytes).map(done)
            }
            Self::Write { path, text, base64: None } => {
                FolderEntry::making_folders(path)?.replace(text.as_bytes()).map(done)
            }
            Self::Copy { from, to } => {
                let file = FolderEntry::at(from)?.open_file()?;
                FolderEntry::making_folders(to)?.replace(file).map(done)
            }
            Self::Rename { from, to } => {
                FolderEntry::at(from)?.move_to(&FolderEntry::making_folders(to)?).map(done)
            }
            Self::Remove { path } => FolderEntry::at(path)?.remove().map(done),
        }
    }
}

async fn resolved(authority: &Authority, call: &Call) -> Result<(FileCall, Vec<Need>), String> {
    let mut parsed: FileCall = call.parse()?;
    let authority = authority.clone();
    call.off_thread(move || parsed.resolve(&authority).map(|needs| (parsed, needs))).await
}

pub(super) async fn needs_of(authority: &Authority, call: &Call) -> Result<Vec<Need>, String> {
    resolved(authority, call).await.map(|(_, needs)| needs)
}

async fn serve(authority: Authority, slots: Arc<Semaphore>, call: Call) -> Served {
    refuse_fields(&call.input, &["ifVersion"])?;
    let _slot = slots.acquire().await;
    let (parsed, needs) = resolved(&authority, &call).await?;
    authority.check_all(&call, &needs).await?;
    call.shared().backlog.room().await;
    let room = call.room();
    let perform = move || {
        parsed.perform(room).map_err(|error| io_message(&error, &parsed.subject().display()))
    };
    call.off_thread(perform).await
}

pub(super) fn install(services: &mut Services, authority: &Authority) {
    let slots = Arc::new(Semaphore::new(MOST_AT_ONCE));
    for method in METHODS {
        let (authority, slots) = (authority.clone(), Arc::clone(&slots));
        let service = move |call| serve(authority.clone(), Arc::clone(&slots), call);
        services.offer(&format!("fs.{method}"), service);
    }
}
