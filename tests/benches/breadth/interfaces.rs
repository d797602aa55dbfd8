//! The five ways to a Mod. Each gives what it got and when, or nothing if it has no such act.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use futures::executor::block_on;
use modrail::services::{Authority, SqliteStore};
use modrail::{Engine, Isolation, Profile, SessionBuilder, Settings, ToolRequest};
use modrail_tests::cli::{Machine, Stream};
use serde_json::{Value as Json, json};

use crate::cases::{Act, Work, chunk, drawing};

pub type Interface = fn(&Machine, &[PathBuf], &Work) -> Option<(usize, Instant)>;

pub const INTERFACES: [(&str, Interface); 5] =
    [("Library", library), ("CLI", cli), ("`serve`", serve), ("`mcp`", mcp), ("`test`", test)];
pub const ECHO_SERVER: &str = "echo-server";

/// Text of this many bytes. It is not all ASCII, since real text seldom is.
fn text(bytes: usize) -> String {
    let line = "let dash = '—';  // a line of source code, with one wide character\n";
    let text = line.repeat(bytes.saturating_sub(1) / line.len());
    format!("{text}{}", "x".repeat(bytes - text.len()))
}

fn number_in(text: &str) -> usize {
    text.parse().unwrap_or(text.len())
}

fn children(tree: &Json) -> usize {
    tree["children"].as_array().unwrap().len()
}

fn library(machine: &Machine, mods: &[PathBuf], work: &Work) -> Option<(usize, Instant)> {
    let authority =
        Authority::new(&machine.scratch.path("workspace"), &Settings::default()).unwrap();
    let builder = Engine::new(Isolation::Process).unwrap().session().profile(Profile::full());
    let store = Arc::new(SqliteStore::new(machine.scratch.path("store")));
    let mut builder = mods
        .iter()
        .fold(builder, SessionBuilder::plugin_dir)
        .standard_services(&authority)
        .store(store);
    if let Act::Stream(count) = work.act {
        builder = builder.serve("turn.step", move |call| async move {
            for _ in 0..count {
                call.chunks.send(&chunk()).await?;
            }
            Ok(json!({ "answer": "" }))
        });
    }
    block_on(async {
        let session = builder.start().await.unwrap();
        let got = match work.act {
            Act::Command(bytes) => {
                number_in(&session.command("work", &text(bytes)).await.unwrap().text)
            }
            Act::Tool(bytes) => {
                let request = ToolRequest::new("1", "echo", json!({ "text": text(bytes) }));
                let echo =
                    |input: Arc<Json>| async move { input["text"].as_str().unwrap().to_owned() };
                session.run_tool(request, echo).await.text().len()
            }
            Act::Draw => {
                children(&session.raise("ui.render", &drawing(), &Json::Null).await.unwrap())
            }
            Act::Stream(_) => {
                let mut got = 0;
                session.raise_stream("turn.step", &json!({}), async |_| got += 1).await.unwrap();
                got
            }
        };
        Some((got, Instant::now()))
    })
}

fn with_mods(machine: &Machine, args: &[&str], mods: &[PathBuf]) -> Command {
    let mut command = machine.command(args);
    command.args(mods.iter().flat_map(|folder| ["--plugin-dir".as_ref(), folder.as_os_str()]));
    command
}

fn cli(machine: &Machine, mods: &[PathBuf], work: &Work) -> Option<(usize, Instant)> {
    let line = match work.act {
        Act::Command(bytes) => format!("/work {}", text(bytes)),
        Act::Draw => format!("/fire ui.render {}", drawing()),
        Act::Tool(_) | Act::Stream(_) => return None,
    };
    let mut host = Stream::start(&mut with_mods(machine, &[], mods));
    let (answer, ended) = (host.ask(&line).unwrap(), Instant::now());
    let tree = serde_json::from_str::<Json>(&answer).ok().filter(Json::is_object);
    Some((tree.map_or_else(|| number_in(&answer), |tree| children(&tree)), ended))
}

/// A process that speaks JSON-RPC. Dropping it kills it.
struct Rpc(Child, Lines<BufReader<ChildStdout>>);

