//! What a session tells its host on the side, and the bounded queue that holds it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use modrail_bus::chain::{Handling, Step};
use modrail_bus::failure::{Failure, Place};
use modrail_compiler::{Grants, LoadError};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::activation::Gate;
use crate::error::Error;

/// Where a Mod meant a log to go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogLevel {
    /// To the user.
    Transcript,
    /// To whoever is debugging.
    Debug,
}

/// Something to show or record. Its text may come from a Mod, so escape it for wherever it goes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// A Mod called `$.ui.log`.
    Log {
        /// The Mod that made the call, whoever rewrote it.
        plugin: String,
        /// The text.
        text: String,
        /// Where it should go.
        level: LogLevel,
    },
    /// A hook failed.
    HookFailed {
        /// The Mod.
        plugin: String,
        /// The event.
        event: String,
        /// The cause, and the position in the author's source.
        failure: Failure,
        /// What happened to the event.
        handling: Handling,
    },
    /// A call that cannot fail, such as `$.ui.log`, was not made.
    CallDropped {
        /// The Mod that tried.
        plugin: String,
        /// The method.
        event: String,
        /// Why.
        reason: String,
    },
    /// What the host has of this event is out of date: a drawing for `ui.render`, the Mods' tools for
    /// `tool.list`, or their commands for `command.list`.
    Invalidated(String),
    /// This Mod used up its [background time](crate::Limits::background) or its heap outside any
    /// hook, and lost its timers.
    BackgroundStopped(String),
    /// An effect was refused. This comes once for each grant.
    Ungranted {
        /// The Mod that lacks the grant.
        plugin: String,
        /// The method.
        event: String,
        /// The least grant that would allow it.
        grant: Grants,
    },
    /// A hook hears other Mods' calls without their content, since its Mod lacks the grant for them.
    Concealed {
        /// The Mod that has the hook.
        plugin: String,
        /// The method.
        event: String,
    },
    /// The result of this tool was too large to show to its hooks, so the model did not get it.
    ResultWithheld(String),
    /// A setting or a plugin will do nothing. The text says which, and why.
    WithoutEffect(String),
    /// A matcher names only tools that this host does not have, so its hook can never run.
    UnknownTool {
        /// The Mod.
        plugin: String,
        /// Where `on` was called.
        place: Option<Place>,
    },
    /// An `optional` Mod could not load, and the session runs without it.
    ModLeftOut(LoadError),
    /// These Mods were not loaded, since a gate is shut.
    ModsOff {
        /// The gate.
        gate: Gate,
        /// The Mods' names, or their folders if they were not opened.
        plugins: Vec<String>,
    },
    /// The `session.end` hooks did not finish, so a Mod may not have saved its work.
    EndCutShort(Error),
    /// The worker process could not give up files, sockets and programs, for this reason.
    Unconfined(String),
    /// A line of the transcript that [`SessionBuilder::trace`](crate::SessionBuilder::trace) asks for.
    Step(Step),
    /// This many notices were lost, since the queue was full.
    Overflowed(u64),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Log { plugin, text, .. } => write!(f, "{plugin}: {text}"),
            Self::HookFailed { plugin, event, failure, handling } => {
                let outcome = match handling {
                    Handling::Caught => "its catch answered",
                    Handling::Skipped => "was skipped",
                    Handling::Kept => "the result from beneath it was kept",
                    Handling::Refused => "the event was refused",
                };
                write!(f, "{plugin} failed on {event} and {outcome}: {failure}")
            }
            Self::CallDropped { plugin, event, reason } => {
                write!(f, "{plugin} called $.{event}, which was dropped: {reason}")
            }
            Self::Invalidated(event) => write!(f, "{event} is out of date"),
            Self::BackgroundStopped(plugin) => write!(
                f,
                "{plugin} computed for too long or ran out of memory outside its hooks, so its timers and background calls were stopped"
            ),
            Self::Ungranted { plugin, event, grant } => write!(
                f,
                "{plugin} lacks a grant for $.{event}; to allow it, add {grant} to pluginConfigs.{plugin}.grants in your settings"
            ),
            Self::UnknownTool { plugin, place } => {
                let place = place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
                write!(
                    f,
                    "the hook of {plugin}{place} will never run, since this host has no tool that its matcher names"
                )
            }
            Self::ModLeftOut(error) => write!(f, "going on without an optional Mod: {error}"),
            Self::Concealed { plugin, event } => write!(
                f,
                "{plugin} hears other Mods' calls of $.{event} without their content, since it lacks the grant for them"
            ),
            Self::ResultWithheld(tool) => {
                write!(
                    f,
                    "a result of {tool} was withheld, since it is too large for Mods to check"
                )
            }
            Self::WithoutEffect(why) => f.write_str(why),
            Self::ModsOff { gate, plugins } => {
                write!(f, "Mods are off because {gate}, so {} did not load", plugins.join(", "))
            }
            Self::Unconfined(why) => {
                write!(f, "the Mod worker runs without a system call filter: {why}")
            }
            Self::EndCutShort(error) => write!(f, "the session.end hooks did not finish: {error}"),
            Self::Step(step) => step.fmt(f),
            Self::Overflowed(count) => {
                write!(f, "{count} notices were lost, since they were not read in time")
            }
        }
    }
}

/// Chatter and problems have separate room, so that a flood of logs cannot hide a failed guard.
/// Chatter has room for the most that one dispatch can log in ASCII.
const ROOM: [usize; 2] = [48 << 20, 4 << 20];
const OVERHEAD: usize = 512;

impl Notice {
    /// Which room it takes, and how much.
    fn cost(&self) -> (usize, usize) {
        match self {
            Self::Log { text, .. }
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

/// A session's notices, in order. Each goes to one reader.
///
/// The logs of a dispatch are here before its result is returned. Unread notices take at most
/// 52 MiB, and then [`Notice::Overflowed`] counts the ones that did not fit.
#[derive(Clone, Default)]
pub struct Notices(Arc<(Mutex<Queue>, Notify)>);

impl Notices {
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

    pub(crate) fn push(&self, notice: Notice) {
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

    /// Past some thousands of different ones, more would only be a flood.
    pub(crate) fn push_once(&self, notice: Notice) {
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

impl fmt::Debug for Notices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Notices({} waiting)", self.0.0.lock().notices.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unread_logs_are_bounded_and_cannot_crowd_out_a_failure() {
        let notices = Notices::default();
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
