//! `modrail mcp`: Mods in front of a stdio MCP server.
//!
//! What the proxy says itself is built from rmcp's model. What it relays stays JSON, since a typed
//! copy would lose the fields and methods that rmcp does not know.

mod approval;
mod changes;
mod lists;
mod merge;
mod results;
mod server;
mod tools;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, bail};
use modrail::{CancellationToken, Mods, ModsBuilder, Notice};
use rmcp::model::{ErrorData, ProtocolVersion};
use serde_json::Value as Json;

use self::approval::Approvals;
use self::changes::Changes;
use self::lists::List;
use self::server::ServerProcess;
use crate::args::{HostName, McpArgs};
use crate::output;
use crate::rpc::{self, Answer, Incoming, Line, Outbox, Peer};
use crate::signals::Signals;

pub use self::server::{EMPTY_SERVER, serve_nothing};

const CANCELLED: &str = "notifications/cancelled";
/// Where a request has them, in the revisions that have no `initialize`.
const CLIENT_CAPABILITIES: &str = "/_meta/io.modelcontextprotocol~1clientCapabilities";
/// How long open requests may go on once the client's input has closed.
const LAST_REQUESTS: Duration = Duration::from_secs(2);
/// How long the output of a server that has exited is still read. A descendant may hold it open.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

struct Proxy {
    mods: Mods,
    client: Rc<Peer>,
    server: Rc<Peer>,
    /// What Mods know the server as.
    name: OnceCell<String>,
    /// What the client declared in `initialize`.
    client_capabilities: RefCell<Json>,
    calls: Cell<u64>,
    approvals: Approvals,
    changes: Changes,
    /// The ids of the client's open requests that went to the server as they were.
    relayed: RefCell<HashSet<String>>,
    /// The server's tools that have been listed, as Mods know them.
    server_tools: RefCell<BTreeSet<String>>,
    warned: RefCell<HashSet<String>>,
}

/// Whether a request is of a revision in which the server may send no request of its own.
fn is_stateless(params: &Json) -> bool {
    let version = &params["_meta"]["io.modelcontextprotocol/protocolVersion"];
    serde_json::from_value(version.clone())
        .is_ok_and(|named: ProtocolVersion| !named.has_initialize())
}

fn remove(json: &mut Json, parent: &str, key: &str) {
    if let Some(Json::Object(fields)) = json.pointer_mut(parent) {
        fields.shift_remove(key);
    }
}

/// The requests that the proxy answers.
#[derive(Clone, Copy)]
enum Own {
    Handshake,
    List(List),
    CallTool,
    ReadResource,
    GetPrompt,
}

impl Own {
    fn of(method: &str) -> Option<Self> {
        Some(match method {
            "initialize" | "server/discover" => Self::Handshake,
            "tools/list" => Self::List(List::Tools),
            "prompts/list" => Self::List(List::Prompts),
            "tools/call" => Self::CallTool,
            "resources/read" => Self::ReadResource,
            "prompts/get" => Self::GetPrompt,
            _ => return None,
        })
    }
}

impl Proxy {
    async fn serve(&self, own: Own, method: &str, params: Json) -> Answer {
        match own {
            _ if !params.is_object() && !params.is_null() => {
                Err(ErrorData::invalid_params("params must be an object", None))
            }
            Own::Handshake => self.shake_hands(method, params).await,
            Own::List(list) => self.list(list, method, params).await,
            Own::CallTool => self.call_tool(params).await,
            Own::ReadResource => self.read_resource(params).await,
            Own::GetPrompt => self.get_prompt(params).await,
        }
    }

    fn warn_once(&self, message: String) {
        if !self.warned.borrow().contains(&message) {
            output::warn(&message);
            self.warned.borrow_mut().insert(message);
        }
    }

    async fn hear_client(self: &Rc<Self>, mut message: Json, size: usize) {
        let method = message["method"].as_str().unwrap_or_default().to_owned();
        let id = message["id"].clone();
        match Own::of(&method) {
            // Without an id it is no request, and must not reach the server past the Mods.
            Some(_) if id.is_null() => {}
            Some(own) => {
                let (proxy, params) = (Rc::clone(self), message["params"].take());
                // A request that has been cancelled must have no answer.
                self.client.answer(id, size, async move |cancel: CancellationToken| {
                    cancel.run_until_cancelled(Box::pin(proxy.serve(own, &method, params))).await
                });
            }
            None => {
                if method == CANCELLED {
                    self.forget(&message["params"]["requestId"]);
                } else if !method.is_empty() && !id.is_null() {
                    self.relayed.borrow_mut().insert(id.to_string());
                    self.changes.note_request(&message);
                }
                self.server.room().await;
                self.server.send(&message);
            }
        }
    }

    fn forget(&self, id: &Json) {
        self.relayed.borrow_mut().remove(&id.to_string());
        self.changes.forget(id);
    }

