//! The plugins that Claude Code has installed for this user.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow};
use modrail::Settings;

/// The folder of each, by its `NAME@MARKETPLACE`.
pub fn installed_plugins() -> anyhow::Result<BTreeMap<String, String>> {
    let folder = std::env::var_os("CLAUDE_CONFIG_DIR").map(Into::into);
    let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".claude")));
    let file =
        folder.context("there is no home folder; set HOME")?.join("plugins/installed_plugins.json");
    let json = Settings::read_file(&file)
        .map_err(|why| anyhow!("{} {why}", file.display()))?
        .unwrap_or_default();
    let found = json["plugins"].as_object().into_iter().flatten().filter_map(|(id, installs)| {
        // There is one for each scope, or in the first version of the file just one.
        let for_user =
            installs.as_array().and_then(|all| all.iter().min_by_key(|one| one["scope"] != "user"));
        Some((id.clone(), for_user.unwrap_or(installs)["installPath"].as_str()?.to_owned()))
    });
    Ok(found.collect())
}
