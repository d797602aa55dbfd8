//! The command registry: the end of the `command.register` chain.

use std::sync::Arc;

use actix::{Actor, Context, Handler};
use modrail_bus::chain::Id;
use modrail_bus::failure::Failure;
use modrail_bus::{Value, record};

use super::supervisor::Reply;
use super::{Addresses, Flush, Shared};

pub struct Register {
    pub ask: Id,
    pub plugin: String,
    pub spec: Value,
    /// Whether it takes the command away again.
    pub is_disposal: bool,
}

messages!(Register);

pub struct CommandRegistry {
    shared: Arc<Shared>,
    addresses: Addresses,
}

impl CommandRegistry {
    pub fn new(shared: Arc<Shared>, addresses: Addresses) -> Self {
        Self { shared, addresses }
    }
}

impl Actor for CommandRegistry {
    type Context = Context<Self>;
}

impl Handler<Register> for CommandRegistry {
    type Result = ();

    fn handle(
        &mut self,
        Register { ask, plugin, spec, is_disposal }: Register,
        _: &mut Context<Self>,
    ) {
        let mut commands = self.shared.commands.write();
        let result = if is_disposal {
            commands.remove(&plugin, spec.get("name").as_str().unwrap_or_default());
            Ok(Value::Undefined)
        } else {
            let registered = commands.register(&plugin, &spec);
            registered.map(|command| record! { "command": &*command.registered_name })
        };
        let result = result
            .inspect(|_| self.shared.note_changed("command.list"))
            .map(|value| record! { "value": value })
            .map_err(|why| Failure::threw(format!("$.command.register: {why}")));
        self.addresses.supervisor.do_send(Reply(ask, result));
    }
}

impl Handler<Flush> for CommandRegistry {
    type Result = ();

    fn handle(&mut self, _: Flush, _: &mut Context<Self>) {}
}
