//! Everything that the CLI prints. Text from a Mod or a model reaches a terminal only as text.

use modrail::home::Home;
use modrail::{Gate, Grants, Notice};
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
            r#"put {{ "experimental": {{ "mods": true }} }} in {}, or install a Mod with --yes"#,
            home.settings_file().display()
        ),
        Gate::UntrustedWorkspace => "run `modrail trust` in it".to_owned(),
        _ => "start modrail in another way".to_owned(),
    }
}

fn flags_of(grants: &Grants) -> Option<String> {
    let paths = [("--read", &grants.read), ("--write", &grants.write)];
    let names = [
        ("--run", &grants.run),
        ("--net", &grants.net),
        ("--env", &grants.env),
        ("--tool", &grants.tools),
    ];
    let mut words = Vec::new();
    for (flag, paths) in paths {
        for path in paths {
            words.extend([flag, path.to_str()?]);
        }
    }
    for (flag, names) in names {
        words.extend(names.iter().flat_map(|name| [flag, name]));
    }
    words.extend(grants.model.then_some("--model"));
    shlex::try_join(words).ok()
}

/// A notice in words, with the command that mends it where there is one.
pub fn with_remedy(notice: &Notice, home: &Home) -> String {
    let is_installed =
        |name: &str| home.state().is_ok_and(|state| state.extensions.contains_key(name));
    match notice {
        Notice::ModsOff { gate, .. } => format!("{notice}; {}", remedy(*gate, home)),
        Notice::Ungranted { plugin, grant, .. } if is_installed(plugin) => match flags_of(grant) {
            Some(flags) => format!("{notice}, or run `modrail extensions grant {plugin} {flags}`"),
            None => notice.to_string(),
        },
        _ => notice.to_string(),
    }
}
