//! Running guest code under a deadline, and charging its time.

use std::rc::Rc;
use std::time::Duration;

use modrail_bus::Time;
use modrail_bus::chain::{Act, ConversationId, Delivery, Payer, Resource, Ticket};

use super::RealmState;
use super::binding::{self, Stop};

/// Stands for the engine's own work around a background slice.
const LEAST_CHARGE: Duration = Duration::from_micros(20);

/// The time for a signal's listeners. No layer pays for it, and a cancellation may be waiting.
const ABORT_SLICE: Duration = Duration::from_millis(50);

impl RealmState {
    pub(super) fn deliver(self: &Rc<Self>, delivery: Delivery) -> Vec<Act> {
        match delivery {
            Delivery::Invoke(invocation) => {
                self.paid_slice(invocation.payer.clone(), || self.invoke(invocation))
            }
            Delivery::Resolve { ticket, result, trace, payer } => {
                self.slice_of(ticket, payer, || self.resolve(ticket, result, trace))
            }
            Delivery::Chunk { ticket, chunk, payer } => {
                self.slice_of(ticket, payer, || self.hand_over(ticket, &chunk))
            }
            Delivery::Abort { call, reason } => {
                self.watched(self.shared.clock.now() + ABORT_SLICE, None, || {
                    self.abort(call, reason)
                });
            }
        }
        self.promises.borrow_mut().end_slice();
        self.acts.take()
    }

    /// A timer is paid for by the layer that set it while that lasts, since its hook may wait for it.
    fn slice_of(&self, ticket: Ticket, payer: Option<Payer>, begin: impl FnOnce()) {
        let is_going_on = |payer: &Payer| {
            !self.shared.status.is_cancelled(payer.layer.conversation())
                && self.runs.borrow().live.values().any(|(run, _)| run.payer.layer == payer.layer)
        };
        let maker = || self.promises.borrow().maker_of(ticket).filter(is_going_on);
        match payer.or_else(|| maker().inspect(|payer| payer.budget.hold(self.shared.clock.now())))
        {
            Some(payer) => self.paid_slice(payer, begin),
            None => self.background_slice(begin),
        }
    }

    /// A Mod that has used up its background time loses its timers, and the calls that no hook
    /// waits for.
    pub(super) fn background_slice(&self, begin: impl FnOnce()) {
        let (shared, start) = (&self.shared, self.shared.clock.now());
        let ((), stop) = self.watched(start + shared.background_left(self.plugin), None, begin);
        shared.charge_background(
            self.plugin,
            shared.clock.now().saturating_sub(start).max(LEAST_CHARGE),
        );
        if stop.is_some() || shared.background_left(self.plugin).is_zero() {
            let is_background = |call| !self.runs.borrow().live.contains_key(&call);
            let withdrawn = self.promises.borrow_mut().abandon(is_background);
            self.acts.borrow_mut().extend(withdrawn);
            shared.runner.note_background_stopped(self.plugin);
        }
    }

    fn paid_slice(&self, payer: Payer, begin: impl FnOnce()) {
        let (start, conversation) = (self.shared.clock.now(), payer.layer.conversation());
        let mut stop = None;
        if !self.shared.status.is_cancelled(conversation) {
            let allowance = payer.budget.remaining(start).min(self.limits().slice);
            self.paying.replace(Some((payer.clone(), start)));
            ((), stop) = self.watched(start + allowance, Some(conversation), begin);
            self.paying.take();
        }
        let spent = self.shared.clock.now().saturating_sub(start);
        // The Mod that caused the work pays too, but the hook is never cut short on its account.
        if let Some(owner) = conversation.owner() {
            self.shared.charge_background(owner, spent);
        }
        let exhausted = match stop {
            Some(Stop::Overran) => Some(Resource::Time),
            Some(Stop::OutOfMemory) => Some(Resource::Memory),
            Some(Stop::Cancelled) | None => None,
        };
        self.acts.borrow_mut().push(Act::SliceEnded { payer, spent, exhausted });
    }

    /// Runs `begin`, and then promise jobs until there are none.
    ///
    /// Once the slice is stopped each job fails at its first call, so the queue soon empties. No
    /// job is left to run on another hook's time.
    pub(super) fn watched<T>(
        &self,
        deadline: Time,
        conversation: Option<ConversationId>,
        begin: impl FnOnce() -> T,
    ) -> (T, Option<Stop>) {
        self.watch.begin(deadline, conversation);
        let begun = begin();
        loop {
            let has_finished_some = self.watch.stop().is_none() && self.finish_settled_runs();
            match binding::run_job(&self.ctx) {
                Some(Err(thrown)) if thrown.is_uncatchable_error() => {
                    self.suspect_paying_run(thrown)
                }
                None if !has_finished_some && !self.fail_stranded_run() => {
                    self.report_unhandled();
                    self.fast.end_slice();
                    return (begun, self.watch.end());
                }
                _ => {}
            }
        }
    }
}
