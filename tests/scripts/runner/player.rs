//! Plays the host of a script, and writes down what happens.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use futures::channel::mpsc;
use futures::executor::{LocalPool, block_on};
use futures::future::{RemoteHandle, poll_fn};
use futures::task::LocalSpawnExt;
use modrail::{CancellationToken, Engine, Isolation, Notice, Session};

use crate::script::{Block, Order};
use crate::setup::Setup;
use crate::tools;

/// The fields that every `command.run` has. One script shows them.
const COMMON_FIELDS: &str =
    r#","origin":{"kind":"sdk"},"presentation":{"isFullscreen":false,"columns":80}"#;
const LONGEST_LINE: usize = 400;

/// What a task has to say. It is printed after the notices, task by task, so that threads cannot reorder it.
#[derive(Clone, Default)]
pub struct Voice(Rc<RefCell<Vec<String>>>);

impl Voice {
    pub fn say(&self, line: String) {
        self.0.borrow_mut().push(line);
    }
}

struct Task {
    name: String,
    voice: Voice,
    cancel: CancellationToken,
    orders: mpsc::UnboundedSender<(String, String)>,
    running: Option<RemoteHandle<()>>,
}

struct Player {
    engine: Engine,
    setup: Setup,
    session: Option<Session>,
    pool: LocalPool,
    tasks: Vec<Task>,
    polls: Rc<Cell<u64>>,
    lines: Vec<String>,
}

/// The script, with the transcripts of this run.
pub fn play(blocks: &[Block], isolation: Isolation) -> String {
    let mut player = Player {
        engine: Engine::new(isolation).unwrap(),
        setup: Setup::new(),
        session: None,
        pool: LocalPool::new(),
        tasks: Vec::new(),
        polls: Rc::default(),
        lines: Vec::new(),
    };
    let blocks = blocks.iter().map(|block| {
        let acted = block.orders.iter().filter(|order| player.obey(order)).count() > 0;
        let transcript: String = player.lines.drain(..).map(|line| line + "\n").collect();
        format!("{}\n{}{transcript}", block.source, if acted { "----\n" } else { "" })
    });
    blocks.collect::<Vec<_>>().join("\n")
}

impl Player {
    /// Tells whether the order was an action, and not set-up.
    fn obey(&mut self, order: &Order) -> bool {
        if order.verb == "reset" {
            (self.session, self.tasks) = (None, Vec::new());
            self.setup.reset();
            return false;
        }
        if self.setup.obey(order) {
            return false;
        }
        if self.session.is_none() {
            self.start(order.verb == "start");
        }
        if let Some(session) = self.session.clone() {
            self.act(order, session);
            self.settle();
        }
        true
    }

    /// A start that the script does not ask for shows only what went wrong.
    fn start(&mut self, is_shown: bool) {
        let launched =
            self.setup.builder(&self.engine).and_then(|builder| block_on(builder.launch()));
        let (session, started) = match launched {
            Ok(launched) => launched,
            Err(error) => return self.write(&format!("start failed: {error}")),
        };
        self.session = Some(session);
        self.spawn("start", |voice, _, _| async move {
            voice.say(
                started.await.map_or_else(
                    |error| format!("start failed: {error}"),
                    |()| "started".to_owned(),
                ),
            );
        });
        let before = self.lines.len();
        self.settle();
        let routine = |line: &mut String| !is_shown && (line == "started" || line.contains(" -> "));
        self.lines.extract_if(before.., routine).for_each(drop);
    }

