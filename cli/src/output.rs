//! Everything that the CLI prints. Text from a Mod or a model reaches a terminal only as text.

use modrail::Gate;
use modrail::home::Home;
use serde_json::Value as Json;

use crate::stdio::{write_error, write_out};

/// Spells out the characters that move a cursor, start an escape sequence or reorder a line.
pub fn inert(text: &str) -> String {
    let is_active = |c: char| {
        (c.is_control() && !"\n\t".contains(c))
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_active(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

pub fn say(line: &str) {
    write_out(&format!("{}\n", inert(line)));
}

/// Later lines are indented, so that they cannot pass for a message from someone else.
pub fn aside(text: &str) {
    write_error(&format!("{}\n", inert(text).replace('\n', "\n  ")));
}

pub fn warn(message: &str) {
    aside(&format!("modrail: {message}"));
}

pub fn write_json(line: &Json) {
    write_out(&format!("{line}\n"));
}

/// How to open a gate.
pub fn remedy(gate: Gate, home: &Home) -> String {
    match gate {
        Gate::SafeMode => "leave out --safe-mode".to_owned(),
        Gate::Bare => "leave out --bare".to_owned(),
        Gate::AllHooksDisabled => "remove it from your settings".to_owned(),
        Gate::NotOptedIn => format!(
            r#"put {{ "experimental": {{ "mods": true }} }} in {}"#,
            home.settings_file().display()
        ),
        Gate::UntrustedWorkspace => "run `modrail trust` in it".to_owned(),
        _ => "start modrail in another way".to_owned(),
    }
}
