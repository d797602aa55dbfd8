//! `$.store`, over any [`Store`].

use std::fmt::Display;
use std::sync::Arc;

use modrail_actors::control::services::{Call, Services};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Served;
use crate::services::CallExt;

/// A value, and the version that wrote it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stored {
    /// The value.
    pub value: Json,
    /// It is never 0, and a plugin never has the same one twice.
    pub version: u64,
}

/// What came of a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Written {
    /// Whether the condition held.
    pub is_applied: bool,
    /// The key's version now, which is 0 if it has no value.
    pub version: u64,
}

/// Why the standard store has failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A plugin has all the bytes that it may keep.
    #[error("{plugin} can keep at most {} MiB; delete something first", .quota >> 20)]
    Full {
        /// The plugin.
        plugin: String,
        /// Its bytes.
        quota: u64,
    },
    /// The file cannot be read or written.
    #[error("the store in {}: {why}", .file.display())]
    Unusable {
        /// The file.
        file: std::path::PathBuf,
        /// The cause.
        why: String,
    },
}

impl From<StoreError> for String {
    fn from(error: StoreError) -> Self {
        error.to_string()
    }
}

/// Where Mods keep data between sessions. Its methods may block, and an error's text reaches the Mod.
///
/// ```
/// use modrail::services::{SqliteStore, Store};
/// # let folder = tempfile::tempdir().unwrap();
/// let store = SqliteStore::new(folder.path().join("store.sqlite"));
/// store.write("notes", "count", Some(&1.into()), None)?;
/// assert_eq!(store.keys("notes")?, ["count"]);
/// # Ok::<(), modrail::services::StoreError>(())
/// ```
pub trait Store<E = String>: Send + Sync + 'static {
    /// The value of one of a plugin's keys.
    fn get(&self, plugin: &str, key: &str) -> Result<Option<Stored>, E>;

    /// Sets a key, or with no value deletes it, unless it has another version than `if_version`.
    /// The check and the write are one step, and what this returns must survive a crash.
    fn write(
        &self,
        plugin: &str,
        key: &str,
        value: Option<&Json>,
        if_version: Option<u64>,
    ) -> Result<Written, E>;

    /// A plugin's keys, in the order in which they were first set.
    fn keys(&self, plugin: &str) -> Result<Vec<String>, E>;
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase", rename_all_fields = "camelCase")]
enum StoreCall {
    Get { key: String },
    Set { key: String, value: Json, if_version: Option<Json> },
    Delete { key: String, if_version: Option<Json> },
    Keys {},
}

/// Gives the whole answer, since a stored `null` is not `undefined`.
fn answer<E: Display + 'static>(store: &dyn Store<E>, call: &Call) -> Served {
    let said = |error: E| error.to_string();
    let plugin = call.caller();
    if let Some(other) = call.rewritten_by.iter().find(|other| *other != plugin) {
        return Err(format!(
            "{other} has rewritten this call, and may not use the store of {plugin}"
        ));
    }
    let write = |flag: &str, key: &str, value: Option<Json>, if_version: Option<Json>| {
        // A number that is no version is one that no key has.
        let condition = if_version.map(|version| version.as_u64().unwrap_or(u64::MAX));
        let Written { is_applied, version } =
            store.write(plugin, key, value.as_ref(), condition).map_err(said)?;
        Ok(condition
            .map_or(json!({}), |_| json!({ "value": { flag: is_applied, "version": version } })))
    };
    match call.parse()? {
        StoreCall::Get { key } => Ok(store.get(plugin, &key).map_err(said)?.map_or(
            json!({ "version": 0 }),
            |Stored { value, version }| json!({ "value": value, "version": version }),
        )),
        StoreCall::Set { key, value, if_version } => write("isSet", &key, Some(value), if_version),
        StoreCall::Delete { key, if_version } => write("isDeleted", &key, None, if_version),
        StoreCall::Keys {} => Ok(json!({ "value": store.keys(plugin).map_err(said)? })),
    }
}

pub(super) fn install<E: Display + 'static>(services: &mut Services, store: &Arc<dyn Store<E>>) {
    // One at a time, so that writes which a Mod does not wait for still land in its order.
    let turn = Arc::new(tokio::sync::Mutex::new(()));
    for method in ["get", "set", "delete", "keys"] {
        let (store, turn) = (Arc::clone(store), Arc::clone(&turn));
        services.offer_whole(&format!("store.{method}"), move |call| {
            let (store, turn) = (Arc::clone(&store), Arc::clone(&turn));
            async move {
                let turn = turn.lock_owned().await;
                call.shared().backlog.room().await;
                let call = Arc::new(call);
                let served = Arc::clone(&call);
                call.off_thread(move || (answer(&*store, &served), turn).0).await
            }
        });
    }
}
