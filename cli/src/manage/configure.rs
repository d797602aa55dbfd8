//! Showing and changing what an installed plugin is given.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, ensure};
use modrail::home::Home;
use modrail::{Grants, Plugin, Scope, Settings};
use serde_json::{Value as Json, json};

use super::fetch::describe;
use super::{inspect, settings_here, warn_of_options, why_off};
use crate::output::{self, say};

fn open(home: &Home, name: &str) -> anyhow::Result<Plugin> {
    Ok(home.open(home.state()?.installation(name)?)?)
}

/// Each scope of the settings that grants the plugin something.
fn granted_by_settings(settings: &Settings, name: &str) -> Vec<(Scope, Grants)> {
    let of_scope = |scope| {
        let grants = settings.of_scope(scope)?["pluginConfigs"][name].get("grants")?;
        Some((scope, serde_json::from_value(grants.clone()).ok()?))
    };
    [Scope::SystemDefaults, Scope::User, Scope::System].into_iter().filter_map(of_scope).collect()
}

/// What the settings give any Mod of this name, in words.
pub fn given_by_name(home: &Home, name: &str) -> anyhow::Result<Vec<String>> {
    let settings = settings_here(home)?;
    let grants =
        granted_by_settings(&settings, name).into_iter().flat_map(|(_, grants)| grants.each());
    let configs: Vec<Json> = settings.each("pluginConfigs")?;
    let options = configs.iter().filter_map(|all| all[name]["options"].as_object()).flatten();
    let options = options.map(|(key, _)| format!("read the option {key}"));
    Ok(grants.map(|(meaning, _)| meaning).chain(options).collect())
}

fn say_list(title: &str, lines: impl IntoIterator<Item = String>) {
    let lines: Vec<_> = lines.into_iter().collect();
    say(&format!("{title}:{}", if lines.is_empty() { " none" } else { "" }));
    lines.iter().for_each(|line| say(&format!("  {}", line.replace('\n', " "))));
}

fn options(plugin: &Plugin, settings: &Settings) -> anyhow::Result<Vec<String>> {
    let configs: Vec<Json> = settings.each("pluginConfigs")?;
    let describe = |(key, field): (&String, &Json)| {
        let set = configs.iter().rev().find_map(|all| all[plugin.name()]["options"].get(key));
        match (set, field.get("default")) {
            (Some(_), _) if field["sensitive"] == true => format!("{key} is set"),
            (Some(value), _) => format!("{key} = {value}"),
            (None, Some(value)) => format!("{key} = {value} (the default)"),
            (None, None) => format!("{key} is not set"),
        }
    };
    Ok(plugin.declared_options().as_object().into_iter().flatten().map(describe).collect())
}

pub fn show(home: &Home, name: &str) -> anyhow::Result<()> {
    let installation = home.state()?.installation(name)?.clone();
    let (plugin, settings) = (home.open(&installation)?, settings_here(home)?);
    say(&format!("{name} {}", plugin.version().unwrap_or("without a version")));
    say(&format!(
        "source: {}",
        installation.origin.as_ref().map_or("not recorded".to_owned(), describe)
    ));
    say(&match why_off(home)?.filter(|_| plugin.is_mod()) {
        _ if !installation.enabled => "state: disabled".to_owned(),
        Some(why) => format!("state: off here, {why}"),
        None => "state: enabled".to_owned(),
    });
    warn_of_options(&plugin, &settings);
    let inspection = inspect(&plugin, &settings)
        .inspect_err(|error| output::warn(&error.to_string()))
        .unwrap_or_default();
    say_list("hooks", inspection.hooks.iter().map(ToString::to_string));
    say_list("options", options(&plugin, &settings)?);
    let mut grants = installation.grants;
    granted_by_settings(&settings, name).iter().for_each(|(_, more)| grants.add(more));
    let meanings = |grants: &Grants| grants.each().into_iter().map(|(meaning, _)| meaning);
    say_list("may", meanings(&grants));
    let mut lacking = inspection.wanted;
    lacking.remove(&grants);
    say_list("also asks to", meanings(&lacking));
    Ok(())
}

