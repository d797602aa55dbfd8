//! The services that need no grant: the clock, settings, session facts.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use modrail_actors::control::services::{Call, Services};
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

fn settings(authority: &Authority, _: &Call) -> Served {
    let mut shown = serde_json::Map::new();
    for key in SHOWN_SETTINGS {
        let strongest = authority.settings.each::<Json>(key).map_err(|why| why.to_string())?.pop();
        shown.extend(strongest.map(|value| (key.to_owned(), value)));
    }
    Ok(shown.into())
}

async fn repository(workspace: Arc<Path>, call: Call) -> Served {
    let describe = |root: &Path| json!({ "root": root.to_string_lossy(), "remote": null, "internal": false, "name": null });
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
    ["clock.sleep", "clock.after", "clock.every"]
        .into_iter()
        .for_each(|event| services.offer(event, wait));
    let workspace = Arc::clone(&authority.workspace);
    services.offer("session.repo", move |call| repository(Arc::clone(&workspace), call));
    for (event, fact) in FACTS {
        let authority = authority.clone();
        services.offer(event, move |call| std::future::ready(fact(&authority, &call)));
    }
}
