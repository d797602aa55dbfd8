//! Runs Mods, JavaScript and TypeScript plugins written to Claude Code's Mod API, inside any agent.
//!
//! ```
//! # futures::executor::block_on(async {
//! use modrail::{Engine, Isolation};
//!
//! let engine = Engine::new(Isolation::Thread)?;
//! # let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/hello-mod");
//! let session = engine.session().plugin_dir(folder).start().await?;
//! assert!(session.command("hello", "world").await?.text.starts_with("Hello, world!"));
//! session.shutdown().await;
//! # Ok::<(), modrail::Error>(()) }).unwrap();
//! ```
//!
//! An [`Engine`] owns the threads, so every handle works under any executor. A [`Session`] is one
//! set of loaded Mods. Wrap the agent's tools with [`Session::run_tool`] or [`Session::tool_call`],
//! and show the user what [`Session::notices`] gives. Dropping a future cancels its work.
//!
//! The library never prints, and installs no global handler. Guest code never runs on the host's
//! threads or on the control thread.

#![forbid(clippy::print_stdout, clippy::print_stderr)]

/// Declares actix messages that need no reply. Replies are messages of their own.
macro_rules! messages {
    ($($name:ty),*) => { $(impl actix::Message for $name { type Result = (); })* };
}

mod activation;
pub mod authoring;
mod builder;
mod command;
mod control;
mod engine;
mod error;
mod link;
mod notice;
mod process;
mod raise;
#[cfg(feature = "services")]
pub mod services;
mod session;
mod tool;
mod worker;

pub use modrail_bus::catalogue::{Catalogue, End, Kind, Row, Wait};
pub use modrail_bus::chain::{Handling, Step};
pub use modrail_bus::commands::Command;
pub use modrail_bus::failure::{Cause, Failure, Place};
pub use modrail_bus::hooks::Tier;
pub use modrail_bus::profile::{Limits, Profile, Rules, SourceLimits, ToolLane};
pub use modrail_bus::tool::{Fate, ToolAlias, Verdict};
pub use modrail_bus::value::InexactInteger;
pub use modrail_compiler::{Grants, LoadError, LoadStage, Plugin, Scope, Settings, SettingsError};
pub use tokio_util::sync::CancellationToken;

pub use self::activation::{Activation, Consent, Gate};
pub use self::builder::SessionBuilder;
pub use self::command::{CommandOutput, CommandRun};
pub use self::control::services::{Call, Chunks};
pub use self::engine::{Engine, Isolation};
pub use self::error::{Error, Loss};
pub use self::notice::{LogLevel, Notice, Notices};
pub use self::process::run_worker_if_asked;
pub use self::session::Session;
pub use self::tool::{
    Attempt, AttemptRecord, ModTool, Replacement, ToolCall, ToolOutcome, ToolOutput, ToolRequest,
    ToolResult,
};

/// Entry points for the fuzz targets. They are no part of the API.
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
