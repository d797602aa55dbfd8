//! The worker: one thread on which a session's conversations and Mods run. It has no authority.
//!
//! The actors are polled by a loop of our own instead of a runtime, so that it is known exactly when
//! all of them are idle, and so that a locked-down process needs almost no system calls.

mod conversation;
mod desk;
mod ends;
mod load;
mod mod_actor;
mod realm;
mod stage;
mod trial;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::{Duration, Instant};

use self::conversation::{Cancel, Conversation, Pull, Reply, Supply, Tick};
use self::desk::Desk;
use self::stage::Stage;
use self::world::World;
use crate::error::panic_message;
use crate::link::{FromWorker, LINGER, Setup, SharedPulse, ToWorker};

/// Guest code takes 1 MiB of this, and the rest is for the frames around it.
pub const STACK_SIZE: usize = 8 << 20;

/// How many rounds a busy worker goes before it sends what it has and looks at its alarms.
const ROUNDS_BETWEEN_CHORES: u32 = 256;

/// Past this a worker sleeps at once. When many share the cores, lingering only takes them from the
/// others.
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
pub fn run(setup: Setup, pulse: SharedPulse, port: &mut dyn Port) {
    let served = catch_unwind(AssertUnwindSafe(|| {
        let world = Rc::new(World::new(&setup, pulse));
        let desk = Rc::new(Desk::new(Rc::clone(&world), setup.is_traced));
        let mut worker = Worker {
            stage: Stage::default(),
            desk,
            world,
            port: &mut *port,
            received: 0,
            long_waits: 0,
            probes: 0,
        };
        match &setup.trial {
            Some(trial) => worker.try_out(&setup, trial),
            None => worker.load(&setup).and_then(|()| worker.run_until(|_, _| false)),
        }
    }));
    if let Err(panic) = served {
        let _ = port.send(vec![FromWorker::Panicked(panic_message(&*panic))]);
    }
}

struct Worker<'a> {
    stage: Stage,
    desk: Rc<Desk>,
    world: Rc<World>,
    port: &'a mut dyn Port,
    received: u64,
    /// How many waits in a row have been too long to be worth lingering for.
    long_waits: u32,
    probes: usize,
}

impl Worker<'_> {
    /// Serves until `is_done`, which is told whether all actors are idle, or the world's deadline.
    fn run_until(
        &mut self,
        mut is_done: impl FnMut(&Desk, bool) -> bool,
    ) -> Result<(), Disconnected> {
        loop {
            // A cancellation is acknowledged only once its listeners have run, and may have hung.
            let must_pause =
                || self.world.pulse.sent() != self.received && self.desk.aborts.get() == 0;
            let is_idle = self.stage.run(ROUNDS_BETWEEN_CHORES, must_pause);
            if self.world.pulse.is_closed() {
                return Err(Disconnected);
            }
            let is_idle = !self.ring_alarms() && is_idle;
            let deadline = self.world.deadline.get();
            if is_done(&self.desk, is_idle)
                || deadline.is_some_and(|time| self.world.clock.now() >= time)
            {
                return Ok(());
            }
            let next_alarm = self.desk.next_alarm().into_iter().chain(deadline).min();
            if is_idle {
                self.world.pulse.set_next_alarm(next_alarm);
                (0..std::mem::take(&mut self.probes))
                    .for_each(|_| self.world.send(FromWorker::Idle));
            }
            self.flush()?;
            let idle_since = is_idle.then(Instant::now);
            if let Some(since) = idle_since {
                self.world.strings.forget();
                self.linger(since);
            }
            let patience = match next_alarm {
                _ if !is_idle && self.world.pulse.sent() == self.received => continue,
                _ if !is_idle => Some(Duration::ZERO),
                Some(time) if !self.world.clock.is_manual() => {
                    Some(time.saturating_sub(self.world.clock.now()))
                }
                _ => None,
            };
            let Some(message) = self.port.receive(patience)? else { continue };
            self.received += 1;
            self.world.pulse.note_progress();
            if let Some(since) = idle_since {
                self.long_waits =
                    if since.elapsed() < LINGER { 0 } else { self.long_waits.saturating_add(1) };
            }
            match message {
                ToWorker::Open(id, root) => {
                    Conversation::open(id, Some(root), &self.desk, &mut self.stage)
                }
                ToWorker::Reply(ask, result) => {
                    self.desk.tell(ask.conversation(), Reply(ask, result))
                }
                ToWorker::Chunk(ask, chunk) => {
                    self.desk.tell(ask.conversation(), Supply(ask, chunk))
                }
                ToWorker::Pull(id) => self.desk.tell(id, Pull),
                ToWorker::Trace(is_traced) => self.desk.is_traced.set(is_traced),
                ToWorker::Cancel(id) => self.desk.tell(id, Cancel),
                ToWorker::Probe => self.probes += 1,
                ToWorker::Mark(bytes) => self.world.send(FromWorker::Marked(bytes)),
                ToWorker::MatchTools { hooks, names } => {
                    self.desk.match_tools(&hooks, names.into())
                }
            }
        }
    }

    fn linger(&self, since: Instant) {
        while self.long_waits < MOST_LONG_WAITS
            && self.world.pulse.sent() == self.received
            && since.elapsed() < LINGER
        {
            std::thread::yield_now();
        }
    }

    fn ring_alarms(&self) -> bool {
        let due = self.desk.take_due_alarms();
        due.iter().for_each(|id| self.desk.tell(*id, Tick));
        !due.is_empty()
    }

    fn flush(&mut self) -> Result<(), Disconnected> {
        let messages = self.world.take_outbox();
        if messages.is_empty() { Ok(()) } else { self.port.send(messages) }
    }
}
