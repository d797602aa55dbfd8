//! A person at a terminal: line editing, history, completion and questions.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use modrail::Draft;
use parking_lot::Mutex;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Context, Editor, Helper, Validator};
use tokio::sync::oneshot;

use super::styled::has_colour;
use crate::{above_prompt, output};

#[derive(Default)]
struct Line {
    draft: Draft,
    suggestion: Option<String>,
    is_being_typed: bool,
    is_asking: bool,
    /// A question that came while a turn was being typed. The next line may answer it.
    interjection: Option<oneshot::Sender<String>>,
}

#[derive(Helper, Validator)]
struct TurnHelper {
    commands: Vec<String>,
    line: Arc<Mutex<Line>>,
}

impl Completer for TurnHelper {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let Some(typed) = line[..cursor].strip_prefix('/') else { return Ok((0, Vec::new())) };
        let fitting = self.commands.iter().filter(|name| name.starts_with(typed));
        Ok((1, fitting.map(|name| format!("{name} ")).collect()))
    }
}

impl Hinter for TurnHelper {
    type Hint = String;

    /// The editor asks for a hint after each key, which is also how Mods learn what has been typed.
    fn hint(&self, text: &str, cursor: usize, _: &Context<'_>) -> Option<String> {
        let mut line = self.line.lock();
        line.draft = Draft { text: text.to_owned(), cursor };
        line.suggestion.clone().filter(|_| text.is_empty())
    }
}

impl Highlighter for TurnHelper {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        let dim = anstyle::Style::new().dimmed();
        if has_colour() { format!("{dim}{hint}{dim:#}").into() } else { hint.into() }
    }
}

struct Read {
    prompt: &'static str,
    /// A read without a helper is an answer to a question, and stays out of history.
    helper: Option<TurnHelper>,
    draft: Draft,
    reply: oneshot::Sender<rustyline::Result<String>>,
}

/// The editor blocks, so it has a thread of its own.
fn edit(mut editor: Editor<TurnHelper, FileHistory>, history: &Path, reads: mpsc::Receiver<Read>) {
    // A session works without history, so a home that cannot be written is no error.
    let _ = history.parent().map(std::fs::create_dir_all);
    let _ = editor.load_history(history);
    for Read { prompt, helper, draft, reply } in reads {
        let is_turn = helper.is_some();
        editor.set_helper(helper);
        let line = editor.readline_with_initial(
            prompt,
            draft.text.split_at(draft.text.floor_char_boundary(draft.cursor)),
        );
        if let (Ok(line), true) = (&line, is_turn) {
            let _ = editor.add_history_entry(line).and_then(|_| editor.append_history(history));
        }
        let _ = reply.send(line);
    }
}

pub struct Terminal {
    reads: mpsc::Sender<Read>,
    line: Arc<Mutex<Line>>,
    questions: tokio::sync::Mutex<()>,
}

impl Terminal {
    pub fn open(history: PathBuf) -> anyhow::Result<Self> {
        let config =
            Config::builder().completion_type(CompletionType::List).max_history_size(1000)?.build();
        let mut editor = Editor::with_config(config)?;
        if let Ok(printer) = editor.create_external_printer() {
            above_prompt::set_printer(Box::new(printer));
        }
        let (sender, reads) = mpsc::channel();
        std::thread::spawn(move || edit(editor, &history, reads));
        Ok(Self { reads: sender, line: Arc::default(), questions: Default::default() })
    }

    async fn read(
        &self,
        prompt: &'static str,
        helper: Option<TurnHelper>,
        draft: Draft,
    ) -> rustyline::Result<String> {
        let (reply, line) = oneshot::channel();
        let _ = self.reads.send(Read { prompt, helper, draft, reply });
        line.await.unwrap_or(Err(ReadlineError::Eof))
    }

    pub async fn read_turn(&self, commands: Vec<String>) -> rustyline::Result<String> {
        loop {
            let helper = TurnHelper { commands: commands.clone(), line: Arc::clone(&self.line) };
            self.line.lock().is_being_typed = true;
            let typed = self.read("> ", Some(helper), self.draft()).await;
            let interjection = std::mem::take(&mut *self.line.lock()).interjection;
            // An answer is one short word. Any other line is a turn, and leaves the question unanswered.
            let is_answer =
                |line: &str| line.trim().len() <= "workspace".len() && !line.contains(['/', ' ']);
            match (typed, interjection.filter(|question| !question.is_closed())) {
                (Ok(line), Some(question)) if is_answer(&line) => {
                    above_prompt::begin("");
                    let _ = question.send(line);
                }
                (typed, _) => return typed,
            }
        }
    }

    /// Puts one question at a time. Gives `None` after Ctrl-C or Ctrl-D.
    pub async fn ask(&self, question: &str, prompt: &'static str) -> Option<String> {
        let _turn = self.questions.lock().await;
        output::aside(question);
        if self.line.lock().is_being_typed {
            output::aside(prompt);
            let (reply, answer) = oneshot::channel();
            self.line.lock().interjection = Some(reply);
            return answer.await.ok().map(|answer| answer.trim().to_owned());
        }
        self.line.lock().is_asking = true;
        let answer = self.read(prompt, None, Draft::default()).await;
        self.line.lock().is_asking = false;
        answer.ok().map(|answer| answer.trim().to_owned())
    }

    /// Whether the editor still waits for the answer to a question that was given up.
    pub fn take_abandoned_question(&self) -> bool {
        std::mem::take(&mut self.line.lock().is_asking)
    }

    pub fn draft(&self) -> Draft {
        self.line.lock().draft.clone()
    }

    /// Sets what the next line begins with. One that is being typed is the person's.
    pub fn set_draft(&self, Draft { text, cursor }: Draft) -> bool {
        let mut line = self.line.lock();
        if !line.is_being_typed {
            let cursor = output::inert(&text[..text.floor_char_boundary(cursor)]).len();
            line.draft = Draft { text: output::inert(&text), cursor };
        }
        !line.is_being_typed
    }

    pub fn suggest(&self, text: &str) {
        self.line.lock().suggestion = Some(output::inert(text).replace('\n', " "));
    }
}
