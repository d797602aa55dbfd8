//! `$.fs.ancestors`: the files of some names in each folder down to a path.

use std::path::{Path, PathBuf};

use modrail_actors::control::services::{Call, Services};
use serde::Deserialize;
use serde_json::json;

use super::files::read;
use super::{Authority, CallExt, Need, Served, io_message, real_path};

const MOST_NAMES: usize = 32;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum AncestorsCall {
    Ancestors { names: Vec<String>, of: Option<PathBuf>, below: Option<PathBuf> },
}

async fn serve(authority: Authority, call: Call) -> Served {
    let AncestorsCall::Ancestors { names, of, below } = call.parse()?;
    if names.len() > MOST_NAMES {
        return Err(format!("it takes at most {MOST_NAMES} names"));
    }
    let last = of.as_deref().and_then(Path::parent).unwrap_or(&authority.workspace).to_owned();
    let find = move || {
        let is_wanted = |folder: &&Path| {
            below.as_ref().is_none_or(|top| folder.starts_with(top) && folder != top)
        };
        let mut found = Vec::new();
        for folder in last.ancestors().filter(is_wanted).collect::<Vec<_>>().into_iter().rev() {
            for name in &names {
                let real = real_path(folder, name.as_ref()).ok().filter(|real| real.is_file());
                found.extend(real.map(|real| (folder.to_owned(), name.clone(), real)));
            }
        }
        Ok(found)
    };
    let found = call.off_thread(find).await?;
    let needs: Vec<_> = found.iter().map(|(.., real)| Need::Read(real.clone())).collect();
    authority.check_all(&call, &needs).await?;
    let room = call.room() / 2 / found.len().max(1);
    let describe = move |(folder, name, real): (PathBuf, String, PathBuf)| {
        let bytes =
            read(&real, 0, u64::MAX, room).map_err(|error| io_message(&error, &real.display()))?;
        let content = String::from_utf8_lossy(&bytes);
        let parts = [json!({ "path": real.to_string_lossy(), "content": content })];
        Ok(
            json!({ "dir": folder.to_string_lossy(), "name": name, "content": content, "parts": parts }),
        )
    };
    call.off_thread(move || found.into_iter().map(describe).collect()).await
}

pub(super) fn install(services: &mut Services, authority: &Authority) {
    let authority = authority.clone();
    services.offer("fs.ancestors", move |call| serve(authority.clone(), call));
}
