//! The actor of one root dispatch. It carries the messages that its [`Chain`] asks for.

use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, ActorContext, AsyncContext, Context, Handler};
use modrail_bus::chain::{Act, Chain, ConversationId, Id, Output, Report, Root};
use modrail_bus::failure::Failure;
use modrail_bus::{ModIndex, Time, Value};

use super::executor::Executor;
use super::router::Router;
use crate::link::FromWorker;

/// What a Mod did in one slice.
pub struct Acts(pub Vec<Act>);
/// The control side's reply to an ask.
pub struct HostReply(pub Id, pub Result<Value, Failure>);
/// The conversation's alarm has rung.
pub struct Tick;
pub struct Cancel;

/// A chunk of such a reply.
pub struct Supply(pub Id, pub Value);
/// The host wants the root's next chunk.
pub struct Pull;

/// Asks it to tell the router if one of its events is in this Mod.
pub struct LookFor(pub ModIndex);

messages!(Acts, HostReply, Supply, Pull, Tick, Cancel, LookFor);

pub struct Conversation {
    id: ConversationId,
    chain: Chain,
    alarm: Option<Time>,
    is_over: bool,
    snapshot: Option<modrail_bus::state::Snapshot>,
    router: Rc<Router>,
}

impl Conversation {
    pub fn open(
        id: ConversationId,
        root: Option<Root>,
        router: &Rc<Router>,
        executor: &mut Executor,
    ) {
        let roster = Arc::clone(&router.shared.roster.borrow());
        let chain = Chain::open(
            id,
            Arc::clone(&router.shared.profile),
            roster,
            root,
            router.is_traced.get(),
            router.shared.clock.now(),
        );
        let address = executor.spawn(Self {
            id,
            chain,
            alarm: None,
            is_over: false,
            snapshot: None,
            router: Rc::clone(router),
        });
        router.conversations.borrow_mut().insert(id, address);
    }

    fn report(&mut self, report: Report, context: &Context<Self>) {
        let router = &self.router;
        if !self.chain.is_dispatching() {
            self.snapshot = None;
        }
        match &report {
            Report::Ask(ask, request) => {
                if let Some(result) = router.serve(request, &mut self.snapshot) {
                    return context.address().do_send(HostReply(*ask, result));
                }
            }
            Report::Notify(request) if router.serve(request, &mut self.snapshot).is_some() => {
                return;
            }
            Report::Settled(outcome) if self.id == ConversationId::LOADING => {
                return drop(self.router.loading_outcome.replace(Some(outcome.clone())));
            }
            _ => {}
        }
        router.send(FromWorker::Report(self.id, report));
    }

    fn step(&mut self, context: &mut Context<Self>, feed: impl FnOnce(&mut Chain, Time)) {
        let now = self.router.shared.clock.now();
        self.chain.set_roster(&self.router.shared.roster.borrow());
        // A cancellation stops guest code through the shared status, before its message arrives. It
        // is applied here at once, or the interrupted hook would be reported as failed.
        if self.router.shared.status.is_cancelled(self.id) {
            self.chain.cancel(now);
        } else {
            feed(&mut self.chain, now);
        }
        while let Some(output) = self.chain.poll() {
            match output {
                Output::Deliver(plugin, delivery) => self.router.deliver(plugin, delivery),
                Output::Report(report) => self.report(report, context),
            }
        }
        if self.chain.is_over() && !std::mem::replace(&mut self.is_over, true) {
            self.router.conversations.borrow_mut().remove(&self.id);
            context.stop();
        }
        let alarm = self.chain.deadline();
        if alarm != self.alarm {
            self.router.move_alarm(self.id, std::mem::replace(&mut self.alarm, alarm), alarm);
        }
    }
}

impl Actor for Conversation {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.step(context, |_, _| {});
    }
}

impl Handler<Acts> for Conversation {
    type Result = ();

    fn handle(&mut self, Acts(acts): Acts, context: &mut Context<Self>) {
        self.step(context, |chain, now| acts.into_iter().for_each(|act| chain.act(act, now)));
    }
}

impl Handler<HostReply> for Conversation {
    type Result = ();

    fn handle(&mut self, HostReply(ask, result): HostReply, context: &mut Context<Self>) {
        self.step(context, |chain, now| chain.reply(ask, result, now));
    }
}

impl Handler<Tick> for Conversation {
    type Result = ();

    fn handle(&mut self, _: Tick, context: &mut Context<Self>) {
        self.router.move_alarm(self.id, self.alarm.take(), None);
        self.step(context, Chain::tick);
    }
}

impl Handler<Cancel> for Conversation {
    type Result = ();

    fn handle(&mut self, _: Cancel, context: &mut Context<Self>) {
        self.step(context, Chain::cancel);
    }
}

impl Handler<Supply> for Conversation {
    type Result = ();

    fn handle(&mut self, Supply(ask, chunk): Supply, context: &mut Context<Self>) {
        self.step(context, |chain, now| chain.supply(ask, chunk, now));
    }
}

impl Handler<Pull> for Conversation {
    type Result = ();

    fn handle(&mut self, _: Pull, context: &mut Context<Self>) {
        self.step(context, Chain::pull);
    }
}

impl Handler<LookFor> for Conversation {
    type Result = ();

    fn handle(&mut self, LookFor(plugin): LookFor, _: &mut Context<Self>) {
        self.router.has_found_mod.update(|has_found| has_found || self.chain.is_in(plugin));
    }
}