impl Rpc {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self(child, lines)
    }

    fn send(&mut self, message: &Json) {
        self.0.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Gives the result. `hear` gets each other message meanwhile, and gives those to send.
    fn ask(
        &mut self,
        method: &str,
        params: &Json,
        mut hear: impl FnMut(Json) -> Vec<Json>,
    ) -> Json {
        self.send(&json!({ "jsonrpc": "2.0", "id": 0, "method": method, "params": params }));
        loop {
            let mut message: Json = serde_json::from_str(&self.1.next().unwrap().unwrap()).unwrap();
            assert!(message["error"].is_null(), "{}", message["error"]);
            if message["id"] == 0 {
                return message["result"].take();
            }
            hear(message).iter().for_each(|reply| self.send(reply));
        }
    }
}

impl Drop for Rpc {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn serve(machine: &Machine, mods: &[PathBuf], work: &Work) -> Option<(usize, Instant)> {
    let (mut server, deaf) = (Rpc::start(&mut machine.command(&["serve"])), |_| Vec::new());
    let store = machine.scratch.path("store");
    server.ask("initialize", &json!({ "protocolVersion": 1 }), deaf);
    server.ask(
        "session/start",
        &json!({ "session": "a", "plugins": mods, "store": store, "serves": ["turn.step"] }),
        deaf,
    );
    let got = match work.act {
        Act::Command(bytes) => {
            let answer = server.ask(
                "command/run",
                &json!({ "session": "a", "name": "work", "args": text(bytes) }),
                deaf,
            );
            number_in(answer["text"].as_str().unwrap())
        }
        Act::Tool(bytes) => {
            let call = json!({
                "session": "a",
                "id": "1",
                "tool": "echo",
                "input": { "text": text(bytes) },
            });
            let echo = |run: Json| {
                vec![
                    json!({ "id": run["id"], "result": { "output": run["params"]["input"]["text"] } }),
                ]
            };
            server.ask("tool/call", &call, echo)["result"]["output"].as_str().unwrap().len()
        }
        Act::Draw => children(&server.ask(
            "event/raise",
            &json!({ "session": "a", "event": "ui.render", "input": drawing() }),
            deaf,
        )),
        Act::Stream(count) => {
            let (mut served, mut sent, mut got) = (Json::Null, 0, 0);
            let hear = |message: Json| {
                if message["method"] == "host/chunk" {
                    got += 1;
                    return vec![json!({ "id": message["id"], "result": null })];
                }
                if message["method"] == "host/serve" {
                    served = message;
                }
                sent += 1;
                let params = json!({ "stream": served["params"]["stream"], "chunk": chunk() });
                vec![match sent <= count {
                    true => json!({ "id": sent, "method": "stream/send", "params": params }),
                    false => json!({ "id": served["id"], "result": { "answer": "" } }),
                }]
            };
            server.ask(
                "event/stream",
                &json!({ "session": "a", "event": "turn.step", "input": {} }),
                hear,
            );
            got
        }
    };
    Some((got, Instant::now()))
}

/// An MCP server whose every tool echoes.
pub fn echo_server() {
    for line in std::io::stdin().lines() {
        let call: Json = serde_json::from_str(&line.unwrap()).unwrap();
        let content = [json!({ "type": "text", "text": call["params"]["arguments"]["text"] })];
        let answer =
            json!({ "jsonrpc": "2.0", "id": call["id"], "result": { "content": content } });
        std::io::stdout().write_all(format!("{answer}\n").as_bytes()).unwrap();
    }
}

fn mcp(machine: &Machine, mods: &[PathBuf], work: &Work) -> Option<(usize, Instant)> {
    let (method, params, place) = match work.act {
        Act::Command(bytes) => (
            "prompts/get",
            json!({ "name": "work", "arguments": { "args": text(bytes) } }),
            "/messages/0/content/text",
        ),
        Act::Tool(bytes) => (
            "tools/call",
            json!({ "name": "echo", "arguments": { "text": text(bytes) } }),
            "/content/0/text",
        ),
        Act::Draw | Act::Stream(_) => return None,
    };
    let mut command = with_mods(machine, &["mcp"], mods);
    let mut proxy =
        Rpc::start(command.arg("--").arg(std::env::current_exe().unwrap()).arg(ECHO_SERVER));
    let answer = proxy.ask(method, &params, |_| Vec::new());
    Some((number_in(answer.pointer(place).unwrap().as_str().unwrap()), Instant::now()))
}

/// The test checks the answer itself.
fn test(machine: &Machine, mods: &[PathBuf], work: &Work) -> Option<(usize, Instant)> {
    let finished = machine.run(&["test", mods[0].to_str().unwrap()]);
    assert!(
        finished.code == Some(0) && finished.out.contains("1 pass"),
        "{}{}",
        finished.out,
        finished.err
    );
    Some((work.expected, Instant::now()))
}
