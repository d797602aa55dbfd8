//! Why a plugin cannot load.

use std::fmt;

use modrail_bus::failure::Place;
use serde::{Deserialize, Serialize};

/// The step at which loading stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LoadStage {
    /// Reading the manifest or the hooks file.
    Manifest,
    /// Checking `userConfig` and the values given for it.
    Options,
    /// Finding dependencies and ordering the Mods.
    Dependencies,
    /// Reading and compiling the sources.
    Compile,
    /// Running the modules and `register`.
    Register,
}

/// A plugin cannot load. The message says what to change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoadError {
    /// The plugin's name, or its folder if the name is not known.
    pub plugin: String,
    /// The step that failed.
    pub stage: LoadStage,
    /// The position, if the fault is in a source file.
    pub place: Option<Place>,
    /// What is wrong.
    pub message: String,
}

impl LoadError {
    /// An error without a position.
    pub fn new(plugin: &str, stage: LoadStage, message: impl Into<String>) -> Self {
        Self { plugin: plugin.to_owned(), stage, place: None, message: message.into() }
    }

    /// Sets the position.
    #[must_use]
    pub fn at(self, place: Option<Place>) -> Self {
        Self { place, ..self }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} cannot load: ", self.plugin)?;
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for LoadError {}
