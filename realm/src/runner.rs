//! What a realm needs from whoever runs it: a session, or a Mod's tests.

use modrail_bus::chain::Ticket;
use modrail_bus::failure::Failure;
use modrail_bus::{ModIndex, Value};

/// Runs realms. The defaults are those of a session, and the test kit overrides them.
pub trait Runner {
    /// A Mod has written to its `console`.
    fn print(&self, plugin: ModIndex, text: String);

    /// A Mod has lost its timers, since it computed for too long outside its hooks.
    fn note_background_stopped(&self, plugin: ModIndex);

    /// A promise has rejected without a handler, and none of the Mod's hooks is still running.
    /// A runner with a [`RejectionLog`] is told there instead.
    fn note_unhandled(&self, _plugin: ModIndex, _failure: Failure) {}

    /// Whether the code in this place of the chain raises events as the host does. It then has no
    /// `register`, and may end any chain.
    fn plays_host(&self, _plugin: ModIndex) -> bool {
        false
    }

    /// Whether a host stands beneath the Mods, which they can ask about their session.
    fn has_host(&self) -> bool {
        true
    }

    /// Whether programs are loaded again and again, so that their bytecode is worth keeping.
    fn reloads_programs(&self) -> bool {
        false
    }

    /// Whether computing outside any hook has a budget.
    fn limits_background_time(&self) -> bool {
        true
    }

    /// Where rejections that nothing handles are recorded, if anywhere.
    fn rejections(&self) -> Option<&dyn RejectionLog> {
        None
    }

    /// Takes an order from code that [plays the host](Self::plays_host).
    fn take_order(&self, _order: TestOrder) {}
}

/// The promises that have rejected without a handler, by their addresses.
pub trait RejectionLog {
    /// Records one. `describe` is called only if there is room.
    fn add(&self, promise: usize, describe: &dyn Fn() -> Option<Failure>);

    /// Forgets one that has been handled after all.
    fn remove(&self, promise: usize);
}

/// What a test file asks of its runner.
#[derive(Debug)]
pub struct TestOrder {
    /// The promise to resolve once it is done.
    pub ticket: Ticket,
    /// `load`, `idle`, `settle` or `end`.
    pub verb: String,
    /// Its argument.
    pub argument: Value,
}
