//! The actors of modrail, the link between them, and the worker's thread or process.
//!
//! A session has two groups of actors. Those in [`control`] share the control thread with other
//! sessions, and never run guest code. The worker has the conversations and the Mods, and no
//! authority. Nothing here touches a file, a program or a socket for a Mod: the `modrail` crate
//! gives the services that do.

#![forbid(clippy::print_stdout, clippy::print_stderr)]
// The `modrail` crate is the only user, and it documents what it exports.
#![allow(missing_docs)]

/// Declares actix messages that need no reply. Replies are messages of their own.
macro_rules! messages {
    ($($name:ty),*) => { $(impl actix::Message for $name { type Result = (); })* };
}

pub mod control;
pub mod error;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod link;
pub mod notice;
pub mod notice_queue;
mod process;
pub mod runtime;
mod worker;

pub use self::process::{keep_freed_memory, run_worker_if_asked};
