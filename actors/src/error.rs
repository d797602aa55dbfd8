//! Why a session could not start, or a dispatch did not give an answer.

use std::time::Duration;

use modrail_bus::failure::Failure;
use modrail_compiler::LoadError;

/// Unless the event is a gate, a Mod that merely misbehaves causes no error: it is skipped, and a
/// notice says so.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A plugin cannot load, and is not marked `optional`.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// `Isolation::Process` was chosen, but `main` cannot be a worker.
    #[error(
        "Isolation::Process needs `modrail::run_worker_if_asked();` as the first line of main; without it, use Isolation::ProcessAt with a modrail binary"
    )]
    NoWorkerEntry,
    /// The settings cannot be used.
    #[error(transparent)]
    Settings(#[from] modrail_compiler::SettingsError),
    /// The configuration of the session cannot be used. The text says which part, and why.
    #[error("{0}")]
    Config(String),
    /// The host's request to its model failed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The system refused a thread or a process.
    #[error("the Mod worker cannot be started: {0}")]
    CannotStart(String),
    /// Loading and `session.start` took too long together.
    #[error("start-up took more than {limit:?}{}; look for a huge source file, or a session.start hook that never answers", running(.plugin))]
    StartUpTimedOut {
        /// The limit.
        limit: Duration,
        /// The Mod whose code was running, if any.
        plugin: Option<String>,
    },
    /// A dispatch passed its root limit, and was cancelled. The session goes on.
    #[error("{event} took more than {limit:?} and was cancelled")]
    TimedOut {
        /// The event.
        event: String,
        /// The limit.
        limit: Duration,
    },
    /// The host cancelled it. The session goes on.
    #[error("cancelled")]
    Cancelled,
    /// The chain rejected the event, as it does when no hook answers a command.
    #[error("{0}")]
    Rejected(Failure),
    /// A Mod that is marked `required` failed, so the event was refused.
    #[error("{message}")]
    RequiredModFailed {
        /// The Mod.
        plugin: String,
        /// What it did, and where.
        message: String,
    },
    /// A hook failed on an event that decides what runs or what reaches the model, so that event
    /// was refused.
    #[error("{plugin} failed on {event}, which was therefore refused: {failure}; {}", way_on(.plugin))]
    GateClosed {
        /// The Mod.
        plugin: String,
        /// The event.
        event: String,
        /// What it did, and where.
        failure: Failure,
    },
    /// The input cannot be shown to hooks, so it was refused rather than let through unseen.
    #[error("{event} was refused: {reason}")]
    BadInput {
        /// The event.
        event: String,
        /// The limit or rule that it breaks.
        reason: String,
    },
    /// No Mod has registered this command.
    #[error("there is no command /{0}")]
    UnknownCommand(String),
    /// The settings disable this command.
    #[error("/{0} is disabled by slashCommands.disabled in the settings")]
    DisabledCommand(String),
    /// This plugin is no longer the enabled installation that was loaded.
    #[error(
        "{0} has been changed, disabled or removed since this session began; start a new session"
    )]
    PluginChanged(String),
    /// The session has made all the tool calls that it may make.
    #[error("the limit of {0} tool calls has been reached")]
    ToolCallLimit(u64),
    /// The worker is gone, and the session with it. Start a new one.
    #[error("the Mod worker {loss}{}", running(.plugin))]
    WorkerLost {
        /// What happened to it.
        loss: Loss,
        /// The Mod whose code was running, if any.
        plugin: Option<String>,
    },
    /// An actor panicked, which is a fault of modrail. The session has ended.
    #[error("modrail failed internally: {0}")]
    Internal(String),
    /// The session has been shut down.
    #[error("the session has ended")]
    Closed,
}

/// Why a request to the model failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ModelError {
    /// The HTTP status, if there was an answer.
    pub status: Option<u16>,
    /// What went wrong.
    pub message: String,
}

impl ModelError {
    /// An error that has no status.
    pub fn new(message: impl ToString) -> Self {
        Self { status: None, message: message.to_string() }
    }

    /// Adds the HTTP status.
    #[must_use]
    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// What Mods read as the kind of error.
    pub fn kind(&self) -> &'static str {
        match self.status {
            Some(401 | 403) => "authentication_failed",
            Some(402) => "billing_error",
            Some(404) => "model_not_found",
            Some(429) => "rate_limit",
            Some(503 | 529) => "overloaded",
            Some(400..500) => "invalid_request",
            Some(500..) => "server_error",
            _ => "unknown",
        }
    }
}

fn way_on(plugin: &str) -> String {
    format!("mend that, or set pluginConfigs.{plugin}.optional to skip the Mod when it fails")
}

impl Error {
    /// What to tell a model in place of a result that the Mods could not check. It leaves out the
    /// Mod's own message, which may quote that result.
    pub fn withheld_result(&self) -> String {
        let cause = match self {
            Self::GateClosed { plugin, failure, .. } => {
                format!(
                    "{plugin} {} while it checked it; {}",
                    failure.cause.summary(),
                    way_on(plugin)
                )
            }
            Self::RequiredModFailed { plugin, .. } => {
                format!("the required Mod {plugin} failed while it checked it")
            }
            other => format!("the call failed: {other}"),
        };
        format!("The result was withheld, since {cause}")
    }
}

/// How a worker was lost.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Loss {
    /// It did not acknowledge a cancellation within this time.
    #[error("was stopped, since it did not acknowledge a cancellation within {0:?}")]
    IgnoredCancellation(Duration),
    /// Guest code ran on past this limit, and could not be interrupted.
    #[error("was stopped, since guest code could not be interrupted after {0:?}")]
    Stuck(Duration),
    /// It ended by itself, or something else killed it.
    #[error("died ({0})")]
    Died(String),
    /// It sent something that no honest worker sends.
    #[error("was stopped, since it broke the protocol ({0})")]
    Protocol(String),
}

fn running(plugin: &Option<String>) -> String {
    plugin.as_ref().map(|plugin| format!(", while {plugin} was running")).unwrap_or_default()
}

pub(crate) fn panic_message(panic: &(dyn std::any::Any + Send)) -> String {
    let text = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    text.unwrap_or("a panic without a message").to_owned()
}
