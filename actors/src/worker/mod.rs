//! The worker: one thread on which a session's conversations and Mods run. It has no authority.
//!
//! The actors are polled by a loop of our own instead of a runtime, so that it is known exactly when
//! all of them are idle, and so that a locked-down process needs almost no system calls.

mod conversation;
mod desk;
mod load;
mod mod_actor;
mod realm;
mod stage;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::{Duration, Instant};

use self::conversation::{Cancel, Conversation, Reply, Tick};
use self::desk::Desk;
use self::stage::Stage;
use crate::error::panic_message;
use crate::link::{FromWorker, LINGER, Setup, SharedPulse, ToWorker};

/// Guest code takes 1 MiB of this, and the rest is for the frames around it.
pub const STACK_SIZE: usize = 8 << 20;

/// How many rounds a busy worker goes before it sends what it has and looks at its alarms.
const ROUNDS_BETWEEN_CHORES: u32 = 256;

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
        let mut worker = Worker {
            desk: Rc::new(Desk::new(&setup, pulse)),
            stage: Stage::default(),
            port: &mut *port,
            received: 0,
        };
        load::load(setup, &mut worker)?;
        worker.serve()
    }));
    if let Err(panic) = served {
        let _ = port.send(vec![FromWorker::Panicked(panic_message(&*panic))]);
    }
}

struct Worker<'a> {
    stage: Stage,
    desk: Rc<Desk>,
    port: &'a mut dyn Port,
    received: u64,
}

impl Worker<'_> {
    fn serve(&mut self) -> Result<(), Disconnected> {
        let mut probes = 0;
        loop {
            let is_idle =
                self.stage.run(ROUNDS_BETWEEN_CHORES, || self.desk.pulse.sent() != self.received);
            if self.desk.pulse.is_closed() {
                return Err(Disconnected);
            }
            let is_idle = !self.ring_alarms() && is_idle;
            let next_alarm = self.desk.next_alarm();
            if is_idle {
                self.desk.pulse.set_next_alarm(next_alarm);
                (0..std::mem::take(&mut probes)).for_each(|_| self.desk.send(FromWorker::Idle));
            }
            self.flush()?;
            if is_idle {
                self.linger();
            }
            let patience = match next_alarm {
                _ if !is_idle && self.desk.pulse.sent() == self.received => continue,
                _ if !is_idle => Some(Duration::ZERO),
                Some(time) if !self.desk.clock.is_manual() => {
                    Some(time.saturating_sub(self.desk.clock.now()))
                }
                _ => None,
            };
            let Some(message) = self.port.receive(patience)? else { continue };
            self.received += 1;
            match message {
                ToWorker::Open(id, root) => {
                    Conversation::open(id, root, &self.desk, &mut self.stage)
                }
                ToWorker::Reply(ask, result) => {
                    self.desk.tell(ask.conversation(), Reply(ask, result))
                }
                ToWorker::Cancel(id) => self.desk.tell(id, Cancel),
                ToWorker::Probe => probes += 1,
            }
        }
    }

    fn linger(&self) {
        let until = Instant::now() + LINGER;
        while self.desk.pulse.sent() == self.received && Instant::now() < until {
            std::thread::yield_now();
        }
    }

    fn ring_alarms(&self) -> bool {
        let due = self.desk.take_due_alarms();
        due.iter().for_each(|id| self.desk.tell(*id, Tick));
        !due.is_empty()
    }

    fn flush(&mut self) -> Result<(), Disconnected> {
        let messages = self.desk.take_outbox();
        if messages.is_empty() { Ok(()) } else { self.port.send(messages) }
    }
}
