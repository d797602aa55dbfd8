//! The bytes that have been sent to the worker, and that it has not read yet.
//!
//! Whoever is about to add much waits for room first. A busy worker therefore slows its callers and
//! its services down, and never makes the queue grow without bound.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use tokio::sync::Notify;

const MOST_BYTES: usize = 16 << 20;
/// The worker is asked to confirm each time that this much has been sent.
pub const MARK_EVERY: usize = 1 << 20;

#[derive(Default)]
pub struct Backlog {
    bytes: AtomicUsize,
    shrunk: Notify,
}

impl Backlog {
    pub(super) fn add(&self, bytes: usize) {
        self.bytes.fetch_add(bytes, Release);
    }

    pub(super) fn remove(&self, bytes: usize) {
        let _ = self.bytes.try_update(AcqRel, Acquire, |held| Some(held.saturating_sub(bytes)));
        self.shrunk.notify_waiters();
    }

    fn is_full(&self) -> bool {
        self.bytes.load(Acquire) >= MOST_BYTES
    }

    pub async fn room(&self) {
        while self.is_full() {
            let shrunk = self.shrunk.notified();
            if self.is_full() {
                shrunk.await;
            }
        }
    }
}
