//! Runs one test file, or inspects one Mod, on the same actors as a session.
//!
//! The test file is a plugin named `test`, last in the chain. Its realm lasts for the file, and all
//! else is made afresh for each test. It directs the run with orders, which `guest/kit.js` gives.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use modrail_bus::chain::{Delivery, Report, Ticket};
use modrail_bus::failure::{Cause, Failure};
use modrail_bus::hooks::{Member, Tier};
use modrail_bus::{ModIndex, Value, record};
use modrail_compiler::{LoadError, Program, Subject};

use super::desk::Desk;
use super::load::{Compiled, Halt};
use super::realm::Realm;
use super::stage::Stage;
use super::world::World;
use super::{Disconnected, Worker};
use crate::link::{FromWorker, Setup, Trial, TrialNews};

/// A test hears of this many failed hooks and unhandled rejections.
const MOST_NOTED: usize = 20;

/// What the test's realm asks of the worker: a verb and its argument.
pub struct Order(pub Ticket, pub String, pub Value);

/// What stands in for the host.
#[derive(Default)]
pub struct Bench {
    pub orders: RefCell<VecDeque<Order>>,
    pub is_inspecting: Cell<bool>,
    /// Rejections that no code has handled yet, by the address of their promise.
    pub unhandled: RefCell<Vec<(usize, Failure)>>,
    invalidations: Cell<usize>,
    /// Each hook that failed, and whether that fails the test.
    failed_hooks: RefCell<Vec<(String, bool)>>,
}

/// The place of the test's own hooks, after any that a Mod can have.
pub fn test_place(world: &World) -> ModIndex {
    world.profile.limits.mods
}

impl Bench {
    /// Gives a message back if the control side needs it.
    pub fn intercept(&self, message: FromWorker, world: &World) -> Option<FromWorker> {
        match message {
            FromWorker::Report(_, Report::Failed(plugin, event, failure, _)) => {
                let is_fatal = if plugin == test_place(world) {
                    failure.cause == Cause::InvalidAnswer
                        || failure.message.starts_with("AssertionError")
                } else {
                    event == "ui.render"
                };
                let name = world.member(plugin, |member| member.name.clone());
                let mut failed = self.failed_hooks.borrow_mut();
                if failed.len() < MOST_NOTED * (1 + usize::from(is_fatal)) {
                    failed.push((format!("{name} failed on {event}: {failure}"), is_fatal));
                }
            }
            FromWorker::Invalidated(_) => self.invalidations.set(self.invalidations.get() + 1),
            FromWorker::Printed(_, text) => {
                return Some(FromWorker::Trial(TrialNews::Printed(text)));
            }
            FromWorker::BackgroundStopped(_)
            | FromWorker::Report(..)
            | FromWorker::Registered(..)
            | FromWorker::NotLoaded(..) => {}
            other => return Some(other),
        }
        None
    }
}

struct Run<'a> {
    world: Rc<World>,
    subject: &'a Subject,
    program: &'a Compiled,
    realm: Rc<Realm>,
}

