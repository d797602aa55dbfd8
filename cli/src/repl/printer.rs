//! What a run shows, in each of the output formats.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use modrail::home::Home;
use modrail::{Handling, LogLevel, Notice, Step};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use crate::args::OutputFormat;
use crate::output::{aside, inert, say, warn, with_remedy, write_json};
use crate::stdio::write_out;

const LONGEST_TRACED: usize = 200;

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

pub struct Printer {
    format: OutputFormat,
    is_debug: bool,
    home: Home,
    /// For `json`, which gives a turn's logs with its result.
    logs: Mutex<Vec<Json>>,
    /// For `text`: whether the model's reply is being printed as it comes, and has an open line.
    is_streaming: AtomicBool,
    /// Whether the last reply has been printed, so that the result must not repeat it.
    is_reply_shown: AtomicBool,
    /// For `text` that a program reads: the reply so far, which may turn out not to be the last.
    held_reply: Option<Mutex<String>>,
}

impl Printer {
    pub fn new(format: OutputFormat, is_debug: bool, home: Home) -> Self {
        Self {
            format,
            is_debug,
            home,
            logs: Mutex::default(),
            is_streaming: false.into(),
            is_reply_shown: false.into(),
            held_reply: None,
        }
    }

    /// Has the replies before the last go to standard error.
    pub fn print_only_last_reply(&mut self) {
        self.held_reply = Some(Mutex::default());
    }

    /// The reply so far is not the turn's answer.
    pub fn set_reply_aside(&self) {
        self.end_stream();
        let held = self.held_reply.as_ref().map(|held| std::mem::take(&mut *held.lock()));
        if let Some(text) = held.filter(|text| !text.is_empty()) {
            aside(&text);
        }
    }

    /// A line that only `stream-json` has.
    pub fn event(&self, line: &Json) {
        if self.format == OutputFormat::StreamJson {
            write_json(line);
        }
    }

    pub fn is_text(&self) -> bool {
        self.format == OutputFormat::Text
    }

    pub fn set_reply_shown(&self, is_shown: bool) {
        self.is_reply_shown.store(is_shown, Relaxed);
    }

    /// Ends the line of the model's reply, if one is open.
    pub fn end_stream(&self) {
        if self.is_streaming.swap(false, Relaxed) {
            say("");
        }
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
            Notice::Invalidated(_) | Notice::Queued => {}
            Notice::Status { plugin, text } => self.shown("status", plugin, text),
            Notice::Toast { plugin, kind, text } => self.shown(kind, plugin, text),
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
                    OutputFormat::Json => self.logs.lock().push(data),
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
            _ => self.warning(&with_remedy(notice, &self.home), Json::Null),
        }
    }

    /// A piece of the model's reply.
    pub fn reply_text(&self, text: &str) {
        self.event(&json!({ "type": "assistant", "subtype": "text_delta", "text": text }));
        if self.format != OutputFormat::Text || text.is_empty() {
            return;
        }
        if let Some(held) = &self.held_reply {
            held.lock().push_str(text);
        } else {
            self.is_streaming.store(true, Relaxed);
            self.set_reply_shown(true);
            write_out(&inert(text));
        }
    }

    /// What became of a tool call: one line for a person, and the details for a program.
    pub fn tool_call(&self, summary: &str, details: &Json) {
        self.event(&json!({ "type": "system", "subtype": "tool_call", "data": details }));
        if self.format == OutputFormat::Text {
            self.set_reply_aside();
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

    pub fn result(&self, result: &anyhow::Result<String>) {
        if let (Some(held), Ok(answer)) = (&self.held_reply, result)
            && *held.lock() == *answer
        {
            held.lock().clear();
        }
        self.set_reply_aside();
        let mut line = match (self.format, result) {
            (OutputFormat::Text, _) => {
                return match (self.is_reply_shown.swap(false, Relaxed), result) {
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
            line["logs"] = std::mem::take(&mut *self.logs.lock()).into();
        }
        write_json(&line);
    }

    /// Logs that came after the last result have no object to be part of.
    pub fn finish(&self) {
        for log in std::mem::take(&mut *self.logs.lock()) {
            aside(&format!(
                "[{}] {}",
                log["plugin"].as_str().unwrap_or_default(),
                log["text"].as_str().unwrap_or_default()
            ));
        }
    }
}
