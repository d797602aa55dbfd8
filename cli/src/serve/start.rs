//! `session/start`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use modrail::services::{Authority, SqliteStore};
use modrail::{Profile, Scope, SessionBuilder, Settings, ToolAlias};
use rmcp::model::ErrorData;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use super::{Server, failed};
use crate::home::{self, Home};
use crate::live::{Request, forward_to};
use crate::rpc::Answer;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Start {
    session: String,
    plugin_dirs: Vec<PathBuf>,
    #[serde(default)]
    is_core: bool,
    cwd: Option<PathBuf>,
    #[serde(default)]
    settings: serde_json::Map<String, Json>,
    store: Option<PathBuf>,
    /// The host's name of a tool, and its alias.
    #[serde(default)]
    tool_aliases: BTreeMap<String, String>,
    #[serde(default)]
    serves: Vec<String>,
}

impl Start {
    fn describe(
        &self,
        builder: SessionBuilder,
        requests: &mpsc::UnboundedSender<Request>,
    ) -> anyhow::Result<SessionBuilder> {
        let cwd = self.cwd.clone().map_or_else(home::workspace, Ok)?;
        let settings = Settings::default().with(Scope::User, self.settings.clone().into())?;
        let mut profile = if self.is_core { Profile::core() } else { Profile::full() };
        profile.tool_aliases =
            self.tool_aliases.iter().map(|(native, name)| ToolAlias::new(native, name)).collect();
        let protected =
            home::system_settings().into_iter().chain([Home::locate()?.path().to_owned()]);
        let store_files = self.store.iter().flat_map(|path| {
            ["", "-wal", "-shm", "-journal"].map(|end| format!("{}{end}", path.display()).into())
        });
        let authority = protected
            .chain(store_files)
            .fold(Authority::new(&cwd, &settings)?, |authority, path| authority.protect(&path));
        let mut builder =
            builder.profile(profile).settings(settings).cwd(cwd).standard_services(&authority);
        if let Some(path) = &self.store {
            builder = builder.store(Arc::new(SqliteStore::new(path)));
        }
        for event in &self.serves {
            builder = builder.serve(event, forward_to(requests.clone()));
        }
        Ok(self.plugin_dirs.iter().fold(builder, SessionBuilder::plugin_dir))
    }
}

impl Server {
    pub(super) async fn start(self: &Rc<Self>, params: &Json) -> Answer {
        let start: Start = serde_path_to_error::deserialize(params)
            .map_err(|why| ErrorData::invalid_params(why.to_string(), None))?;
        let (sender, mut requests) = mpsc::unbounded_channel();
        let builder = start.describe(self.engine.session(), &sender).map_err(failed)?;
        let (session, started) = builder.launch().await.map_err(failed)?;
        let (server, name, notices) = (Rc::clone(self), start.session.clone(), session.notices());
        tokio::task::spawn_local(async move {
            loop {
                tokio::select! {
                    notice = notices.next() => match notice {
                        Some(notice) => server.tell(&name, &notice),
                        None => return,
                    },
                    Some(request) = requests.recv() => drop(tokio::task::spawn_local(Rc::clone(&server).pass_on(name.clone(), request))),
                }
            }
        });
        let is_taken = || {
            self.sessions
                .borrow()
                .contains_key(&start.session)
                .then(|| failed(format!("there is a session {:?} already", start.session)))
        };
        is_taken().map_or(Ok(()), Err)?;
        started.await.map_err(failed)?;
        is_taken().map_or(Ok(()), Err)?;
        self.sessions.borrow_mut().insert(start.session.clone(), session);
        Ok(Json::Null)
    }

    async fn pass_on(self: Rc<Self>, session: String, (call, mut reply): Request) {
        let params = json!({ "session": session, "event": call.event, "input": call.input, "plugin": call.plugin, "rewrittenBy": call.rewritten_by });
        tokio::select! {
            biased;
            answer = self.host.ask("host/serve", params) => drop(reply.send(answer.map_err(|error| error.message.into_owned()))),
            () = reply.closed() => {}
        }
    }
}