    fn act(&mut self, order: &Order, session: Session) {
        let (name, rest) = order.split();
        let (name, rest) = (name.to_owned(), rest.to_owned());
        match order.verb.as_str() {
            "start" => {}
            "run" => self.spawn(&name.clone(), |voice, cancel, _| async move {
                match session.command(&name[1..], &rest).cancel_on(cancel).await {
                    Ok(output) => {
                        voice.say(format!("{name} answers: {}", output.text).trim_end().to_owned())
                    }
                    Err(error) => voice.say(format!("{name} fails: {error}")),
                }
            }),
            "raise" => self.spawn(&name.clone(), |voice, _, _| async move {
                let (input, unhooked) = rest.split_once(" => ").unwrap_or((&rest, ""));
                let (input, unhooked) = (crate::setup::json(input), crate::setup::json(unhooked));
                let answer = if unhooked.is_null() {
                    session
                        .raise_stream(&name, &input, async |chunk| {
                            voice.say(format!("chunk: {chunk}"))
                        })
                        .await
                } else {
                    session.raise(&name, &input, &unhooked).await
                };
                voice.say(answer.map_or_else(
                    |error| format!("{name} fails: {error}"),
                    |answer| format!("{name} answers: {answer}"),
                ));
            }),
            "call" => self.spawn(&name.clone(), |voice, cancel, orders| {
                tools::play(session, name, rest, voice, cancel, orders)
            }),
            "shutdown" => self.spawn("shutdown", |voice, _, _| async move {
                session.shutdown().await;
                voice.say("shut down".to_owned());
            }),
            "advance" => block_on(
                session
                    .advance(Duration::from_secs_f64(name.trim_end_matches('s').parse().unwrap())),
            ),
            "cancel" => self.task(&name).cancel.cancel(),
            "drop" => self.task(&name).running = None,
            "disable" => drop(self.setup.disabled.lock().unwrap().insert(name)),
            "list" => session.commands().iter().for_each(|command| {
                let state = if command.is_disabled { ", disabled" } else { "" };
                self.write(&format!(
                    "/{} of {}: {}{state}",
                    command.name, command.plugin, command.description
                ));
            }),
            verb => self
                .task(&name)
                .orders
                .unbounded_send((verb.to_owned(), rest))
                .expect("a call that is still open"),
        }
    }

    fn task(&mut self, name: &str) -> &mut Task {
        self.tasks
            .iter_mut()
            .rfind(|task| task.name == name)
            .unwrap_or_else(|| panic!("nothing is called {name}"))
    }

    fn spawn<F: Future<Output = ()> + 'static>(
        &mut self,
        name: &str,
        make: impl FnOnce(Voice, CancellationToken, tools::Orders) -> F,
    ) {
        let (voice, cancel, (orders, inbox)) =
            (Voice::default(), CancellationToken::new(), mpsc::unbounded());
        let (mut work, polls) =
            (Box::pin(make(voice.clone(), cancel.clone(), inbox)), Rc::clone(&self.polls));
        let counted = poll_fn(move |context| {
            polls.set(polls.get() + 1);
            work.as_mut().poll(context)
        });
        let running = self.pool.spawner().spawn_local_with_handle(counted).ok();
        self.tasks.push(Task { name: name.to_owned(), voice, cancel, orders, running });
    }

    /// Lets the host's tasks and the session take turns until neither has anything to do.
    fn settle(&mut self) {
        let Some(session) = self.session.clone() else { return };
        self.pool.run_until_stalled();
        loop {
            block_on(session.idle());
            let polls = self.polls.get();
            self.pool.run_until_stalled();
            if self.polls.get() == polls {
                break;
            }
        }
        while let Some(notice) = session.notices().try_next() {
            let line = match notice {
                Notice::Step(step) => step.to_string().replace(COMMON_FIELDS, ""),
                Notice::Log { plugin, text, level } => format!("{level:?} log of {plugin}: {text}"),
                other => format!("notice: {other}"),
            };
            self.write(&line.replace(session.id(), "<id>"));
        }
        let said: Vec<_> = self.tasks.iter().flat_map(|task| task.voice.0.take()).collect();
        said.iter().for_each(|line| self.write(line));
    }

    fn write(&mut self, text: &str) {
        let mut line = text
            .replace(self.setup.scratch.path("").to_str().unwrap(), "")
            .trim_end()
            .replace('\n', " | ");
        if line.len() > LONGEST_LINE {
            line = format!(
                "{}… ({} bytes)",
                &line[..line.floor_char_boundary(LONGEST_LINE / 4)],
                line.len()
            );
        }
        self.lines.push(line);
    }
}
