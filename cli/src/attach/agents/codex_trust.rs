//! Whether Codex runs modrail's hooks. Its trust is a hash of its own, so it is asked.

use std::io::{BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::Agent;

const PATIENCE: Duration = Duration::from_secs(20);
const MOST_BYTES: u64 = 16 << 20;

/// The hooks that Codex finds for a workspace, from its app server.
fn listed_hooks(workspace: &Path) -> Option<Vec<Json>> {
    let mut command = Command::new("codex");
    command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().ok()?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take())?;
    let client = json!({ "name": "modrail", "version": env!("CARGO_PKG_VERSION") });
    let greeting = json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } });
    let question =
        json!({ "id": 2, "method": "hooks/list", "params": { "cwds": [workspace.to_str()] } });
    let _ = writeln!(input, "{greeting}\n{question}");
    let (sender, answer) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let reader = serde_json::Deserializer::from_reader(BufReader::new(output.take(MOST_BYTES)));
        let mut messages = reader.into_iter::<Json>().map_while(Result::ok);
        sender.send(messages.find(|message| message["id"] == 2))
    });
    let answer = answer.recv_timeout(PATIENCE);
    // The program may be a launcher, whose child ends when its input does.
    drop(input);
    let _ = server.kill().and_then(|()| server.wait());
    answer.ok()??["result"]["data"][0]["hooks"].as_array().cloned()
}

fn switched_off(agent: &Agent, workspace: &Path) -> Option<String> {
    let setting = |file: std::path::PathBuf| {
        let config: Json = toml::from_str(&std::fs::read_to_string(&file).ok()?).ok()?;
        Some((config["features"]["hooks"].as_bool()?, file))
    };
    let (is_on, file) = agent.switches(workspace).into_iter().rev().find_map(setting)?;
    (!is_on).then(|| {
        format!("{} switches hooks off; take out `features.hooks = false`", file.display())
    })
}

fn distrust(file: &Path, workspace: &Path) -> Option<&'static str> {
    let Some(mut hooks) = listed_hooks(workspace) else {
        return Some("`codex` cannot be asked whether it trusts the hooks; put it on the PATH");
    };
    hooks.retain(|hook| {
        hook["sourcePath"].as_str().is_some_and(|source| Path::new(source) == file)
            && hook["command"].as_str().is_some_and(|command| command.contains("/attachments/"))
    });
    let runs = |hook: &Json| hook["trustStatus"] == "trusted" && hook["enabled"] == true;
    if hooks.is_empty() {
        Some("it does not read these hooks; start `codex` here, and trust the folder")
    } else if !hooks.iter().all(runs) {
        Some(
            "its hooks are not trusted, so it skips them; start `codex` once, and accept them there",
        )
    } else {
        None
    }
}

pub fn obstacles(agent: &Agent, file: &Path, workspace: &Path) -> Vec<String> {
    let found =
        switched_off(agent, workspace).or_else(|| distrust(file, workspace).map(Into::into));
    found.into_iter().collect()
}
