//! The host's own verdict on a tool call, and what the approval mode makes of an `ask`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use modrail::{Settings, Verdict};
use serde::Deserialize;

use super::tools::{self, Action};
use crate::args::ApprovalMode;
use crate::output;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
}

impl Rules {
    pub fn read(settings: &Settings) -> anyhow::Result<Self> {
        let (mut rules, aliases) = (Self::default(), tools::aliases());
        for scope in settings.each::<Self>("permissions")? {
            rules.allow.extend(scope.allow);
            rules.ask.extend(scope.ask);
            rules.deny.extend(scope.deny);
        }
        for rule in rules.allow.iter_mut().chain(&mut rules.ask).chain(&mut rules.deny) {
            ensure!(
                !rule.contains(['(', '*']),
                "permissions: {rule:?} has a pattern, but a rule is a tool's name; use a Mod to look at arguments"
            );
            if let Some(alias) = aliases.iter().find(|alias| alias.name == *rule) {
                rule.clone_from(&alias.native);
            } else if !tools::NAMES.contains(&rule.as_str()) && !rule.starts_with("mcp__") {
                let known = tools::NAMES.join(", ");
                output::warn(&format!(
                    "permissions: there is no tool {rule:?}; the tools are {known}"
                ));
            }
        }
        Ok(rules)
    }

    /// What the strictest rule that names a tool says.
    pub fn verdict(&self, tool: &str) -> Option<Verdict> {
        let covers = |rules: &[String]| {
            rules.iter().any(|rule| rule == tool || (rule == "edit" && tool == "write_file"))
        };
        if covers(&self.deny) {
            Some(Verdict::Deny(format!("{tool} is denied by permissions.deny in the settings.")))
        } else if covers(&self.ask) {
            Some(Verdict::Ask("permissions.ask names this tool".to_owned()))
        } else {
            covers(&self.allow).then_some(Verdict::Allow)
        }
    }
}

pub struct Permissions {
    rules: Rules,
    mode: ApprovalMode,
    workspace: PathBuf,
    /// Writing here could grant the agent more, so no mode short of `yolo` covers it.
    settings_folders: [PathBuf; 2],
}

impl Permissions {
    pub fn new(
        settings: &Settings,
        mode: ApprovalMode,
        workspace: &Path,
        home: &Path,
    ) -> anyhow::Result<Self> {
        let rules = Rules::read(settings)?;
        let settings_folders = [workspace.join(".modrail"), home.to_owned()]
            .map(|folder| modrail::services::real_path(workspace, &folder).unwrap_or(folder));
        Ok(Self { rules, mode, workspace: workspace.to_owned(), settings_folders })
    }

    pub fn denial(&self, tool: &str) -> Option<String> {
        if let Some(Verdict::Deny(why)) = self.rules.verdict(tool) { Some(why) } else { None }
    }

    /// It ignores the approval mode, which comes after the Mods have had their say.
    pub fn verdict(&self, tool: &str, action: &Action) -> Verdict {
        let ask = |why: &str| Verdict::Ask(why.to_owned());
        self.rules.verdict(tool).unwrap_or_else(|| match action {
            Action::Read(read) if read.file_path.starts_with(&self.workspace) => Verdict::Allow,
            Action::Read(_) => ask("it reads outside the workspace"),
            Action::Write(_) | Action::Edit(_) => ask("it changes a file"),
            Action::Shell(_) => ask("it runs a command"),
        })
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
