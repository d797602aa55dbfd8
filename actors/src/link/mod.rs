//! The worker link: everything that passes between the control thread and a worker.
//!
//! A thread gets these messages as they are, and a child process gets them as frames of bytes. The
//! control side trusts nothing that comes back, in either case.

pub mod frame;

use std::time::Duration;

use modrail_bus::chain::{ConversationId, Id, Report, Root};
use modrail_bus::failure::Failure;
use modrail_bus::hooks::Hook;
use modrail_bus::profile::Profile;
use modrail_bus::{ModIndex, Value};
use modrail_compiler::{LoadError, ModUnderTest, PlannedMod, Program, Uses};
use serde::{Deserialize, Serialize};

/// How long either end goes on looking for the next message before it sleeps. Waking a sleeping
/// core costs more than a pass through several Mods, and a tool call has eight such hand-overs.
pub const DEFAULT_SPIN: Duration = Duration::from_micros(100);

/// What a worker needs in order to start. It comes before any [`ToWorker`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    pub profile: Profile,
    pub mods: Vec<PlannedMod>,
    pub is_traced: bool,
    pub has_manual_clock: bool,
    /// See [`DEFAULT_SPIN`].
    pub spin: Duration,
    pub cwd: String,
    /// The folder for compiled code.
    pub cache: Option<std::ffi::OsString>,
    /// If it is there, it takes the place of `mods`.
    pub job: Option<AuthoringJob>,
}

impl Setup {
    /// A worker with nothing to load.
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            mods: Vec::new(),
            is_traced: false,
            has_manual_clock: false,
            spin: DEFAULT_SPIN,
            cwd: String::new(),
            cache: None,
            job: None,
        }
    }

    pub fn needs_worker(&self) -> bool {
        !self.mods.is_empty() || self.job.is_some()
    }
}

/// A test file to run, or with no `file` a Mod to inspect.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AuthoringJob {
    pub subject: ModUnderTest,
    pub file: Option<String>,
    /// What a test's name must contain.
    pub filter: String,
    /// How many tests an earlier worker has dealt with.
    pub skip: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum AuthoringReport {
    NotLoaded(LoadError),
    Inspected(Vec<Hook>, Uses),
    Declared(usize),
    Began { at: usize, name: String, timeout: Duration },
    Ended { time: Duration, failure: Option<String>, failed_hooks: Vec<String> },
    Unhandled(Failure),
    Printed(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToWorker {
    Open(ConversationId, Root),
    Reply(Id, Result<Value, Failure>),
    /// The chunk that a [`Report::Pull`] asked for.
    Chunk(Id, Value),
    /// Asks for the next [`Report::Chunk`].
    Pull(ConversationId),
    Trace(bool),
    /// Empties `$.state`.
    ClearState,
    /// A new version of a Mod. Answered with [`FromWorker::Reloaded`].
    Reload(ModIndex, Box<(PlannedMod, Program)>),
    /// Acknowledged by the conversation's [`Report::Settled`].
    Cancel(ConversationId),
    /// Answered with [`FromWorker::Idle`] once nothing is left to do.
    Probe,
    /// Answered with [`FromWorker::Marked`], to say that this many more bytes have been read.
    Mark(usize),
    /// Each of these hooks that accepts none of these tools gives a [`FromWorker::MatchesNoTool`].
    MatchTools {
        hooks: Vec<(ModIndex, usize)>,
        names: Vec<String>,
    },
}

impl ToWorker {
    /// Roughly the bytes that it takes while it waits to be read.
    pub fn weight(&self) -> usize {
        let payload = match self {
            Self::Open(_, root) => root.input.weight(),
            Self::Reply(_, Ok(value)) | Self::Chunk(_, value) => value.weight(),
            _ => 0,
        };
        payload + size_of::<Self>()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromWorker {
    /// The process could not give up its authority, for this reason.
    Unconfined(String),
    /// All hooks of a Mod. It comes again when they change.
    Registered(ModIndex, Vec<Hook>),
    /// The methods of `$` that a Mod's source calls.
    Calls(ModIndex, Vec<String>),
    /// This Mod cannot load.
    NotLoaded(ModIndex, LoadError),
    /// Loading is over.
    Ready,
    /// Whether the new version runs. It does not if that would take a new session.
    Reloaded(Result<bool, LoadError>),
    Report(ConversationId, Report),
    /// A Mod wrote to its `console`.
    Printed(ModIndex, String),
    /// What the host has of this event is out of date.
    Invalidated(String),
    BackgroundStopped(ModIndex),
    Authoring(AuthoringReport),
    Idle,
    Marked(usize),
    MatchesNoTool(ModIndex, usize),
    Panicked(String),
    Unhandled(ModIndex, modrail_bus::failure::Failure),
}
