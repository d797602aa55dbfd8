//! The bounded queue that holds a session's notices until the host reads them.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use modrail_bus::chain::Step;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::notice::Notice;

/// Logs and problems have separate room, so that a flood of logs cannot hide a failed guard.
/// Logs have room for the most that one dispatch can log in ASCII.
const ROOM: [usize; 2] = [48 << 20, 4 << 20];
const OVERHEAD: usize = 512;

impl Notice {
    /// Which room it takes, and how much.
    fn cost(&self) -> (usize, usize) {
        match self {
            Self::Log { text, .. }
            | Self::Status { text, .. }
            | Self::Toast { text, .. }
            | Self::CommandOutput { text, .. }
            | Self::Invalidated(text)
            | Self::Step(Step { message: text, .. }) => (0, OVERHEAD + text.len()),
            Self::CallDropped { event, reason, .. } => (0, OVERHEAD + event.len() + reason.len()),
            Self::Ungranted { grant, .. } => (0, OVERHEAD + grant.to_string().len()),
            Self::HookFailed { event, failure, .. } => {
                let stack = failure.stack.iter().map(|place| size_of_val(place) + place.file.len());
                (1, OVERHEAD + event.len() + failure.message.len() + stack.sum::<usize>())
            }
            other => (1, OVERHEAD + other.to_string().len()),
        }
    }
}

#[derive(Default)]
struct Queue {
    notices: VecDeque<Notice>,
    used: [usize; 2],
    lost: u64,
    /// Hashes of the notices that come only once.
    told: std::collections::HashSet<u64>,
    is_closed: bool,
}

/// The bounded queue of a session's notices.
#[derive(Clone, Default)]
pub struct NoticeQueue(Arc<(Mutex<Queue>, Notify)>);

impl NoticeQueue {
    /// The next notice, if one is waiting.
    pub fn try_next(&self) -> Option<Notice> {
        let mut queue = self.0.0.lock();
        let Some(notice) = queue.notices.pop_front() else {
            return (queue.lost > 0).then(|| Notice::Overflowed(std::mem::take(&mut queue.lost)));
        };
        let (room, cost) = notice.cost();
        queue.used[room] -= cost;
        Some(notice)
    }

    /// Waits for the next notice. Gives `None` once the session has ended and all have been read.
    pub async fn next(&self) -> Option<Notice> {
        loop {
            let changed = self.0.1.notified();
            let is_closed = self.0.0.lock().is_closed;
            match self.try_next() {
                None if !is_closed => changed.await,
                notice => return notice,
            }
        }
    }

    pub fn push(&self, notice: Notice) {
        let (room, cost) = notice.cost();
        let mut queue = self.0.0.lock();
        if queue.used[room] + cost > ROOM[room] {
            queue.lost += 1;
        } else {
            queue.used[room] += cost;
            queue.notices.push_back(notice);
        }
        drop(queue);
        self.0.1.notify_waiters();
    }

    /// Adds a notice unless it has been given before. Only the first 4,096 different ones are given.
    pub fn push_once(&self, notice: Notice) {
        let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, notice.to_string());
        let mut queue = self.0.0.lock();
        if queue.told.len() < 4096 && queue.told.insert(hash) {
            drop(queue);
            self.push(notice);
        }
    }

    pub(crate) fn close(&self) {
        self.0.0.lock().is_closed = true;
        self.0.1.notify_waiters();
    }
}

impl fmt::Debug for NoticeQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NoticeQueue({} waiting)", self.0.0.lock().notices.len())
    }
}

#[cfg(test)]
mod tests {
    use modrail_bus::chain::Handling;
    use modrail_bus::failure::Failure;

    use super::*;
    use crate::notice::LogLevel;

    #[test]
    fn unread_logs_are_bounded_and_cannot_crowd_out_a_failure() {
        let notices = NoticeQueue::default();
        let log =
            Notice::Log { plugin: "a".into(), text: "x".repeat(10_000), level: LogLevel::Debug };
        (0..10_000).for_each(|_| notices.push(log.clone()));
        let failed = Notice::HookFailed {
            plugin: "guard".into(),
            event: "tool.call".into(),
            failure: Failure::threw("boom"),
            handling: Handling::Skipped,
        };
        notices.push(failed.clone());
        let read: Vec<_> = std::iter::from_fn(|| notices.try_next()).collect();
        let kept = read.len() - 2;
        assert!((4096..5000).contains(&kept), "{kept}");
        assert_eq!(read[kept..], [failed, Notice::Overflowed(10_000 - kept as u64)]);
    }
}
