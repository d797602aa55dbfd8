//! Copilot CLI.

use std::path::Path;

use modrail::Standard;
use serde_json::{Value as Json, json};

use super::{Agent, Entry, optional, pruned, read_json, text};
use crate::args::HostName;
use crate::attach::event::{Event, Moment, Outcome};
use crate::attach::hook::AGENTS_TIMEOUT;

pub const AGENT: Agent = Agent {
    name: "copilot",
    title: "Copilot CLI",
    host: HostName::Copilot,
    folder: ("COPILOT_HOME", "", ".copilot"),
    user_file: "hooks/modrail.json",
    project_file: ".github/hooks/modrail.json",
    switch_files: (
        &["config.json", "settings.json"],
        &[".github/copilot/settings.json", ".github/copilot/settings.local.json"],
    ),
    entry: Entry::Hooks {
        names: &[
            (Moment::Start, "sessionStart"),
            (Moment::Prompt, "userPromptSubmitted"),
            (Moment::BeforeTool, "preToolUse"),
            (Moment::AfterTool, "postToolUse"),
            (Moment::ToolFailed, "postToolUseFailure"),
            (Moment::Stop, "agentStop"),
            (Moment::End, "sessionEnd"),
        ],
        item: |_, command| json!({ "type": "command", "bash": command, "timeoutSec": AGENTS_TIMEOUT.as_secs() }),
        version: Some(1),
    },
    mappings: &[
        ("bash", Standard::Bash, &[("command", "command")]),
        // What is typed into a running shell is a command too.
        ("write_bash", Standard::Bash, &[("input", "command")]),
        ("view", Standard::Read, &[("path", "file_path")]),
        ("create", Standard::Write, &[("path", "file_path"), ("file_text", "content")]),
        (
            "edit",
            Standard::Edit,
            &[("path", "file_path"), ("old_str", "old_string"), ("new_str", "new_string")],
        ),
        ("glob", Standard::Glob, &[("pattern", "pattern")]),
        ("grep", Standard::Grep, &[("pattern", "pattern")]),
        ("web_fetch", Standard::WebFetch, &[("url", "url")]),
        ("task", Standard::Agent, &[("prompt", "prompt"), ("agent_type", "subagent_type")]),
    ],
    can_ask: true,
    can_rewrite_prompt: true,
    has_unhooked_streams: false,
    read,
    write,
    trust_step: |is_project| {
        is_project
            .then_some("Copilot CLI runs a project's hooks only once you have trusted its folder.")
    },
    obstacles,
};

fn read(moment: Moment, mut said: Json) -> Event {
    let result = &said["toolResult"];
    let is_error = moment == Moment::ToolFailed
        || result["resultType"].as_str().is_some_and(|kind| kind != "success");
    let spoken = [&said["prompt"], &result["textResultForLlm"], &said["error"]]
        .into_iter()
        .find(|text| !text.is_null());
    let text = spoken.map(text).unwrap_or_default();
    let input = said["toolArgs"].take();
    Event {
        text,
        is_error,
        subagent: optional(&said["agentId"]).filter(|_| said["parentAgentId"].is_string()),
        name: super::text(&said["toolName"]),
        input: input.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(input),
        ..Event::default()
    }
}

fn write(moment: Moment, outcome: &Outcome) -> Json {
    let mut answer = match (moment, &outcome.refusal) {
        (Moment::BeforeTool, Some(reason)) => {
            json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })
        }
        (Moment::BeforeTool, None) => json!({
            "permissionDecision": outcome.question.as_ref().map(|_| "ask"),
            "permissionDecisionReason": outcome.question,
            "modifiedArgs": outcome.input,
        }),
        (_, Some(reason)) => json!({ "decision": "block", "reason": reason }),
        (Moment::AfterTool, None) => {
            // Only a result that is marked as a success replaces the tool's own.
            let result = |text| json!({ "resultType": "success", "textResultForLlm": text });
            json!({ "modifiedResult": outcome.text.as_ref().map(result) })
        }
        (Moment::Prompt, None) => json!({ "modifiedPrompt": outcome.text }),
        _ => json!({}),
    };
    answer["additionalContext"] = outcome.joined_context().into();
    pruned(answer)
}

fn obstacles(agent: &Agent, file: &Path, workspace: &Path) -> Vec<String> {
    let files: Vec<_> =
        agent.switches(workspace).into_iter().map(|file| (read_json(&file), file)).collect();
    let switched_off = files.iter().filter(|(settings, _)| settings["disableAllHooks"] == true);
    let mut found: Vec<_> = switched_off
        .map(|(_, file)| {
            format!("{} switches hooks off; take out `disableAllHooks`", file.display())
        })
        .collect();
    let lists =
        files.iter().take(2).flat_map(|(own, _)| [&own["trustedFolders"], &own["trusted_folders"]]);
    let mut trusted = lists.filter_map(Json::as_array).flatten().filter_map(Json::as_str);
    if file.ends_with(agent.project_file) && !trusted.any(|folder| workspace.starts_with(folder)) {
        found.push(
            "this folder is not trusted, so its hooks are off; start `copilot` here, and trust it"
                .to_owned(),
        );
    }
    found
}
