//! Running guest code under a deadline, and charging its time.

use std::rc::Rc;
use std::time::Duration;

use modrail_bus::Time;
use modrail_bus::chain::{Act, ConversationId, Delivery, Payer};

use super::State;
use super::binding::{self, Stop};

/// The time for a signal's listeners. No layer pays for it, and a cancellation may be waiting.
const ABORT_SLICE: Duration = Duration::from_millis(50);

impl State {
    pub(super) fn deliver(self: &Rc<Self>, delivery: Delivery) -> Vec<Act> {
        match delivery {
            Delivery::Invoke(invocation) => {
                self.paid_slice(invocation.payer.clone(), || self.invoke(invocation))
            }
            Delivery::Resolve { ticket, result, payer } => {
                self.paid_slice(payer, || self.resolve(ticket, result))
            }
            Delivery::Abort { call, reason } => {
                self.watched(self.world.clock.now() + ABORT_SLICE, None, || {
                    self.abort(call, reason)
                });
            }
        }
        self.promises.borrow_mut().end_slice();
        self.acts.take()
    }

    fn paid_slice(&self, payer: Payer, begin: impl FnOnce()) {
        let (start, conversation) = (self.world.clock.now(), payer.layer.conversation());
        let mut stop = None;
        if !self.world.pulse.is_cancelled(conversation) {
            let allowance = payer.budget.remaining(start).min(self.limits().slice);
            self.paying.set(Some((payer.layer, start)));
            ((), stop) = self.watched(start + allowance, Some(conversation), begin);
            self.paying.set(None);
        }
        let spent = self.world.clock.now().saturating_sub(start);
        self.acts.borrow_mut().push(Act::SliceEnded {
            payer,
            spent,
            has_overrun: stop == Some(Stop::Overran),
        });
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
            if !binding::run_job(&self.ctx) && !has_finished_some {
                return (begun, self.watch.end());
            }
        }
    }
}
