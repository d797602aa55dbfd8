//! opencode and pi. Their plugins send modrail's own events, so nothing is translated.

use modrail::Standard;
use serde_json::{Value as Json, json};

use super::{Agent, Entry, pruned};
use crate::args::HostName;
use crate::attach::event::{Event, Moment, Outcome};

fn read(_: Moment, said: Json) -> Event {
    serde_json::from_value(said).unwrap_or_default()
}

fn write(_: Moment, outcome: &Outcome) -> Json {
    let mut answer = pruned(json!(outcome));
    // An empty text is a result too.
    if let Some(text) = &outcome.text {
        answer["text"] = text.as_str().into();
    }
    answer
}

pub const OPENCODE: Agent = Agent {
    name: "opencode",
    title: "opencode",
    host: HostName::Opencode,
    folder: ("XDG_CONFIG_HOME", "opencode", ".config/opencode"),
    user_file: "plugins/modrail.js",
    project_file: ".opencode/plugins/modrail.js",
    switch_files: (&[], &[]),
    entry: Entry::Plugin(include_str!("../plugins/opencode.js")),
    mappings: &[
        ("bash", Standard::Bash, &[("command", "command")]),
        ("read", Standard::Read, &[("filePath", "file_path")]),
        ("write", Standard::Write, &[("filePath", "file_path"), ("content", "content")]),
        (
            "edit",
            Standard::Edit,
            &[
                ("filePath", "file_path"),
                ("oldString", "old_string"),
                ("newString", "new_string"),
                ("replaceAll", "replace_all"),
            ],
        ),
        ("glob", Standard::Glob, &[("pattern", "pattern")]),
        ("grep", Standard::Grep, &[("pattern", "pattern"), ("include", "glob")]),
        ("webfetch", Standard::WebFetch, &[("url", "url")]),
        ("todowrite", Standard::TodoWrite, &[("todos", "todos")]),
        ("task", Standard::Agent, &[("prompt", "prompt")]),
    ],
    can_ask: false,
    can_rewrite_prompt: true,
    has_unhooked_streams: false,
    read,
    write,
    trust_step: |_| None,
    obstacles: |_, _, _| {
        let is_pure =
            std::env::var_os("OPENCODE_PURE").is_some_and(|value| value == "1" || value == "true");
        is_pure
            .then(|| "OPENCODE_PURE has it skip every plugin; unset that".to_owned())
            .into_iter()
            .collect()
    },
};

pub const PI: Agent = Agent {
    name: "pi",
    title: "pi",
    host: HostName::Pi,
    folder: ("PI_CODING_AGENT_DIR", "", ".pi/agent"),
    user_file: "extensions/modrail.js",
    project_file: ".pi/extensions/modrail.js",
    switch_files: (&["trust.json"], &[]),
    entry: Entry::Plugin(include_str!("../plugins/pi.js")),
    mappings: &[
        ("bash", Standard::Bash, &[("command", "command")]),
        ("read", Standard::Read, &[("path", "file_path")]),
        ("write", Standard::Write, &[("path", "file_path"), ("content", "content")]),
        ("find", Standard::Glob, &[("pattern", "pattern")]),
        ("grep", Standard::Grep, &[("pattern", "pattern")]),
    ],
    can_ask: true,
    can_rewrite_prompt: true,
    has_unhooked_streams: false,
    read,
    write,
    trust_step: |is_project| {
        is_project.then_some("pi skips a project's extensions until you trust its folder. It asks when you start it there.")
    },
    obstacles: |agent, file, workspace| {
        let trust = agent
            .switches(workspace)
            .first()
            .map(|file| super::read_json(file))
            .unwrap_or_default();
        let is_trusted =
            workspace.ancestors().find_map(|folder| trust[&*folder.to_string_lossy()].as_bool())
                == Some(true);
        let why =
            "this folder is not trusted, so it skips the extension; start `pi` here, and trust it";
        (file.ends_with(agent.project_file) && !is_trusted)
            .then(|| why.to_owned())
            .into_iter()
            .collect()
    },
};
