//! What `$.state` keeps for the length of a session.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::profile::Size;
use crate::{Value, record};

/// What an entry costs beside its text.
const OVERHEAD: usize = 128;

type Address = [String; 3];

#[derive(Debug, Clone)]
struct Entry {
    value: Value,
    version: usize,
}

/// Every plugin's state at one moment. Taking one copies nothing.
#[derive(Debug, Clone, Default)]
pub struct Snapshot(Arc<FxHashMap<Address, Entry>>);

impl Snapshot {
    /// The `{ value, version }` at the address in a `state.get` or `state.set` event.
    pub fn read(&self, event: &Value) -> Value {
        match self.0.get(&address_of(event)) {
            Some(Entry { value, version }) => {
                record! { "value": value.clone(), "version": *version }
            }
            None => record! { "version": 0.0 },
        }
    }
}

/// Every plugin's state.
#[derive(Debug, Default)]
pub struct StateStore {
    entries: Snapshot,
    weights: FxHashMap<String, usize>,
    /// Hashes of the addresses that a drawing has read, folded into a fixed space.
    drawn: std::collections::BTreeSet<u16>,
}

fn address_of(event: &Value) -> Address {
    ["plugin", "key", "id"].map(|key| event.get(key).as_str().unwrap_or_default().to_owned())
}

fn mark_of(address: &Address) -> u16 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, address) as u16
}

impl StateStore {
    /// The state as it is now.
    pub fn now(&self) -> &Snapshot {
        &self.entries
    }

    /// Notes that a drawing depends on an address.
    pub fn note_drawn(&mut self, event: &Value) {
        self.drawn.insert(mark_of(&address_of(event)));
    }

    /// Whether a drawing may depend on an address.
    pub fn is_drawn(&self, event: &Value) -> bool {
        self.drawn.contains(&mark_of(&address_of(event)))
    }

    /// Applies a `state.set` event, and gives `{ isSet, version }`. Each plugin has `quota` bytes.
    pub fn write(&mut self, event: &Value, quota: usize) -> Result<Value, String> {
        let (address, value) = (address_of(event), event.get("value").clone());
        let cost = |value: &Value| {
            OVERHEAD + address.iter().map(String::len).sum::<usize>() + value.weight()
        };
        let held = self.entries.0.get(&address);
        let version = held.map_or(0, |entry| entry.version);
        if event.get("ifVersion").as_number().is_some_and(|expected| expected != version as f64) {
            return Ok(record! { "isSet": false, "version": version });
        }
        let weight = self.weights.entry(address[0].clone()).or_default();
        let after = *weight - held.map_or(0, |entry| cost(&entry.value)) + cost(&value);
        if after > quota {
            return Err(format!("a plugin's state can take at most {}; keep less", Size(quota)));
        }
        *weight = after;
        Arc::make_mut(&mut self.entries.0).insert(address, Entry { value, version: version + 1 });
        Ok(record! { "isSet": true, "version": version + 1 })
    }
}
