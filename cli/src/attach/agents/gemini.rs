//! Gemini CLI.

use std::path::Path;

use modrail::Standard;
use serde_json::{Value as Json, json};

use super::{Agent, Entry, pruned, read_json, text};
use crate::args::HostName;
use crate::attach::event::{Event, Moment, Outcome};
use crate::attach::hook::AGENTS_TIMEOUT;

pub const AGENT: Agent = Agent {
    name: "gemini",
    title: "Gemini CLI",
    host: HostName::Gemini,
    folder: ("GEMINI_CLI_HOME", ".gemini", ".gemini"),
    user_file: "settings.json",
    project_file: ".gemini/settings.json",
    switch_files: (&["settings.json", "trustedFolders.json"], &[".gemini/settings.json"]),
    entry: Entry::Hooks {
        names: &[
            (Moment::Start, "SessionStart"),
            (Moment::Prompt, "BeforeAgent"),
            (Moment::BeforeTool, "BeforeTool"),
            (Moment::AfterTool, "AfterTool"),
            (Moment::Stop, "AfterAgent"),
            (Moment::End, "SessionEnd"),
        ],
        item: |_, command| {
            let timeout = AGENTS_TIMEOUT.as_millis() as u64;
            json!({ "hooks": [{ "name": "modrail", "type": "command", "command": command, "timeout": timeout }] })
        },
        version: None,
    },
    mappings: &[
        (
            "run_shell_command",
            Standard::Bash,
            &[("command", "command"), ("is_background", "run_in_background")],
        ),
        ("read_file", Standard::Read, &[("file_path", "file_path")]),
        ("write_file", Standard::Write, &[("file_path", "file_path"), ("content", "content")]),
        (
            "replace",
            Standard::Edit,
            &[
                ("file_path", "file_path"),
                ("old_string", "old_string"),
                ("new_string", "new_string"),
            ],
        ),
        ("glob", Standard::Glob, &[("pattern", "pattern"), ("dir_path", "path")]),
        ("grep_search", Standard::Grep, &[("pattern", "pattern"), ("dir_path", "path")]),
        ("google_web_search", Standard::WebSearch, &[("query", "query")]),
        ("invoke_agent", Standard::Agent, &[("prompt", "prompt"), ("agent_name", "subagent_type")]),
    ],
    // Its question hangs a headless run, and a hook cannot tell which kind it is in.
    can_ask: false,
    can_rewrite_prompt: false,
    has_unhooked_streams: false,
    read,
    write,
    trust_step: |_| {
        Some(
            "Gemini CLI runs hooks only in a folder that you trust. It asks when you start it there.",
        )
    },
    obstacles,
};

/// What the model would read of a result, which is text or parts.
fn content_text(content: &Json) -> String {
    match content {
        Json::Array(parts) => parts.iter().map(content_text).collect::<Vec<_>>().join("\n"),
        Json::Object(part) if part.contains_key("inlineData") => String::new(),
        Json::Object(part) => text(part.get("text").unwrap_or(content)),
        other => text(other),
    }
}

fn read(moment: Moment, mut said: Json) -> Event {
    let response = &said["tool_response"];
    let is_error = !response["error"].is_null();
    let text = match moment {
        Moment::Prompt => text(&said["prompt"]),
        Moment::Stop => text(&said["prompt_response"]),
        _ if is_error => text(&response["error"]["message"]),
        _ => content_text(&response["llmContent"]),
    };
    Event {
        text,
        is_error,
        name: super::text(&said["tool_name"]),
        input: said["tool_input"].take(),
        ..Event::default()
    }
}

fn write(_: Moment, outcome: &Outcome) -> Json {
    // A denial is also the one way to replace a result.
    let mut answer = match outcome.refusal.clone().or(outcome.text_with_context()) {
        Some(reason) => json!({ "decision": "deny", "reason": reason }),
        None => {
            json!({ "hookSpecificOutput": pruned(json!({ "tool_input": outcome.input, "additionalContext": outcome.joined_context() })) })
        }
    };
    answer["systemMessage"] = outcome.messages.join("\n").into();
    pruned(answer)
}

fn obstacles(agent: &Agent, _: &Path, workspace: &Path) -> Vec<String> {
    let files: Vec<_> =
        agent.switches(workspace).into_iter().map(|file| (read_json(&file), file)).collect();
    let mut found = Vec::new();
    for (settings, file) in &files {
        let config = &settings["hooksConfig"];
        if config["enabled"] == false
            || config["disabled"].as_array().is_some_and(|names| names.contains(&"modrail".into()))
        {
            found.push(format!(
                "{} switches its hooks off; take that out of `hooksConfig`",
                file.display()
            ));
        }
    }
    let covering = |(folder, level): (&String, &Json)| {
        let folder = Path::new(folder);
        let top = if level == "TRUST_PARENT" { folder.parent()? } else { folder };
        workspace.starts_with(top).then(|| (top.as_os_str().len(), level != "DO_NOT_TRUST"))
    };
    let folders = files
        .iter()
        .filter(|(_, file)| file.ends_with("trustedFolders.json"))
        .filter_map(|(all, _)| all.as_object());
    let is_trusted =
        folders.flatten().filter_map(covering).max().is_some_and(|(_, is_trusted)| is_trusted);
    let is_asked =
        files.first().is_none_or(|(own, _)| own["security"]["folderTrust"]["enabled"] != false);
    if is_asked && !is_trusted {
        found.push("this folder is not trusted, so all its hooks are off; start `gemini` here, and trust it".to_owned());
    }
    found
}
