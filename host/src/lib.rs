//! Runs Mods, JavaScript and TypeScript plugins written to Claude Code's Mod API, inside any agent.
//!
//! ```
//! # futures::executor::block_on(async {
//! use modrail::{Isolation, Mods, Standard, Tool, ToolRequest, ToolResponse};
//! use serde_json::json;
//!
//! # let guard = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/shell-guard");
//! # let home = tempfile::tempdir().unwrap();
//! let shell = Tool::new("shell").standard(Standard::Bash).argument("line", "command");
//! let builder = Mods::builder().isolation(Isolation::Thread).plugin_dir(guard).tool(shell);
//! # let builder = builder.home(home.path());
//! let mods = builder.start().await?;
//! let request = ToolRequest::new("1", "shell", json!({ "line": "git push --force" }));
//! let report = mods.run_tool(request, |_| async { ToolResponse::text("pushed") }).await;
//! assert!(report.is_error && report.text.contains("shell-guard"));
//! mods.shutdown().await;
//! # Ok::<(), modrail::Error>(()) }).unwrap();
//! ```
//!
//! [`Mods`] is the host layer: it starts from a [`Config`], and raises the events that published
//! Mods expect as an agent goes through a [`Turn`]. Beneath it, a [`Session`] is one set of loaded
//! Mods with no events but those that its host raises. An [`Engine`] owns the threads, so every
//! handle works under any executor. Dropping a future cancels its work.
//!
//! The library never prints, and installs no global handler. Guest code never runs on the host's
//! threads or on the control thread.

#![forbid(clippy::print_stdout, clippy::print_stderr)]

mod activation;
pub mod authoring;
mod builder;
mod command;
#[cfg(feature = "services")]
mod config;
mod engine;
#[cfg(feature = "services")]
pub mod home;
#[cfg(feature = "services")]
mod mods;
mod notices;
mod raise;
#[cfg(feature = "services")]
pub mod services;
mod session;
mod tool;

/// ```
/// # let engine = modrail::Engine::new(modrail::Isolation::Thread).unwrap();
/// let builder = engine.session().serve("process.spawn", |call| async move {
///     call.chunks.send(&serde_json::json!({ "stream": "stdout", "text": "hello" })).await?;
///     Ok(serde_json::json!({ "code": 0, "signal": null }))
/// });
/// ```
pub use modrail_actors::control::services::Chunks;
pub use modrail_actors::control::services::{Call, ChunkError};
pub use modrail_actors::error::{Error, Loss, ModelError};
pub use modrail_actors::notice::{Gate, LogLevel, Notice};
pub use modrail_actors::runtime::Isolation;
pub use modrail_actors::{keep_freed_memory, run_worker_if_asked};
pub use modrail_bus::catalogue::{AnswerRule, Catalogue, End, EventId, Kind, Pinned, Row, Wait};
pub use modrail_bus::chain::{Handling, Step};
pub use modrail_bus::commands::Command;
pub use modrail_bus::failure::{Cause, Failure, Place};
pub use modrail_bus::hooks::Tier;
pub use modrail_bus::profile::{Limits, Profile, Rules, SourceLimits, ToolLane};
pub use modrail_bus::shape::{BadShape, Shape};
pub use modrail_bus::tool::{Fate, Parameter, Standard, ToolAlias, Verdict};
pub use modrail_bus::value::{Branch, Field, InexactInteger, TooDeep, Value};
pub use modrail_compiler::{Grants, LoadError, LoadStage, Plugin, Scope, Settings, SettingsError};
pub use tokio_util::sync::CancellationToken;

pub use self::activation::{Activation, Consent};
pub use self::builder::SessionBuilder;
pub use self::command::{CommandOutput, CommandRun};
#[cfg(feature = "services")]
pub use self::config::*;
pub use self::engine::Engine;
#[cfg(feature = "services")]
pub use self::mods::*;
pub use self::notices::Notices;
pub use self::session::Session;
pub use self::tool::{
    Attempt, AttemptRecord, Cancellation, ModTool, Replacement, ToolCall, ToolOutcome, ToolOutput,
    ToolRequest, ToolResult,
};
