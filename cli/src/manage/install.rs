//! Installing, importing and updating a plugin, and the questions that go with that.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, ensure};
use modrail::authoring::Inspection;
use modrail::home::{Home, Installation, Origin, Owner};
use modrail::{Error, Gate, Grants, LoadStage, Plugin};

use super::args::{Agreement, SourceArgs};
use super::fetch::{self, describe};
use super::{
    claude_code, configure, inspect, marketplace, settings_here, shut_gate, trust, warn_of_options,
    why_off, workspace,
};
use crate::output::{self, say};
use crate::stdio;

fn has_person() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Without a terminal, the answer is no.
fn confirm(question: &str) -> bool {
    if !has_person() {
        return false;
    }
    stdio::write_error(&format!("{} [y/N] ", output::inert(question).replace('\n', " ")));
    let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    ["y", "yes"].contains(&&*answer.trim().to_lowercase())
}

/// Whether a Mod that does not load by itself may only lack its options or another plugin.
pub fn may_need_more(plugin: &Plugin, error: &Error) -> bool {
    matches!(error, Error::Load(error) if error.stage != LoadStage::Compile)
        && (plugin.has_dependencies() || plugin.required_options().next().is_some())
}

/// What a Mod asks for. One that cannot load may not take the place of an earlier version.
fn preview(home: &Home, plugin: &Plugin) -> anyhow::Result<Inspection> {
    plugin.check_hooks_file()?;
    let (name, settings) = (plugin.name(), settings_here(home)?);
    // The copy lacks `node_modules`, so it is the copy that has to load.
    let folder = tempfile::tempdir()?;
    home.copy_for_trial(plugin, folder.path())
        .with_context(|| format!("{name} cannot be copied"))?;
    let inspected =
        Plugin::open(folder.path()).map_err(Error::from).and_then(|copy| inspect(&copy, &settings));
    match inspected {
        Err(error) if !may_need_more(plugin, &error) => {
            let is_installed = home.state()?.extensions.contains_key(name);
            ensure!(!is_installed, "{error}\nThe installed {name} stays as it is");
            output::warn(&format!("{error}\nNo session starts while it is installed and enabled"));
            Ok(Inspection::default())
        }
        other => {
            if let Err(error) = &other {
                output::warn(&format!(
                    "{error}\nIt was tried without its options and dependencies"
                ));
            }
            warn_of_options(plugin, &settings);
            Ok(other.unwrap_or_default())
        }
    }
}

fn ask_for_grants(
    home: &Home,
    name: &str,
    installation: &Installation,
    wanted: &Grants,
) -> anyhow::Result<()> {
    let mut lacking = wanted.clone();
    lacking.remove(&installation.grants);
    let owner = Owner::Installed { copy: installation.folder.clone() };
    for (meaning, grant) in lacking.each() {
        if confirm(&format!("May {name} {meaning}?")) {
            home.save_grants(&owner, &grant)?;
        }
    }
    Ok(())
}

fn open_gates(home: &Home, agreement: Agreement) -> anyhow::Result<()> {
    let agrees = |question: &str| agreement.yes || (!agreement.consent && confirm(question));
    if !home.settings(None)?.opts_in() && agrees("Mods are off. Switch them on?") {
        home.set_setting(&["experimental", "mods"], Some(&true.into()))?;
        say("Mods are switched on.");
    }
    let question = format!("Trust {}, so that Mods run in it?", workspace()?.display());
    if shut_gate(home)? == Some(Gate::UntrustedWorkspace) && agrees(&question) {
        trust(home, true)?;
    }
    Ok(())
}

fn install_from(home: &Home, origin: &Origin, agreement: Agreement) -> anyhow::Result<()> {
    let fetched = fetch::fetch(origin)?;
    ensure!(
        !origin.is_git || fetched.folder.join(".claude-plugin/plugin.json").exists(),
        "{} has no plugin at its top; name its folder with --subfolder, or add it as a marketplace",
        describe(origin)
    );
    let plugin = Plugin::open(&fetched.folder)?;
    let (name, inspection) = (plugin.name(), preview(home, &plugin)?);
    if !inspection.asks.is_empty() {
        say(&format!("{name} will ask for: {}", inspection.asks.join(", ")));
    }
    let earlier = home.state()?.extensions.remove(name);
    let earlier_place = earlier.as_ref().and_then(|earlier| earlier.origin.as_ref());
    if !earlier_place.is_some_and(|place| place.is_same_place(origin)) {
        let given = configure::given_by_name(home, name)?;
        if !given.is_empty() {
            output::warn(&format!(
                "pluginConfigs.{name} in the settings lets any Mod of that name {}",
                given.join(", ")
            ));
        }
        if earlier.is_some_and(|earlier| earlier.grants != Grants::default()) {
            output::warn(&format!(
                "the grants of the installed {name} will go, since this one is from another place"
            ));
        }
    }
    let power = format!("{name} will be able to see and change your commands and tool calls");
    ensure!(
        agreement.consent || agreement.yes || confirm(&format!("{power}. Install it?")),
        "{power}; add --consent to install it, or --yes to also switch Mods on here"
    );
    let installed = home.install(&plugin, fetched.origin.clone());
    let installation = installed.with_context(|| format!("{name} cannot be copied"))?;
    let commit =
        fetched.origin.commit.as_ref().map(|commit| format!(" at {commit}")).unwrap_or_default();
    let state = if installation.enabled { "" } else { ", which is still disabled" };
    say(&format!("Installed {name}{commit}{state}."));
    if !plugin.is_mod() {
        return Ok(());
    }
    open_gates(home, agreement)?;
    if !agreement.yes && !agreement.consent {
        ask_for_grants(home, name, &installation, &inspection.wanted)?;
    }
    if let Some(why) = why_off(home)? {
        output::warn(&format!("it will not run here yet, {why}"));
    }
    Ok(())
}

