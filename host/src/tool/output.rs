//! The host's own type of tool result.

use serde_json::{Value as Json, json};

/// A tool's result. It stays with the host, and comes back whole if the Mods leave it alone.
pub trait ToolOutput: Send {
    /// What hooks see as `result`, usually `{"output": …}` or `{"error": …}`. Leave images out.
    ///
    /// It is asked for only if a hook is waiting for it.
    fn record(&self) -> Json;

    /// Whether the tool reported an error. No Mod can turn that into a success.
    fn is_error(&self) -> bool {
        false
    }

    /// Whether this is no result yet, such as a request for more input. It then ends the call as
    /// it is, and the hooks that wait for it are cancelled.
    fn is_unfinished(&self) -> bool {
        false
    }
}

impl ToolOutput for String {
    fn record(&self) -> Json {
        json!({ "output": self })
    }
}

/// The record itself. It is an error if it has an `error` that is not `null`.
impl ToolOutput for Json {
    fn record(&self) -> Json {
        self.clone()
    }

    fn is_error(&self) -> bool {
        !self["error"].is_null()
    }
}

impl<T: ToolOutput, E: std::fmt::Display + Send> ToolOutput for Result<T, E> {
    fn record(&self) -> Json {
        self.as_ref().map_or_else(|error| json!({ "error": error.to_string() }), T::record)
    }

    fn is_error(&self) -> bool {
        self.as_ref().map_or(true, T::is_error)
    }

    fn is_unfinished(&self) -> bool {
        self.as_ref().is_ok_and(T::is_unfinished)
    }
}
