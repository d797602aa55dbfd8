//! The methods of `$` in the `full` profile that are answered with `{ value }` or `{ deny }`.

use super::{End, Row, Wait};

const WITHOUT_ARGUMENTS: &str = "session.cwd session.root session.model session.turns session.id \
    session.repo session.surface session.surfaces session.authorize session.identity \
    session.version session.info session.machine prompt.read tool.list command.list config.list \
    agent.list agent.limits ui.panes ui.selection theme.clear store.keys clock.now process.hookEnv";

const WITH_OPTIONS: &str = "session.messages session.usage prompt.media prompt.paint agent.call \
    model.fork ui.place ui.copy ui.view ui.blit theme.set fs.ancestors settings.read process.open \
    telemetry.log telemetry.mark wasm.compile";

const CHILD: &str = "{token: defined, ...}";

const WITH_INPUT: &[(&str, &str)] = &[
    ("model.complete", "{model: text, ...}"),
    ("model.classify", "{text: string, labels: string[], ...}"),
    ("audio.play", "{clip: defined, shouldLoop: boolean, gain?: number}"),
    ("audio.speak", "{text: string, ...}"),
    ("mcp.call", "{server: text, tool: text, args: {...}, asApp?: boolean}"),
    ("mcp.connect", "{server: text, ...}"),
    ("session.redact", "{text: string}"),
    ("session.waitUntil", "{label?: string}"),
    ("turn.abort", "{turnId: string}"),
    ("agent.register", "{name: name, ...}"),
    ("ui.open", "{id: name, ...}"),
    ("ui.close", "{id: name, ...}"),
    ("ui.notify", "{text: string, title?: string, ...}"),
    ("ui.cancelNotify", "{key: string, ...}"),
    ("fs.read", "{path: text, as: 'text' | 'bytes', offset?: number, length?: number}"),
    ("fs.write", "{path: text, text: string, base64?: string, ifVersion?: number}"),
    ("fs.remove", "{path: text, ifVersion?: number}"),
    ("fs.rename", "{from: text, to: text}"),
    ("fs.copy", "{from: text, to: text}"),
    ("fs.list", "{path: text}"),
    ("fs.exists", "{path: text}"),
    ("fs.stat", "{path: text, resolve: boolean}"),
    ("store.get", "{key: text, isVersioned?: boolean}"),
    ("store.set", "{key: text, value: defined, ifVersion?: number}"),
    ("store.delete", "{key: text, ifVersion?: number}"),
    ("clock.sleep", "{ms: number}"),
    ("clock.after", "{ms: number}"),
    ("clock.every", "{ms: number}"),
    ("http.fetch", "{url: text, init?: {...}, isStreaming?: boolean}"),
    ("process.run", "{argv: string[], init?: {...}}"),
    ("process.send", CHILD),
    ("process.end", CHILD),
    ("process.read", CHILD),
    ("process.signal", CHILD),
    ("process.close", CHILD),
    ("env.get", "{name: text}"),
    ("env.set", "{name: text, value?: string}"),
];

pub(super) fn rows() -> impl Iterator<Item = Row> {
    let each = |names: &'static str, input| names.split_whitespace().map(move |name| (name, input));
    let plain = each(WITHOUT_ARGUMENTS, "{}").chain(each(WITH_OPTIONS, "{...}"));
    let address = "plugin: text, key: text, id?: string";
    let written = format!("{{{address}, value: defined, ifVersion?: number, ...}}");
    let special = [
        Row::call(
            "command.register",
            "{name: name, description: text, argumentHint?: string, ...}",
        )
        .ends(End::Registry),
        // What the `dispose` of a registration raises.
        Row::call("command.dispose", "{name: name}").ends(End::Registry),
        Row::call("tool.register", "{name: name, description: string, inputSchema: {...}, ...}")
            .ends(End::Registry),
        Row::call("tool.dispose", "{name: name}").ends(End::Registry),
        Row::call("agent.dispose", "{name: name}"),
        // What reads the body of `$.http.stream`, once its `http.fetch` has been answered.
        Row::call("http.body", "{token: text, as?: 'text' | 'bytes'}").streams("{...}"),
        Row::call("process.spawn", "{argv: string[], ...}")
            .streams("{stream: 'stdout' | 'stderr', text: string, ...}")
            .open_to_wildcards(),
        Row::call("state.get", &format!("{{{address}}}")).pin_all_but("").ends(End::ReadState),
        Row::call("state.set", &written)
            .pin_all_but("value")
            .not_within("ui.render")
            .ends(End::WriteState),
        Row::notification("ui.log", "{text: string, to: 'transcript' | 'debug'}").ends(End::Log),
        Row::notification("ui.toast", "{text: string, timeoutMs?: number, ...}"),
        Row::notification("ui.status", "{text?: string}"),
        Row::notification("ui.notice", "{tool_use_id: string, text?: string}"),
        Row::notification("ui.invalidate", "{event: text, agentId?: string}").ends(End::Invalidate),
    ];
    plain
        .chain(WITH_INPUT.iter().copied())
        .map(|(name, input)| Row::call(name, input))
        .chain(special)
        .map(classify)
}

fn classify(row: Row) -> Row {
    let noun = row.name.split('.').next().unwrap_or_default();
    let is_confidential = matches!(noun, "env" | "fs" | "http" | "model" | "process" | "store");
    let wait = match &*row.name {
        "clock.sleep" | "clock.after" | "clock.every" => Wait::Sleep,
        "agent.call" | "mcp.call" | "model.fork" | "ui.open" => Wait::Tool,
        _ => Wait::Service,
    };
    let may_be_null =
        matches!(&*row.name, "session.repo" | "session.surface" | "session.authorize");
    Row { is_confidential, wait, may_be_null, ..row }
}
