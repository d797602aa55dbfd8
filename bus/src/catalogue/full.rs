//! The events of the `full` profile that the host raises. Mods can raise the `shared` ones too.

use super::{AnswerRule, End, Kind, Row, Wait};
use crate::record;
use crate::tool::HOST_FIELDS;

const ANY: &str = "{...}";
const TEXT: &str = "{text: string, ...}";
const TEXT_OR_NULL: &str = "{text: string | null, ...}";
const TOOL_RESULT: &str = "{deny: string, ...} | {result: any, context?: string[], ...}";
const VALUE_OR_DENY: &str = "{deny: string, ...} | {value: any, ...}";
const SITE: &str = "plugin element component requestId surface";

const CLASSIC: &str = "PostToolUse PostToolUseFailure PostToolBatch PermissionRequest \
    PermissionDenied Notification UserPromptSubmit UserPromptExpansion SessionStart SessionEnd \
    Stop StopFailure Interrupt SubagentStart SubagentStop PreCompact PostCompact PreModelSwitch \
    PostModelSwitch Setup TeammateIdle TaskCreated TaskCompleted Elicitation ElicitationResult \
    ConfigChange InstructionsLoaded WorktreeCreate WorktreeRemove CwdChanged FileChanged \
    DirectoryAdded MessageDisplay PreSkillShellCommand";

pub(super) fn rows() -> impl Iterator<Item = Row> {
    let classic = CLASSIC.split_whitespace().map(|name| {
        let answer = "{block?: string, additionalContext?: string[], ...}";
        let row =
            Row::engine(&format!("classic.{name}"), ANY, answer).pin("hook_event_name session_id");
        match name {
            "PostToolUse" | "PostToolUseFailure" | "PermissionRequest" => row.about_tool().gate(),
            "PermissionDenied" => row.about_tool(),
            "UserPromptSubmit" => row.gate(),
            _ => row,
        }
    });
    [tools(), prompts(), sessions(), interface(), others()].into_iter().flatten().chain(classic)
}

fn shared(name: &str, input: &str, answer: &str) -> Row {
    Row { kind: Kind::Shared, ..Row::engine(name, input, answer) }
}

fn tools() -> Vec<Row> {
    let host_fields = HOST_FIELDS.join(" ");
    let before_use =
        "{deny?: string, ask?: string, updatedInput?: {...}, additionalContext?: string[], ...}";
    let verdict = "{decision: 'allow' | 'ask' | 'deny', reason?: string, ...}";
    vec![
        shared("tool.call", "{tool: text, ...}", TOOL_RESULT)
            .pin(&host_fields)
            .gate()
            .giving_tool_result()
            .ends(End::Scheduler),
        Row::engine("classic.PreToolUse", ANY, before_use).pin(&host_fields).gate(),
        shared("tool.check", "{tool: text, ...}", verdict).pin_all_but("").gate(),
        Row::engine("tool.judge", ANY, ANY).pin(&host_fields),
        Row::engine("tool.run", ANY, TOOL_RESULT).pin(&host_fields).gate().giving_tool_result(),
        Row::engine("tool.describe", ANY, "{description: string, ...}").pin("tool provider"),
        Row::engine("tool.offer", ANY, "{isOffered: boolean, ...}").pin("tool provider"),
    ]
    .into_iter()
    .map(Row::about_tool)
    .collect()
}

fn prompts() -> Vec<Row> {
    let submitted = "{drop: string, ...} | {text: string, context?: string[], ...}";
    let blocks = "{blocks: {name: string, text: string, ...}[], ...}";
    vec![
        shared("prompt.submit", "{text: string, context?: string[], ...}", submitted)
            .stamped()
            .pin("origin wait")
            .gate()
            .not_within("command.run"),
        shared("prompt.fill", TEXT, "{isFilled: boolean, ...}").stamped(),
        shared("prompt.suggest", TEXT, "{isShown: boolean, ...}").stamped(),
        shared("prompt.compose", ANY, "{sections: {id: string, text: string, ...}[], ...}")
            .pin("model")
            .obeying(AnswerRule::SectionsInOrder),
        Row::engine("prompt.edit", ANY, TEXT),
        Row::engine("prompt.change", ANY, TEXT),
        Row::engine("prompt.autocomplete", ANY, "{suggestions: {...}[], ...}"),
        Row::engine("prompt.section", ANY, TEXT_OR_NULL).pin("name"),
        Row::engine("prompt.context", blocks, blocks),
        Row::engine("prompt.attachment", ANY, TEXT_OR_NULL).pin("type origin"),
        Row::engine("prompt.mention", ANY, "{deny: string, ...} | {type: string | null, ...}"),
        Row::engine("skill.prompt", ANY, TEXT).pin("skill"),
        Row::engine("attribution.text", ANY, TEXT).pin("kind"),
    ]
}

