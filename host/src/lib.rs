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

mod activation;
pub mod authoring;
mod builder;
mod command;
mod engine;
mod notices;
mod raise;
#[cfg(feature = "services")]
pub mod services;
mod session;
mod tool;

pub use modrail_actors::control::services::{Call, Chunks};
pub use modrail_actors::error::{Error, Loss};
pub use modrail_actors::notice::{Gate, LogLevel, Notice};
pub use modrail_actors::run_worker_if_asked;
pub use modrail_actors::runtime::Isolation;
pub use modrail_bus::catalogue::{Catalogue, End, EventId, Kind, Pinned, Row, Wait};
pub use modrail_bus::chain::{Handling, Step};
pub use modrail_bus::commands::Command;
pub use modrail_bus::failure::{Cause, Failure, Place};
pub use modrail_bus::hooks::Tier;
pub use modrail_bus::profile::{Limits, Profile, Rules, SourceLimits, ToolLane};
pub use modrail_bus::shape::{BadShape, Shape};
pub use modrail_bus::tool::{Fate, ToolAlias, Verdict};
pub use modrail_bus::value::{Branch, Field, InexactInteger, TooDeep, Value};
pub use modrail_compiler::{Grants, LoadError, LoadStage, Plugin, Scope, Settings, SettingsError};
pub use tokio_util::sync::CancellationToken;

pub use self::activation::{Activation, Consent};
pub use self::builder::SessionBuilder;
pub use self::command::{CommandOutput, CommandRun};
pub use self::engine::Engine;
pub use self::notices::Notices;
pub use self::session::Session;
pub use self::tool::{
    Attempt, AttemptRecord, ModTool, Replacement, ToolCall, ToolOutcome, ToolOutput, ToolRequest,
    ToolResult,
};
