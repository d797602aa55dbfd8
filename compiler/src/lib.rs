//! From plugin folders and settings to an ordered, loadable set of Mods.
//!
//! This crate never runs guest code, and never reads outside a plugin's folder on its behalf. It
//! works in two steps. [`plan`] reads manifests only, so a host can run it. [`compile_all`] parses
//! the authors' sources, so it runs inside the worker, which can be cancelled.

#![forbid(unsafe_code, clippy::print_stdout, clippy::print_stderr)]

mod cache;
mod dependencies;
mod error;
mod grants;
mod graph;
mod manifest;
mod options;
mod plan;
mod plugin;
mod pool;
mod reader;
mod settings;
mod subject;
#[cfg(feature = "swc")]
mod swc;
mod text;

pub use self::error::{LoadError, LoadStage};
pub use self::grants::Grants;
pub use self::graph::{ErasedImport, Module, Program, Sources, Uses};
pub use self::plan::{Plan, PlannedMod, plan};
pub use self::plugin::Plugin;
pub use self::pool::compile_all;
pub use self::settings::{Scope, Settings, SettingsError};
pub use self::subject::ModUnderTest;
