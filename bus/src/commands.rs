//! The rules of the command table: ownership, conflicts with the host's commands, disabled names.

use crate::Value;

/// A command that a Mod has registered.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Command {
    /// What a user types after the slash. It is `plugin.name` if the host has a `name` of its own.
    pub name: String,
    /// The name that hooks see as `e.command`.
    pub registered_name: String,
    /// The Mod that registered it.
    pub plugin: String,
    /// One line for a list of commands.
    pub description: String,
    /// What to type after the name.
    pub argument_hint: Option<String>,
    /// Whether the settings disable it.
    pub is_disabled: bool,
}

/// Why `$.command.register` rejected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CommandError {
    /// Another Mod has the name.
    #[error("/{name} is already registered by {owner}; choose another name")]
    Taken {
        /// The name.
        name: String,
        /// The Mod that has it.
        owner: String,
    },
    /// The table is full.
    #[error("a session can have at most {0} commands")]
    TooMany(usize),
    /// `session.start` is over.
    #[error("commands can be registered only during session.start")]
    Closed,
}

/// Whether a list such as `slashCommands.disabled` names a command, with or without its slash.
pub fn is_disabled(name: &str, disabled: &[String]) -> bool {
    disabled.iter().any(|entry| entry.trim().trim_start_matches('/').eq_ignore_ascii_case(name))
}

/// The commands of one session.
#[derive(Debug, Clone)]
pub struct CommandTable {
    commands: Vec<Command>,
    built_in: Vec<String>,
    disabled: Vec<String>,
    limit: usize,
    is_closed: bool,
}

impl CommandTable {
    /// An empty table, given the names of the host's own commands and those that are disabled.
    pub fn new(built_in: Vec<String>, disabled: Vec<String>, limit: usize) -> Self {
        Self { commands: Vec::new(), built_in, disabled, limit, is_closed: false }
    }

    /// The commands, in the order of their registration.
    pub fn commands(&self) -> &[Command] {
        &self.commands
    }

    /// Refuses further registrations.
    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// Removes a command, if this Mod has it.
    pub fn remove(&mut self, plugin: &str, registered_name: &str) {
        self.commands
            .retain(|held| held.plugin != plugin || held.registered_name != registered_name);
    }

    /// Removes the commands of a Mod.
    pub fn remove_all(&mut self, plugin: &str) {
        self.commands.retain(|held| held.plugin != plugin);
    }

    /// Adds a command, or replaces one of the same Mod. `spec` is a valid `command.register` event.
    pub fn register(&mut self, plugin: &str, spec: &Value) -> Result<&Command, CommandError> {
        if self.is_closed {
            return Err(CommandError::Closed);
        }
        let text = |key| spec.get(key).as_str().map(str::to_owned);
        let registered_name = text("name").unwrap_or_default();
        let name = if self.built_in.contains(&registered_name) {
            format!("{plugin}.{registered_name}")
        } else {
            registered_name.clone()
        };

        let command = Command {
            is_disabled: is_disabled(&name, &self.disabled),
            name,
            registered_name,
            plugin: plugin.to_owned(),
            description: text("description").unwrap_or_default(),
            argument_hint: text("argumentHint"),
        };
        let held = self.commands.iter().position(|c| c.registered_name == command.registered_name);
        match held {
            Some(at) if self.commands[at].plugin == plugin => self.commands[at] = command,
            Some(at) => {
                let owner = self.commands[at].plugin.clone();
                return Err(CommandError::Taken { name: command.registered_name, owner });
            }
            None if self.commands.len() >= self.limit => {
                return Err(CommandError::TooMany(self.limit));
            }
            None => self.commands.push(command),
        }
        Ok(&self.commands[held.unwrap_or(self.commands.len() - 1)])
    }
}
