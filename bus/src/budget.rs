//! The sum of a plugin's own time in one layer.
//!
//! Two things are charged: the slices in which its code runs, and the time in which it is idle with
//! nothing to wait for. Waiting for `next`, for `$`, or for its turn on the thread is free, so that
//! no Mod can use up another's time by keeping the thread busy before that Mod has begun.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::Time;

/// A layer's budget. The chain keeps the sum, and a realm reads it while guest code runs.
///
/// Both are on one thread. The fields are atomic only because actor messages must be `Send`.
#[derive(Debug)]
pub struct Budget {
    limit: Duration,
    spent_nanos: AtomicU64,
    idle_since_nanos: AtomicU64,
    holds: AtomicU64,
}

fn nanos(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}

impl Budget {
    /// A budget that starts running at `now`.
    pub fn new(limit: Duration, now: Time) -> Self {
        Self { limit, spent_nanos: 0.into(), idle_since_nanos: nanos(now).into(), holds: 0.into() }
    }

    /// The whole allowance.
    pub fn limit(&self) -> Duration {
        self.limit
    }

    fn idle_time(&self, now: Time) -> Duration {
        match self.holds.load(Relaxed) {
            0 => now.saturating_sub(Duration::from_nanos(self.idle_since_nanos.load(Relaxed))),
            _ => Duration::ZERO,
        }
    }

    /// What is left at `now`, not counting a slice that is still running.
    pub fn remaining(&self, now: Time) -> Duration {
        let spent = Duration::from_nanos(self.spent_nanos.load(Relaxed));
        self.limit.saturating_sub(spent + self.idle_time(now))
    }

    /// When the budget runs out, if it is running.
    pub fn deadline(&self, now: Time) -> Option<Time> {
        (self.holds.load(Relaxed) == 0).then(|| now.saturating_add(self.remaining(now)))
    }

    /// Charges a slice of guest code.
    pub(crate) fn charge(&self, time: Duration) {
        self.spent_nanos.store(self.spent_nanos.load(Relaxed).saturating_add(nanos(time)), Relaxed);
    }

    /// Stops the clock until a matching [`Self::release`].
    pub fn hold(&self, now: Time) {
        self.charge(self.idle_time(now));
        self.holds.store(self.holds.load(Relaxed) + 1, Relaxed);
    }

    /// Ends one hold.
    pub fn release(&self, now: Time) {
        self.holds.store(self.holds.load(Relaxed).saturating_sub(1), Relaxed);
        self.idle_since_nanos.store(nanos(now), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_waits_are_free_and_the_rest_adds_up() {
        let at = Duration::from_secs;
        let budget = Budget::new(at(10), at(100));
        budget.hold(at(101));
        budget.hold(at(105));
        budget.release(at(120));
        assert_eq!((budget.remaining(at(130)), budget.deadline(at(130))), (at(9), None));
        budget.charge(at(2));
        budget.release(at(140));
        assert_eq!((budget.remaining(at(143)), budget.deadline(at(143))), (at(4), Some(at(147))));
    }
}
