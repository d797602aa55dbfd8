//! `modrail mcp`: Mods in front of a stdio MCP server. Only tools and prompts are looked at.

mod tools;

use std::cell::RefCell;
use std::collections::HashSet;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, bail};
use modrail::{CancellationToken, Session};
use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Value as Json, json};
use tokio_util::task::TaskTracker;

use crate::args::McpArgs;
use crate::home::Home;
use crate::output;
use crate::recipe::Recipe;
use crate::rpc::{self, Answer, Peer};

const CANCELLED: &str = "notifications/cancelled";
/// How long a server has to exit once its input is closed.
const LAST_WORDS: Duration = Duration::from_secs(2);

struct Proxy {
    session: Session,
    client: Rc<Peer>,
    server: Rc<Peer>,
    /// What Mods know the server as.
    name: RefCell<Option<String>>,
    program: String,
    client_capabilities: RefCell<Json>,
    /// The ids of the client's requests that went to the server as they were.
    relayed: RefCell<HashSet<String>>,
}

impl Proxy {
    async fn serve(&self, method: &str, params: Json, cancel: CancellationToken) -> Option<Answer> {
        let work = async {
            match method {
                "initialize" => self.initialize(params).await,
                "tools/list" => self.list_tools(params).await,
                "tools/call" => self.call_tool(params, &cancel).await,
                "prompts/list" => self.list(method, params, "prompts", self.commands()).await,
                _ => self.get_prompt(params).await,
            }
        };
        // The specification wants no answer to a request that has been cancelled.
        cancel.run_until_cancelled(work).await
    }

    async fn initialize(&self, params: Json) -> Answer {
        self.client_capabilities.replace(params["capabilities"].clone());
        let mut result = self.server.ask("initialize", params).await?;
        let said = result["serverInfo"]["name"].as_str().unwrap_or(&self.program);
        self.name.borrow_mut().get_or_insert_with(|| said.to_owned());
        for (capability, has_own) in
            [("tools", !self.session.tools().is_empty()), ("prompts", !self.commands().is_empty())]
        {
            if let Some(offered) =
                result.get_mut("capabilities").and_then(Json::as_object_mut).filter(|_| has_own)
            {
                offered.entry(capability).or_insert_with(|| json!({}));
            }
        }
        Ok(result)
    }

    /// One page of the server's list. The Mods' own items follow the last page.
    async fn list(&self, method: &str, params: Json, key: &str, own: Vec<Json>) -> Answer {
        let mut page = match self.server.ask(method, params).await {
            Err(error) if error.code == ErrorCode::METHOD_NOT_FOUND && !own.is_empty() => {
                json!({ key: [] })
            }
            page => page?,
        };
        let is_last = page["nextCursor"].is_null();
        if let Some(items) = page.get_mut(key).and_then(Json::as_array_mut) {
            items.retain(|item| own.iter().all(|mine| mine["name"] != item["name"]));
            items.extend(own.into_iter().filter(|_| is_last));
        }
        Ok(page)
    }

    fn commands(&self) -> Vec<Json> {
        let describe = |command: modrail::Command| {
            let argument = json!({ "name": "args", "description": command.argument_hint.unwrap_or_default(), "required": false });
            json!({ "name": command.name, "description": command.description, "arguments": [argument] })
        };
        self.session
            .commands()
            .into_iter()
            .filter(|command| !command.is_disabled)
            .map(describe)
            .collect()
    }

    async fn get_prompt(&self, params: Json) -> Answer {
        let (name, args) =
            (params["name"].as_str().unwrap_or_default(), params["arguments"]["args"].as_str());
        match self.session.command(name, args.unwrap_or_default()).await {
            Err(modrail::Error::UnknownCommand(_) | modrail::Error::DisabledCommand(_)) => {
                self.server.ask("prompts/get", params).await
            }
            Err(error) => Err(ErrorData::internal_error(error.to_string(), None)),
            Ok(output) => Ok(
                json!({ "resultType": "complete", "messages": [{ "role": "user", "content": { "type": "text", "text": output.text } }] }),
            ),
        }
    }

