//! The standard services behind `$`. A host can use them as they are, replace any with
//! [`SessionBuilder::serve`], or leave them out.

mod authority;
mod children;
mod facts;
mod files;
#[cfg(feature = "http")]
mod http;
mod paths;
mod process;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub use self::authority::{Authority, Need};
pub use self::paths::real_path;
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
pub use self::store::{Store, Stored, Written};
use crate::builder::SessionBuilder;
use crate::control::services::Call;

type Served = Result<Json, String>;

impl SessionBuilder {
    /// Serves the clock, files, processes, HTTP, the environment, settings, session facts, and the
    /// lists of commands and tools. Each effect needs a grant that `authority` knows of.
    ///
    /// A service that the host sets with [`Self::serve`] stays, whichever comes first.
    pub fn standard_services(mut self, authority: &Authority) -> Self {
        let services = self.services_mut();
        facts::install(services, authority);
        files::install(services, authority);
        process::install(services, authority);
        #[cfg(feature = "http")]
        http::install(services, authority);
        self
    }

    /// Serves `$.store`, in which each plugin has keys of its own.
    pub fn store(mut self, store: Arc<dyn Store>) -> Self {
        store::install(self.services_mut(), &store);
        self
    }
}

impl Call {
    fn typed<T: DeserializeOwned>(&self) -> Result<T, String> {
        T::deserialize(&self.input).map_err(|error| error.to_string())
    }

    fn text(&self, key: &str) -> &str {
        self.input[key].as_str().unwrap_or_default()
    }

    fn caller(&self) -> &str {
        self.plugin.as_deref().unwrap_or_default()
    }

    /// The most bytes that an answer can carry, with room for its other fields and for Base64.
    fn room(&self) -> usize {
        self.shared().profile.limits.payload.saturating_sub(4096) / 4 * 3
    }
}

/// Refuses a call that has any of these fields, since ignoring one would give a wrong result.
fn refuse_fields(input: &Json, fields: &[&str]) -> Result<(), String> {
    let found = fields.iter().find(|field| !input[field].is_null());
    found.map_or(Ok(()), |field| Err(format!("this host does not support `{field}`")))
}

/// Mods look for these codes in a message.
fn io_message(error: &std::io::Error, subject: &dyn std::fmt::Display) -> String {
    use std::io::ErrorKind;
    let code = match error.kind() {
        ErrorKind::NotFound => "ENOENT",
        ErrorKind::PermissionDenied => "EACCES",
        ErrorKind::AlreadyExists => "EEXIST",
        ErrorKind::NotADirectory => "ENOTDIR",
        ErrorKind::IsADirectory => "EISDIR",
        ErrorKind::DirectoryNotEmpty => "ENOTEMPTY",
        _ => return format!("{subject}: {error}"),
    };
    format!("{code}: {subject}: {error}")
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|error| error.to_string())?
}
