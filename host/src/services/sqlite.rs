//! A [`Store`] in one SQLite file, which several processes can share.

use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde_json::Value as Json;

use super::{Store, StoreError, Stored, Written};

const FORMAT_VERSION: i64 = 1;
const QUOTA: i64 = 16 << 20;
/// What an entry costs beside its key and value.
const OVERHEAD: i64 = 64;

const SCHEMA: &str = "
    CREATE TABLE entries (plugin TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, version INTEGER NOT NULL,
        bytes INTEGER NOT NULL, UNIQUE (plugin, key));
    CREATE TABLE plugins (name TEXT PRIMARY KEY, last_version INTEGER NOT NULL, bytes INTEGER NOT NULL);";
const UPSERT: &str = "
    INSERT INTO entries VALUES (?1, ?2, ?3, ?4, ?5)
    ON CONFLICT DO UPDATE SET value = ?3, version = ?4, bytes = ?5";

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

/// The file is opened, or made, at its first use. Each plugin can keep 16 MiB.
#[derive(Debug)]
pub struct SqliteStore {
    path: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl SqliteStore {
    /// A store in the file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), connection: Mutex::default() }
    }

    fn open(&self) -> Fallible<Connection> {
        self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        // Only its user may read it. An existing file is left alone: closing it would drop SQLite's
        // locks.
        let _ = std::fs::File::options().write(true).create_new(true).mode(0o600).open(&self.path);
        let mut connection = Connection::open(&self.path)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        match transaction.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => transaction
                .execute_batch(&format!("{SCHEMA} PRAGMA user_version = {FORMAT_VERSION};"))?,
            FORMAT_VERSION => {}
            other => {
                let why = format!(
                    "its format is version {other}, and this modrail reads {FORMAT_VERSION}"
                );
                return Err(format!("{why}; upgrade modrail").into());
            }
        }
        transaction.commit()?;
        // Another process can keep the switch from being made. The older journal is as safe, only
        // slower.
        let _ = connection.pragma_update(None, "journal_mode", "WAL");
        Ok(connection)
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Fallible<T>) -> Result<T, StoreError> {
        let mut held = self.connection.lock();
        let connection = held.take().map_or_else(|| self.open(), Ok);
        let done = connection.and_then(|connection| work(held.insert(connection)));
        done.map_err(|why| match why.downcast::<StoreError>() {
            Ok(typed) => *typed,
            Err(why) => StoreError::Unusable { file: self.path.clone(), why: why.to_string() },
        })
    }
}

impl Store<StoreError> for SqliteStore {
    fn get(&self, plugin: &str, key: &str) -> Result<Option<Stored>, StoreError> {
        self.with(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT value, version FROM entries WHERE plugin = ? AND key = ?",
            )?;
            let found: Option<(String, i64)> =
                query.query_row([plugin, key], |row| row.try_into()).optional()?;
            found
                .map(|(text, version)| {
                    Ok(Stored { value: serde_json::from_str(&text)?, version: version as u64 })
                })
                .transpose()
        })
    }

    fn write(
        &self,
        plugin: &str,
        key: &str,
        value: Option<&Json>,
        if_version: Option<u64>,
    ) -> Result<Written, StoreError> {
        self.with(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let pair = |query, key: &[&str]| -> rusqlite::Result<(i64, i64)> {
                let found = transaction
                    .query_row(query, rusqlite::params_from_iter(key), |row| row.try_into());
                Ok(found.optional()?.unwrap_or_default())
            };
            let (version, old_bytes) = pair(
                "SELECT version, bytes FROM entries WHERE plugin = ? AND key = ?",
                &[plugin, key],
            )?;
            if if_version.is_some_and(|expected| expected != version as u64) {
                return Ok(Written { is_applied: false, version: version as u64 });
            }
            let (last_version, used) =
                pair("SELECT last_version, bytes FROM plugins WHERE name = ?", &[plugin])?;
            let text = value.map(Json::to_string);
            let bytes = text.as_ref().map_or(0, |text| OVERHEAD + (key.len() + text.len()) as i64);
            let (version, used) = (last_version + 1, used - old_bytes + bytes);
            if used > QUOTA {
                return Err(
                    StoreError::Full { plugin: plugin.to_owned(), quota: QUOTA as u64 }.into()
                );
            }
            match &text {
                Some(text) => {
                    transaction.execute(UPSERT, params![plugin, key, text, version, bytes])?
                }
                None => transaction
                    .execute("DELETE FROM entries WHERE plugin = ? AND key = ?", [plugin, key])?,
            };
            transaction
                .execute("REPLACE INTO plugins VALUES (?, ?, ?)", params![plugin, version, used])?;
            transaction.commit()?;
            Ok(Written { is_applied: true, version: text.map_or(0, |_| version as u64) })
        })
    }

    fn keys(&self, plugin: &str) -> Result<Vec<String>, StoreError> {
        self.with(|connection| {
            let mut query = connection
                .prepare_cached("SELECT key FROM entries WHERE plugin = ? ORDER BY rowid")?;
            Ok(query.query_map([plugin], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }
}
