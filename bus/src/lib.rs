//! What travels on the modrail bus, and the rules that it follows.
//!
//! This crate never does I/O, reads a clock or runs JavaScript. Each rule is a plain value that is
//! told the time and says what to do next. The actors in `modrail-actors` carry the messages.

#![forbid(unsafe_code, clippy::print_stdout, clippy::print_stderr)]

pub mod budget;
pub mod catalogue;
pub mod chain;
pub mod commands;
pub mod failure;
pub mod hooks;
pub mod matcher;
pub mod pattern;
pub mod profile;
pub mod shape;
pub mod spelling;
pub mod state;
pub mod tool;
pub mod tree;
pub mod value;

pub use value::Value;

/// A moment, as the time since its session began.
pub type Time = std::time::Duration;

/// A Mod's place in its session's chain, outermost first.
pub type ModIndex = usize;
