//! `modrail extensions`, and the installed plugins that a session loads.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, ensure};
use modrail::{Activation, Consent, Engine, Error, Isolation, LoadStage, Plugin, Profile};
use walkdir::WalkDir;

use super::state::{COPY_PREFIX, Installation};
use super::{Home, Owner, State, workspace};
use crate::args::ExtensionAction;
use crate::output::{self, say};

pub fn run(home: &Home, action: ExtensionAction) -> anyhow::Result<()> {
    let missing = |name: &str| format!("{name} is not installed; see `modrail extensions list`");
    let set_enabled = |name: &str, enabled| {
        State::update(home, |state| {
            state.extensions.get_mut(name).with_context(|| missing(name))?.enabled = enabled;
            Ok(())
        })
    };
    match action {
        ExtensionAction::Install { dir, consent } => install(home, &dir, consent),
        ExtensionAction::List => list(home),
        ExtensionAction::Enable { name } => {
            set_enabled(&name, true).map(|()| say(&format!("Enabled {name}.")))
        }
        ExtensionAction::Disable { name } => {
            set_enabled(&name, false).map(|()| say(&format!("Disabled {name}.")))
        }
        ExtensionAction::Uninstall { name } => {
            State::update(home, |state| {
                state.extensions.remove(&name).with_context(|| missing(&name))
            })?;
            say(&format!("Uninstalled {name}."));
            Ok(())
        }
    }
}

/// Says what a Mod will ask for. One that cannot load may not take the place of an earlier version.
fn preview(home: &Home, plugin: &Plugin) -> anyhow::Result<()> {
    let (name, engine) = (plugin.name(), Engine::new(Isolation::Process)?);
    match futures::executor::block_on(engine.inspect(plugin, &Profile::full())) {
        Ok(inspection) if inspection.asks.is_empty() => {}
        Ok(inspection) => say(&format!("{name} will ask for: {}", inspection.asks.join(", "))),
        // Its `register` may only need options or another plugin, but its source must compile.
        Err(Error::Load(error)) if error.stage == LoadStage::Compile => {
            let is_update = State::read(home)?.extensions.contains_key(name);
            ensure!(!is_update, "{error}\nThe installed {name} stays as it is");
            output::warn(&error.to_string());
        }
        Err(_) => {}
    }
    Ok(())
}

fn install(home: &Home, source: &Path, has_consent: bool) -> anyhow::Result<()> {
    let plugin = Plugin::open(source)?;
    let name = plugin.name();
    plugin.check_hooks_file()?;
    if plugin.is_mod() {
        preview(home, &plugin)?;
    }
    ensure!(
        has_consent,
        "{name} will be able to see and change your commands and tool calls; add --consent to install it"
    );
    let state = State::update(home, |state| {
        let copy =
            tempfile::Builder::new().prefix(COPY_PREFIX).tempdir_in(home.extensions_folder())?;
        copy_tree(plugin.root(), copy.path(), home)
            .with_context(|| format!("{name} cannot be copied"))?;
        let folder = copy.keep().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let enabled = state.extensions.get(name).is_none_or(|earlier| earlier.enabled);
        let source = Some(plugin.root().canonicalize()?.to_string_lossy().into_owned());
        // A plugin from elsewhere is another Mod, whatever its name.
        let earlier = state.extensions.remove(name).filter(|earlier| earlier.source == source);
        let grants = earlier.map(|earlier| earlier.grants).unwrap_or_default();
        state.extensions.insert(name.to_owned(), Installation { folder, enabled, source, grants });
        Ok((enabled, state.trusting(&workspace()?).is_some()))
    });
    let (is_enabled, is_trusted) = state?;
    say(&format!("Installed {name}{}.", if is_enabled { "" } else { ", which is still disabled" }));
    let settings = home.settings(is_trusted.then(workspace).transpose()?.as_deref())?;
    if let (true, Err(gate)) = (
        plugin.is_mod(),
        Activation { is_trusted, ..Activation::default() }.decide(&settings, Consent::Installed),
    ) {
        output::warn(&format!(
            "it will not run here yet, because {gate}; {}",
            output::remedy(gate, home)
        ));
    }
    Ok(())
}

/// Links are copied as links, so that nothing outside the folder is drawn in. The reader refuses them.
fn copy_tree(from: &Path, to: &Path, home: &Home) -> anyhow::Result<()> {
    let (from, home) = (from.canonicalize()?, home.path().canonicalize()?);
    let walk = WalkDir::new(&from).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git" && entry.path() != home) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(&from)?);
        match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(target)?,
            kind if kind.is_symlink() => {
                std::os::unix::fs::symlink(fs::read_link(entry.path())?, target)?
            }
            kind if kind.is_file() => {
                fs::copy(entry.path(), &target).and_then(|_| File::open(&target)?.sync_all())?
            }
            _ => {}
        }
    }
    Ok(())
}

fn list(home: &Home) -> anyhow::Result<()> {
    let extensions = State::read(home)?.extensions;
    if extensions.is_empty() {
        say("No plugins are installed.");
    }
    for (name, Installation { folder, enabled, .. }) in extensions {
        let about = match Plugin::open(home.extensions_folder().join(folder)) {
            Ok(plugin) => format!(
                "{}\t{}",
                plugin.version().unwrap_or("-"),
                if plugin.is_mod() { "mod" } else { "extension" }
            ),
            Err(error) => format!("-\tbroken: {}", error.message),
        };
        say(&format!("{name}\t{about}\t{}", if enabled { "enabled" } else { "disabled" }));
    }
    Ok(())
}

/// The enabled plugins, in the order of their names. With `is_one_turn`, one that is installed again
/// meanwhile goes on as it was, since there is no later turn in which to take the new one.
pub fn enabled(
    home: &Home,
    state: &State,
    is_one_turn: bool,
) -> Vec<anyhow::Result<(Plugin, Owner)>> {
    let open = |(name, installation): (&String, &Installation)| {
        let opened = Plugin::open(home.extensions_folder().join(&installation.folder));
        let plugin = opened.with_context(|| {
            format!("the installed plugin {name} is broken; install it again, or uninstall it")
        })?;
        let (home, name, copy) = (home.clone(), name.clone(), installation.folder.clone());
        let owner = Owner::Installed { copy: copy.clone() };
        let is_current =
            move |now: &Installation| now.enabled && (is_one_turn || now.folder == copy);
        let is_enabled = move || {
            State::read(&home)
                .is_ok_and(|state| state.extensions.get(&name).is_some_and(&is_current))
        };
        Ok((plugin.enabled_while(is_enabled), owner))
    };
    state.extensions.iter().filter(|(_, installation)| installation.enabled).map(open).collect()
}