/// Refuses a grant that no call could ever match.
fn check_spelling(grants: &Grants) -> anyhow::Result<()> {
    for host in &grants.net {
        ensure!(
            !host.is_empty() && !host.contains(['/', '*', '@', ' ']),
            "--net takes one host, such as example.com or localhost:8080, which {host:?} is not"
        );
    }
    for variable in &grants.env {
        ensure!(
            !variable.is_empty() && !variable.contains(['=', '*', ' ']),
            "--env takes one variable's name, such as HOME, which {variable:?} is not"
        );
    }
    for program in &grants.run {
        ensure!(
            !program.is_empty() && (program.contains('/') || !program.contains(' ')),
            "--run takes a program without its arguments, such as git, which {program:?} is not"
        );
    }
    Ok(())
}

pub fn grant(home: &Home, name: &str, grants: &Grants) -> anyhow::Result<()> {
    check_spelling(grants)?;
    ensure!(*grants != Grants::default(), "name what to grant, such as --read . or --run git");
    // A grant that the settings would refuse is refused here too.
    let settings = json!({ "pluginConfigs": { name: { "grants": grants } } });
    Settings::default().with(Scope::User, settings)?;
    home.update(|state| {
        state.installation(name).map(|installation| installation.grants.add(grants))
    })?;
    grants.each().iter().for_each(|(meaning, _)| say(&format!("{name} may {meaning}.")));
    Ok(())
}

pub fn revoke(home: &Home, name: &str, named: &Grants) -> anyhow::Result<()> {
    let mut revoked = Grants::default();
    let kept_of = |held: &Grants| {
        let mut kept = held.clone();
        kept.remove(if *named == Grants::default() { held } else { named });
        let mut gone = held.clone();
        gone.remove(&kept);
        (kept, gone)
    };
    home.update(|state| {
        let grants = &mut state.installation(name)?.grants;
        (*grants, revoked) = kept_of(grants);
        anyhow::Ok(())
    })?;
    let mut of_system = Grants::default();
    for (scope, held) in granted_by_settings(&settings_here(home)?, name) {
        let (kept, gone) = kept_of(&held);
        if scope != Scope::User {
            of_system.add(&gone);
        } else if kept != held {
            home.set_setting(&["pluginConfigs", name, "grants"], Some(&json!(kept)))?;
            revoked.add(&gone);
        }
    }
    ensure!(
        of_system == Grants::default(),
        "{name} keeps {of_system}, which the system's settings grant; ask their administrator"
    );
    revoked.each().iter().for_each(|(meaning, _)| say(&format!("{name} may no longer {meaning}.")));
    let mut unknown = named.clone();
    unknown.remove(&revoked);
    ensure!(
        revoked != Grants::default() && unknown == Grants::default(),
        "{name} has no such grant as {unknown}, though a wider one may cover it; see `modrail extensions show {name}`"
    );
    say("A session that is running keeps its grants until it ends.");
    Ok(())
}

pub fn set_option(home: &Home, name: &str, option: &str, words: &[String]) -> anyhow::Result<()> {
    let plugin = open(home, name)?;
    // An update may have dropped an option whose value is still saved.
    let is_saved = home
        .settings(None)?
        .of_scope(Scope::User)
        .is_some_and(|own| own["pluginConfigs"][name]["options"].get(option).is_some());
    let field = plugin.declared_options().get(option);
    let field =
        field.or((words.is_empty() && is_saved).then_some(&Json::Null)).with_context(|| {
            format!("{name} has no option {option}; see `modrail extensions show {name}`")
        })?;
    let value = match words {
        [] => None,
        _ if field["multiple"] == true => Some(json!(words)),
        [word] if field["type"] == "number" || field["type"] == "boolean" => {
            Some(serde_json::from_str(word).unwrap_or(json!(word)))
        }
        [word] => Some(json!(word)),
        _ => anyhow::bail!("{option} takes one value; put it in quotes"),
    };
    if let Some(value) = &value {
        plugin
            .check_option(option, value)
            .map_err(|error| anyhow::anyhow!("{name}: {}", error.message))?;
    }
    let file = home.settings_file();
    if field["sensitive"] == true && value.is_some() && file.exists() {
        let own_rights = file.metadata()?.permissions().mode() & 0o700;
        std::fs::set_permissions(&file, Permissions::from_mode(own_rights))
            .with_context(|| format!("{} cannot be closed to other users", file.display()))?;
    }
    home.set_setting(&["pluginConfigs", name, "options", option], value.as_ref())?;
    say(&format!(
        "{option} of {name} {}.",
        if value.is_some() { "is set" } else { "has its default" }
    ));
    Ok(())
}
