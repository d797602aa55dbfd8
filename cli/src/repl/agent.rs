//! What the example agent does for the host layer: its model, its tools and its user.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use base64::Engine as _;
use futures::future::BoxFuture;
use modrail::{
    Agent, Approval, CancellationToken, Decision, Draft, Ending, Fate, GrantAnswer, GrantQuestion,
    ModelError, ModelReply, ModelRequest, Mods, Notice, Progress, Question, Site, ToolInput,
    ToolReport, ToolResponse, Verdict,
};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::model::Model;
use super::printer::Printer;
use super::screen;
use super::terminal::Terminal;
use super::tools::{self, Action};
use crate::args::ApprovalMode;
use crate::stdio;

pub struct ReplAgent {
    pub printer: Arc<Printer>,
    pub terminal: Option<Arc<Terminal>>,
    pub mode: ApprovalMode,
    /// That of the running turn, which Ctrl-C at a question cancels.
    pub cancel: Mutex<CancellationToken>,
    /// Made at the first prompt, since it may load the system's certificates.
    pub model: OnceLock<Model>,
    /// Whether a Mod may draw the reply, which must then not be printed as it comes.
    pub holds_back_text: Mutex<bool>,
    /// The answers to the Mods' own commands, each of which is a result after the present one.
    pub command_outputs: Mutex<Vec<String>>,
    /// Whether a Mod has changed its options, so that the Mods have to be loaded afresh.
    pub has_new_options: Mutex<bool>,
    /// Woken when a drawing is out of date, or a Mod has submitted something.
    pub changed: tokio::sync::Notify,
}

fn changed_by(plugins: &[String]) -> String {
    if plugins.is_empty() {
        String::new()
    } else {
        format!(", as changed by {},", plugins.join(" and "))
    }
}

fn summary(report: &ToolReport) -> String {
    let last = report.attempts.last();
    let plugin = report.by.as_deref();
    let ending = match (&report.ending, last.and_then(|attempt| attempt.tightened_by.as_ref())) {
        (Ending::Native, _) if report.is_error => "ran and failed".to_owned(),
        (Ending::Native, _) => "ran".to_owned(),
        (Ending::Supplied, _) => plugin
            .map_or("ran, but its result was withheld".to_owned(), |by| {
                format!("got its result from {by}")
            }),
        (Ending::Denied, _) => format!("was denied by {}", plugin.unwrap_or("a Mod")),
        (Ending::Failed(error), _) => format!("failed: {error}"),
        (_, Some(plugin)) => format!("was refused after a check by {plugin}"),
        (_, None) => "was refused".to_owned(),
    };
    let retries = match report.attempts.len() {
        0 | 1 => String::new(),
        count => format!(" ({count} attempts)"),
    };
    format!(
        "* {}{} {ending}{retries}",
        report.tool,
        changed_by(last.map_or(&[], |attempt| &attempt.rewritten_by))
    )
}

fn details(report: &ToolReport) -> Json {
    let attempts = report.attempts.iter().map(|attempt| {
        let fate = match attempt.fate {
            Fate::Ran { .. } => "ran",
            Fate::Refused(_) => "refused",
            Fate::Cancelled { had_started: true } => "interrupted",
            Fate::Cancelled { had_started: false } => "cancelled",
        };
        json!({
            "input": attempt.input,
            "rewritten_by": attempt.rewritten_by,
            "tightened_by": attempt.tightened_by,
            "fate": fate,
        })
    });
    json!({
        "tool": report.tool,
        "tool_use_id": report.id,
        "requested": report.requested,
        "attempts": attempts.collect::<Vec<_>>(),
        "answered_by": report.by,
        "is_error": report.is_error,
        "text": report.text_with_context(),
    })
}

impl ReplAgent {
    pub fn model(&self) -> anyhow::Result<&Model> {
        match self.model.get() {
            Some(model) => Ok(model),
            None => Model::from_environment().map(|made| self.model.get_or_init(|| made)),
        }
    }

