//! The host's own verdict on a tool call, and what the approval mode makes of an `ask`.

use std::path::{Path, PathBuf};

use modrail::Verdict;
use modrail::services::Authority;

use super::tools::Action;
use crate::args::ApprovalMode;
use crate::rules::Rules;

pub struct Permissions {
    pub rules: Rules,
    pub mode: ApprovalMode,
    pub workspace: PathBuf,
}

impl Permissions {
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

    pub fn mode_approves(&self, action: &Action, authority: &Authority) -> bool {
        // A write to settings, a Mod or a hook could grant the agent more.
        let is_plain_edit =
            |path: &Path| path.starts_with(&self.workspace) && !authority.is_sensitive(path);
        match self.mode {
            ApprovalMode::Default => false,
            ApprovalMode::AutoEdit => action.changed_file().is_some_and(is_plain_edit),
            ApprovalMode::Yolo => true,
        }
    }
}
