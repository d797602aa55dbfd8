//! What Mods may do in this run: the settings' grants, and those that the user gives when asked.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use anyhow::Context;
use modrail::services::Authority;
use modrail::{Grants, Settings};
use tokio::sync::{mpsc, oneshot};

use crate::agent::{Approval, Approver};
use crate::args::SessionArgs;
use crate::home::{self, Home, State};
use crate::output;

pub fn authority(
    args: &SessionArgs,
    home: &Home,
    state: &State,
    workspace: &Path,
    settings: &Settings,
) -> anyhow::Result<Authority> {
    let mut authority = Authority::new(workspace, settings)?.protect(home.path());
    authority =
        home::system_settings().iter().fold(authority, |authority, file| authority.protect(file));
    state.grants.iter().for_each(|(plugin, grants)| authority.grant(plugin, grants));
    if let Some(path) = &args.audit {
        let file = std::fs::File::options().append(true).create(true).open(path);
        authority = authority
            .audit_to(file.with_context(|| format!("{} cannot be opened", path.display()))?)
            .protect(path);
    }
    Ok(if args.allow_all { authority.allow_all() } else { authority })
}

/// Has the user asked at each first use. A "no" stands for the run, and an "always" is saved.
pub fn asking(authority: Authority, home: Home, approver: Rc<dyn Approver>) -> Authority {
    let (sender, mut questions) =
        mpsc::unbounded_channel::<(String, Grants, oneshot::Sender<bool>)>();
    let granter = authority.clone();
    tokio::task::spawn_local(async move {
        let mut settled = HashMap::new();
        while let Some((plugin, grants, mut reply)) = questions.recv().await {
            let question = format!("{plugin} asks for {grants}");
            let approval = match settled.get(&question) {
                Some(approval) => *approval,
                None if !approver.is_present() => continue,
                None => tokio::select! {
                    approval = approver.ask(&question, "Allow it? [o]nce, [a]lways or [N]o ") => approval,
                    () = reply.closed() => continue,
                },
            };
            if approval == Approval::Always && !settled.contains_key(&question) {
                granter.grant(&plugin, &grants);
                let save = |state: &mut State| {
                    state.grants.entry(plugin.clone()).or_default().add(&grants);
                    Ok(())
                };
                if let Err(error) = State::update(&home, save) {
                    output::warn(&format!("the grant lasts only for this run: {error:#}"));
                }
            }
            if matches!(approval, Approval::Always | Approval::Declined) {
                settled.insert(question, approval);
            }
            let _ = reply.send(matches!(approval, Approval::Given | Approval::Always));
        }
    });
    authority.ask_with(move |plugin, grants| {
        let (reply, answer) = oneshot::channel();
        let _ = sender.send((plugin, grants, reply));
        async { answer.await.unwrap_or(false) }
    })
}
