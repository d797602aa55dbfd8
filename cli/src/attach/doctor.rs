//! `modrail doctor`: whether Mods really run in each agent, and if not, why.

use std::path::Path;

use modrail::home::Home;

use super::agents::{self, Agent};
use super::attachment::{self, Attachment};
use super::{hook_files, try_out};
use crate::output::say;

fn is_installed(agent: &Agent) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(agent.name).is_file())
        || agent.user_folder().is_ok_and(|folder| folder.exists())
}

/// Tells whether Mods run through it.
async fn examine(agent: &Agent, attachment: &Attachment, home: &Home, workspace: &Path) -> bool {
    let again = format!(
        "run `modrail attach {}{}` again",
        agent.name,
        if attachment.project.is_some() { " --project" } else { "" }
    );
    let mut obstacles = (agent.obstacles)(agent, &attachment.file, workspace);
    if !attachment.binary.is_file() {
        obstacles.push(format!(
            "{} has gone, so every call is denied; {again}",
            attachment.binary.display()
        ));
    }
    match hook_files::is_intact(attachment, home) {
        Ok(true) => {}
        Ok(false) => obstacles.push(format!(
            "{} has lost modrail's hooks, or has older ones; {again}",
            attachment.file.display()
        )),
        Err(error) => obstacles.push(format!("{error:#}")),
    }
    let (names, amiss) = try_out(attachment, home).await.unwrap_or_else(|error| {
        obstacles.push(format!("the Mods cannot load, so every call is denied: {error:#}"));
        Default::default()
    });
    if names.is_empty() && obstacles.is_empty() {
        obstacles.push("no Mod is loaded; install one, or name one with --plugin-dir".to_owned());
    }
    say(&match obstacles.is_empty() {
        true => format!("{}: Mods run ({})", agent.title, names.join(", ")),
        false => format!("{}: Mods do not run", agent.title),
    });
    for line in obstacles.iter().chain(&amiss) {
        say(&format!("  {}", line.replace('\n', "\n  ")));
    }
    obstacles.is_empty()
}

/// Tells whether Mods run in every agent that is attached here.
pub async fn doctor() -> anyhow::Result<bool> {
    let home = Home::locate()?;
    let workspace = std::env::current_dir()?;
    let records = std::fs::read_dir(attachment::folder_in(&home)).into_iter().flatten().flatten();
    let mut attachments = records
        .map(|record| Attachment::read(&record.path()))
        .collect::<anyhow::Result<Vec<_>>>()?;
    attachments.retain(|attachment| {
        attachment.project.as_ref().is_none_or(|project| workspace.starts_with(project))
    });
    let mut is_well = true;
    let mut has_found_any = false;
    for agent in agents::ALL {
        let own: Vec<_> =
            attachments.iter().filter(|attachment| attachment.agent == agent.name).collect();
        if own.is_empty() && is_installed(agent) {
            say(&format!("{}: not attached; run `modrail attach {}`", agent.title, agent.name));
        }
        has_found_any |= !own.is_empty() || is_installed(agent);
        for attachment in own {
            is_well &= examine(agent, attachment, &home, &workspace).await;
        }
    }
    if !has_found_any {
        say("None of Codex, Gemini CLI, Copilot CLI, opencode and pi was found.");
    }
    Ok(is_well)
}
