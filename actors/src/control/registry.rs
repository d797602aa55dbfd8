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
        if is_disposal {
            self.shared
                .commands
                .write()
                .remove(&plugin, spec.get("name").as_str().unwrap_or_default());
            return self
                .addresses
                .supervisor
                .do_send(Reply(ask, Ok(record! { "value": Value::Undefined })));
        }
        let result = match self.shared.commands.write().register(&plugin, &spec) {
            Ok(command) => {
                Ok(record! { "value": record! { "command": &*command.registered_name } })
            }
            Err(why) => Err(Failure::threw(format!("$.command.register: {why}"))),
        };
        self.addresses.supervisor.do_send(Reply(ask, result));
    }
}

impl Handler<Flush> for CommandRegistry {
    type Result = ();

    fn handle(&mut self, _: Flush, _: &mut Context<Self>) {}
}
