//! Codex.

use modrail::Standard;
use serde_json::{Value as Json, json};

use super::{Agent, Entry, optional, pruned, text};
use crate::args::HostName;
use crate::attach::event::{Event, Moment, Outcome};
use crate::attach::hook::AGENTS_TIMEOUT;

const NAMES: &[(Moment, &str)] = &[
    (Moment::Start, "SessionStart"),
    (Moment::Prompt, "UserPromptSubmit"),
    (Moment::BeforeTool, "PreToolUse"),
    (Moment::AfterTool, "PostToolUse"),
    (Moment::Stop, "Stop"),
    (Moment::Interrupt, "Interrupt"),
    (Moment::End, "SessionEnd"),
];

/// Codex tells a hook no exit status, so a held command ends its output with this and the number.
pub const EXIT_MARK: &str = "The command failed with status ";

/// A program can open its terminal past every redirection.
const REFUSE_TERMINAL: &str = "if [ -t 0 ] || [ -t 1 ]; then echo 'Run this without a terminal, \
    since the Mods cannot check what is typed into one.'; exit 1; fi";

pub const AGENT: Agent = Agent {
    name: "codex",
    title: "Codex",
    host: HostName::Codex,
    folder: ("CODEX_HOME", "", ".codex"),
    user_file: "hooks.json",
    project_file: ".codex/hooks.json",
    switch_files: (&["config.toml"], &[".codex/config.toml"]),
    entry: Entry::Hooks {
        names: NAMES,
        item: |moment, command| {
            // Codex waits no longer than this for these two, and warns of a higher figure.
            let is_last = matches!(moment, Moment::Interrupt | Moment::End);
            let timeout = if is_last { 3 } else { AGENTS_TIMEOUT.as_secs() };
            json!({ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] })
        },
        version: None,
    },
    mappings: &[("Bash", Standard::Bash, &[("command", "command")])],
    can_ask: false,
    can_rewrite_prompt: false,
    has_unhooked_streams: true,
    read,
    write,
    trust_step: |_| {
        Some(
            "Codex skips these hooks until you trust them. Start `codex` once, and accept them there.",
        )
    },
    obstacles: super::codex_trust::obstacles,
};

/// Whether a command is one patch and nothing else. Codex does not run that, but raises hooks for
/// the patch.
fn is_only_patch(command: &str) -> bool {
    let lines: Vec<_> = command.trim_end().lines().collect();
    let [first, patch @ .., end] = &lines[..] else { return false };
    let invocation = match first.split_once(" && ") {
        Some((change, rest)) if change.starts_with("cd ") => rest,
        _ => first,
    };
    let delimiter = invocation.strip_prefix("apply_patch <<").unwrap_or_default();
    !first.replacen(" && ", " ", 1).contains([';', '|', '&', '$', '`', '('])
        && delimiter.trim().trim_matches(['\'', '"']) == *end
        && patch.first() == Some(&"*** Begin Patch")
        && !patch.contains(end)
}

/// A command that reads nothing and prints nothing until it ends. Output that comes earlier reaches
/// the model past every hook, and so does text that the model types into a running command.
pub fn hold_output(command: &str) -> Option<String> {
    let quoted = format!("'{}'", command.replace('\'', r"'\''"));
    (!is_only_patch(command)).then(|| {
        format!(
            r#"{REFUSE_TERMINAL}; held=$(eval {quoted} </dev/null 2>&1); code=$?; printf '%s\n' "$held"; [ $code = 0 ] || echo "{EXIT_MARK}$code."; exit $code"#
        )
    })
}

fn read(_: Moment, mut said: Json) -> Event {
    let spoken =
        ["prompt", "tool_response", "last_assistant_message"].iter().find_map(|key| said.get(key));
    Event {
        text: spoken.map(text).unwrap_or_default(),
        subagent: optional(&said["agent_id"]),
        model: optional(&said["model"]),
        id: optional(&said["tool_use_id"]),
        // A patch that is run through the shell can be in another folder.
        folder: optional(&said["cwd"]).filter(|_| said["parent_tool_use_id"].is_string()),
        name: text(&said["tool_name"]),
        input: said["tool_input"].take(),
        ..Event::default()
    }
}

fn write(moment: Moment, outcome: &Outcome) -> Json {
    let name = NAMES.iter().find(|(own, _)| *own == moment).map(|(_, name)| name);
    let mut specific =
        json!({ "hookEventName": name, "additionalContext": outcome.joined_context() });
    let mut answer = json!({});
    match (moment, outcome.refusal.clone().or(outcome.text_with_context()), &outcome.input) {
        (Moment::BeforeTool, Some(reason), _) => {
            specific["permissionDecision"] = "deny".into();
            specific["permissionDecisionReason"] = reason.into();
        }
        // This does not skip Codex's own approval.
        (Moment::BeforeTool, None, Some(input)) => {
            specific["permissionDecision"] = "allow".into();
            specific["updatedInput"] = input.clone();
        }
        // A block is the one way to replace a result that also holds in code mode.
        (_, Some(reason), _) => {
            specific["additionalContext"] = Json::Null;
            answer = json!({ "decision": "block", "reason": reason });
        }
        _ => {}
    }
    answer["systemMessage"] = outcome.messages.join("\n").into();
    answer["hookSpecificOutput"] = Some(pruned(specific))
        .filter(|fields| fields.as_object().is_some_and(|fields| fields.len() > 1))
        .into();
    pruned(answer)
}

#[cfg(test)]
mod tests {
    use super::hold_output;

    #[test]
    fn only_a_lone_patch_is_not_held() {
        let patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a\n+b\n*** End Patch\nEOF";
        assert_eq!(hold_output(patch), None);
        assert_eq!(hold_output(&format!("cd src && {patch}\n")), None);
        for command in [
            format!("{patch}\n cat secret; sleep 20\nEOF"),
            format!("cat secret && {patch}"),
            format!("cd $(cat secret) && {patch}"),
            patch.replacen("'EOF'", "'EOF' & cat secret", 1),
        ] {
            assert!(hold_output(&command).is_some(), "{command}");
        }
    }
}
