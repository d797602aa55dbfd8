//! `$.process` and `$.env`.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::process::Command;

use super::children::{Child, Groups, Piece, describe_exit};
use super::paths::real_path;
use super::{Authority, Need, Served, io_message, refuse_fields};
use crate::control::services::{Call, Services};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_SET_VARIABLES: usize = 256;
const LONGEST_VARIABLE: usize = 128 << 10;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Launch {
    cwd: Option<PathBuf>,
    env: BTreeMap<String, String>,
    #[serde(alias = "input")]
    stdin: String,
    timeout_ms: Option<f64>,
}

/// What one plugin has. No other sees it, and neither does the host's own environment.
#[derive(Default)]
struct Belongings {
    variables: BTreeMap<String, Option<String>>,
    children: HashMap<String, Arc<Child>>,
}

struct Processes {
    authority: Authority,
    groups: Groups,
    plugins: Mutex<HashMap<String, Belongings>>,
}

impl Processes {
    fn of<T>(&self, call: &Call, with: impl FnOnce(&mut Belongings) -> T) -> T {
        with(self.plugins.lock().entry(call.caller().to_owned()).or_default())
    }

    /// `PATH` without its relative folders, and the variables that the caller has been granted.
    fn environment(&self, call: &Call) -> BTreeMap<OsString, OsString> {
        let granted = self.authority.grants_of(call, call.caller()).env;
        let is_granted = |name: &OsString| {
            self.authority.allows_all || granted.iter().any(|known| **known == *name)
        };
        let mut variables: BTreeMap<_, _> =
            std::env::vars_os().filter(|(name, _)| is_granted(name)).collect();
        let path = std::env::var_os("PATH").unwrap_or_default();
        let absolute = std::env::join_paths(
            std::env::split_paths(&path).filter(|folder| folder.is_absolute()),
        );
        variables.extend(absolute.ok().map(|path| ("PATH".into(), path)));
        for (name, value) in self.of(call, |own| own.variables.clone()) {
            match value {
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(&OsString::from(name)),
            };
        }
        variables
    }

    async fn start(&self, call: &Call, options: &Json) -> Result<(Child, Launch), String> {
        refuse_fields(options, &["sandbox", "terminal"])?;
        let launch = Option::<Launch>::deserialize(options)
            .map_err(|why| why.to_string())?
            .unwrap_or_default();
        let argv = Vec::<String>::deserialize(&call.input["argv"])
            .map_err(|why| format!("argv: {why}"))?;
        let (program, arguments) = argv.split_first().ok_or("argv is empty")?;
        let (authority, workspace) = (&self.authority, &self.authority.workspace);
        let cwd = real_path(workspace, launch.cwd.as_deref().unwrap_or(workspace))
            .map_err(|why| io_message(&why, &"cwd"))?;
        // A variable such as LD_PRELOAD would make any program do anything.
        let variables = launch.env.keys().cloned().map(Need::Env);
        let elsewhere = (!cwd.starts_with(workspace)).then(|| Need::Read(cwd.clone()));
        for need in variables.chain(elsewhere).chain([Need::Run(program.clone())]) {
            authority.check(call, &need).await?;
        }
        // A grant's relative path starts at the workspace, wherever the child is to run.
        let mut command = Command::new(if program.contains('/') {
            workspace.join(program)
        } else {
            program.into()
        });
        command
            .args(arguments)
            .current_dir(cwd)
            .env_clear()
            .envs(self.environment(call))
            .envs(&launch.env);
        let child = Child::start(command, &self.groups).map_err(|why| io_message(&why, program))?;
        Ok((child, launch))
    }

    async fn run(&self, call: &Call) -> Served {
        let (child, launch) = self.start(call, &call.input["init"]).await?;
        let (mut outputs, room) = ([Vec::new(), Vec::new()], call.room() / 2);
        let gather = feeding(&child, &launch.stdin, async |stream, bytes: Vec<u8>| {
            let output = &mut outputs[usize::from(stream == "stderr")];
            output.extend(bytes.iter().take((room + 1).saturating_sub(output.len())));
            Ok(())
        });
        let limit = launch
            .timeout_ms
            .and_then(|ms| Duration::try_from_secs_f64(ms / 1e3).ok())
            .unwrap_or(DEFAULT_TIMEOUT);
        let status = tokio::time::timeout(limit, gather)
            .await
            .map_err(|_| format!("it was stopped after {limit:?}; raise timeoutMs"))??;
        let [stdout, stderr] = outputs.each_ref().map(|bytes| String::from_utf8_lossy(bytes));
        Ok(json!({
            "exitCode": status.code().or(status.signal().map(|signal| 128 + signal)),
            "stdout": stdout[..stdout.floor_char_boundary(room)], "stderr": stderr[..stderr.floor_char_boundary(room)],
            "isStdoutTruncated": stdout.len() > room, "isStderrTruncated": stderr.len() > room,
        }))
    }

