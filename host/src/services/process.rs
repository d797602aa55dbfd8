//! `$.process` and `$.env`.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use modrail_actors::control::services::{Call, Services};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::process::Command;

use super::children::{Child, Groups, Piece, describe_exit};
use super::paths::real_path;
use super::{Authority, Encoding, Need, Served, io_message, program, refuse_fields};
use crate::services::CallExt;

const METHODS: &str = "process.run process.spawn process.open process.send process.end \
    process.read process.signal process.close env.get env.set";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_OUTPUT: usize = 4 << 20;
const MOST_SET_VARIABLES: usize = 256;
const LONGEST_VARIABLE: usize = 128 << 10;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Launch {
    argv: Vec<String>,
    cwd: Option<PathBuf>,
    env: BTreeMap<String, String>,
    #[serde(alias = "input")]
    stdin: String,
    timeout_ms: Option<f64>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ProcessCall {
    Run {
        argv: Vec<String>,
        init: Option<Launch>,
    },
    Spawn(Launch),
    Open(Launch),
    Send {
        token: String,
        #[serde(default)]
        text: String,
        base64: Option<String>,
    },
    End {
        token: String,
    },
    Read {
        token: String,
        #[serde(rename = "as", default)]
        encoding: Encoding,
    },
    Signal {
        token: String,
        signal: String,
        to: Option<String>,
    },
    Close {
        token: String,
    },
    Get {
        name: String,
    },
    Set {
        name: String,
        value: Option<String>,
    },
}

impl Launch {
    fn of_run(argv: Vec<String>, init: Option<Self>) -> Self {
        Self { argv, ..init.unwrap_or_default() }
    }

    fn needs(&self) -> Vec<Need> {
        let variables = self.env.keys().cloned().map(Need::Env);
        variables.chain(self.argv.first().cloned().map(Need::Run)).collect()
    }
}

pub(super) fn needs_to_see(call: &Call) -> Option<Vec<Need>> {
    match call.parse().ok()? {
        ProcessCall::Run { argv, init } => Some(Launch::of_run(argv, init).needs()),
        ProcessCall::Spawn(launch) | ProcessCall::Open(launch) => Some(launch.needs()),
        ProcessCall::Get { name } | ProcessCall::Set { name, .. } => Some(vec![Need::Env(name)]),
        _ => None,
    }
    .filter(|needs| !needs.is_empty())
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

    /// `PATH`, the ordinary variables, those that the caller has been granted, and what it has set.
    fn environment(
        &self,
        call: &Call,
        launch: &Launch,
    ) -> Result<BTreeMap<OsString, OsString>, String> {
        let allows_all = self.authority.allows_all;
        let granted = self.authority.grants_of(call.shared(), call.caller()).env;
        let is_granted = |name: &OsString| {
            allows_all || program::is_ordinary(name) || granted.iter().any(|known| **known == *name)
        };
        let mut variables: BTreeMap<_, _> =
            std::env::vars_os().filter(|(name, _)| is_granted(name)).collect();
        variables.insert("PATH".into(), program::path_for_child());
        let given = launch.env.iter().map(|(name, value)| (name.clone(), Some(value.clone())));
        for (name, value) in self.of(call, |own| own.variables.clone()).into_iter().chain(given) {
            let is_hosts_value = std::env::var(&name).ok() == value;
            match value {
                _ if name == "PATH" && is_hosts_value => None,
                _ if program::loads_code(&name) && !is_hosts_value && !allows_all => {
                    return Err(format!(
                        "a Mod cannot change {name} for a child, since that could make it run other code than the granted program; pass an argument instead"
                    ));
                }
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(&OsString::from(name)),
            };
        }
        program::turn_off_git_hooks(&mut variables);
        Ok(variables)
    }

    async fn start(&self, call: &Call, launch: &Launch) -> Result<Child, String> {
        for options in [&call.input, &call.input["init"]] {
            refuse_fields(options, &["sandbox", "terminal"])?;
        }
        let name = launch.argv.first().ok_or("argv is empty")?.clone();
        let workspace = Arc::clone(&self.authority.workspace);
        let mut needs = launch.needs();
        let mut cwd = workspace.to_path_buf();
        if let Some(given) = launch.cwd.clone() {
            let resolve = move || real_path(&cwd, &given).map_err(|why| io_message(&why, &"cwd"));
            cwd = call.off_thread(resolve).await?;
        }
        if !cwd.starts_with(&workspace) {
            needs.insert(0, Need::Read(cwd.clone()));
        }
        self.authority.check_all(call, &needs).await?;
        let environment = self.environment(call, launch)?;
        let (arguments, groups) = (launch.argv[1..].to_vec(), self.groups.clone());
        call.off_thread(move || {
            let started = program::find(&name, &workspace).and_then(|file| {
                let mut command = Command::new(file);
                if !name.contains('/') {
                    command.arg0(&name);
                }
                command.args(arguments).current_dir(cwd).env_clear().envs(environment);
                Child::start(command, &groups)
            });
            started.map_err(|why| io_message(&why, &name))
        })
        .await
    }

    async fn run(&self, call: &Call, launch: Launch) -> Served {
        let child = self.start(call, &launch).await?;
        let mut outputs = [Vec::new(), Vec::new()];
        let room = call.room().min(LONGEST_OUTPUT);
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
        let error_room = call.room() - stdout.len().min(room);
        let error_room = error_room.min(room);
        Ok(json!({
            "exitCode": status.code().unwrap_or(1),
            "stdout": stdout[..stdout.floor_char_boundary(room)],
            "stderr": stderr[..stderr.floor_char_boundary(error_room)],
            "isStdoutTruncated": stdout.len() > room,
            "isStderrTruncated": stderr.len() > error_room,
        }))
    }

    async fn spawn(&self, call: &Call, launch: Launch) -> Served {
        let child = self.start(call, &launch).await?;
        let pass_on = async |stream, bytes: Vec<u8>| {
            let chunk = json!({ "stream": stream, "text": String::from_utf8_lossy(&bytes) });
            Ok(call.chunks.send(&chunk).await?)
        };
        feeding(&child, &launch.stdin, pass_on).await.map(describe_exit)
    }

    async fn open(&self, call: &Call, launch: Launch) -> Served {
        let child = self.start(call, &launch).await?;
        let token = uuid::Uuid::new_v4().to_string();
        let opened = json!({ "token": token, "pid": child.id.as_raw() });
        self.of(call, |own| own.children.insert(token, Arc::new(child)));
        Ok(opened)
    }

    fn open_child(&self, call: &Call, token: &str) -> Result<Arc<Child>, String> {
        if !call.rewritten_by.is_empty() {
            return Err("no Mod may rewrite a call to another's open child".to_owned());
        }
        let child = self.of(call, |own| own.children.get(token).cloned());
        child.ok_or_else(|| "that is no open child of this plugin".to_owned())
    }

    /// A variable that has not been granted reads as unset. The refusal gives a notice.
    async fn get_variable(&self, call: &Call, name: String) -> Served {
        if self.authority.check(call, &Need::Env(name.clone())).await.is_err() {
            return Ok(Json::Null);
        }
        let own = self.of(call, |own| own.variables.get(&name).cloned());
        Ok(own.unwrap_or_else(|| std::env::var(name).ok()).into())
    }

    async fn set_variable(&self, call: &Call, name: String, value: Option<String>) -> Served {
        self.authority.check(call, &Need::Env(name.clone())).await?;
        if name.len() + value.as_ref().map_or(0, String::len) > LONGEST_VARIABLE
            || self.of(call, |own| own.variables.len()) >= MOST_SET_VARIABLES
        {
            return Err(format!(
                "a plugin can set {MOST_SET_VARIABLES} variables of {LONGEST_VARIABLE} bytes"
            ));
        }
        // One that chooses code would let a Mod run its own through the model's commands.
        if self.authority.allows_all || !program::loads_code(&name) {
            self.authority.exported.lock().insert(name.clone(), value.clone());
        }
        self.of(call, |own| own.variables.insert(name, value));
        Ok(json!({}))
    }

    async fn serve(self: Arc<Self>, call: Call) -> Served {
        let call = &call;
        let failed = |why| io_message(&why, &"the child");
        match call.parse()? {
            ProcessCall::Run { argv, init } => self.run(call, Launch::of_run(argv, init)).await,
            ProcessCall::Spawn(launch) => self.spawn(call, launch).await,
            ProcessCall::Open(launch) => self.open(call, launch).await,
            ProcessCall::Get { name } => self.get_variable(call, name).await,
            ProcessCall::Set { name, value } => self.set_variable(call, name, value).await,
            ProcessCall::Send { token, text, base64 } => {
                let bytes = match base64 {
                    Some(encoded) => {
                        BASE64_STANDARD.decode(encoded).map_err(|why| why.to_string())?
                    }
                    None => text.into_bytes(),
                };
                self.open_child(call, &token)?.send(&bytes).await.map_err(failed)?;
                Ok(Json::Null)
            }
            ProcessCall::End { token } => {
                self.open_child(call, &token)?.end_input().await;
                Ok(Json::Null)
            }
            ProcessCall::Read { token, encoding } => {
                let piece = self.open_child(call, &token)?.next_piece().await.map_err(failed)?;
                Ok(describe_piece(piece, encoding))
            }
            ProcessCall::Signal { token, signal, to } => {
                self.open_child(call, &token)?.signal(&signal, to.as_deref() == Some("group"))?;
                Ok(Json::Null)
            }
            ProcessCall::Close { token } => {
                self.open_child(call, &token)?.close();
                self.of(call, |own| own.children.remove(&token));
                Ok(Json::Null)
            }
        }
    }
}

fn describe_piece(piece: Piece, encoding: Encoding) -> Json {
    match (piece, encoding) {
        (Piece::Exit(status), _) => json!({ "exit": describe_exit(status) }),
        (Piece::Output(stream, bytes), Encoding::Bytes) => {
            json!({ "stream": stream, "base64": BASE64_STANDARD.encode(bytes) })
        }
        (Piece::Output(stream, bytes), Encoding::Text) => {
            json!({ "stream": stream, "text": String::from_utf8_lossy(&bytes) })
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
    for event in METHODS.split_whitespace() {
        let processes = Arc::clone(&processes);
        services.offer(event, move |call| Arc::clone(&processes).serve(call));
    }
}
