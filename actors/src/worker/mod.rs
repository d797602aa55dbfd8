//! The worker: one thread on which a session's conversations and Mods run. It has no authority.
//!
//! The actors are polled by a loop of our own instead of a runtime, so that it is known exactly when
//! all of them are idle, and so that a locked-down process needs almost no system calls.

mod authoring;
mod conversation;
mod ends;
mod executor;
mod harness;
mod load;
mod mod_actor;
mod mode;
mod reload;
mod router;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::{Duration, Instant};

use modrail_realm::{Clock, SharedStatus, WorkerShared};

use self::conversation::{Cancel, Conversation, HostReply, Pull, Supply, Tick};
use self::executor::Executor;
use self::harness::TestHarness;
use self::mode::{Mode, Outbox, SessionMode};
use self::router::Router;
use crate::error::panic_message;
use crate::link::{FromWorker, Setup, ToWorker};

/// Guest code takes up to 4 MiB of this, and the rest is for the frames around it.
pub const STACK_SIZE: usize = 8 << 20;

/// How many rounds a busy worker goes before it sends what it has and looks at its alarms.
const ROUNDS_BETWEEN_CHORES: u32 = 256;

/// After this many waits in a row that outlasted the spin, a worker stops spinning. When many share
/// the cores, spinning only takes them from the others.
const MOST_LONG_WAITS: u32 = 4;

/// The control side has gone, and the worker must stop.
#[derive(Debug)]
pub struct Disconnected;

/// The worker's end of the link.
pub trait Port {
    /// Waits for a message, for at most `patience` if that is given.
    fn receive(&mut self, patience: Option<Duration>) -> Result<Option<ToWorker>, Disconnected>;

    /// Blocks while the control side is behind.
    fn send(&mut self, messages: Vec<FromWorker>) -> Result<(), Disconnected>;

    /// Called once, after the sources have been read and before any guest code runs.
    fn confine(&mut self, setup: &Setup) -> Result<(), String>;
}

/// Runs a worker until its link closes.
pub fn run(setup: Setup, status: SharedStatus, port: &mut dyn Port) {
    let served = catch_unwind(AssertUnwindSafe(|| {
        let outbox = Outbox::default();
        let Some(job) = &setup.job else {
            let mode = Rc::new(SessionMode(Rc::clone(&outbox)));
            let mut worker = Worker::new(&setup, status, port, mode, outbox);
            worker.load(&setup)?;
            return worker.run_until(|_, _| false);
        };
        let harness = Rc::new(TestHarness {
            outbox: Rc::clone(&outbox),
            test_place: setup.profile.limits.mods,
            is_inspecting: job.file.is_none(),
            ..TestHarness::default()
        });
        let mut worker = Worker::new(&setup, status, port, harness.clone(), outbox);
        worker.run_authoring_job(&setup, job, &harness)
    }));
    if let Err(panic) = served {
        let _ = port.send(vec![FromWorker::Panicked(panic_message(&*panic))]);
    }
}

struct Worker<'a> {
    executor: Executor,
    router: Rc<Router>,
    shared: Rc<WorkerShared>,
    port: &'a mut dyn Port,
    outbox: Outbox,
    received: u64,
    spin: Duration,
    /// How many waits in a row have outlasted the spin.
    long_waits: u32,
    probes: usize,
}

impl<'a> Worker<'a> {
    fn new(
        setup: &Setup,
        status: SharedStatus,
        port: &'a mut dyn Port,
        mode: Rc<dyn Mode>,
        outbox: Outbox,
    ) -> Self {
        let clock = Clock::new(setup.has_manual_clock, &status);
        let shared = WorkerShared::new(
            setup.profile.clone(),
            setup.cwd.clone(),
            status,
            clock,
            mode.clone(),
        );
        let shared = Rc::new(shared);
        Self {
            executor: Executor::default(),
            router: Rc::new(Router::new(Rc::clone(&shared), mode, setup.is_traced)),
            shared,
            port,
            outbox,
            received: 0,
            spin: setup.spin,
            long_waits: 0,
            probes: 0,
        }
    }