fn sessions() -> Vec<Row> {
    let chunk = "{kind: 'text' | 'thinking', text: string, ...} \
        | {kind: 'tool' | 'input' | 'stop' | 'engine', ...}";
    let appended = "{deny: string, ...} | {message: {...}, ...}";
    vec![
        Row::engine("session.start", ANY, "{cwd: string, ...}").pin_all_but("").echo("cwd"),
        Row::engine("session.end", ANY, "{sessionId: string, ...}")
            .pin_all_but("")
            .echo("sessionId"),
        Row::engine("session.receive", TEXT, "{consumed: string, ...} | {text: string, ...}")
            .pin("origin"),
        shared("session.append", "{message: {...}, ...}", appended)
            .stamped()
            .pin("door origin uuid")
            .gate(),
        shared("session.send", TEXT, "{isDelivered: boolean, ...}").stamped(),
        shared("session.compact", ANY, "{skip: string, ...} | {messages: {...}[], ...}")
            .pin("trigger agentId")
            .not_within("command.run"),
        shared("session.load", ANY, "{skip: string, ...} | {id: string, ...}"),
        Row::engine("session.attach", ANY, "{clientId: string, ...}").pin_all_but(""),
        Row::engine("session.detach", ANY, "{clientId: string, ...}").pin_all_but(""),
        Row::engine("session.measure", ANY, "{changed: string[], ...}").pin_all_but(""),
        Row::engine("session.stop", ANY, "{isTurnRunning: boolean, ...}"),
        Row::engine("session.state", ANY, "{status: string, ...}"),
        Row::engine("turn.start", ANY, "{turnId: string, ...}").pin("turnId agentId"),
        Row::engine("turn.step", ANY, "{answer: string, ...}")
            .pin("turnId index messageCount agentId")
            .streams(chunk)
            .open_to_wildcards(),
        Row::engine("turn.complete", ANY, TEXT).pin("turnId agentId"),
    ]
}

fn interface() -> Vec<Row> {
    let act = |name, answer| Row { is_private: true, ..Row::engine(name, ANY, answer).pin(SITE) };
    let valued = "{element: string, value: string, ...}";
    vec![
        shared("ui.render", "{component: text, ...}", "{type: text, ...}")
            .pin("surface component requestId viewport")
            .ends(End::Fixed(record! { "type": "engine", "ref": 1.0 })),
        Row::engine("ui.resolve", ANY, ANY),
        act("ui.press", "{element: string, ...}"),
        act("ui.input", valued),
        act("ui.select", valued),
        Row::engine("ui.message", ANY, ANY).pin(SITE),
        Row::engine("ui.fault", ANY, ANY),
        Row::engine("ui.pointer", ANY, ANY),
        Row::engine("ui.key", ANY, ANY),
        shared("ui.scroll", ANY, "{deny?: string, ...}").stamped(),
        shared("ui.focus", ANY, "{deny?: string, ...}").stamped(),
        Row::engine("ui.tip", ANY, "{id: string | null, ...}"),
        Row::engine("ui.offer", ANY, "{isShown: boolean, ...}"),
    ]
}

fn others() -> Vec<Row> {
    let ran = "{text?: string, context?: string[], exitCode?: number, ...}";
    let vcs = ["detect", "diff", "isolate", "list", "status", "release"];
    let mut rows = vec![
        Row {
            is_answer_shown: true,
            ..shared("command.run", "{command: text, args: string, ...}", ran)
        }
        .obeying(AnswerRule::ExitCodeIsByte)
        .stamped()
        .pin("command origin presentation")
        .not_within("command.run")
        .ends(End::Unanswered),
        Row::engine("command.describe", ANY, ANY).pin("command immediate provider"),
        shared("config.set", "{key: text, ...}", VALUE_OR_DENY).pin("key origin"),
        Row::engine("config.describe", ANY, ANY).pin("key provider"),
        Row::engine("agent.offer", ANY, "{isOffered: boolean, ...}").pin("agent provider"),
        shared(
            "agent.spawn",
            "{prompt: string, ...}",
            "{deny: string, ...} | {model: string, ...}",
        )
        .pin("tool_use_id provider parentModel parentAgentId")
        .waits_for(Wait::Tool),
        Row::engine("agent.report", ANY, "{consumed: string, ...} | {text: string, ...}"),
        Row::engine("plugin.register", ANY, "{refuse: string} | {allow: true}")
            .pin_all_but("")
            .ends(End::Fixed(record! { "allow": true })),
        Row { is_exact_only: true, ..Row::engine("engine.create", ANY, "{nouns: string[]}") }
            .pin_all_but(""),
    ];
    rows.extend(vcs.map(|name| shared(&format!("vcs.{name}"), ANY, ANY)));
    rows
}
