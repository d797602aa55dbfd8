//! What goes into a [`Chain`](super::Chain), and what comes out.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::budget::Budget;
use crate::catalogue::EventId;
use crate::failure::Failure;
use crate::hooks::{HookId, Tier};
use crate::{ModIndex, Time, Value};

/// Names a conversation within its session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ConversationId(pub u32);

/// A host's conversations are numbered below this.
const FIRST_STANDING: u32 = 0xFFFF_0000;

impl ConversationId {
    /// The conversation in which a worker raises the events of loading.
    pub const LOADING: Self = Self(u32::MAX);

    /// The id of a host's conversation with this number.
    pub fn of_host(number: u32) -> Self {
        Self(number % FIRST_STANDING)
    }

    /// The conversation that never ends, for what a Mod does outside any dispatch.
    pub fn standing(plugin: ModIndex) -> Self {
        Self(FIRST_STANDING + plugin as u32)
    }

    /// The Mod whose standing conversation this is.
    pub fn owner(self) -> Option<ModIndex> {
        self.0.checked_sub(FIRST_STANDING).filter(|_| self != Self::LOADING).map(|at| at as usize)
    }

    /// The id of its root, which is no call's.
    pub fn first_id(self) -> Id {
        Id(u64::from(self.0) << 32)
    }
}

/// Names a layer, a call or a pending piece of work within its session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(u64);

impl Id {
    /// The conversation that it is part of.
    pub fn conversation(self) -> ConversationId {
        ConversationId((self.0 >> 32) as u32)
    }

    pub(super) fn following(self) -> Self {
        Self(self.conversation().first_id().0 | u64::from((self.0 as u32).wrapping_add(1).max(1)))
    }
}

/// Names a pending promise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket {
    /// The Mod in whose realm it is.
    pub plugin: ModIndex,
    /// Its number there.
    pub serial: u64,
}

/// How a piece of work ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    /// The answer or the rejection.
    pub result: Result<Value, Failure>,
    /// The last Mod that changed it, or `None` if it is as the end of the chain gave it.
    pub by: Option<ModIndex>,
    /// If the event was refused because the Mod in `by` failed: how it did.
    pub refused_for: Option<Box<Failure>>,
    /// The entries of `next.trace`.
    #[serde(skip)]
    pub links: Vec<Value>,
}

impl From<Result<Value, Failure>> for Outcome {
    fn from(result: Result<Value, Failure>) -> Self {
        Self { result, by: None, refused_for: None, links: Vec::new() }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Err(failure).into()
    }
}

/// The layer that pays for a slice of guest code.
#[derive(Debug, Clone)]
pub struct Payer {
    /// The layer.
    pub layer: Id,
    /// Its budget when the message was sent.
    pub budget: Arc<Budget>,
}

/// Which function of a registration to run.
#[derive(Debug, Clone)]
pub enum Role {
    /// The hook.
    Hook,
    /// Its catch.
    Catch {
        /// What a catch reads as `next.error`.
        failure: Arc<Failure>,
        /// What it reads as `next.called`.
        was_called: bool,
    },
}

/// An order to run a hook or a catch.
#[derive(Debug, Clone)]
pub struct Invocation {
    /// The name of this run in the Mod's reports.
    pub call: Id,
    /// The registration's place among the Mod's hooks.
    pub hook: usize,
    /// Which of its functions to run.
    pub role: Role,
    /// Whether the matcher has regular expressions that must be tested first.
    pub must_match: bool,
    /// The kind of event.
    pub event: EventId,
    /// The event.
    pub input: Value,
    /// The Mod that raised it, or `None` for the engine.
    pub origin: Option<ModIndex>,
    /// The promise of the same realm that this run settles, if there is one.
    pub settles: Option<Ticket>,
    /// Who pays.
    pub payer: Payer,
}

/// A message to a Mod. Each that has a [`Payer`] must be answered with [`Act::SliceEnded`].
#[derive(Debug, Clone)]
pub enum Delivery {
    /// Run a hook or a catch.
    Invoke(Invocation),
    /// Settle the promise of a `next` or a `$` call.
    Resolve {
        /// The promise.
        ticket: Ticket,
        /// Its value or rejection.
        result: Result<Value, Failure>,
        /// What `next.trace` is from now on, unless this is `undefined`.
        trace: Value,
        /// Who pays, unless the promise has outlived its hook.
        payer: Option<Payer>,
    },
    /// Hand over the chunk that was pulled.
    Chunk {
        /// The promise of the stream's result.
        ticket: Ticket,
        /// The chunk.
        chunk: Value,
        /// Who pays, unless the stream has outlived its hook.
        payer: Option<Payer>,
    },
    /// Nobody waits for this run any more: abort its signal.
    Abort {
        /// The run.
        call: Id,
        /// The signal's reason.
        reason: &'static str,
    },
}

/// How a hook or a catch ended.
#[derive(Debug, Clone)]
pub enum Finish {
    /// It returned this, which may still be invalid.
    Returned(Value),
    /// It threw, or what it returned cannot leave its realm.
    Failed(Failure),
    /// It never ran, because its matcher missed.
    Missed,
}

