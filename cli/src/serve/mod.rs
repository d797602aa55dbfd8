//! `modrail serve`: the embedding API as JSON-RPC on stdio. `book/src/serve.md` has the protocol.

mod start;
mod tools;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use modrail::{CancellationToken, Engine, Isolation, Notice, Session};
use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Value as Json, json};
use tokio_util::task::TaskTracker;

use crate::rpc::{self, Answer, Peer};

const PROTOCOL_VERSION: u64 = 1;
/// The engine refused or failed. The request itself was well formed.
const FAILED: ErrorCode = ErrorCode(-32000);

struct Server {
    engine: Engine,
    host: Rc<Peer>,
    has_shaken_hands: Cell<bool>,
    sessions: RefCell<BTreeMap<String, Session>>,
    tasks: TaskTracker,
}

fn failed(error: impl ToString) -> ErrorData {
    ErrorData::new(FAILED, error.to_string(), None)
}

fn text<'a>(params: &'a Json, key: &str) -> Result<&'a str, ErrorData> {
    params[key]
        .as_str()
        .ok_or_else(|| ErrorData::invalid_params(format!("`{key}` must be a string"), None))
}

impl Server {
    fn tell(&self, name: &str, notice: &Notice) {
        let mut params = match notice {
            Notice::Log { plugin, text, level } => {
                json!({ "kind": "log", "plugin": plugin, "text": text, "isDebug": *level == modrail::LogLevel::Debug })
            }
            Notice::HookFailed { plugin, event, failure, handling } => {
                json!({ "kind": "hookFailed", "plugin": plugin, "event": event, "place": failure.place(), "handling": handling })
            }
            Notice::Ungranted { plugin, grant, .. } => {
                json!({ "kind": "ungranted", "plugin": plugin, "grant": grant })
            }
            Notice::Invalidated(event) => json!({ "kind": "invalidated", "event": event }),
            _ => json!({ "kind": "other" }),
        };
        (params["session"], params["message"]) = (name.into(), notice.to_string().into());
        self.host.notify("notice", params);
    }

    /// Sends the notices that are due, so that they come before a result.
    fn catch_up(&self, name: &str, session: &Session) {
        let notices = session.notices();
        std::iter::from_fn(|| notices.try_next()).for_each(|notice| self.tell(name, &notice));
    }

    async fn serve(
        self: &Rc<Self>,
        method: &str,
        params: Json,
        cancel: &CancellationToken,
    ) -> Answer {
        if method == "initialize" {
            self.has_shaken_hands.set(params["protocolVersion"] == PROTOCOL_VERSION);
        }
        if !self.has_shaken_hands.get() {
            return Err(ErrorData::invalid_request(
                format!("begin with initialize, and a protocolVersion of {PROTOCOL_VERSION}"),
                None,
            ));
        }
        match method {
            "initialize" => {
                return Ok(
                    json!({ "protocolVersion": PROTOCOL_VERSION, "version": env!("CARGO_PKG_VERSION") }),
                );
            }
            "session/start" => {
                return cancel
                    .run_until_cancelled(self.start(&params))
                    .await
                    .unwrap_or_else(|| Err(failed("cancelled")));
            }
            _ => {}
        }
        let name = text(&params, "session")?;
        let session = self.sessions.borrow().get(name).cloned();
        let session = session.ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no session {name:?}"), None)
        })?;
        let answer = match method {
            "tool/call" => self.call_tool(&session, &params, cancel).await,
            _ => cancel
                .run_until_cancelled(self.serve_in(&session, method, &params))
                .await
                .unwrap_or_else(|| Err(failed("cancelled"))),
        };
        self.catch_up(name, &session);
        answer
    }

    async fn serve_in(&self, session: &Session, method: &str, params: &Json) -> Answer {
        match method {
            "session/end" => {
                self.sessions.borrow_mut().remove(text(params, "session")?);
                session.shutdown().await;
                Ok(Json::Null)
            }
            "command/list" => {
                let enabled = session.commands().into_iter().filter(|command| !command.is_disabled);
                Ok(enabled.map(|c| json!({ "name": c.name, "plugin": c.plugin, "description": c.description, "argumentHint": c.argument_hint })).collect())
            }
            "command/run" => {
                let output = session
                    .command(text(params, "name")?, params["args"].as_str().unwrap_or_default())
                    .await;
                Ok(json!({ "text": output.map_err(failed)?.text }))
            }
            "event/raise" => session
                .raise(text(params, "event")?, &params["input"], &params["unhooked"])
                .await
                .map_err(failed),
            "tool/list" => {
                let tools = session.tools().into_iter();
                Ok(tools.map(|t| json!({ "name": t.name, "plugin": t.plugin, "description": t.description, "inputSchema": t.input_schema })).collect())
            }
            "tool/check" => tools::check_alone(session, params).await,
            _ => Err(ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                format!("there is no method {method}"),
                None,
            )),
        }
    }

    fn hear(self: &Rc<Self>, mut message: Json) {
        let (id, server) = (message["id"].take(), Rc::clone(self));
        match message["method"].take() {
            Json::String(_) if id.is_null() => {}
            Json::String(method) => {
                self.host.answer(id, &self.tasks, async move |cancel| {
                    Some(server.serve(&method, message["params"].take(), &cancel).await)
                });
            }
            _ => self
                .host
                .respond(&id, Err(ErrorData::invalid_request("a request needs a method", None))),
        }
    }
}

pub async fn run() -> anyhow::Result<()> {
    let (engine, host) = (Engine::new(Isolation::Process)?, Peer::new(std::io::stdout(), "cancel"));
    let server = Rc::new(Server {
        engine,
        host,
        has_shaken_hands: Cell::default(),
        sessions: RefCell::default(),
        tasks: TaskTracker::new(),
    });
    let mut incoming = rpc::read(std::io::stdin());
    while let Some(message) = incoming.recv().await {
        match message {
            Ok(message) => {
                server.host.take(message).into_iter().for_each(|message| server.hear(message))
            }
            Err(error) => server.host.respond(&Json::Null, Err(error)),
        }
    }
    // What has been read is still answered, as far as that needs nothing more of the host.
    server.host.stop_asking();
    server.tasks.close();
    server.tasks.wait().await;
    for (name, session) in server.sessions.take() {
        session.shutdown().await;
        server.catch_up(&name, &session);
    }
    Ok(())
}
