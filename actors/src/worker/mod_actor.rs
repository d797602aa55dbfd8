//! The actor of one Mod. It owns a realm, and knows nothing of the other Mods.

use std::rc::Rc;

use actix::{Actor, Context, Handler};
use modrail_bus::chain::Delivery;

use super::desk::Desk;
use super::realm::Realm;

pub struct Deliver(pub Delivery);

messages!(Deliver);

pub struct Mod {
    pub realm: Rc<Realm>,
    pub desk: Rc<Desk>,
}

impl Actor for Mod {
    type Context = Context<Self>;
}

impl Handler<Deliver> for Mod {
    type Result = ();

    fn handle(&mut self, Deliver(delivery): Deliver, _: &mut Context<Self>) {
        self.desk
            .aborts
            .update(|count| count - usize::from(matches!(delivery, Delivery::Abort { .. })));
        self.desk.pass_on(&self.realm, self.realm.deliver(delivery));
    }
}
