//! The actor of one Mod. It owns a realm, and knows nothing of the other Mods.

use std::rc::Rc;

use actix::{Actor, Context, Handler};
use modrail_bus::chain::{Act, Delivery};

use super::conversation::Acts;
use super::desk::Desk;
use super::realm::Realm;

pub struct Deliver(pub Delivery);

messages!(Deliver);

pub struct Mod {
    pub realm: Realm,
    pub desk: Rc<Desk>,
}

impl Actor for Mod {
    type Context = Context<Self>;
}

impl Handler<Deliver> for Mod {
    type Result = ();

    fn handle(&mut self, Deliver(delivery): Deliver, _: &mut Context<Self>) {
        let mut acts = self.realm.deliver(delivery);
        // A promise that hooks share lets one slice advance several conversations.
        while let Some(conversation) = acts.first().map(Act::conversation) {
            let others = acts.extract_if(.., |act| act.conversation() != conversation).collect();
            self.desk.tell(conversation, Acts(std::mem::replace(&mut acts, others)));
        }
    }
}
