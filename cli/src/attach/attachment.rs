//! The record of one `modrail attach`, which is kept in the home.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use modrail::home::Home;
use modrail::{Config, UnsupportedEvents};
use serde::{Deserialize, Serialize};

use super::agents::{self, Agent};
use crate::args::AttachTarget;

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    version: u64,
    pub agent: String,
    /// The agent's file that has the hooks or the plugin.
    pub file: PathBuf,
    pub project: Option<PathBuf>,
    pub plugins: Vec<PathBuf>,
    pub binary: PathBuf,
    /// The keys that were not in the file before, with the empty one for the file itself.
    pub created: Vec<String>,
}

/// A short name for some text, which is the same in every release.
pub fn fingerprint(parts: &[&[u8]]) -> String {
    uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, &parts.join(&0)).simple().to_string()
}

/// The agent that a record is for. Its name says so, so a broken one can still be answered for.
pub fn agent_of(record: &Path) -> anyhow::Result<&'static Agent> {
    let name = record.file_name().unwrap_or_default().to_string_lossy();
    name.split('-').next().and_then(agents::named).context("that is no attachment")
}

pub fn folder_in(home: &Home) -> PathBuf {
    home.path().join("attachments")
}

impl Attachment {
    pub fn read(record: &Path) -> anyhow::Result<Self> {
        let read = || anyhow::Ok(serde_json::from_slice::<Self>(&std::fs::read(record)?)?);
        let attachment = read().with_context(|| {
            format!("{} cannot be read; run `modrail attach` again", record.display())
        })?;
        ensure!(
            attachment.version == FORMAT_VERSION,
            "{} is of a later modrail; upgrade",
            record.display()
        );
        Ok(attachment)
    }

    /// The one that is recorded for a target, or else a new one.
    pub fn for_target(target: &AttachTarget, home: &Home) -> anyhow::Result<Self> {
        let agent = agents::of(target.agent);
        let project = target.project.then(std::env::current_dir).transpose()?;
        let file = match &project {
            Some(folder) => folder.join(agent.project_file),
            None => agent.user_folder()?.join(agent.user_file),
        };
        let new = Self {
            version: FORMAT_VERSION,
            agent: agent.name.to_owned(),
            file,
            project,
            plugins: Vec::new(),
            binary: PathBuf::new(),
            created: Vec::new(),
        };
        Ok(Self::read(&new.record(home)).unwrap_or(new))
    }

    pub fn record(&self, home: &Home) -> PathBuf {
        let print = fingerprint(&[self.file.as_os_str().as_encoded_bytes()]);
        folder_in(home).join(format!("{}-{}.json", self.agent, &print[..12]))
    }

    pub fn agent(&self) -> anyhow::Result<&'static Agent> {
        agents::named(&self.agent).with_context(|| format!("modrail knows no agent {}", self.agent))
    }

    /// The user's own attachment to the same agent, if this is a project's and both run.
    fn users_beside(&self, home: &Home, workspace: &Path) -> Option<Self> {
        self.project.as_ref()?;
        let agent = self.agent().ok()?;
        let file = agent.user_folder().ok()?.join(agent.user_file);
        let users = Self::read(&Self { file, ..self.clone() }.record(home)).ok()?;
        let runs = users.file != self.file
            && super::hook_files::is_intact(&users, home).ok()?
            && (agent.obstacles)(agent, &users.file, workspace).is_empty();
        runs.then_some(users)
    }

    /// The same as [`Self::config`], without the Mods that the user's attachment runs already.
    pub fn config_beside_users(&self, home: &Home, workspace: PathBuf) -> Config {
        let users = self.users_beside(home, &workspace);
        let mut config = self.config(home, workspace);
        if let Some(users) = users {
            config.plugins.retain(|plugin| !users.plugins.contains(&plugin.dir));
            config.leaves_out_installed = true;
        }
        config
    }

    pub fn config(&self, home: &Home, workspace: PathBuf) -> Config {
        let mut config = Config::default();
        config.uses_home = true;
        config.home = Some(home.path().to_owned());
        config.plugins = self.plugins.iter().map(Into::into).collect();
        config.protected =
            vec![self.file.clone(), self.binary.clone(), super::hook::sockets_folder()];
        // `attach` and `doctor` name them, which is better than a message in each session.
        config.unsupported_events = UnsupportedEvents::Ignore;
        if let Ok(agent) = self.agent() {
            config.tools = agent.tools();
            config.capabilities = agent.host.capabilities();
            config.protected.push(workspace.join(agent.project_file));
            config.protected.extend(agent.switches(&workspace));
        }
        config.cwd = Some(workspace);
        config
    }
}
