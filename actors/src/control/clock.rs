//! The budget clock: root deadlines and the watchdog, away from guest code.
//!
//! Layer budgets are not here. They are summed beside the realms, since four messages to another
//! thread for each layer would double the cost of a dispatch.

use std::collections::BTreeSet;
use std::time::Duration;

use actix::{Actor, AsyncContext, Context, Handler, Message, SpawnHandle};
use modrail_bus::Time;
use modrail_bus::chain::ConversationId;
use modrail_realm::Clock;
use rustc_hash::FxHashMap;

use super::Addresses;
use super::supervisor::Alarm;

/// What has a deadline in the session's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Timed {
    Loading,
    Conversation(ConversationId),
    /// A conversation's turn, while another waits for it.
    Turn(ConversationId),
}

pub enum ClockOrder {
    Set(Timed, Time),
    Clear(Timed),
    /// Stops a deadline from coming nearer, until [`ClockOrder::Resume`].
    Pause(Timed),
    Resume(Timed),
    /// Sounds an alarm after real time, since it is about the worker's health.
    Watch(Duration, Alarm),
}

/// Sounds what is due, and gives the next deadline.
pub struct Ring;

messages!(ClockOrder);

impl Message for Ring {
    type Result = Option<Time>;
}

enum Deadline {
    At(Time),
    Paused(Duration),
}

pub struct BudgetClock {
    clock: Clock,
    addresses: Addresses,
    deadlines: FxHashMap<Timed, Deadline>,
    queue: BTreeSet<(Time, Timed)>,
    /// It is left running when its deadline is cleared, so that most dispatches set no timer.
    timer: Option<(Time, SpawnHandle)>,
}

impl BudgetClock {
    pub fn new(clock: Clock, addresses: Addresses) -> Self {
        Self {
            clock,
            addresses,
            deadlines: FxHashMap::default(),
            queue: BTreeSet::new(),
            timer: None,
        }
    }

    fn set(&mut self, timed: Timed, time: Time) {
        self.deadlines.insert(timed, Deadline::At(time));
        self.queue.insert((time, timed));
    }

    /// Gives the time that was left.
    fn clear(&mut self, timed: Timed) -> Option<Duration> {
        Some(match self.deadlines.remove(&timed)? {
            Deadline::Paused(left) => left,
            Deadline::At(time) => {
                self.queue.remove(&(time, timed));
                time.saturating_sub(self.clock.now())
            }
        })
    }

    fn ring(&mut self, context: &mut Context<Self>) -> Option<Time> {
        let now = self.clock.now();
        while let Some(&(_, timed)) = self.queue.first().filter(|(time, _)| *time <= now) {
            self.clear(timed);
            self.addresses.supervisor.do_send(Alarm::Deadline(timed));
        }
        let &(next, _) = self.queue.first()?;
        if !self.clock.is_manual() && self.timer.is_none_or(|(armed, _)| next < armed) {
            let timer = context.run_later(next - now, |clock, context| {
                clock.timer = None;
                clock.ring(context);
            });
            if let Some((_, later)) = self.timer.replace((next, timer)) {
                context.cancel_future(later);
            }
        }
        Some(next)
    }
}

impl Actor for BudgetClock {
    type Context = Context<Self>;
}

impl Handler<ClockOrder> for BudgetClock {
    type Result = ();

    fn handle(&mut self, order: ClockOrder, context: &mut Context<Self>) {
        match order {
            ClockOrder::Set(timed, time) => self.set(timed, time),
            ClockOrder::Clear(timed) => drop(self.clear(timed)),
            ClockOrder::Pause(timed) => {
                if let Some(left) = self.clear(timed) {
                    self.deadlines.insert(timed, Deadline::Paused(left));
                }
            }
            ClockOrder::Resume(timed) => {
                if let Some(left) = self.clear(timed) {
                    self.set(timed, self.clock.now().saturating_add(left));
                }
            }
            ClockOrder::Watch(after, alarm) => {
                context.run_later(after, move |clock, _| clock.addresses.supervisor.do_send(alarm));
            }
        }
        self.ring(context);
    }
}

impl Handler<Ring> for BudgetClock {
    type Result = Option<Time>;

    fn handle(&mut self, _: Ring, context: &mut Context<Self>) -> Option<Time> {
        self.ring(context)
    }
}