    fn decide(&self, mods: &Mods, call: &ToolInput) -> Decision {
        let action = match Action::parse(&call.tool, &call.input, mods.workspace()) {
            Ok(action) => action,
            Err(why) => {
                return Decision::invalid(format!(
                    "The arguments of {} are not valid: {why}",
                    call.tool
                ));
            }
        };
        let ask = |why: &str| Verdict::Ask(why.to_owned());
        let verdict = mods.permissions().verdict(&call.tool).unwrap_or_else(|| match &action {
            Action::Read(read) if read.file_path.starts_with(mods.workspace()) => Verdict::Allow,
            Action::Read(_) => ask("it reads outside the workspace"),
            Action::Write(_) | Action::Edit(_) => ask("it changes a file"),
            Action::Shell(_) => ask("it runs a command"),
        });
        // A write to settings, a Mod or a hook could grant the agent more.
        let is_plain_edit = |path: &Path| {
            path.starts_with(mods.workspace()) && !mods.authority().is_sensitive(path)
        };
        Decision::from(verdict).approved_by_mode(match self.mode {
            ApprovalMode::Default => false,
            ApprovalMode::AutoEdit => action.changed_file().is_some_and(is_plain_edit),
            ApprovalMode::Yolo => true,
        })
    }

    async fn ask_person(&self, question: &str, prompt: &'static str) -> Option<String> {
        self.printer.end_stream();
        let answer = self.terminal.as_ref()?.ask(question, prompt).await;
        if answer.is_none() {
            self.cancel.lock().cancel();
        }
        answer
    }

    /// Prints what the Mods draw for a row of the transcript, and tells whether they have drawn it.
    pub async fn draw_row(&self, mods: &Mods, site: Site<'_>, own: &str) -> bool {
        let is_drawn_here = self.terminal.is_some() && self.printer.is_text();
        let drawn = if is_drawn_here { screen::draw_row(mods, site, own).await } else { None };
        if let Some(rows) = &drawn {
            self.printer.end_stream();
            stdio::write_out(rows);
        }
        drawn.is_some()
    }

    pub fn hear(&self, notice: &Notice) {
        match notice {
            Notice::CommandOutput { text, .. } => self.command_outputs.lock().push(text.clone()),
            Notice::Invalidated(event) if event == "config.list" => {
                *self.has_new_options.lock() = true
            }
            Notice::Invalidated(_) | Notice::Queued => {}
            _ => return self.printer.notice(notice),
        }
        self.changed.notify_one();
    }

    /// Prints the notices that are due, so that they come before what follows.
    pub fn catch_up(&self, mods: &Mods) {
        while let Some(notice) = mods.notices().try_next() {
            self.hear(&notice);
        }
    }
}