pub fn install(home: &Home, args: SourceArgs, agreement: Agreement) -> anyhow::Result<()> {
    let is_name = !args.source.contains(['/', ':']) && !Path::new(&args.source).exists();
    let origin = match args.source.split_once('@').filter(|_| is_name) {
        Some((name, listed_in)) => {
            ensure!(
                args.reference.is_none() && args.subfolder.is_none(),
                "{listed_in} decides the ref and the folder of {name}"
            );
            marketplace::resolve(home, name, listed_in)?
        }
        None => fetch::origin_of(args)?,
    };
    install_from(home, &origin, agreement)
}

pub fn import(home: &Home, name: Option<&str>, agreement: Agreement) -> anyhow::Result<()> {
    let mut ids: Vec<_> = claude_code::installed_plugins()?.into_keys().collect();
    ensure!(!ids.is_empty(), "Claude Code has installed no plugins for you");
    let Some(name) = name else {
        ids.iter().for_each(|id| say(id));
        return Ok(());
    };
    ids.retain(|id| id == name || id.split('@').next() == Some(name));
    let [id] = &ids[..] else {
        anyhow::bail!(
            "{name} names {} of Claude Code's plugins; `modrail extensions import` lists them",
            ids.len()
        );
    };
    install_from(
        home,
        &Origin { location: id.clone(), is_imported: true, ..Origin::default() },
        agreement,
    )
}

pub fn update(home: &Home, name: &str, is_agreed: bool) -> anyhow::Result<()> {
    let mut state = home.state()?;
    let present = state.installation(name)?.clone();
    let earlier = present
        .origin
        .as_ref()
        .with_context(|| format!("the source of {name} is not recorded; install it again"))?;
    let origin = match earlier
        .marketplace
        .as_ref()
        .filter(|listed_in| state.marketplaces.contains_key(*listed_in))
    {
        Some(listed_in) => {
            marketplace::resolve(home, earlier.listing.as_deref().unwrap_or(name), listed_in)?
        }
        None => earlier.clone(),
    };
    let fetched = fetch::fetch(&origin)?;
    if fetched.origin.is_git && fetched.origin == *earlier {
        say(&format!("{name} is up to date."));
        return Ok(());
    }
    let plugin = Plugin::open(&fetched.folder)?;
    ensure!(
        plugin.name() == name,
        "its source now has the plugin {}, so {name} stays as it is",
        plugin.name()
    );
    let new = preview(home, &plugin)?;
    let settings = settings_here(home)?;
    let old = home
        .open(&present)
        .ok()
        .and_then(|plugin| inspect(&plugin, &settings).ok())
        .unwrap_or_default();
    say(&format!(
        "{name} {} is from {}.",
        plugin.version().unwrap_or("without a version"),
        describe(&fetched.origin)
    ));
    let events = |inspection: &Inspection| {
        inspection.hooks.iter().map(|hook| format!("hook {}", hook.event)).collect()
    };
    let needs = |inspection: &Inspection| -> std::collections::BTreeSet<String> {
        let grants = inspection.wanted.each().into_iter().map(|(meaning, _)| meaning);
        let calls = inspection.calls.iter().map(|call| format!("call $.{call}"));
        grants.chain(calls).chain::<Vec<_>>(events(inspection)).collect()
    };
    let more: Vec<_> = needs(&new).difference(&needs(&old)).cloned().collect();
    say(if more.is_empty() {
        "It asks for nothing more."
    } else {
        "Unlike the installed one, it will:"
    });
    more.iter().for_each(|need| say(&format!("  {need}")));
    ensure!(
        is_agreed || confirm("Replace the installed one?"),
        "{name} stays as it is; add --yes to replace it"
    );
    let installation = home.install(&plugin, fetched.origin.clone())?;
    say(&format!("Updated {name}."));
    if installation.grants != present.grants {
        output::warn(&format!("{name} has lost its grants, since it now comes from another place"));
    }
    if is_agreed { Ok(()) } else { ask_for_grants(home, name, &installation, &new.wanted) }
}
