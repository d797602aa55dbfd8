//! The handle that starts sessions.

use modrail_actors::runtime::Runtime;

use crate::{Error, Isolation, SessionBuilder};

/// Starts sessions. Its threads end when it and all its sessions have been dropped.
///
/// ```
/// # futures::executor::block_on(async {
/// let engine = modrail::Engine::new(modrail::Isolation::Thread)?;
/// let first = engine.session().start().await?;
/// let second = engine.session().start().await?;
/// assert_ne!(first.id(), second.id());
/// # Ok::<(), modrail::Error>(()) }).unwrap();
/// ```
#[derive(Debug, Clone)]
pub struct Engine {
    pub(crate) runtime: Runtime,
}

impl Engine {
    /// Starts the control thread.
    pub fn new(isolation: Isolation) -> Result<Self, Error> {
        Ok(Self { runtime: Runtime::new(isolation)? })
    }

    /// Begins to describe a session.
    pub fn session(&self) -> SessionBuilder {
        SessionBuilder::new(self.clone())
    }
}