impl Agent for ReplAgent {
    fn complete(&self, request: ModelRequest) -> BoxFuture<'_, Result<ModelReply, ModelError>> {
        Box::pin(async { self.model().map_err(ModelError::new)?.reply(request).await })
    }

    fn check<'a>(&'a self, mods: &'a Mods, call: &'a ToolInput) -> BoxFuture<'a, Decision> {
        Box::pin(async { self.decide(mods, call) })
    }

    fn approve<'a>(&'a self, asked: &'a Approval) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(async {
            let ToolInput { tool, input, rewritten_by, .. } = &asked.call;
            let reason = asked.named_reason();
            if self.terminal.is_none() {
                let remedy = if asked.needs_person {
                    "Only a person can answer a Mod's question, so use a terminal."
                } else {
                    "See --approval-mode and permissions.allow."
                };
                return Err(format!(
                    "{tool} needs approval ({reason}), and nobody could be asked. {remedy}"
                ));
            }
            let action = Action::parse(tool, input, &std::env::current_dir().unwrap_or_default());
            let shown = action.map_or_else(|_| input.to_string(), |action| action.to_string());
            let question =
                format!("{tool}{} needs approval ({reason})\n{shown}", changed_by(rewritten_by));
            match self
                .ask_person(&question, "Allow it? [y/N] ")
                .await
                .map(|answer| answer.to_lowercase())
                .as_deref()
            {
                Some("y" | "yes") => Ok(()),
                _ => Err(format!("The user declined this call of {tool}.")),
            }
        })
    }

    fn run_tool<'a>(&'a self, mods: &'a Mods, call: &'a ToolInput) -> BoxFuture<'a, ToolResponse> {
        Box::pin(tools::run(mods, call))
    }

    fn show_text(&self, text: &str) {
        if !*self.holds_back_text.lock() {
            self.printer.reply_text(text);
        }
    }

    fn show<'a>(&'a self, mods: &'a Mods, progress: Progress<'a>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            self.catch_up(mods);
            match progress {
                Progress::Asking => {
                    self.printer.set_reply_aside();
                    self.printer.set_reply_shown(false);
                    *self.holds_back_text.lock() =
                        self.terminal.is_some() && mods.may_draw("AssistantMessage");
                    self.draw_row(mods, Site::Spinner, "Working…").await;
                }
                Progress::Replied(reply)
                    if *self.holds_back_text.lock() && !reply.text.is_empty() =>
                {
                    if self.draw_row(mods, Site::AssistantMessage(&reply.text), &reply.text).await {
                        self.printer.set_reply_shown(true);
                    } else {
                        self.printer.reply_text(&reply.text);
                    }
                }
                Progress::Called(report) => {
                    let summary = summary(report);
                    if !self.draw_row(mods, Site::ToolUse(report), &summary).await {
                        self.printer.tool_call(&summary, &details(report));
                    }
                    self.draw_row(mods, Site::ToolResult(report), "").await;
                }
                _ => {}
            }
        })
    }

    fn ask_for_grant<'a>(&'a self, question: &'a GrantQuestion) -> BoxFuture<'a, GrantAnswer> {
        Box::pin(async {
            let prompt = if question.offers_workspace {
                "Allow it? [o]nce, [a]lways, the whole [w]orkspace or [N]o "
            } else {
                "Allow it? [o]nce, [a]lways or [N]o "
            };
            let text = format!("{} asks for {}", question.plugin, question.grants);
            match self
                .ask_person(&text, prompt)
                .await
                .map(|answer| answer.to_lowercase())
                .as_deref()
            {
                None => GrantAnswer::Unanswered,
                Some("y" | "yes" | "o" | "once") => GrantAnswer::Once,
                Some("a" | "always") => GrantAnswer::Always,
                Some("w" | "workspace") if question.offers_workspace => GrantAnswer::Workspace,
                Some(_) => GrantAnswer::No,
            }
        })
    }

    fn ask<'a>(&'a self, question: &'a Question) -> BoxFuture<'a, Option<String>> {
        Box::pin(async {
            let options = question
                .options
                .iter()
                .zip(1..)
                .map(|(option, number)| format!("\n{number}. {option}"));
            let text =
                format!("[{}] {}{}", question.plugin, question.text, options.collect::<String>());
            let prompt = if question.takes_several {
                "Numbers with commas, or your own answer: "
            } else {
                "A number, or your own answer: "
            };
            let answer =
                self.ask_person(&text, prompt).await.filter(|answer| !answer.is_empty())?;
            let option = |number: &str| {
                question.options.get(number.trim().parse::<usize>().ok()?.checked_sub(1)?).cloned()
            };
            let chosen: Option<Vec<_>> = answer.split(',').map(option).collect();
            Some(
                chosen
                    .filter(|chosen| question.takes_several || chosen.len() == 1)
                    .map_or(answer, |chosen| chosen.join(", ")),
            )
        })
    }

    /// The terminal does the copying, on the sequence OSC 52.
    fn copy(&self, text: &str) -> bool {
        const LONGEST: usize = 74_000;
        let fits = text.len() <= LONGEST;
        if fits {
            let encoded = base64::prelude::BASE64_STANDARD.encode(text);
            let _ = stdio::write_all(
                rustix::stdio::stdout(),
                format!("\x1b]52;c;{encoded}\x07").as_bytes(),
            );
        }
        fits
    }

    fn draft(&self) -> Draft {
        self.terminal.as_ref().map(|terminal| terminal.draft()).unwrap_or_default()
    }

    fn set_draft(&self, draft: Draft) -> bool {
        self.terminal.as_ref().is_some_and(|terminal| terminal.set_draft(draft))
    }

    fn suggest(&self, text: &str) -> bool {
        self.terminal.as_ref().map(|terminal| terminal.suggest(text)).is_some()
    }
}
