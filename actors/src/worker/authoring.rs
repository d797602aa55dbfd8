//! Runs one test file, or inspects one Mod, on the same actors as a session.
//!
//! The test file is a plugin named `test`, last in the chain. Its realm lasts for the file, and all
//! else is made afresh for each test. It directs the run with orders, which `realm/guest/kit` gives.

use std::rc::Rc;
use std::time::Duration;

use modrail_bus::chain::Delivery;
use modrail_bus::failure::Failure;
use modrail_bus::hooks::{Member, Tier};
use modrail_bus::{Value, record};
use modrail_compiler::{LoadError, ModUnderTest, Program};
use modrail_realm::{Realm, TestOrder, WorkerShared};

use super::executor::Executor;
use super::harness::{MOST_NOTED, TestHarness};
use super::load::{Compiled, Halt};
use super::router::Router;
use super::{Disconnected, Worker};
use crate::link::{AuthoringJob, AuthoringReport, FromWorker, Setup};

struct Run<'a> {
    harness: &'a TestHarness,
    shared: Rc<WorkerShared>,
    subject: &'a ModUnderTest,
    program: &'a Compiled,
    realm: Rc<Realm>,
}

impl Worker<'_> {
    pub(super) fn run_authoring_job(
        &mut self,
        setup: &Setup,
        job: &AuthoringJob,
        harness: &TestHarness,
    ) -> Result<(), Disconnected> {
        let file = job.file.as_ref().map(|path| job.subject.test_file(path));
        let sources: Vec<_> = std::iter::once(&job.subject.sources).chain(&file).collect();
        let programs = self.compile_and_confine(setup, &sources)?;
        let ended = match programs.get(1) {
            Some(tests) => self.run_file(harness, job, &programs[0], tests),
            None => self.inspect(&job.subject, &programs[0]),
        };
        match ended {
            Ok(()) => {}
            Err(Halt::NotLoaded(_, error)) => self.tell(AuthoringReport::NotLoaded(error)),
            Err(Halt::Disconnected) => return Err(Disconnected),
        }
        self.router.send(FromWorker::Ready);
        self.flush()
    }

    fn tell(&self, news: AuthoringReport) {
        self.router.send(FromWorker::Authoring(news));
    }

    fn inspect(&mut self, subject: &ModUnderTest, program: &Compiled) -> Result<(), Halt> {
        // An operator may put it in a tier in which it may use `next.to`.
        let planned =
            subject.planned(Tier::Prepend, None, self.shared.rules().allows_sensitive_options);
        self.admit(
            &[planned.map_err(|error| Halt::NotLoaded(0, error))?],
            std::slice::from_ref(program),
        )?;
        let uses = program.as_ref().map(|program| program.uses.clone()).unwrap_or_default();
        self.tell(AuthoringReport::Inspected(
            self.shared.member(0, |member| member.hooks.clone()),
            uses,
        ));
        Ok(())
    }

    /// Drops all Mods, conversations and state, and leaves a chain with no hooks.
    fn clear_actors(&mut self, harness: &TestHarness) {
        self.executor = Executor::default();
        let mode = Rc::clone(&self.router.mode);
        self.router = Rc::new(Router::new(Rc::clone(&self.shared), mode, false));
        self.shared.state.take();
        self.shared.withheld.take();
        self.shared.change_members(|members| {
            *members = vec![Member::default(); harness.test_place];
            let name = "test".to_owned();
            members.push(Member { name, tier: Tier::Builtin, ..Member::default() });
        });
    }

    fn run_file(
        &mut self,
        harness: &TestHarness,
        job: &AuthoringJob,
        program: &Compiled,
        tests: &Compiled,
    ) -> Result<(), Halt> {
        let shared = Rc::clone(&self.shared);
        let place = harness.test_place;
        let not_loaded = |error: LoadError| Halt::NotLoaded(place, error);
        self.clear_actors(harness);
        let (planned, tests) =
            (job.subject.inline("test", Tier::Builtin), tests.clone().map_err(not_loaded)?);
        let reads_trace = tests.uses.reads_trace;
        let realm = Rc::new(Realm::load(&shared, place, &planned, tests).map_err(not_loaded)?);
        let declared = realm.direct_kit("list", &Value::Undefined);
        self.tell(AuthoringReport::Declared(declared.items().len()));
        let run = Run { harness, shared, subject: &job.subject, program, realm };
        for (at, test) in declared.items().iter().enumerate().skip(job.skip) {
            let name = test.get("name").as_str().unwrap_or_default();
            if !name.contains(&job.filter) {
                continue;
            }
            let seconds = test.get("timeoutMs").as_number().unwrap_or_default() / 1e3;
            let timeout = Duration::try_from_secs_f64(seconds.min(1e6)).unwrap_or_default();
            self.tell(AuthoringReport::Began { at, name: name.to_owned(), timeout });
            self.flush()?;
            self.clear_actors(harness);
            run.shared.change_members(|members| members[place].reads_trace = reads_trace);
            let began = run.shared.clock.now();
            run.shared.deadline.set(Some(began + timeout));
            let ended = self.run_test(harness, &run, at)?;
            run.shared.deadline.set(None);
            let failed_hooks = harness.failed_hooks.take();
            let failure = match ended {
                None => Some(format!(
                    "it did not finish within {timeout:?}; raise timeoutMs, or look for what it waits for"
                )),
                Some(Value::String(failure)) => Some(failure.to_string()),
                Some(_) => failed_hooks
                    .iter()
                    .any(|failed| failed.fails_test)
                    .then(|| "a hook failed".to_owned()),
            };
            let failed_hooks = failed_hooks.into_iter().map(|failed| failed.description).collect();
            self.tell(AuthoringReport::Ended {
                time: run.shared.clock.now() - began,
                failure,
                failed_hooks,
            });
            let unhandled = harness.unhandled.take().into_iter().take(MOST_NOTED);
            unhandled.for_each(|(_, failure)| self.tell(AuthoringReport::Unhandled(failure)));
        }
        Ok(())
    }

    /// Gives the test's failure or `undefined`, or `None` if it ran out of time.
    fn run_test(
        &mut self,
        harness: &TestHarness,
        run: &Run<'_>,
        at: usize,
    ) -> Result<Option<Value>, Disconnected> {
        harness.orders.take();
        run.realm.forget();
        self.add_actor(Rc::clone(&run.realm));
        run.realm.direct_kit("start", &at.into());
        self.router.pass_on(&run.realm, run.realm.take_acts());
        // A `load` is taken at once. The other orders wait until all actors are idle, and are then
        // taken in this order.
        let next_order = |is_idle: bool| {
            let orders = harness.orders.borrow();
            let mut verbs =
                ["load", "idle", "settle", "end"].into_iter().take(if is_idle { 4 } else { 1 });
            verbs.find_map(|verb| orders.iter().position(|order| order.verb == verb))
        };
        loop {
            let mut found = None;
            self.run_until(|_, is_idle| {
                found = next_order(is_idle);
                found.is_some()
            })?;
            let order = found.and_then(|at| harness.orders.borrow_mut().remove(at));
            let is_late =
                run.shared.deadline.get().is_some_and(|time| run.shared.clock.now() >= time);
            let Some(TestOrder { ticket, verb, argument }) = order.filter(|_| !is_late) else {
                return Ok(None);
            };
            let result = match &*verb {
                "end" => return Ok(Some(argument)),
                "load" => match self.load_plugins(run, &argument) {
                    Ok(()) => Ok(Value::Undefined),
                    Err(Halt::NotLoaded(_, error)) => Err(Failure::threw(error.to_string())),
                    Err(Halt::Disconnected) => return Err(Disconnected),
                },
                _ => Ok(record! { "invalidations": harness.invalidations.get() }),
            };
            self.router.deliver(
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
        for plugin in order.get("plugins").items().iter().take(run.harness.test_place - 1) {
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
