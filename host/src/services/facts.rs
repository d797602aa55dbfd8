//! The services that need no grant: the clock, settings, session facts.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use modrail_actors::control::services::{Call, Services};
use modrail_compiler::Scope;
use serde_json::{Value as Json, json};

use super::{Authority, Served};
use crate::services::CallExt;

/// The rest of the settings may hold secrets, or other plugins' options.
const SHOWN_SETTINGS: [&str; 4] =
    ["disableAllHooks", "experimental", "permissions", "slashCommands"];

async fn wait(call: Call) -> Served {
    // Without a least wait, a Mod's `every` could keep two threads busy.
    let least = if call.event == "clock.every" { 1.0 } else { 0.0 };
    let seconds = call.input["ms"].as_f64().unwrap_or_default().clamp(least, 1e12) / 1e3;
    tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
    Ok(Json::Null)
}

fn settings(authority: &Authority, call: &Call) -> Served {
    let scopes: &[Scope] = match call.input["source"].as_str() {
        None => &[Scope::SystemDefaults, Scope::User, Scope::Workspace, Scope::System],
        Some("user") => &[Scope::User],
        Some("project") => &[Scope::Workspace],
        Some("policy") => &[Scope::SystemDefaults, Scope::System],
        Some(_) => &[],
    };
    let mut shown = serde_json::Map::new();
    for written in scopes.iter().filter_map(|scope| authority.settings.of_scope(*scope)) {
        shown.extend(
            SHOWN_SETTINGS
                .iter()
                .filter_map(|key| Some(((*key).to_owned(), written.get(key)?.clone()))),
        );
    }
    Ok(shown.into())
}

/// The URL of `origin`, without any password or token in it.
fn remote_of(root: &Path) -> Option<String> {
    let config =
        std::fs::read_to_string(Some(root.join(".git/config")).filter(|file| file.is_file())?)
            .ok()?;
    let section = config
        .split_once("[remote \"origin\"]")?
        .1
        .lines()
        .take_while(|line| !line.starts_with('['));
    let (_, url) =
        section.filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "url")?;
    let url = url.trim();
    Some(match url.split_once("://").filter(|(scheme, _)| scheme.starts_with("http")) {
        Some((scheme, rest)) => format!("{scheme}://{}", rest.rsplit('@').next()?),
        None => url.to_owned(),
    })
}

async fn repository(workspace: Arc<Path>, call: Call) -> Served {
    let describe = |root: &Path| json!({ "root": root.to_string_lossy(), "remote": remote_of(root), "internal": false, "name": null });
    let find = move || {
        Ok(workspace.ancestors().find(|folder| folder.join(".git").exists()).map(describe).into())
    };
    call.off_thread(find).await
}

fn commands(_: &Authority, call: &Call) -> Served {
    let registered = call.shared().registered();
    let enabled = registered.commands.iter().filter(|command| !command.is_disabled);
    Ok(enabled
        .map(|c| {
            json!({
                "name": c.name,
                "description": c.description,
                "source": "plugin",
                "plugin": c.plugin,
            })
        })
        .collect())
}

type Fact = fn(&Authority, &Call) -> Served;

const FACTS: &[(&str, Fact)] = &[
    ("clock.now", |_, _| {
        Ok((SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64).into())
    }),
    ("command.list", commands),
    ("session.cwd", |authority, _| Ok(authority.workspace.to_string_lossy().into())),
    ("session.id", |_, call| Ok(call.shared().id.clone().into())),
    ("session.root", |authority, _| Ok(authority.workspace.to_string_lossy().into())),
    ("session.version", |_, _| Ok(json!({ "version": env!("CARGO_PKG_VERSION") }))),
    ("settings.read", settings),
];

pub(super) fn install(services: &mut Services, authority: &Authority) {
    for event in ["clock.sleep", "clock.after", "clock.every"] {
        services.offer(event, wait);
    }
    let workspace = Arc::clone(&authority.workspace);
    services.offer("session.repo", move |call| repository(Arc::clone(&workspace), call));
    for (event, fact) in FACTS {
        let authority = authority.clone();
        services.offer(event, move |call| std::future::ready(fact(&authority, &call)));
    }
}
