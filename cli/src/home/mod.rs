//! `$MODRAIL_HOME`: the user's settings, installed plugins and trusted folders.

pub mod extensions;
mod state;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use modrail::{Scope, Settings};

pub use self::state::{HeldCopies, Owner, State};
use crate::output;

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

fn path_from(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Home {
    pub fn locate() -> anyhow::Result<Self> {
        let folder =
            path_from("MODRAIL_HOME").or_else(|| Some(dirs::config_dir()?.join("modrail")));
        Ok(Self(std::path::absolute(folder.context("there is no home folder; set MODRAIL_HOME")?)?))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn settings_file(&self) -> PathBuf {
        self.0.join("settings.json")
    }

    /// Pass the workspace only if it is trusted, since its settings can allow tools.
    pub fn settings(&self, workspace: Option<&Path>) -> anyhow::Result<Settings> {
        let [defaults, overrides] = system_settings();
        let files = [
            (Scope::SystemDefaults, Some(defaults)),
            (Scope::User, Some(self.settings_file())),
            (Scope::Workspace, workspace.map(|folder| folder.join(".modrail/settings.json"))),
            (Scope::System, Some(overrides)),
        ];
        let mut present = files.into_iter().filter_map(|(scope, file)| Some((scope, file?)));
        Ok(present.try_fold(Settings::default(), |settings, (scope, file)| {
            settings.with_file(scope, file)
        })?)
    }
}

/// The files of an administrator's defaults and overrides.
pub fn system_settings() -> [PathBuf; 2] {
    [
        ("MODRAIL_SYSTEM_DEFAULTS", "system-defaults.json"),
        ("MODRAIL_SYSTEM_SETTINGS", "settings.json"),
    ]
    .map(|(variable, name)| {
        path_from(variable).unwrap_or_else(|| Path::new("/etc/modrail").join(name))
    })
}

/// The current folder, with links resolved.
pub fn workspace() -> anyhow::Result<PathBuf> {
    std::env::current_dir().context("the current folder cannot be read")
}

pub fn trust(home: &Home, is_trusted: bool) -> anyhow::Result<()> {
    let folder = workspace()?;
    State::update(home, |state| {
        state.trusted.retain(|trusted| *trusted != folder);
        if is_trusted {
            state.trusted.push(folder.clone());
        } else if let Some(above) = state.trusting(&folder) {
            bail!("{} is trusted through {}; revoke it there", folder.display(), above.display());
        }
        Ok(())
    })?;
    output::say(&format!(
        "{} is {}trusted.",
        folder.display(),
        if is_trusted { "" } else { "not " }
    ));
    Ok(())
}
