//! The few words that both ends of the link must read while guest code has the worker's thread.
//!
//! For a child process they are a shared page. Whatever the worker writes there is only a hint: it
//! can change which Mod an error names, and can delay a kill by no more than a root limit.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use modrail_bus::chain::ConversationId;
use modrail_bus::{ModIndex, Time};

/// A worker's status on the heap, or in a shared page.
#[derive(Clone)]
pub struct SharedStatus(pub Arc<dyn AsRef<WorkerStatus> + Send + Sync>);

impl Default for SharedStatus {
    fn default() -> Self {
        Self(Arc::new(WorkerStatus::default()))
    }
}

impl std::ops::Deref for SharedStatus {
    type Target = WorkerStatus;

    fn deref(&self) -> &WorkerStatus {
        (*self.0).as_ref()
    }
}

const CANCEL_SLOTS: usize = 64;

/// What a worker is doing, and what it must stop doing. All zeroes is a valid, idle status.
#[derive(Debug, Default)]
#[repr(C)]
pub struct WorkerStatus {
    // Written by the worker. Ids are stored plus one, so that zero means none.
    running_mod: AtomicU64,
    running_conversation: AtomicU64,
    slices: AtomicU64,
    polls: AtomicU64,
    progress: AtomicU64,
    next_alarm: AtomicU64,
    // Written by the control thread.
    sent: AtomicU64,
    is_closed: AtomicU64,
    cancelled: [[AtomicU64; 8]; CANCEL_SLOTS / 8],
    // Written by both.
    manual_nanos: AtomicU64,
}

fn bump(counter: &AtomicU64) {
    counter.store(counter.load(Relaxed).wrapping_add(1), Release);
}

fn mark(conversation: ConversationId) -> u64 {
    u64::from(conversation.0) + 1
}

fn nanos(time: Time) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}

impl AsRef<Self> for WorkerStatus {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl WorkerStatus {
    /// Shows that a Mod's code has the thread.
    pub fn begin_slice(&self, plugin: ModIndex, conversation: Option<ConversationId>) {
        bump(&self.slices);
        self.note_progress();
        self.running_conversation.store(conversation.map_or(0, mark), Relaxed);
        self.running_mod.store(plugin as u64 + 1, Release);
    }

    /// Shows that no guest code has the thread.
    pub fn end_slice(&self) {
        self.running_mod.store(0, Release);
    }

    /// The Mod whose code has the thread, and a number that differs for each slice.
    pub fn running(&self) -> Option<(ModIndex, u64)> {
        let plugin = self.running_mod.load(Acquire).checked_sub(1)?;
        Some((usize::try_from(plugin).ok()?, self.slices.load(Acquire)))
    }

    /// Whether the code that has the thread is running for this conversation.
    pub fn is_running(&self, conversation: ConversationId) -> bool {
        self.running().is_some() && self.running_conversation.load(Relaxed) == mark(conversation)
    }

    /// Shows that running code can still be interrupted.
    pub fn note_poll(&self) {
        bump(&self.polls);
    }

    /// How often running code has looked whether it must stop.
    pub fn polls(&self) -> u64 {
        self.polls.load(Acquire)
    }

    /// Shows that the worker has read a message or begun a slice.
    pub fn note_progress(&self) {
        bump(&self.progress);
    }

    /// How many messages the worker has read, and slices it has begun.
    pub fn progress(&self) -> u64 {
        self.progress.load(Acquire)
    }

    /// Shows when an idle worker will next wake by itself.
    pub fn set_next_alarm(&self, time: Option<Time>) {
        self.next_alarm.store(time.map_or(0, |time| nanos(time).saturating_add(1)), Release);
    }

    /// When an idle worker will next wake by itself.
    pub fn next_alarm(&self) -> Option<Time> {
        self.next_alarm.load(Acquire).checked_sub(1).map(Duration::from_nanos)
    }

    /// Lets a busy worker learn of new messages without a system call.
    pub fn note_sent(&self) {
        bump(&self.sent);
    }

    /// How many messages the control thread has sent.
    pub fn sent(&self) -> u64 {
        self.sent.load(Acquire)
    }

    /// Stops all guest code, now and from now on.
    pub fn close(&self) {
        self.is_closed.store(1, Release);
    }

    /// Whether the session has ended.
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Acquire) != 0
    }

    fn cancel_slot(&self, conversation: ConversationId) -> &AtomicU64 {
        &self.cancelled.as_flattened()[conversation.0 as usize % CANCEL_SLOTS]
    }

    /// Stops a conversation's code ahead of the message that says so. A later call may take the slot.
    pub fn cancel(&self, conversation: ConversationId) {
        self.cancel_slot(conversation).store(mark(conversation), Release);
    }

    /// Whether a conversation's code must stop.
    pub fn is_cancelled(&self, conversation: ConversationId) -> bool {
        self.cancel_slot(conversation).load(Acquire) == mark(conversation)
    }
}

/// A session's time: real, or moved by hand.
#[derive(Clone)]
pub enum Clock {
    /// The time since this instant.
    Real(Instant),
    /// The time that is kept in the status, so that both ends of the link can move it.
    Manual(SharedStatus),
}

impl Clock {
    /// A clock that starts at zero.
    pub fn new(is_manual: bool, status: &SharedStatus) -> Self {
        if is_manual { Self::Manual(status.clone()) } else { Self::Real(Instant::now()) }
    }

    /// The time since the session began.
    pub fn now(&self) -> Time {
        match self {
            Self::Real(start) => start.elapsed(),
            Self::Manual(status) => Duration::from_nanos(status.manual_nanos.load(Acquire)),
        }
    }

    /// Whether it is moved by hand.
    pub fn is_manual(&self) -> bool {
        matches!(self, Self::Manual(_))
    }

    /// Moves a manual clock on to `time`. A real one cannot be moved.
    pub fn advance_to(&self, time: Time) {
        if let Self::Manual(status) = self {
            status.manual_nanos.fetch_max(nanos(time), Release);
        }
    }
}
