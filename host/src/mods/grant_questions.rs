//! Asking the user for the grants that a Mod lacks.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use modrail_compiler::Grants;
use tokio::sync::Mutex;

use super::agent::off_control_thread;
use super::serving::{LateHandle, upgrade};
use super::{Agent, GrantAnswer, GrantQuestion, Mods};
use crate::Notice;
use crate::home::Owner;

/// Puts each question once, and one at a time. A "no" stands for the session.
#[derive(Clone)]
pub(super) struct GrantQuestions {
    agent: Arc<dyn Agent>,
    late: LateHandle,
    owners: Arc<HashMap<String, Owner>>,
    /// By the Mod and the grant.
    settled: Arc<Mutex<HashMap<(String, String), bool>>>,
}

/// The same grant on the whole workspace, if that would cover this one.
fn on_workspace(mods: &Mods, grants: &Grants) -> Option<Grants> {
    let is_inside = |path: &PathBuf| path.is_relative();
    let is_ordinary = |path: &PathBuf| !mods.authority().is_sensitive(&mods.workspace().join(path));
    let mut wider = Grants::default();
    match (&grants.read[..], &grants.write[..]) {
        ([path], []) if is_inside(path) => wider.read.push(".".into()),
        ([], [path]) if is_inside(path) && is_ordinary(path) => wider.write.push(".".into()),
        _ => return None,
    }
    Some(wider)
}

impl GrantQuestions {
    pub fn new(agent: &Arc<dyn Agent>, late: &LateHandle, owners: HashMap<String, Owner>) -> Self {
        Self {
            agent: Arc::clone(agent),
            late: Arc::clone(late),
            owners: owners.into(),
            settled: Arc::default(),
        }
    }

    pub async fn ask(self, plugin: String, grants: Grants) -> bool {
        let settled = Arc::clone(&self.settled).lock_owned().await;
        let asked = off_control_thread(self.ask_in_turn(settled, plugin, grants));
        asked.await.flatten().unwrap_or(false)
    }

    async fn ask_in_turn(
        self,
        mut settled: tokio::sync::OwnedMutexGuard<HashMap<(String, String), bool>>,
        plugin: String,
        grants: Grants,
    ) -> Option<bool> {
        let mods = upgrade(&self.late)?;
        let wider = on_workspace(&mods, &grants);
        let key = |grants: &Grants| (plugin.clone(), grants.to_string());
        let is_wider_granted = wider.iter().any(|wider| settled.get(&key(wider)) == Some(&true));
        if let Some(is_granted) = is_wider_granted.then_some(&true).or(settled.get(&key(&grants))) {
            return Some(*is_granted);
        }
        let question = GrantQuestion {
            plugin: plugin.clone(),
            grants: grants.clone(),
            offers_workspace: wider.is_some(),
        };
        let granted = match self.agent.ask_for_grant(&question).await {
            GrantAnswer::Unanswered => return None,
            GrantAnswer::Once => return Some(true),
            GrantAnswer::No => {
                settled.insert(key(&grants), false);
                return Some(false);
            }
            GrantAnswer::Always => grants,
            GrantAnswer::Workspace => wider.unwrap_or(grants),
        };
        settled.insert(key(&granted), true);
        mods.authority().grant(&plugin, &granted);
        if let Some(owner) = self.owners.get(&plugin).filter(|_| mods.config().uses_home)
            && let Err(error) = mods.shared.home.save_grants(owner, &granted)
        {
            mods.notify(Notice::WithoutEffect(format!(
                "the grant lasts only for this run: {error}"
            )));
        }
        Some(true)
    }
}