impl Worker<'_> {
    pub(super) fn try_out(&mut self, setup: &Setup, trial: &Trial) -> Result<(), Disconnected> {
        let file = trial.file.as_ref().map(|path| trial.subject.test_file(path));
        let sources: Vec<_> = std::iter::once(&trial.subject.sources).chain(&file).collect();
        let programs = self.compile_and_confine(setup, &sources)?;
        let world = Rc::clone(&self.world);
        let Some(bench) = &world.bench else { return Ok(()) };
        let ended = match programs.get(1) {
            Some(tests) => self.run_file(bench, trial, &programs[0], tests),
            None => self.inspect(bench, &trial.subject, &programs[0]),
        };
        match ended {
            Ok(()) => {}
            Err(Halt::NotLoaded(_, error)) => self.tell(TrialNews::NotLoaded(error)),
            Err(Halt::Disconnected) => return Err(Disconnected),
        }
        world.send(FromWorker::Ready);
        self.flush()
    }

    fn tell(&self, news: TrialNews) {
        self.world.send(FromWorker::Trial(news));
    }

    fn inspect(
        &mut self,
        bench: &Bench,
        subject: &Subject,
        program: &Compiled,
    ) -> Result<(), Halt> {
        bench.is_inspecting.set(true);
        // An operator may put it in a tier in which it may use `next.to`.
        let planned = subject.planned(Tier::Prepend, None, self.world.is_full());
        self.admit(
            &[planned.map_err(|error| Halt::NotLoaded(0, error))?],
            std::slice::from_ref(program),
        )?;
        let uses = program.as_ref().map(|program| program.uses.clone()).unwrap_or_default();
        self.tell(TrialNews::Inspected(self.world.member(0, |member| member.hooks.clone()), uses));
        Ok(())
    }

    /// Drops all Mods, conversations and state, and leaves a chain with no hooks.
    fn clear_stage(&mut self) {
        (self.stage, self.desk) =
            (Stage::default(), Rc::new(Desk::new(Rc::clone(&self.world), false)));
        drop((self.world.state.take(), self.world.withheld.take()));
        self.world.change_members(|members| {
            *members = vec![Member::default(); test_place(&self.world)];
            let name = "test".to_owned();
            members.push(Member { name, tier: Tier::Builtin, ..Member::default() });
        });
    }

    fn run_file(
        &mut self,
        bench: &Bench,
        trial: &Trial,
        program: &Compiled,
        tests: &Compiled,
    ) -> Result<(), Halt> {
        let (world, place) = (Rc::clone(&self.world), test_place(&self.world));
        let not_loaded = |error: LoadError| Halt::NotLoaded(place, error);
        self.clear_stage();
        let (planned, tests) =
            (trial.subject.inline("test", Tier::Builtin), tests.clone().map_err(not_loaded)?);
        let reads_trace = tests.uses.reads_trace;
        let realm = Rc::new(Realm::load(&world, place, &planned, tests).map_err(not_loaded)?);
        let declared = realm.direct_kit("list", &Value::Undefined);
        self.tell(TrialNews::Declared(declared.items().len()));
        let run = Run { world, subject: &trial.subject, program, realm };
        for (at, test) in declared.items().iter().enumerate().skip(trial.skip) {
            let name = test.get("name").as_str().unwrap_or_default();
            if !name.contains(&trial.filter) {
                continue;
            }
            let seconds = test.get("timeoutMs").as_number().unwrap_or_default() / 1e3;
            let timeout = Duration::try_from_secs_f64(seconds.min(1e6)).unwrap_or_default();
            self.tell(TrialNews::Began { at, name: name.to_owned(), timeout });
            self.flush()?;
            self.clear_stage();
            run.world.change_members(|members| members[place].reads_trace = reads_trace);
            let began = run.world.clock.now();
            run.world.deadline.set(Some(began + timeout));
            let ended = self.run_test(bench, &run, at)?;
            run.world.deadline.set(None);
            let failed_hooks = bench.failed_hooks.take();
            let failure = match ended {
                None => Some(format!(
                    "it did not finish within {timeout:?}; raise timeoutMs, or look for what it waits for"
                )),
                Some(Value::String(failure)) => Some(failure.to_string()),
                Some(_) => failed_hooks
                    .iter()
                    .any(|(_, is_fatal)| *is_fatal)
                    .then(|| "a hook failed".to_owned()),
            };
            let failed_hooks = failed_hooks.into_iter().map(|(line, _)| line).collect();
            self.tell(TrialNews::Ended {
                time: run.world.clock.now() - began,
                failure,
                failed_hooks,
            });
            let unhandled = bench.unhandled.take().into_iter().take(MOST_NOTED);
            unhandled.for_each(|(_, failure)| self.tell(TrialNews::Unhandled(failure)));
        }
        Ok(())
    }

    /// Gives the test's failure or `undefined`, or `None` if it ran out of time.
    fn run_test(
        &mut self,
        bench: &Bench,
        run: &Run<'_>,
        at: usize,
    ) -> Result<Option<Value>, Disconnected> {
        bench.orders.take();
        run.realm.forget();
        self.seat(Rc::clone(&run.realm));
        run.realm.direct_kit("start", &at.into());
        self.desk.pass_on(&run.realm, run.realm.take_acts());
        // Loading cannot wait, and a call's own tail goes before a clock that waits for all.
        let next_order = |is_idle: bool| {
            let orders = bench.orders.borrow();
            let mut verbs =
                ["load", "idle", "settle", "end"].into_iter().take(if is_idle { 4 } else { 1 });
            verbs.find_map(|verb| orders.iter().position(|order| order.1 == verb))
        };
        loop {
            let mut found = None;
            self.run_until(|_, is_idle| {
                found = next_order(is_idle);
                found.is_some()
            })?;
            let order = found.and_then(|at| bench.orders.borrow_mut().remove(at));
            let is_late =
                run.world.deadline.get().is_some_and(|time| run.world.clock.now() >= time);
            let Some(Order(ticket, verb, argument)) = order.filter(|_| !is_late) else {
                return Ok(None);
            };
            let result = match &*verb {
                "end" => return Ok(Some(argument)),
                "load" => match self.load_plugins(run, &argument) {
                    Ok(()) => Ok(Value::Undefined),
                    Err(Halt::NotLoaded(_, error)) => Err(Failure::threw(error.to_string())),
                    Err(Halt::Disconnected) => return Err(Disconnected),
                },
                _ => Ok(record! { "invalidations": bench.invalidations.get() }),
            };
            self.desk.deliver(
                ticket.plugin,
                Delivery::Resolve { ticket, result, trace: Value::Undefined, payer: None },
            );
        }
    }

    fn load_plugins(&mut self, run: &Run<'_>, order: &Value) -> Result<(), Halt> {
        let tier_of = |plugin: &Value| {
            plugin.get("tier").as_str().and_then(Tier::named).unwrap_or_default().min(Tier::Builtin)
        };
        let planned = run.subject.planned(tier_of(order), Some(order.get("options")), true);
        let mut entrants =
            vec![(planned.map_err(|error| Halt::NotLoaded(0, error))?, run.program.clone())];
        for plugin in order.get("plugins").items().iter().take(test_place(&run.world) - 1) {
            let text = |key| plugin.get(key).as_str().unwrap_or_default();
            let program = Program::of_source(text("name"), text("source").to_owned());
            entrants
                .push((run.subject.inline(text("name"), tier_of(plugin)), program.map(Rc::new)));
        }
        entrants.sort_by_key(|(planned, _)| planned.tier);
        let (mods, programs): (Vec<_>, Vec<_>) = entrants.into_iter().unzip();
        self.admit(&mods, &programs)
    }
}
