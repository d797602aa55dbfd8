//! The host's own verdict on a tool call, and what the approval mode makes of an `ask`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use modrail::{Settings, Verdict};
use serde::Deserialize;

use super::tools::{self, Action};
use crate::args::ApprovalMode;
use crate::output;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Rules {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
}

pub struct Permissions {
    rules: Rules,
    mode: ApprovalMode,
    workspace: PathBuf,
    /// Writing here could grant the agent more, so no mode short of `yolo` covers it.
    settings_folders: [PathBuf; 2],
}

fn covers(rules: &[String], tool: &str) -> bool {
    rules.iter().any(|rule| rule == tool || (rule == "edit" && tool == "write_file"))
}

impl Permissions {
    pub fn new(
        settings: &Settings,
        mode: ApprovalMode,
        workspace: &Path,
        home: &Path,
    ) -> anyhow::Result<Self> {
        let mut rules = Rules::default();
        for scope in settings.each::<Rules>("permissions")? {
            rules.allow.extend(scope.allow);
            rules.ask.extend(scope.ask);
            rules.deny.extend(scope.deny);
        }
        for rule in rules.allow.iter().chain(&rules.ask).chain(&rules.deny) {
            ensure!(
                !rule.contains(['(', '*']),
                "permissions: {rule:?} has a pattern, but a rule is a tool's name; use a Mod to look at arguments"
            );
            if !tools::NAMES.contains(&rule.as_str()) {
                output::warn(&format!(
                    "permissions: there is no tool {rule:?}; the tools are {}",
                    tools::NAMES.join(", ")
                ));
            }
        }
        let settings_folders = [workspace.join(".modrail"), home.to_owned()]
            .map(|folder| modrail::services::real_path(workspace, &folder).unwrap_or(folder));
        Ok(Self { rules, mode, workspace: workspace.to_owned(), settings_folders })
    }

    pub fn denies(&self, tool: &str) -> bool {
        covers(&self.rules.deny, tool)
    }

    /// It ignores the approval mode, which comes after the Mods have had their say.
    pub fn verdict(&self, tool: &str, action: &Action) -> Verdict {
        let ask = |why: &str| Verdict::Ask(why.to_owned());
        match action {
            _ if covers(&self.rules.ask, tool) => ask("permissions.ask names this tool"),
            _ if covers(&self.rules.allow, tool) => Verdict::Allow,
            Action::Read(read) if read.file_path.starts_with(&self.workspace) => Verdict::Allow,
            Action::Read(_) => ask("it reads outside the workspace"),
            Action::Write(_) | Action::Edit(_) => ask("it changes a file"),
            Action::Shell(_) => ask("it runs a command"),
        }
    }

    pub fn mode_approves(&self, action: &Action) -> bool {
        let is_plain_edit = |path: &Path| {
            let is_in_settings = |inside: &Path| inside.iter().any(|name| name == ".modrail");
            path.strip_prefix(&self.workspace).is_ok_and(|inside| !is_in_settings(inside))
                && !self.settings_folders.iter().any(|folder| path.starts_with(folder))
        };
        match self.mode {
            ApprovalMode::Default => false,
            ApprovalMode::AutoEdit => action.changed_file().is_some_and(is_plain_edit),
            ApprovalMode::Yolo => true,
        }
    }
}
