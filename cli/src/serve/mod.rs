//! `modrail serve`: the embedding API as JSON-RPC on stdio. `book/src/serve.md` has the protocol.

mod events;
mod notices;
mod start;
mod steps;
mod tools;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use modrail::{CancellationToken, Chunks, Engine, Error, Isolation, Mods, Turn};
use rmcp::model::{ErrorCode, ErrorData};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::rpc::{Answer, Outbox, Peer};
use crate::signals::Signals;

const PROTOCOL_VERSION: u64 = 1;
/// The engine refused or failed. The request itself was well formed.
const FAILED: ErrorCode = ErrorCode(-32000);
/// How long open requests may go on once the input has closed.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// The tasks that tell the host of an aborted turn or a cancelled run, by its kind and id.
type Watchers = HashMap<(&'static str, String), tokio_util::task::AbortOnDropHandle<()>>;

#[derive(Clone)]
struct Open {
    name: String,
    /// Later sessions have higher ones.
    number: u64,
    mods: Mods,
    /// The turns that have not ended, by their ids.
    turns: Rc<RefCell<HashMap<String, Turn>>>,
    host: Rc<Peer>,
    watchers: Rc<RefCell<Watchers>>,
    /// Cancels its tool calls, also those that no hook hears.
    ended: CancellationToken,
}

struct Server {
    engine: Engine,
    host: Rc<Peer>,
    has_shaken_hands: Cell<bool>,
    /// By the names that the host gave them.
    sessions: RefCell<HashMap<String, Open>>,
    /// The calls that the host is serving, each with a token that is cancelled at its end.
    streams: RefCell<HashMap<u64, (Chunks, CancellationToken)>>,
    last_number: Cell<u64>,
}

fn failed(error: impl ToString) -> ErrorData {
    ErrorData::new(FAILED, error.to_string(), None)
}

fn engine_error(error: Error) -> ErrorData {
    let kind = match error {
        Error::Load(_) => "load",
        Error::StartUpTimedOut { .. } | Error::TimedOut { .. } => "timedOut",
        Error::Cancelled => "cancelled",
        Error::Rejected(_) | Error::RequiredModFailed { .. } | Error::GateClosed { .. } => {
            "rejected"
        }
        Error::BadInput { .. } | Error::Config(_) | Error::Settings(_) => "badInput",
        Error::UnknownCommand(_) | Error::DisabledCommand(_) => "unknownCommand",
        Error::WorkerLost { .. } | Error::Internal(_) | Error::Closed => "ended",
        _ => "other",
    };
    ErrorData::new(FAILED, error.to_string(), Some(json!({ "kind": kind })))
}

fn parse<T: DeserializeOwned>(params: Json) -> Result<T, ErrorData> {
    serde_path_to_error::deserialize(params)
        .map_err(|why| ErrorData::invalid_params(why.to_string(), None))
}

fn text<'a>(params: &'a Json, key: &str) -> Result<&'a str, ErrorData> {
    params[key]
        .as_str()
        .ok_or_else(|| ErrorData::invalid_params(format!("`{key}` must be a string"), None))
}

impl Server {
    fn next_number(&self) -> u64 {
        self.last_number.update(|number| number + 1);
        self.last_number.get()
    }

    async fn serve(
        self: &Rc<Self>,
        method: &str,
        params: Json,
        cancel: &CancellationToken,
    ) -> Answer {
        if method == "initialize" && params["protocolVersion"] == PROTOCOL_VERSION {
            self.has_shaken_hands.set(true);
            let version = env!("CARGO_PKG_VERSION");
            return Ok(json!({ "protocolVersion": PROTOCOL_VERSION, "version": version }));
        }
        if method == "initialize" || !self.has_shaken_hands.get() {
            let why = format!("begin with initialize, and a protocolVersion of {PROTOCOL_VERSION}");
            return Err(ErrorData::invalid_request(why, None));
        }
        let open = self.session(&params);
        let answer = match method {
            // One that is cancelled still has an outcome, which says whether the tool ran.
            "tool/call" => self.call_tool(&open.clone()?, parse(params)?, cancel).await,
            _ => {
                let answer =
                    cancel.run_until_cancelled(Box::pin(self.route(method, params, &open))).await;
                answer.unwrap_or_else(|| Err(engine_error(Error::Cancelled)))
            }
        };
        if let Ok(open) = &open {
            self.catch_up(&open.name, open.mods.session());
        }
        answer
    }

