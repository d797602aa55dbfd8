//! What a session tells its host on the side.

use std::fmt;

use modrail_bus::chain::{Handling, Step};
use modrail_bus::failure::{Failure, Place};
use modrail_compiler::{Grants, LoadError};

use crate::error::Error;

/// Where a Mod meant a log to go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogLevel {
    /// To the user.
    Transcript,
    /// To whoever is debugging.
    Debug,
}

/// What keeps Mods from running.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gate {
    /// `Activation::is_safe_mode`.
    SafeMode,
    /// `Activation::is_bare`.
    Bare,
    /// The setting `disableAllHooks`.
    AllHooksDisabled,
    /// `Activation::is_unsupported_entry_point`.
    UnsupportedEntryPoint,
    /// The setting `experimental.mods` is not on.
    NotOptedIn,
    /// `Activation::is_trusted` is false.
    UntrustedWorkspace,
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SafeMode => "safe mode is on",
            Self::Bare => "bare mode is on",
            Self::AllHooksDisabled => "disableAllHooks is set",
            Self::UnsupportedEntryPoint => "this entry point does not run Mods",
            Self::NotOptedIn => "experimental.mods is not set to true",
            Self::UntrustedWorkspace => "the workspace is not trusted",
        })
    }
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
    /// A Mod has set its status line, which takes the place of its last one.
    Status {
        /// The Mod.
        plugin: String,
        /// The text. If it is empty, the Mod has taken its line away.
        text: String,
    },
    /// A Mod has a passing message for the user.
    Toast {
        /// The Mod.
        plugin: String,
        /// The method that it called: `toast`, `notice` or `notify`.
        kind: String,
        /// The text.
        text: String,
    },
    /// A Mod has run a command, and another hook has answered it.
    CommandOutput {
        /// The Mod that ran it.
        plugin: String,
        /// The command.
        command: String,
        /// The answer.
        text: String,
    },
    /// A Mod has submitted a prompt or a command, for the host to take with `Mods::next_queued`.
    Queued,
    /// A Mod has ended a turn before the model had finished. The text says which, and why.
    TurnStopped(String),
    /// Some of a Mod will do nothing in this host. This comes once, at the start.
    Inactive {
        /// The Mod.
        plugin: String,
        /// Its hooks that will never fire.
        hooks: Vec<String>,
        /// The methods of `$` that it calls, and that are not served.
        methods: Vec<String>,
    },
    /// A hook's answer has a field that has no effect here.
    AnswerIgnored {
        /// The last Mod that changed the answer.
        plugin: String,
        /// The event.
        event: String,
        /// The field.
        field: String,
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
    /// This Mod used up its background time or its heap outside any
    /// hook, and lost its timers.
    BackgroundStopped(String),
    /// A promise has rejected, and nothing has handled that. This comes once for each failure.
    UnhandledRejection {
        /// The Mod.
        plugin: String,
        /// What it rejected with.
        failure: Failure,
    },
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
    /// A line of the transcript that `SessionBuilder::trace` asks for.
    Step(Step),
    /// This many notices were lost, since the queue was full.
    Overflowed(u64),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Log { plugin, text, .. }
            | Self::Status { plugin, text }
            | Self::Toast { plugin, text, .. } => write!(f, "{plugin}: {text}"),
            Self::CommandOutput { plugin, command, text } => {
                write!(f, "{plugin} ran /{command}: {text}")
            }
            Self::Queued => f.write_str("a Mod has submitted a prompt"),
            Self::Inactive { plugin, hooks, methods } => {
                let never_raised = format!("never raises {}", hooks.join(", "));
                let not_served = format!("does not serve $.{}", methods.join(", $."));
                let lacks = match (hooks.is_empty(), methods.is_empty()) {
                    (false, false) => format!("{never_raised}, and {not_served}"),
                    (false, true) => never_raised,
                    (true, _) => not_served,
                };
                write!(f, "part of {plugin} is inactive, since this host {lacks}")
            }
            Self::AnswerIgnored { plugin, event, field } => {
                write!(f, "{plugin} answered {event} with `{field}`, which has no effect here")
            }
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
            Self::UnhandledRejection { plugin, failure } => {
                write!(f, "{plugin} has a rejection that nothing handles: {failure}")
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
            Self::WithoutEffect(why) | Self::TurnStopped(why) => f.write_str(why),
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
