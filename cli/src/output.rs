//! Everything that the CLI prints. Text from a Mod or a model reaches a terminal only as text.

use std::cell::{Cell, RefCell};

use modrail::{Gate, Handling, LogLevel, Notice, Step};
use serde_json::{Value as Json, json};

use crate::args::OutputFormat;
use crate::home::Home;
use crate::stdio::{write_error, write_out};

const LONGEST_TRACED: usize = 200;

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

/// One line of the tree that `--trace` shows.
fn trace_line(step: &Step) -> String {
    let short = |text: &str| match text.char_indices().nth(LONGEST_TRACED) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    };
    let (Step { from, to, message, .. }, event) =
        (step, step.message.split(' ').next().unwrap_or_default());
    let line = match (step.took, step.changes.as_deref()) {
        (Some(took), _) => {
            format!("{from} answers {} [{:.2}ms]", short(message), took.as_secs_f64() * 1e3)
        }
        (_, Some("{}")) => format!("{from} passes {event} to {to}"),
        (_, Some(changes)) => format!("{from} passes {event} to {to}, with {}", short(changes)),
        _ => format!("{from} -> {to}: {}", short(message)),
    };
    format!("{}{line}", "| ".repeat(step.depth.min(100)))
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

pub struct Printer {
    format: OutputFormat,
    is_debug: bool,
    home: Home,
    /// For `json`, which gives a turn's logs with its result.
    logs: RefCell<Vec<Json>>,
    /// For `text`: whether the model's reply is being printed as it comes, and has an open line.
    is_streaming: Cell<bool>,
}

impl Printer {
    pub fn new(format: OutputFormat, is_debug: bool, home: Home) -> Self {
        Self { format, is_debug, home, logs: RefCell::default(), is_streaming: Cell::new(false) }
    }

    /// A line that only `stream-json` has.
    pub fn event(&self, line: &Json) {
        if self.format == OutputFormat::StreamJson {
            write_json(line);
        }
    }

    /// Ends a line of the model's reply. Tells whether there was one.
    pub fn end_stream(&self) -> bool {
        let was_streaming = self.is_streaming.take();
        if was_streaming {
            say("");
        }
        was_streaming
    }

    pub fn warning(&self, message: &str, details: Json) {
        self.end_stream();
        warn(message);
        self.event(
            &json!({ "type": "system", "subtype": "notice", "message": message, "data": details }),
        );
    }

    pub fn notice(&self, notice: &Notice) {
        match notice {
            Notice::Invalidated(_) => {}
            Notice::Step(step) => aside(&trace_line(step)),
            Notice::Log { level: LogLevel::Debug, .. } if !self.is_debug => {}
            // A catch on a tool event may have let through what its guard would have stopped.
            Notice::HookFailed { handling: Handling::Caught, event, .. }
                if !self.is_debug && !event.starts_with("tool.") => {}
            Notice::Log { level: LogLevel::Debug, plugin, text } => {
                aside(&format!("[{plugin}] (debug) {text}"))
            }
            Notice::Log { plugin, text, .. } => {
                let data = json!({ "plugin": plugin, "text": text });
                match self.format {
                    OutputFormat::Text => {
                        self.end_stream();
                        aside(&format!("[{plugin}] {text}"));
                    }
                    OutputFormat::Json => self.logs.borrow_mut().push(data),
                    OutputFormat::StreamJson => {
                        write_json(&json!({ "type": "system", "subtype": "ui_log", "data": data }))
                    }
                }
            }
            Notice::HookFailed { plugin, event, failure, handling } => {
                let callers = failure
                    .stack
                    .iter()
                    .skip(1)
                    .filter(|_| self.is_debug)
                    .map(|place| format!("\nfrom {place}"));
                let details = json!({
                    "plugin": plugin,
                    "event": event,
                    "cause": failure.cause,
                    "place": failure.place(),
                    "handling": handling,
                });
                self.warning(&format!("{notice}{}", callers.collect::<String>()), details);
            }
            Notice::ModsOff { gate, .. } => {
                self.warning(&format!("{notice}; {}", remedy(*gate, &self.home)), Json::Null)
            }
            _ => self.warning(&notice.to_string(), Json::Null),
        }
    }

    /// A piece of the model's reply.
    pub fn reply_text(&self, text: &str) {
        self.event(&json!({ "type": "assistant", "subtype": "text_delta", "text": text }));
        if self.format == OutputFormat::Text && !text.is_empty() {
            self.is_streaming.set(true);
            write_out(&inert(text));
        }
    }

    /// What became of a tool call: one line for a person, and the details for a program.
    pub fn tool_call(&self, summary: &str, details: &Json) {
        self.event(&json!({ "type": "system", "subtype": "tool_call", "data": details }));
        if self.format == OutputFormat::Text {
            self.end_stream();
            aside(summary);
        }
    }

    /// A status line, a toast or a drawing. A status without text only takes the last one away.
    pub fn shown(&self, kind: &str, source: &str, text: &str) {
        self.event(&json!({
            "type": "system",
            "subtype": format!("ui_{kind}"),
            "data": { "source": source, "text": text },
        }));
        if self.format == OutputFormat::Text && !text.is_empty() {
            self.end_stream();
            aside(&if kind == "drawing" {
                format!("--- {source}\n{text}")
            } else {
                format!("[{source}] ({kind}) {text}")
            });
        }
    }

    /// Ends one reply of a turn that goes on with a Mod's prompt.
    pub fn between_replies(&self, text: &str) {
        if self.format == OutputFormat::Text && !self.end_stream() && !text.is_empty() {
            say(text);
        }
    }

    pub fn result(&self, result: &anyhow::Result<String>) {
        let mut line = match (self.format, result) {
            (OutputFormat::Text, _) => {
                return match (self.end_stream(), result) {
                    (_, Err(error)) => warn(&format!("{error:#}")),
                    (false, Ok(text)) if !text.is_empty() => {
                        say(text.strip_suffix('\n').unwrap_or(text))
                    }
                    _ => {}
                };
            }
            (_, Ok(text)) => json!({ "type": "result", "is_error": false, "result": text }),
            (_, Err(error)) => {
                json!({ "type": "result", "is_error": true, "error": { "message": format!("{error:#}") } })
            }
        };
        if self.format == OutputFormat::Json {
            line["logs"] = self.logs.take().into();
        }
        write_json(&line);
    }

    /// Logs that came after the last result have no object to be part of.
    pub fn finish(&self) {
        for log in self.logs.take() {
            aside(&format!(
                "[{}] {}",
                log["plugin"].as_str().unwrap_or_default(),
                log["text"].as_str().unwrap_or_default()
            ));
        }
    }
}
