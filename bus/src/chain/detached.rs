//! Work that no hook waits for: calls of `$` that have outlived their hook, and timers.

use super::run::Child;
use super::{Chain, Delivery, Id, Ticket};
use crate::Value;
use crate::failure::Failure;

impl Chain {
    /// Lets the calls of `$` that an ending hook has pending go on without it.
    pub(super) fn detach_calls(&mut self, id: Id) {
        let Some(call) = self.calls.get_mut(&id).filter(|_| self.profile.rules.calls_outlive_hooks)
        else {
            return;
        };
        call.waits.retain(|(ticket, child)| {
            let Child::Api(relay) = child else { return true };
            call.payer.budget.release(self.now);
            self.detached_calls.insert(*ticket, *relay);
            false
        });
    }

    /// Stops the work behind a promise that its holder has given up.
    pub(super) fn withdraw(&mut self, id: Id, ticket: Ticket) {
        self.pulls.remove(&ticket);
        self.timers.retain(|(_, timer)| *timer != ticket);
        match self.stop_waiting(id, ticket).or(self.detached_calls.remove(&ticket).map(Child::Api))
        {
            Some(Child::Sibling(sibling)) => self.abort_call(sibling, "its stream was closed"),
            Some(Child::NextPlugin(relay) | Child::Api(relay)) => self.abandon_relay(relay),
            Some(Child::Reader) | None => {}
        }
    }

    pub(super) fn cancel_detached_calls(&mut self) {
        for relay in self.detached_calls.values().copied().collect::<Vec<_>>() {
            self.abandon_below(relay);
            self.complete(relay, Failure::cancelled().into());
        }
    }

    pub(super) fn ring_timers(&mut self) {
        while let Some(&(_, ticket)) = self.timers.first().filter(|(time, _)| *time <= self.now) {
            self.timers.pop_first();
            let (result, trace) = (Ok(Value::Undefined), Value::Undefined);
            self.deliver(ticket.plugin, Delivery::Resolve { ticket, result, trace, payer: None });
        }
    }
}