    fn session(&self, params: &Json) -> Result<Open, ErrorData> {
        let name = text(params, "session")?;
        let unknown = || ErrorData::invalid_params(format!("there is no session {name:?}"), None);
        self.sessions.borrow().get(name).cloned().ok_or_else(unknown)
    }

    async fn end(&self, open: &Open) {
        self.sessions.borrow_mut().remove(&open.name);
        open.watchers.take();
        open.ended.cancel();
        for turn in open.turns.take().into_values() {
            turn.abort().await;
        }
        open.mods.shutdown().await;
        self.catch_up(&open.name, open.mods.session());
    }

    async fn route(
        self: &Rc<Self>,
        method: &str,
        params: Json,
        open: &Result<Open, ErrorData>,
    ) -> Answer {
        let mods = || open.as_ref().map(|open| &open.mods).map_err(Clone::clone);
        let session = || mods().map(Mods::session);
        match method {
            "session/start" => self.start(params).await,
            "session/end" => {
                self.end(&open.clone()?).await;
                Ok(Json::Null)
            }
            "session/trace" => {
                session()?.set_traced(params["isTraced"] == true);
                Ok(Json::Null)
            }
            "command/list" => Ok(json!(mods()?.commands().await)),
            "command/run" => {
                let args = params["args"].as_str().unwrap_or_default();
                let output =
                    mods()?.command(text(&params, "name")?, args, &CancellationToken::new()).await;
                let output = output.map_err(engine_error)?;
                let mut answer = json!({ "text": output.text });
                if let Some(prompt) = output.prompt {
                    answer["prompt"] = prompt.text().into();
                }
                if let Some(code) = output.exit_code {
                    answer["exitCode"] = code.into();
                }
                Ok(answer)
            }
            "event/isHooked" => Ok(session()?.is_hooked(text(&params, "event")?).into()),
            "event/raise" => {
                let (event, input) = (text(&params, "event")?, &params["input"]);
                mods()?.leave_to_host(event);
                session()?.raise(event, input, &params["unhooked"]).await.map_err(engine_error)
            }
            "event/stream" => self.raise_stream(session()?, &params).await,
            "stream/send" => self.send_chunk(&params).await,
            "tool/list" => Ok(tools::list(session()?)),
            "tool/check" => tools::check_alone(&open.clone()?, parse(params)?).await,
            "tool/offered" => Ok(json!(mods()?.tools().await.map_err(engine_error)?)),
            "call/begin" => steps::begin_call(&open.clone()?, parse(params)?).await,
            "call/continue" => steps::continue_call(&open.clone()?, parse(params)?).await,
            _ if steps::TURN_METHODS.contains(&method) => {
                steps::serve_turn(&open.clone()?, method, params).await
            }
            _ => {
                let why = format!("there is no method {method}");
                Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, why, None))
            }
        }
    }

    fn hear(self: &Rc<Self>, mut message: Json, size: usize) {
        let refuse =
            |id: &Json, why| self.host.respond(id, Err(ErrorData::invalid_request(why, None)));
        let is_answer = message.get("result").or(message.get("error")).is_some();
        match (message.get("id").cloned(), message["method"].take()) {
            (None, Json::String(_)) => {}
            (_, Json::Null) if is_answer => {}
            (Some(Json::Null), Json::String(_)) => refuse(&Json::Null, "an id cannot be null"),
            (Some(id), Json::String(method)) => {
                let server = Rc::clone(self);
                self.host.answer(id, size, async move |cancel| {
                    Some(server.serve(&method, message["params"].take(), &cancel).await)
                });
            }
            (id, _) => refuse(&id.unwrap_or_default(), "a request needs a method"),
        }
    }
}

pub async fn run(isolation: Isolation) -> anyhow::Result<()> {
    let server = Rc::new(Server {
        engine: Engine::new(isolation)?,
        host: Peer::new("the host", Outbox::standard_output()?, "cancel"),
        has_shaken_hands: Cell::default(),
        sessions: RefCell::default(),
        streams: RefCell::default(),
        last_number: Cell::default(),
    });
    let mut signals = Signals::listen()?;
    tokio::select! {
        () = server.host.listen(async |message, size| server.hear(message, size)) => {
            server.host.finish(LAST_WORDS).await;
        }
        () = signals.next() => server.host.finish(Duration::ZERO).await,
    }
    let mut sessions: Vec<_> = server.sessions.take().into_values().collect();
    sessions.sort_by_key(|open| open.number);
    for open in sessions {
        server.end(&open).await;
    }
    server.host.flush(&mut signals).await;
    Ok(())
}