    fn hear_client(self: &Rc<Self>, mut message: Json, tasks: &TaskTracker) {
        let (method, id) =
            (message["method"].as_str().unwrap_or_default().to_owned(), message["id"].clone());
        let is_ours = ["initialize", "tools/list", "tools/call", "prompts/list", "prompts/get"]
            .contains(&&*method);
        match (is_ours, id.is_null()) {
            // Without an id it is no request, and must not reach the server past the Mods.
            (true, true) => {}
            (true, false) => {
                let (proxy, params) = (Rc::clone(self), message["params"].take());
                self.client.answer(id, tasks, async move |cancel| {
                    proxy.serve(&method, params, cancel).await
                });
            }
            (false, is_notification) => {
                self.relayed
                    .borrow_mut()
                    .extend((!is_notification && !method.is_empty()).then(|| id.to_string()));
                self.server.send(&message);
            }
        }
    }

    fn hear_server(&self, message: &Json) {
        if message["method"].is_null() {
            self.relayed.borrow_mut().remove(&message["id"].to_string());
        }
        self.client.send(message);
    }

    fn fail_relayed(&self) {
        for id in self.relayed.take() {
            let error = ErrorData::internal_error(
                format!("the MCP server {} has ended", self.program),
                None,
            );
            self.client.respond(&serde_json::from_str(&id).unwrap_or_default(), Err(error));
        }
    }
}

pub async fn run(home: Home, args: McpArgs) -> anyhow::Result<()> {
    let recipe = Recipe::new(home, args.session, false)?;
    let session = recipe.builder(0)?.start().await?;
    let notices = session.notices();
    let report = tokio::task::spawn_local(async move {
        while let Some(notice) = notices.next().await {
            output::warn(&notice.to_string());
        }
    });
    let (program, arguments) =
        args.server.split_first().context("give the server's command after --")?;
    let mut command = Command::new(program);
    let started = command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child =
        started.with_context(|| format!("the MCP server {program} cannot be started"))?;
    let (input, output) =
        child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;
    let (mut from_client, mut from_server, tasks) =
        (rpc::read(std::io::stdin()), rpc::read(output), TaskTracker::new());
    let proxy = Rc::new(Proxy {
        session,
        client: Peer::new(std::io::stdout(), CANCELLED),
        server: Peer::new(input, CANCELLED),
        name: args.name.into(),
        program: program.rsplit('/').next().unwrap_or(program).to_owned(),
        client_capabilities: RefCell::default(),
        relayed: RefCell::default(),
    });
    let has_server_ended = loop {
        tokio::select! {
            message = from_server.recv() => match message {
                Some(Ok(message)) => proxy.server.take(message).iter().for_each(|message| proxy.hear_server(message)),
                Some(Err(error)) => output::warn(&format!("the server wrote what is no message: {}", error.message)),
                None => break true,
            },
            message = from_client.recv() => match message {
                Some(Ok(message)) => proxy.client.take(message).into_iter().for_each(|message| proxy.hear_client(message, &tasks)),
                Some(Err(error)) => proxy.client.respond(&Json::Null, Err(error)),
                None => break false,
            },
        }
    };
    if !has_server_ended {
        proxy.client.cancel_all();
    }
    proxy.server.close();
    proxy.fail_relayed();
    tasks.close();
    let _ = tokio::time::timeout(LAST_WORDS, async {
        tasks.wait().await;
        while from_server.recv().await.is_some() {}
    })
    .await;
    let status = child.kill().and_then(|()| child.wait())?;
    proxy.session.shutdown().await;
    let _ = report.await;
    if has_server_ended {
        bail!("the MCP server {program} has ended ({status})");
    }
    Ok(())
}
