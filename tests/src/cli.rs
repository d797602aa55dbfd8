//! Drives the `modrail` binary, with a home and a workspace of its own.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value as Json, json};

use crate::Scratch;

/// A user's machine.
#[derive(Debug)]
pub struct Machine {
    /// It has `home` and `workspace`, and plugins beside them.
    pub scratch: Scratch,
    binary: PathBuf,
}

/// A run that has ended.
#[derive(Debug, PartialEq, Eq)]
pub struct Finished {
    /// The exit code, or `None` after a signal.
    pub code: Option<i32>,
    /// Standard output.
    pub out: String,
    /// Standard error.
    pub err: String,
}

impl Machine {
    /// An empty one.
    pub fn new(binary: impl Into<PathBuf>) -> Self {
        let scratch = Scratch::default();
        std::fs::create_dir(scratch.path("workspace")).unwrap();
        Self { scratch, binary: binary.into() }
    }

    /// Any program, in the workspace, with none of the real user's settings or endpoints.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir(self.scratch.path("workspace"));
        command
            .env("HOME", self.scratch.path("home"))
            .env("MODRAIL_HOME", self.scratch.path("home"));
        command
            .env("MODRAIL_SYSTEM_SETTINGS", self.scratch.path("system.json"))
            .env("MODRAIL_SYSTEM_DEFAULTS", self.scratch.path("defaults.json"));
        command
    }

    /// The binary with these arguments.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(args);
        command
    }

    /// Runs the binary to its end, with no input.
    pub fn run(&self, args: &[&str]) -> Finished {
        finish(&mut self.command(args), "")
    }

    /// Starts the binary with `stream-json` both ways.
    pub fn stream(&self, args: &[&str]) -> Stream {
        Stream::start(&mut self.command(args))
    }
}

/// Runs a command to its end.
pub fn finish(command: &mut Command, input: impl AsRef<[u8]>) -> Finished {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    Finished {
        code: output.status.code(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

/// A running host. Dropping it kills it.
#[derive(Debug)]
pub struct Stream {
    /// The process.
    pub child: Child,
    /// The lines before the last result.
    pub events: Vec<Json>,
    output: BufReader<ChildStdout>,
}

impl Stream {
    /// Adds the `stream-json` flags to a command, and starts it.
    pub fn start(command: &mut Command) -> Self {
        command.args(["--input-format", "stream-json", "--output-format", "stream-json"]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), events: Vec::new(), child }
    }

    /// Sends one line as it is.
    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Begins a turn.
    pub fn say(&mut self, text: &str) {
        self.send(json!({ "type": "user", "message": { "role": "user", "content": text } }));
    }

    /// Cancels the running turn.
    pub fn interrupt(&mut self) {
        self.send(json!({ "type": "control_request", "request_id": "1", "request": { "subtype": "interrupt" } }));
    }

    /// Waits for the next result: its text, or its error.
    pub fn result(&mut self) -> Result<String, String> {
        self.events.clear();
        for line in (&mut self.output).lines() {
            let line: Json = serde_json::from_str(&line.unwrap()).unwrap();
            if line["type"] == "result" {
                let text = |text: &Json| text.as_str().unwrap().to_owned();
                return if line["is_error"] == true {
                    Err(text(&line["error"]["message"]))
                } else {
                    Ok(text(&line["result"]))
                };
            }
            self.events.push(line);
        }
        panic!("the host ended without a result: {:?}", self.child.wait());
    }

    /// One whole turn.
    pub fn ask(&mut self, text: &str) -> Result<String, String> {
        self.say(text);
        self.result()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
