//! Promises that reject without a handler.

use std::rc::Rc;

use modrail_bus::failure::Failure;

use super::RealmState;
use super::binding::{self, Js};
use super::promises::CANCELLED;

const MOST_WAITING: usize = 256;

impl RealmState {
    /// What a promise has rejected with, unless that is the engine's own cancellation.
    fn failure_of_guest(&self, reason: &Js) -> Option<Failure> {
        Some(self.failure_of(reason)).filter(|failure| !failure.message.starts_with(CANCELLED))
    }

    pub(super) fn rejection_tracker(self: &Rc<Self>) -> impl Fn(&Js, &Js, bool) + use<> {
        let state = Rc::downgrade(self);
        move |promise, reason, is_handled| {
            let Some(state) = state.upgrade() else { return };
            let address = binding::address_of(promise);
            match state.shared.runner.rejections() {
                Some(log) if is_handled => log.remove(address),
                None if is_handled => state.forget_rejection(promise),
                _ if state.watch.stop().is_some() => {}
                Some(log) => log.add(address, &|| state.failure_of_guest(reason)),
                None => state.note_rejection(promise, reason),
            }
        }
    }

    pub(super) fn note_rejection(&self, promise: &Js, reason: &Js) {
        let mut unhandled = self.unhandled.borrow_mut();
        if unhandled.len() < MOST_WAITING {
            unhandled.push((promise.clone(), reason.clone()));
        }
    }

    fn forget_rejection(&self, promise: &Js) {
        let is_other =
            |(other, _): &(Js, Js)| binding::address_of(other) != binding::address_of(promise);
        self.unhandled.borrow_mut().retain(is_other);
    }

    /// A hook that is still running may yet await one, so this waits until there is none.
    pub(super) fn report_unhandled(&self) {
        if self.unhandled.borrow().is_empty() || !self.runs.borrow().live.is_empty() {
            return;
        }
        for (_, reason) in self.unhandled.take() {
            if let Some(failure) =
                self.failure_of_guest(&reason).filter(|_| self.watch.stop().is_none())
            {
                self.shared.runner.note_unhandled(self.plugin, failure);
            }
        }
    }
}
