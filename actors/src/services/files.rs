//! `$.fs`. A path is checked where it really leads, and then opened without following any link, so
//! that one which appears meanwhile cannot lead elsewhere.

use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};
use serde_json::{Value as Json, json};

use super::paths::real_path;
use super::{Authority, Need, Served, io_message, off_thread, refuse_fields};
use crate::control::services::{Call, Services};

/// A name in an open folder.
struct Spot(Dir, OsString);

impl Spot {
    fn reach(path: &Path, makes_folders: bool) -> io::Result<Self> {
        let mut folder = Dir::open_ambient_dir("/", cap_std::ambient_authority())?;
        for name in path.parent().into_iter().flatten().skip(1) {
            if makes_folders && !folder.exists(name) {
                folder.create_dir_all(name)?;
            }
            folder = folder.open_dir_nofollow(name)?;
        }
        Ok(Self(folder, path.file_name().unwrap_or(".".as_ref()).to_owned()))
    }

    fn open(&self) -> io::Result<cap_std::fs::File> {
        let file = self.0.open_with(
            &self.1,
            OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true),
        )?;
        match file.metadata()? {
            found if found.is_file() => Ok(file),
            found if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            _ => Err(io::Error::other("it is not a regular file")),
        }
    }

    /// Replaces the file whole, so that a failure leaves the old one.
    fn replace(&self, mut content: impl Read) -> io::Result<()> {
        let draft = format!(".modrail-{}", uuid::Uuid::new_v4());
        let mut file = self.0.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
        let mut write = || {
            if let Ok(old) = self.0.metadata(&self.1) {
                file.set_permissions(old.permissions())?;
            }
            io::copy(&mut content, &mut file)?;
            file.flush().and_then(|()| self.0.rename(&draft, &self.0, &self.1))
        };
        write().inspect_err(|_| drop(self.0.remove_file(&draft)))
    }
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

fn read(path: &Path, input: &Json, room: usize) -> io::Result<Json> {
    let (mut file, mut bytes) = (Spot::reach(path, false)?.open()?, Vec::new());
    file.seek(io::SeekFrom::Start(input["offset"].as_u64().unwrap_or(0)))?;
    file.take(input["length"].as_u64().unwrap_or(u64::MAX).min(room as u64 + 1))
        .read_to_end(&mut bytes)?;
    match input["as"].as_str() {
        _ if bytes.len() > room => Err(io::Error::other(format!(
            "it has more than {room} bytes; read it in parts, with offset and length"
        ))),
        Some("bytes") => Ok(json!({ "base64": BASE64_STANDARD.encode(bytes) })),
        _ => Ok(String::from_utf8_lossy(&bytes).into()),
    }
}

fn list(path: &Path) -> io::Result<Json> {
    let Spot(folder, name) = Spot::reach(path, false)?;
    let mut entries = Vec::new();
    for entry in folder.open_dir_nofollow(name)?.entries()? {
        let entry = entry?;
        // A link is not followed, since it may lead out of the grant.
        let Ok(metadata) = entry.metadata() else { continue };
        let mut described = describe(&metadata, metadata.is_symlink());
        described["name"] = entry.file_name().to_string_lossy().into();
        entries.push(described);
    }
    entries.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
    Ok(entries.into())
}

fn perform(call: &Call, path: &Path, to: &Path) -> io::Result<Json> {
    let spot = || Spot::reach(path, false);
    let metadata = || spot().and_then(|Spot(folder, name)| folder.symlink_metadata(name));
    match &*call.event {
        "fs.read" => return read(path, &call.input, call.room()),
        "fs.list" => return list(path),
        "fs.exists" => return Ok(metadata().is_ok().into()),
        "fs.stat" => {
            let mut described = describe(&metadata()?, Path::new(call.text("path")).is_symlink());
            if call.input["resolve"] == true {
                described["realPath"] = path.to_string_lossy().into();
            }
            return Ok(described);
        }
        "fs.write" => match call.input["base64"].as_str() {
            Some(encoded) => Spot::reach(path, true)?
                .replace(&*BASE64_STANDARD.decode(encoded).map_err(io::Error::other)?)?,
            None => Spot::reach(path, true)?.replace(call.text("text").as_bytes())?,
        },
        "fs.copy" => spot()?.open().and_then(|file| Spot::reach(to, true)?.replace(file))?,
        "fs.rename" => {
            if walkdir::WalkDir::new(path)
                .follow_root_links(false)
                .into_iter()
                .flatten()
                .any(|entry| entry.file_name() == ".modrail")
            {
                return Err(io::Error::other("it holds a .modrail folder, which no grant reaches"));
            }
            let (from, to) = (spot()?, Spot::reach(to, true)?);
            from.0.rename(from.1, &to.0, to.1)?;
        }
        _ if metadata()?.is_dir() => {
            spot().and_then(|Spot(folder, name)| folder.remove_dir(name))?
        }
        _ => spot().and_then(|Spot(folder, name)| folder.remove_file(name))?,
    }
    Ok(Json::Null)
}

/// The real place of a path in a call. What is moved or removed is a link itself, not its target.
fn place(call: &Call, key: &str, workspace: &Path) -> Result<PathBuf, String> {
    let path = Path::new(call.text(key));
    let resolved = match (&*call.event, path.parent(), path.file_name()) {
        ("fs.remove" | "fs.rename", Some(folder), Some(name)) => {
            real_path(workspace, folder).map(|folder| folder.join(name))
        }
        _ => real_path(workspace, path),
    };
    resolved.map_err(|error| io_message(&error, &path.display()))
}

async fn serve(authority: Authority, call: Call) -> Served {
    refuse_fields(&call.input, &["ifVersion"])?;
    let has_two = call.input["to"].is_string();
    let path = place(&call, if has_two { "from" } else { "path" }, &authority.workspace)?;
    let to = if has_two { place(&call, "to", &authority.workspace)? } else { path.clone() };
    let needs = match &*call.event {
        "fs.write" | "fs.remove" => vec![Need::Write(path.clone())],
        "fs.copy" => vec![Need::Read(path.clone()), Need::Write(to.clone())],
        // Otherwise a file could be moved to where its mover may read it.
        "fs.rename" => {
            vec![Need::Read(path.clone()), Need::Write(path.clone()), Need::Write(to.clone())]
        }
        _ => vec![Need::Read(path.clone())],
    };
    for need in &needs {
        authority.check(&call, need).await?;
    }
    off_thread(move || {
        perform(&call, &path, &to).map_err(|error| io_message(&error, &path.display()))
    })
    .await
}

pub(super) fn install(services: &mut Services, authority: &Authority) {
    for method in ["read", "list", "exists", "stat", "write", "copy", "rename", "remove"] {
        let authority = authority.clone();
        services.offer(&format!("fs.{method}"), move |call| serve(authority.clone(), call));
    }
}