    /// Serves until [`WorkerShared::deadline`], or until `is_done`, which is told whether all actors
    /// are idle.
    fn run_until(
        &mut self,
        mut is_done: impl FnMut(&Router, bool) -> bool,
    ) -> Result<(), Disconnected> {
        loop {
            // A cancellation is acknowledged only once its listeners have run, and may have hung.
            let must_pause =
                || self.shared.status.sent() != self.received && self.router.aborts.get() == 0;
            let is_idle = self.executor.run(ROUNDS_BETWEEN_CHORES, must_pause);
            if self.shared.status.is_closed() {
                return Err(Disconnected);
            }
            let is_idle = !self.ring_alarms() && is_idle;
            let deadline = self.shared.deadline.get();
            if is_done(&self.router, is_idle)
                || deadline.is_some_and(|time| self.shared.clock.now() >= time)
            {
                return Ok(());
            }
            let next_alarm = self.router.next_alarm().into_iter().chain(deadline).min();
            if is_idle {
                self.shared.status.set_next_alarm(next_alarm);
                for _ in 0..std::mem::take(&mut self.probes) {
                    self.router.send(FromWorker::Idle);
                }
            }
            self.flush()?;
            let idle_since = is_idle.then(Instant::now);
            if let Some(since) = idle_since {
                self.shared.forget_strings();
                self.spin_for_message(since);
            }
            let patience = match next_alarm {
                _ if !is_idle && self.shared.status.sent() == self.received => continue,
                _ if !is_idle => Some(Duration::ZERO),
                Some(time) if !self.shared.clock.is_manual() => {
                    Some(time.saturating_sub(self.shared.clock.now()))
                }
                _ => None,
            };
            let Some(message) = self.port.receive(patience)? else { continue };
            self.received += 1;
            self.shared.status.note_progress();
            if let Some(since) = idle_since {
                self.long_waits =
                    if since.elapsed() < self.spin { 0 } else { self.long_waits.saturating_add(1) };
            }
            match message {
                ToWorker::Open(id, root) => {
                    Conversation::open(id, Some(root), &self.router, &mut self.executor)
                }
                ToWorker::Reply(ask, result) => {
                    self.router.tell(ask.conversation(), HostReply(ask, result))
                }
                ToWorker::Chunk(ask, chunk) => {
                    self.router.tell(ask.conversation(), Supply(ask, chunk))
                }
                ToWorker::Pull(id) => self.router.tell(id, Pull),
                ToWorker::Trace(is_traced) => self.router.is_traced.set(is_traced),
                ToWorker::Cancel(id) => self.router.tell(id, Cancel),
                ToWorker::ClearState => drop(self.shared.state.take()),
                ToWorker::Reload(at, new) => {
                    let result = self.reload(at, &new.0, new.1);
                    self.router.send(FromWorker::Reloaded(result));
                }
                ToWorker::Probe => self.probes += 1,
                ToWorker::Mark(bytes) => self.router.send(FromWorker::Marked(bytes)),
                ToWorker::MatchTools { hooks, names } => {
                    self.router.match_tools(&hooks, names.into())
                }
            }
        }
    }

    fn spin_for_message(&self, since: Instant) {
        while self.long_waits < MOST_LONG_WAITS
            && self.shared.status.sent() == self.received
            && since.elapsed() < self.spin
        {
            std::thread::yield_now();
        }
    }

    fn ring_alarms(&self) -> bool {
        let due = self.router.take_due_alarms();
        due.iter().for_each(|id| self.router.tell(*id, Tick));
        !due.is_empty()
    }

    fn flush(&mut self) -> Result<(), Disconnected> {
        let messages = self.outbox.take();
        if messages.is_empty() { Ok(()) } else { self.port.send(messages) }
    }
}
