//! Drives `modrail serve` and `modrail mcp`, one line at a time.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value as Json, json};

use crate::cli::Machine;

/// The other side of a JSON-RPC process. Dropping it kills that process.
#[derive(Debug)]
pub struct Client {
    /// The process.
    pub child: Child,
    /// The notifications that have come.
    pub notifications: Vec<Json>,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Client {
    /// Starts a command, whose standard error goes to the machine's file `errors`.
    pub fn start(machine: &Machine, command: &mut Command) -> Self {
        let errors = std::fs::File::create(machine.scratch.path("errors")).unwrap();
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self { child, notifications: Vec::new(), output, last_id: 0 }
    }

    /// `modrail serve`, after its handshake.
    pub fn serve(machine: &Machine) -> Self {
        let mut client = Self::start(machine, &mut machine.command(&["serve"]));
        client.ask("initialize", json!({ "protocolVersion": 1 }));
        client
    }

    /// `modrail mcp` with these options, in front of the server `s`, which is the program `server`.
    pub fn proxy(machine: &Machine, options: &[&str], server: &str) -> Self {
        let args = [&["mcp", "--name", "s"], options, &["--", server]].concat();
        Self::start(machine, &mut machine.command(&args))
    }

    /// Sends one message.
    pub fn send(&mut self, mut message: Json) {
        message["jsonrpc"] = "2.0".into();
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Sends a request, and gives its id.
    pub fn begin(&mut self, method: &str, params: Json) -> u64 {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// The next request or answer.
    pub fn receive(&mut self) -> Json {
        for line in (&mut self.output).lines() {
            let message: Json = serde_json::from_str(&line.unwrap()).unwrap();
            if message.get("id").is_some() {
                return message;
            }
            self.notifications.push(message);
        }
        panic!("the process ended: {:?}", self.child.wait());
    }

    /// Makes a request, and has `serve` answer those that come meanwhile. Gives the whole answer.
    pub fn ask_serving(
        &mut self,
        method: &str,
        params: Json,
        mut serve: impl FnMut(&Json) -> Json,
    ) -> Json {
        let id = self.begin(method, params);
        loop {
            let message = self.receive();
            if message["method"].is_null() {
                assert_eq!(message["id"], id);
                return message;
            }
            self.send(json!({ "id": message["id"], "result": serve(&message) }));
        }
    }

    /// Makes a request that causes no other. Gives the whole answer.
    pub fn ask(&mut self, method: &str, params: Json) -> Json {
        self.ask_serving(method, params, |request| panic!("an unexpected request: {request}"))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