    fn report_stray_output(&self, text: &str) {
        const LONGEST_QUOTE: usize = 200;
        let quote = &text[..text.floor_char_boundary(LONGEST_QUOTE)];
        let server = self.server.name();
        output::warn(&format!(
            "{server} wrote this to standard output, and it is no message: {quote}"
        ));
    }

    /// Gives a line back unless it is only a server's logging.
    fn without_stray_output(&self, line: Line) -> Option<Line> {
        match line {
            Line::Message(message) if rpc::is_message(&message) => Some(Line::Message(message)),
            Line::Message(other) => {
                self.report_stray_output(&other.to_string());
                None
            }
            Line::Unreadable(text, error) => match rpc::message_after_noise(&text) {
                Some((noise, message)) => {
                    self.report_stray_output(noise);
                    Some(Line::Message(message))
                }
                None if text.starts_with('{')
                    && ["\"jsonrpc\"", "\"result\""].iter().any(|key| text.contains(key)) =>
                {
                    Some(Line::Unreadable(text, error))
                }
                None => {
                    self.report_stray_output(&text);
                    None
                }
            },
        }
    }

    async fn relay_server(self: Rc<Self>, mut lines: Incoming) {
        while let Some((line, _)) = lines.next().await {
            match self.without_stray_output(line).and_then(|line| self.server.take(line)) {
                Some(Ok(mut message)) => {
                    if message["method"].is_null() {
                        // It must not answer a call that the proxy has, and so go past the hooks.
                        if !self.relayed.borrow().contains(&message["id"].to_string()) {
                            continue;
                        }
                        self.forget(&message["id"]);
                    }
                    self.changes.note_acknowledgement(&mut message);
                    self.client.room().await;
                    self.client.send(&message);
                }
                Some(Err((id, error))) if id.is_null() => {
                    output::warn(&format!("from {}: {}", self.server.name(), error.message));
                }
                Some(Err((id, error))) => self.server.respond(&id, Err(error)),
                None => {}
            }
        }
    }

    /// Returns once the session has ended.
    async fn relay_notices(&self) {
        while let Some(notice) = self.mods.notices().next().await {
            match notice {
                Notice::Invalidated(event) => self.changes.announce(&event, &self.client),
                Notice::Status { text, .. } if text.is_empty() => {}
                notice => output::warn(&notice.to_string()),
            }
        }
    }

    fn fail_relayed(&self) {
        for id in self.relayed.take() {
            let id = serde_json::from_str(&id).unwrap_or_default();
            self.client.respond(&id, Err(self.server.ended()));
        }
    }
}

pub async fn run(args: McpArgs) -> anyhow::Result<()> {
    let mut signals = Signals::listen()?;
    let mut config = args.session.config();
    config.capabilities = HostName::Mcp.capabilities();
    let builder = ModsBuilder::from(config).isolation(args.session.isolation.isolation());
    let mods = tokio::select! {
        started = builder.start() => started?,
        () = signals.next() => return Ok(()),
    };
    // With no server behind it, the proxy stands before one that offers nothing.
    let empty = [std::env::current_exe()?.to_string_lossy().into_owned(), EMPTY_SERVER.to_owned()];
    let (program, arguments) = args.server.split_first().unwrap_or((&empty[0], &empty[1..]));
    let (mut process, input, output) = ServerProcess::start(program, arguments)
        .with_context(|| format!("the MCP server {program} cannot be started"))?;
    let proxy = Rc::new(Proxy {
        mods,
        client: Peer::new("the MCP client", Outbox::standard_output()?, CANCELLED),
        server: Peer::new(&format!("the MCP server {program}"), input, CANCELLED),
        name: args.name.map(OnceCell::from).unwrap_or_default(),
        client_capabilities: RefCell::default(),
        calls: Cell::default(),
        approvals: Approvals::default(),
        changes: Changes::default(),
        relayed: RefCell::default(),
        server_tools: RefCell::default(),
        warned: RefCell::default(),
    });
    let mut relay = tokio::task::spawn_local(Rc::clone(&proxy).relay_server(rpc::read(output)));
    let wind_down = async {
        tokio::select! {
            () = proxy.client.listen(async |message, size| proxy.hear_client(message, size).await) => {}
            () = proxy.relay_notices() => {}
            () = signals.next() => {}
        }
        proxy.client.finish(LAST_REQUESTS).await;
    };
    let has_server_died = tokio::select! {
        _ = &mut relay => true,
        _ = process.child.wait() => true,
        () = wind_down => false,
    };
    let lost_session = proxy.mods.session().ended();
    proxy.server.close_output();
    let status = process.stop().await?;
    if !relay.is_finished() {
        let _ = tokio::time::timeout(LAST_OUTPUT, relay).await;
    }
    proxy.server.stop_asking();
    proxy.fail_relayed();
    proxy.client.finish(LAST_REQUESTS).await;
    proxy.mods.shutdown().await;
    proxy.relay_notices().await;
    proxy.client.flush(&mut signals).await;
    match lost_session {
        Some(error) => Err(error.into()),
        None if has_server_died => bail!("the MCP server {program} has ended ({status})"),
        None => Ok(()),
    }
}
