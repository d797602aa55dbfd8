//! What a worker is for: a session, or a Mod's author. The actors are the same in both.

use std::cell::RefCell;
use std::rc::Rc;

use modrail_bus::ModIndex;
use modrail_realm::{Runner, WorkerShared};

use crate::link::FromWorker;

/// The messages that wait to go to the control thread.
pub type Outbox = Rc<RefCell<Vec<FromWorker>>>;

pub trait Mode: Runner {
    /// Takes a message that is meant for the host.
    fn send(&self, message: FromWorker, shared: &WorkerShared);

    /// Whether a Mod can load with a hook on a noun that no plugin provides.
    fn accepts_unknown_nouns(&self) -> bool {
        false
    }
}

/// The mode of a session, in which every message goes to the host.
pub struct SessionMode(pub Outbox);

impl Runner for SessionMode {
    fn print(&self, plugin: ModIndex, text: String) {
        self.0.borrow_mut().push(FromWorker::Printed(plugin, text));
    }

    fn note_unhandled(&self, plugin: ModIndex, failure: modrail_bus::failure::Failure) {
        self.0.borrow_mut().push(FromWorker::Unhandled(plugin, failure));
    }

    fn note_background_stopped(&self, plugin: ModIndex) {
        self.0.borrow_mut().push(FromWorker::BackgroundStopped(plugin));
    }
}

impl Mode for SessionMode {
    fn send(&self, message: FromWorker, _: &WorkerShared) {
        self.0.borrow_mut().push(message);
    }
}
