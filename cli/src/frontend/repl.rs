//! Turns from a person at a terminal, with line editing, history and completion.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use futures::future::LocalBoxFuture;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor, Helper, Highlighter, Hinter, Validator};
use tokio::sync::oneshot;

use super::{Signals, take_turn};
use crate::agent::{Approval, Approver};
use crate::host::Host;
use crate::output;

#[derive(Helper, Highlighter, Hinter, Validator)]
struct Commands(Vec<String>);

impl Completer for Commands {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &rustyline::Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let Some(typed) = line[..cursor].strip_prefix('/') else { return Ok((0, Vec::new())) };
        Ok((
            1,
            self.0
                .iter()
                .filter(|name| name.starts_with(typed))
                .map(|name| format!("{name} "))
                .collect(),
        ))
    }
}

struct Read {
    prompt: &'static str,
    /// What to complete. A read without commands is an answer to a question, and stays out of history.
    commands: Option<Vec<String>>,
    reply: oneshot::Sender<rustyline::Result<String>>,
}

/// The editor blocks, so it has a thread of its own.
fn edit(mut editor: Editor<Commands, FileHistory>, history: &Path, reads: mpsc::Receiver<Read>) {
    // A session works without history, so a home that cannot be written is no error.
    let _ = history.parent().map(std::fs::create_dir_all);
    let _ = editor.load_history(history);
    for Read { prompt, commands, reply } in reads {
        let is_turn = commands.is_some();
        editor.set_helper(commands.map(Commands));
        let line = editor.readline(prompt);
        if let (Ok(line), true) = (&line, is_turn) {
            let _ = editor.add_history_entry(line).and_then(|_| editor.append_history(history));
        }
        let _ = reply.send(line);
    }
}

pub struct Terminal {
    reads: mpsc::Sender<Read>,
    is_asking: Cell<bool>,
    /// While the user types a turn, no question can be put.
    is_at_prompt: Cell<bool>,
    questions: tokio::sync::Mutex<()>,
}

impl Terminal {
    pub fn open(history: PathBuf) -> anyhow::Result<Self> {
        let config =
            Config::builder().completion_type(CompletionType::List).max_history_size(1000)?.build();
        let (editor, (sender, reads)) = (Editor::with_config(config)?, mpsc::channel());
        std::thread::spawn(move || edit(editor, &history, reads));
        Ok(Self {
            reads: sender,
            is_asking: Cell::default(),
            is_at_prompt: Cell::default(),
            questions: Default::default(),
        })
    }

    async fn read(
        &self,
        prompt: &'static str,
        commands: Option<Vec<String>>,
    ) -> rustyline::Result<String> {
        let (reply, line) = oneshot::channel();
        let _ = self.reads.send(Read { prompt, commands, reply });
        line.await.unwrap_or(Err(ReadlineError::Eof))
    }
}

impl Approver for Terminal {
    fn is_present(&self) -> bool {
        !self.is_at_prompt.get()
    }

    fn ask<'a>(&'a self, question: &'a str, prompt: &'static str) -> LocalBoxFuture<'a, Approval> {
        Box::pin(async move {
            let _turn = self.questions.lock().await;
            output::aside(question);
            self.is_asking.set(true);
            let answer = self.read(prompt, None).await;
            self.is_asking.set(false);
            match answer.map(|answer| answer.trim().to_lowercase()).as_deref() {
                Ok("y" | "yes" | "o" | "once") => Approval::Given,
                Ok("a" | "always") if prompt.contains("[a]") => Approval::Always,
                Ok(_) => Approval::Declined,
                Err(_) => Approval::Interrupted,
            }
        })
    }
}

pub async fn run(
    host: &mut Host,
    terminal: &Terminal,
    signals: &mut Signals,
) -> anyhow::Result<()> {
    // The editor may be in raw mode when a signal ends the run.
    let modes = rustix::termios::tcgetattr(std::io::stdin())?;
    output::say("Type /help for the commands. Ctrl-C cancels a turn, and Ctrl-D leaves.");
    while !host.wants_to_quit && !signals.must_exit {
        if terminal.is_asking.take() {
            output::warn("that question no longer stands; press Enter");
        }
        let ended = async {
            while !signals.must_exit {
                signals.next().await;
            }
        };
        terminal.is_at_prompt.set(true);
        let line = tokio::select! {
            line = terminal.read("> ", Some(host.command_names())) => line,
            () = ended => break,
        };
        terminal.is_at_prompt.set(false);
        match line {
            Ok(line) if !line.trim().is_empty() => {
                take_turn(host, &line, signals, std::future::pending()).await;
            }
            Ok(_) | Err(ReadlineError::Interrupted) => {}
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        }
    }
    let _ =
        rustix::termios::tcsetattr(std::io::stdin(), rustix::termios::OptionalActions::Now, &modes);
    Ok(())
}
