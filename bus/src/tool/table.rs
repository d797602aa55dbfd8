//! The rules of the table of tools that Mods register.

use crate::Value;

const LARGEST_DESCRIPTION: usize = 64 << 10;

/// A tool that a Mod has registered, for the host to offer to its model.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModTool {
    /// `mcp__PLUGIN__NAME`.
    pub name: String,
    /// The Mod.
    pub plugin: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: serde_json::Value,
}

/// Why `$.tool.register` rejected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ToolTableError {
    /// Another Mod's tool has the same full name.
    #[error("{0} is another plugin's")]
    Taken(String),
    /// The table is full, or the description is too large.
    #[error("a session can have {0} tools, each described in 64 KiB")]
    NoRoom(usize),
}

/// The Mods' tools in one session.
#[derive(Debug, Clone)]
pub struct ToolTable {
    tools: Vec<ModTool>,
    limit: usize,
}

fn full_name(plugin: &str, spec: &Value) -> String {
    format!("mcp__{plugin}__{}", spec.get("name").as_str().unwrap_or_default())
}

impl ToolTable {
    /// An empty table with room for `limit` tools.
    pub fn new(limit: usize) -> Self {
        Self { tools: Vec::new(), limit }
    }

    /// The tools, in the order of their registration.
    pub fn tools(&self) -> &[ModTool] {
        &self.tools
    }

    /// Removes the tool that `spec` names, if this Mod has it.
    pub fn remove(&mut self, plugin: &str, spec: &Value) {
        let name = full_name(plugin, spec);
        self.tools.retain(|tool| tool.name != name || tool.plugin != plugin);
    }

    /// Removes the tools of a Mod.
    pub fn remove_all(&mut self, plugin: &str) {
        self.tools.retain(|tool| tool.plugin != plugin);
    }

    /// Adds a tool, or replaces one of the same Mod, and gives its full name.
    pub fn register(&mut self, plugin: &str, spec: &Value) -> Result<String, ToolTableError> {
        let name = full_name(plugin, spec);
        let held = self.tools.iter().find(|tool| tool.name == name);
        if held.is_some_and(|tool| tool.plugin != plugin) {
            return Err(ToolTableError::Taken(name));
        }
        let is_full = held.is_none() && self.tools.len() >= self.limit;
        if is_full || spec.weight() > LARGEST_DESCRIPTION {
            return Err(ToolTableError::NoRoom(self.limit));
        }
        self.remove(plugin, spec);
        self.tools.push(ModTool {
            name: name.clone(),
            plugin: plugin.to_owned(),
            description: spec.get("description").as_str().unwrap_or_default().to_owned(),
            input_schema: spec.get("inputSchema").to_json(),
        });
        Ok(name)
    }
}
