//! The worker link: everything that passes between the control thread and a worker.
//!
//! A thread gets these messages as they are, and a child process gets them as frames of bytes. The
//! control side trusts nothing that comes back, in either case.

pub mod frame;
mod pulse;

use modrail_bus::chain::{ConversationId, Id, Report, Root};
use modrail_bus::failure::Failure;
use modrail_bus::hooks::Hook;
use modrail_bus::profile::Profile;
use modrail_bus::{ModIndex, Value};
use modrail_compiler::{LoadError, PlannedMod};
use serde::{Deserialize, Serialize};

pub use self::pulse::{Clock, Pulse, SharedPulse};

/// How long either end goes on looking for the next message before it sleeps. Waking a sleeping
/// core costs more than a pass through several Mods, and a tool call has eight such hand-overs.
pub const LINGER: std::time::Duration = std::time::Duration::from_micros(100);

/// What a worker needs in order to start. It comes before any [`ToWorker`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    pub profile: Profile,
    pub mods: Vec<PlannedMod>,
    pub is_traced: bool,
    pub has_manual_clock: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToWorker {
    Open(ConversationId, Root),
    Reply(Id, Result<Value, Failure>),
    /// Acknowledged by the conversation's [`Report::Settled`].
    Cancel(ConversationId),
    /// Answered with [`FromWorker::Idle`] once nothing is left to do.
    Probe,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromWorker {
    /// The process could not give up its authority, for this reason.
    Unconfined(String),
    /// One for each Mod. It comes again if the Mod's hooks change.
    Registered(ModIndex, Vec<Hook>),
    /// This Mod cannot load.
    NotLoaded(ModIndex, LoadError),
    /// Loading is over.
    Ready,
    Report(ConversationId, Report),
    Idle,
    Panicked(String),
}