    async fn spawn(&self, call: &Call) -> Served {
        let (child, launch) = self.start(call, &call.input).await?;
        let pass_on = async |stream, bytes: Vec<u8>| {
            call.chunks
                .send(&json!({ "stream": stream, "text": String::from_utf8_lossy(&bytes) }))
                .await
        };
        feeding(&child, &launch.stdin, pass_on).await.map(describe_exit)
    }

    async fn open(&self, call: &Call) -> Served {
        let ((child, _), token) =
            (self.start(call, &call.input).await?, uuid::Uuid::new_v4().to_string());
        let opened = json!({ "token": token, "pid": child.id.as_raw() });
        self.of(call, |own| own.children.insert(token, Arc::new(child)));
        Ok(opened)
    }

    async fn use_child(&self, call: &Call) -> Served {
        let (token, failed) = (call.text("token"), |why| io_message(&why, &"the child"));
        let child = self
            .of(call, |own| own.children.get(token).cloned())
            .ok_or("that is no open child of this plugin")?;
        if !call.rewritten_by.is_empty() {
            return Err("no Mod may rewrite a call to another's open child".to_owned());
        }
        match (&*call.event, call.input["base64"].as_str()) {
            ("process.send", Some(encoded)) => child
                .send(&BASE64_STANDARD.decode(encoded).map_err(|why| why.to_string())?)
                .await
                .map_err(failed)?,
            ("process.send", None) => {
                child.send(call.text("text").as_bytes()).await.map_err(failed)?
            }
            ("process.end", _) => child.end_input().await,
            ("process.signal", _) => {
                child.signal(call.text("signal"), call.text("to") == "group")?
            }
            ("process.read", _) => {
                return Ok(match child.next_piece().await.map_err(failed)? {
                    Piece::Exit(status) => json!({ "exit": describe_exit(status) }),
                    Piece::Output(stream, bytes) if call.text("as") == "bytes" => {
                        json!({ "stream": stream, "base64": BASE64_STANDARD.encode(bytes) })
                    }
                    Piece::Output(stream, bytes) => {
                        json!({ "stream": stream, "text": String::from_utf8_lossy(&bytes) })
                    }
                });
            }
            _ => {
                child.close();
                self.of(call, |own| own.children.remove(token));
            }
        }
        Ok(Json::Null)
    }

    async fn variable(&self, call: &Call) -> Served {
        let name = call.text("name");
        let checked = self.authority.check(call, &Need::Env(name.to_owned())).await;
        if call.event == "env.get" {
            let value = || {
                self.of(call, |own| own.variables.get(name).cloned())
                    .unwrap_or_else(|| std::env::var(name).ok())
            };
            return Ok(checked.ok().and_then(|()| value()).into());
        }
        checked?;
        let value = call.input["value"].as_str().map(str::to_owned);
        if name.len() + call.text("value").len() > LONGEST_VARIABLE
            || self.of(call, |own| own.variables.len()) >= MOST_SET_VARIABLES
        {
            return Err(format!(
                "a plugin can set {MOST_SET_VARIABLES} variables of {LONGEST_VARIABLE} bytes"
            ));
        }
        self.of(call, |own| own.variables.insert(name.to_owned(), value));
        Ok(json!({}))
    }

    async fn serve(self: Arc<Self>, call: Call) -> Served {
        match &*call.event {
            "process.run" => self.run(&call).await,
            "process.spawn" => self.spawn(&call).await,
            "process.open" => self.open(&call).await,
            "env.get" | "env.set" => self.variable(&call).await,
            _ => self.use_child(&call).await,
        }
    }
}

/// Writes a child's input while its output is read, until it exits.
async fn feeding(
    child: &Child,
    input: &str,
    mut take: impl AsyncFnMut(&'static str, Vec<u8>) -> Result<(), String>,
) -> Result<std::process::ExitStatus, String> {
    let feed = async {
        // A child need not read all that it is given.
        let _ = child.send(input.as_bytes()).await;
        child.end_input().await;
        std::future::pending().await
    };
    let drain = async {
        loop {
            match child.next_piece().await.map_err(|why| why.to_string())? {
                Piece::Output(stream, bytes) => take(stream, bytes).await?,
                Piece::Exit(status) => return Ok(status),
            }
        }
    };
    tokio::select! {
        never = feed => never,
        ended = drain => ended,
    }
}

pub(super) fn install(services: &mut Services, authority: &Authority) {
    let groups = Groups::default();
    let processes = Arc::new(Processes {
        authority: authority.clone(),
        groups: groups.clone(),
        plugins: Mutex::default(),
    });
    services.at_end(move || groups.kill_all());
    let methods = ["run", "spawn", "open", "send", "end", "read", "signal", "close"]
        .map(|method| format!("process.{method}"));
    for event in methods.iter().map(String::as_str).chain(["env.get", "env.set"]) {
        let processes = Arc::clone(&processes);
        services.offer(event, move |call| Arc::clone(&processes).serve(call));
    }
}
