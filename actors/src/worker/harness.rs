//! What stands in for the host while a Mod is tested or inspected.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use modrail_bus::ModIndex;
use modrail_bus::chain::Report;
use modrail_bus::failure::{Cause, Failure};
use modrail_realm::{RejectionLog, Runner, TestOrder, WorkerShared};

use super::mode::{Mode, Outbox};
use crate::link::{AuthoringReport, FromWorker};

/// A test hears of this many failed hooks and unhandled rejections.
pub const MOST_NOTED: usize = 20;
/// Most of these are handled a moment later, so more are kept than are reported.
const MOST_UNHANDLED: usize = 1024;

pub struct FailedHook {
    pub description: String,
    pub fails_test: bool,
}

#[derive(Default)]
pub struct TestHarness {
    pub outbox: Outbox,
    /// The place of the test file in the chain, after any that a Mod can have.
    pub test_place: ModIndex,
    pub is_inspecting: bool,
    pub orders: RefCell<VecDeque<TestOrder>>,
    /// Rejections that no code has handled yet, by the address of their promise.
    pub unhandled: RefCell<Vec<(usize, Failure)>>,
    pub invalidations: Cell<usize>,
    pub failed_hooks: RefCell<Vec<FailedHook>>,
}

impl TestHarness {
    fn note_failure(&self, name: &str, plugin: ModIndex, event: &str, failure: &Failure) {
        let fails_test = if plugin == self.test_place {
            failure.cause == Cause::InvalidAnswer || failure.message.starts_with("AssertionError")
        } else {
            event == "ui.render"
        };
        let room = if fails_test { 2 * MOST_NOTED } else { MOST_NOTED };
        let mut failed = self.failed_hooks.borrow_mut();
        if failed.len() < room {
            let description = format!("{name} failed on {event}: {failure}");
            failed.push(FailedHook { description, fails_test });
        }
    }
}

impl Runner for TestHarness {
    fn print(&self, _: ModIndex, text: String) {
        self.outbox.borrow_mut().push(FromWorker::Authoring(AuthoringReport::Printed(text)));
    }

    fn note_background_stopped(&self, _: ModIndex) {}

    fn plays_host(&self, plugin: ModIndex) -> bool {
        plugin == self.test_place
    }

    fn has_host(&self) -> bool {
        false
    }

    fn reloads_programs(&self) -> bool {
        true
    }

    /// The test's own timeout decides instead.
    fn limits_background_time(&self) -> bool {
        false
    }

    fn rejections(&self) -> Option<&dyn RejectionLog> {
        Some(self)
    }

    fn take_order(&self, order: TestOrder) {
        self.orders.borrow_mut().push_back(order);
    }
}

impl RejectionLog for TestHarness {
    fn add(&self, promise: usize, describe: &dyn Fn() -> Option<Failure>) {
        let has_room = self.unhandled.borrow().len() < MOST_UNHANDLED;
        if has_room && let Some(failure) = describe() {
            self.unhandled.borrow_mut().push((promise, failure));
        }
    }

    fn remove(&self, promise: usize) {
        self.unhandled.borrow_mut().retain(|(other, _)| *other != promise);
    }
}

impl Mode for TestHarness {
    fn send(&self, message: FromWorker, shared: &WorkerShared) {
        match message {
            FromWorker::Report(_, Report::Failed(plugin, event, failure, handling)) => {
                let name = shared.member(plugin, |member| member.name.clone());
                if handling != modrail_bus::chain::Handling::Caught || plugin == self.test_place {
                    self.note_failure(&name, plugin, &event, &failure);
                }
            }
            FromWorker::Invalidated(_) => self.invalidations.update(|count| count + 1),
            FromWorker::Report(..)
            | FromWorker::Registered(..)
            | FromWorker::Calls(..)
            | FromWorker::NotLoaded(..) => {}
            other => self.outbox.borrow_mut().push(other),
        }
    }

    /// The plugin that provides the noun is not here when a Mod is inspected by itself.
    fn accepts_unknown_nouns(&self) -> bool {
        self.is_inspecting
    }
}
