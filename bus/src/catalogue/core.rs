//! The events of the `core` profile.

use super::{End, Row};
use crate::tool::HOST_FIELDS;

pub(super) fn rows() -> Vec<Row> {
    let beside_result = "ref?: any, text?: any, isError?: any, isReadOnly?: any";
    vec![
        Row::engine("session.start", "{...}", "{cwd: string, ...}").pin_all_but("").echo("cwd"),
        Row::engine("session.end", "{...}", "{sessionId: string, ...}")
            .pin_all_but("")
            .echo("sessionId"),
        Row::engine("command.run", "{args: string, ...}", "{text?: string}")
            .pin_all_but("args")
            .ends(End::Unanswered),
        Row::call("command.register", "{name: name, description: text, argumentHint?: string}").ends(End::Registry),
        Row::notification("ui.log", "{text: string, to: 'transcript' | 'debug'}").ends(End::Log),
        Row::engine(
            "tool.call",
            "{...}",
            &format!(
                "{{deny: string, result?: any, {beside_result}}} | {{result: defined, {beside_result}}}"
            ),
        )
        .pin(&HOST_FIELDS.join(" "))
        .about_tool()
        .giving_tool_result()
        .ends(End::Scheduler),
        Row::engine(
            "tool.check",
            "{...}",
            "{decision: 'allow' | 'ask' | 'deny', reason?: string, ...}",
        )
        .pin_all_but("")
        .about_tool(),
    ]
}
