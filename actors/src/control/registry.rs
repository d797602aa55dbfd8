//! The registry: it owns the Mods' commands and tools, and is the end of the chains that change them.

use std::sync::Arc;

use actix::{Actor, Context, Handler};
use modrail_bus::chain::Id;
use modrail_bus::commands::{Command, CommandTable};
use modrail_bus::failure::Failure;
use modrail_bus::tool::{ModTool, ToolTable};
use modrail_bus::{Value, record};

use super::supervisor::ServiceReply;
use super::{Addresses, Flush, SessionShared};
use crate::notice::Notice;

/// What the registry has published last. Reading it costs no message.
#[derive(Debug, Default)]
pub struct Registered {
    pub commands: Vec<Command>,
    pub tools: Vec<ModTool>,
}

#[derive(Debug, Clone, Copy)]
pub enum Change {
    AddCommand,
    RemoveCommand,
    AddTool,
    RemoveTool,
}

impl Change {
    pub fn of(event: &str) -> Option<Self> {
        Some(match event {
            "command.register" => Self::AddCommand,
            "command.dispose" => Self::RemoveCommand,
            "tool.register" => Self::AddTool,
            "tool.dispose" => Self::RemoveTool,
            _ => return None,
        })
    }

    fn noun(self) -> &'static str {
        match self {
            Self::AddCommand | Self::RemoveCommand => "command",
            Self::AddTool | Self::RemoveTool => "tool",
        }
    }
}

pub struct Register {
    pub ask: Id,
    pub plugin: String,
    pub change: Change,
    pub spec: Value,
}

/// `session.start` is over. The host reads the lists now, and is told of each later change.
pub struct FinishStartUp;

/// Takes out the commands and tools of a Mod that has been loaded afresh.
pub struct Forget(pub String);

messages!(Register, FinishStartUp, Forget);

pub struct CommandRegistry {
    shared: Arc<SessionShared>,
    addresses: Addresses,
    commands: CommandTable,
    tools: ToolTable,
    has_started: bool,
}

impl CommandRegistry {
    pub fn new(shared: Arc<SessionShared>, addresses: Addresses, commands: CommandTable) -> Self {
        let tools = ToolTable::new(shared.profile.limits.commands);
        Self { shared, addresses, commands, tools, has_started: false }
    }

    fn apply(&mut self, change: Change, plugin: &str, spec: &Value) -> Result<Value, String> {
        Ok(match change {
            Change::AddCommand => {
                let command =
                    self.commands.register(plugin, spec).map_err(|why| why.to_string())?;
                record! { "command": &*command.registered_name }
            }
            Change::RemoveCommand => {
                self.commands.remove(plugin, spec.get("name").as_str().unwrap_or_default());
                Value::Undefined
            }
            Change::AddTool => {
                record! { "tool": self.tools.register(plugin, spec).map_err(|why| why.to_string())? }
            }
            Change::RemoveTool => {
                self.tools.remove(plugin, spec);
                Value::Undefined
            }
        })
    }

    fn publish(&self, change: Change) {
        self.shared.publish(Registered {
            commands: self.commands.commands().to_vec(),
            tools: self.tools.tools().to_vec(),
        });
        if self.has_started {
            self.shared.notices.push(Notice::Invalidated(format!("{}.list", change.noun())));
        }
    }
}

impl Actor for CommandRegistry {
    type Context = Context<Self>;
}

impl Handler<Register> for CommandRegistry {
    type Result = ();

    fn handle(&mut self, Register { ask, plugin, change, spec }: Register, _: &mut Context<Self>) {
        let result = match self.apply(change, &plugin, &spec) {
            Ok(value) => {
                self.publish(change);
                Ok(record! { "value": value })
            }
            Err(why) => Err(Failure::threw(format!("$.{}.register: {why}", change.noun()))),
        };
        self.addresses.supervisor.do_send(ServiceReply(ask, result));
    }
}

impl Handler<Forget> for CommandRegistry {
    type Result = ();

    fn handle(&mut self, Forget(plugin): Forget, _: &mut Context<Self>) {
        self.commands.remove_all(&plugin);
        self.tools.remove_all(&plugin);
        self.publish(Change::RemoveCommand);
        self.publish(Change::RemoveTool);
    }
}

impl Handler<FinishStartUp> for CommandRegistry {
    type Result = ();

    fn handle(&mut self, _: FinishStartUp, _: &mut Context<Self>) {
        self.has_started = true;
        if !self.shared.profile.rules.registers_late {
            self.commands.close();
        }
    }
}

impl Handler<Flush> for CommandRegistry {
    type Result = ();

    fn handle(&mut self, _: Flush, _: &mut Context<Self>) {}
}
