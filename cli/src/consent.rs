//! Asking the user for the grants that a Mod lacks.

use std::collections::HashMap;
use std::rc::Rc;

use modrail::Grants;
use modrail::services::Authority;
use tokio::sync::{mpsc, oneshot};

use crate::agent::{Approval, Approver};
use crate::home::{Home, Owner, State};
use crate::output;

struct Question {
    plugin: String,
    owner: Owner,
    grants: Grants,
    authority: Authority,
    reply: oneshot::Sender<bool>,
}

/// Puts each question once. A "no" stands for the run, and an "always" is saved.
#[derive(Clone)]
pub struct GrantQuestions(mpsc::UnboundedSender<Question>);

impl GrantQuestions {
    pub fn start(home: Home, approver: Rc<dyn Approver>) -> Self {
        let (sender, mut questions) = mpsc::unbounded_channel();
        tokio::task::spawn_local(async move {
            let mut settled = HashMap::new();
            while let Some(Question { plugin, owner, grants, authority, mut reply }) =
                questions.recv().await
            {
                let text = format!("{plugin} asks for {grants}");
                let key = (owner.clone(), text.clone());
                let approval = match settled.get(&key) {
                    Some(approval) => *approval,
                    None if !approver.is_present() => continue,
                    None => tokio::select! {
                        approval = approver.ask(&text, "Allow it? [o]nce, [a]lways or [N]o ") => approval,
                        () = reply.closed() => continue,
                    },
                };
                if approval == Approval::Always && !settled.contains_key(&key) {
                    authority.grant(&plugin, &grants);
                    save(&home, &owner, &grants);
                }
                if matches!(approval, Approval::Always | Approval::Declined) {
                    settled.insert(key, approval);
                }
                let _ = reply.send(matches!(approval, Approval::Given | Approval::Always));
            }
        });
        Self(sender)
    }

    /// Has one session's authority ask, for the Mods that `owners` has by their names.
    pub fn attach(&self, authority: Authority, owners: HashMap<String, Owner>) -> Authority {
        let (questions, granter) = (self.0.clone(), authority.clone());
        authority.ask_with(move |plugin, grants| {
            let (reply, answer) = oneshot::channel();
            if let Some(owner) = owners.get(&plugin).cloned() {
                let _ = questions.send(Question {
                    plugin,
                    owner,
                    grants,
                    authority: granter.clone(),
                    reply,
                });
            }
            async { answer.await.unwrap_or(false) }
        })
    }
}

fn save(home: &Home, owner: &Owner, grants: &Grants) {
    let saved = State::update(home, |state| {
        let saved = state.grants_of(owner);
        saved.ok_or_else(|| anyhow::anyhow!("its Mod is no longer installed"))?.add(grants);
        if let Owner::Folder { name, .. } = owner {
            state.ownerless_grants.remove(name);
        }
        Ok(())
    });
    if let Err(error) = saved {
        output::warn(&format!("the grant lasts only for this run: {error:#}"));
    }
}
