//! The actor of one Mod. It owns a realm, and knows nothing of the other Mods.

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, Context, Handler};
use modrail_bus::chain::Delivery;
use modrail_realm::Realm;

use super::router::Router;
use crate::link::FromWorker;

pub struct Deliver(pub Delivery);

/// Asks for a report if this hook's matcher accepts none of these names of tools.
pub struct MatchTools(pub usize, pub Arc<[String]>);

/// A new version has taken its place, so its timers and calls are given up.
pub struct Retire;

messages!(Deliver, MatchTools, Retire);

pub struct Mod {
    pub realm: Rc<Realm>,
    pub router: Rc<Router>,
}

impl Actor for Mod {
    type Context = Context<Self>;
}

impl Handler<Deliver> for Mod {
    type Result = ();

    fn handle(&mut self, Deliver(delivery): Deliver, _: &mut Context<Self>) {
        self.router
            .aborts
            .update(|count| count - usize::from(matches!(delivery, Delivery::Abort { .. })));
        self.router.pass_on(&self.realm, self.realm.deliver(delivery));
    }
}

impl Handler<MatchTools> for Mod {
    type Result = ();

    fn handle(&mut self, MatchTools(hook, names): MatchTools, _: &mut Context<Self>) {
        if !self.realm.matches_any_tool(hook, &names) {
            self.router.send(FromWorker::MatchesNoTool(self.realm.plugin(), hook));
        }
    }
}

impl Handler<Retire> for Mod {
    type Result = ();

    fn handle(&mut self, _: Retire, _: &mut Context<Self>) {
        self.router.pass_on(&self.realm, self.realm.give_up_all());
    }
}