/// Something that guest code did.
#[derive(Debug, Clone)]
pub enum Act {
    /// It called `next`.
    Next {
        /// The run whose `next` it was.
        call: Id,
        /// The promise that it got.
        ticket: Ticket,
        /// The event that it passed.
        input: Value,
        /// The first tier that may hear it.
        floor: Tier,
    },
    /// It called a method of `$`.
    Api {
        /// The run whose `$` it was, or once that has ended the Mod's standing conversation.
        call: Id,
        /// The registration whose `$` it was, or `None` for a test, which plays the engine.
        caller: Option<HookId>,
        /// The promise that it got. A notification has none.
        ticket: Option<Ticket>,
        /// The method's event.
        event: EventId,
        /// Its input, or why that could not be read.
        input: Result<Value, String>,
    },
    /// A streaming hook has made a chunk, or is about to start, and waits until more is wanted.
    Offer {
        /// The run.
        call: Id,
        /// The promise that it waits for.
        ticket: Ticket,
        /// The chunk.
        chunk: Option<Value>,
    },
    /// It wants the next chunk of the stream whose result this promise is.
    Pull(Id, Ticket),
    /// It no longer wants what this promise stands for.
    Withdraw(Id, Ticket),
    /// It wants this promise resolved at this time.
    Sleep(Id, Ticket, Time),
    /// It ended a run.
    Finish {
        /// The run.
        call: Id,
        /// How.
        finish: Finish,
    },
    /// It gave the thread back. This comes after the slice's other acts.
    SliceEnded {
        /// As in the delivery that began the slice.
        payer: Payer,
        /// How long it ran.
        spent: Duration,
        /// What it ran out of, if it had to be stopped.
        exhausted: Option<Resource>,
    },
}

/// What guest code can run out of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    /// Its budget.
    Time,
    /// Its heap.
    Memory,
}

impl Act {
    /// The conversation that must hear of it.
    pub fn conversation(&self) -> ConversationId {
        match self {
            Self::Next { call, .. }
            | Self::Api { call, .. }
            | Self::Finish { call, .. }
            | Self::Offer { call, .. }
            | Self::Pull(call, _)
            | Self::Withdraw(call, _)
            | Self::Sleep(call, ..) => call.conversation(),
            Self::SliceEnded { payer, .. } => payer.layer.conversation(),
        }
    }
}

/// An event that has reached the end of its chain, for the host's side to serve.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    /// The kind of event.
    pub event: EventId,
    /// The event as the last hook passed it on.
    pub input: Value,
    /// The Mod that raised it, or `None` for the engine.
    pub origin: Option<ModIndex>,
    /// The Mods that changed it on the way, outermost first.
    pub rewritten_by: Vec<ModIndex>,
}

/// What became of a layer that failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Handling {
    /// One of the Mod's catches answered.
    Caught,
    /// The event went on as if the Mod were not there.
    Skipped,
    /// The Mod had already called `next`, and that result was used.
    Kept,
    /// The event is a gate or the Mod is `required`, so the event was refused.
    Refused,
}

/// One line of a conversation's transcript.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// A Mod's name, or `host`, `registry`, `scheduler` or `clock`.
    pub from: String,
    /// The same.
    pub to: String,
    /// The event, answer or order.
    pub message: String,
    /// How many plugins and calls lie above it.
    pub depth: usize,
    /// For an event that a plugin passes on: the fields that it has changed, as JSON.
    pub changes: Option<String>,
    /// For an answer: how long it took.
    pub took: Option<Duration>,
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} -> {}: {}", self.from, self.to, self.message)
    }
}

/// A message to the host's side.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Report {
    /// Serve this, and give the result to [`Chain::reply`](super::Chain::reply).
    Ask(Id, Request),
    /// Reply with a list of the Mods that may see the content of this call, by their places.
    WhoMaySee(Id, Request),
    /// Nobody waits for that reply any more.
    Withdraw(Id),
    /// Give the next chunk of that reply to [`Chain::supply`](super::Chain::supply).
    Pull(Id),
    /// The chunk of the root that [`Chain::pull`](super::Chain::pull) asked for.
    Chunk(Value),
    /// Serve this. No reply is needed.
    Notify(Request),
    /// A hook has given this answer to a Mod's call, and the user is to see it.
    Answered(Request, Value),
    /// The notification of this name was not sent, for this reason.
    Dropped(ModIndex, String, String),
    /// A Mod's layer failed, on the event of this name.
    Failed(ModIndex, String, Failure, Handling),
    /// A line of the transcript, if one was asked for.
    Step(Step),
    /// The root has its outcome. This comes exactly once, and only calls that have outlived their hook can follow it.
    Settled(Outcome),
}

/// What a chain wants done.
#[derive(Debug)]
pub enum Output {
    /// Send this to a Mod.
    Deliver(ModIndex, Delivery),
    /// Send this to the host's side.
    Report(Report),
}
