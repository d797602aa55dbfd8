//! An event on its way down to the next plugin or the end of the chain, and its outcome coming back.

use std::rc::Rc;

use super::api::{Lineage, Raising};
use super::stream::{Offer, Writer};
use super::{Chain, Id, Outcome, Party, Report, Request, RootEnd, Ticket, conceal};
use crate::catalogue::{End, Kind};
use crate::failure::{Cause, Failure};
use crate::hooks::Tier;
use crate::{ModIndex, Time, Value, record};

const MOST_ORPHANS: usize = 64;

/// Who is told of an outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Waiter {
    Root,
    Notification,
    /// A promise of this call.
    Ticket(Id, Ticket),
    /// This layer, whose own outcome it becomes.
    Layer(Id),
}

/// An event, with what it has picked up on the way down.
#[derive(Debug, Clone)]
pub(super) struct EventInFlight {
    pub raising: Rc<Raising>,
    pub input: Value,
    pub lineage: Option<Rc<Lineage>>,
    pub rewritten_by: Vec<ModIndex>,
    /// The first tier that may hear it.
    pub floor: Tier,
    /// How many layers lie above it.
    pub depth: usize,
    /// For a confidential call: the Mods that may see this input, once that is known.
    pub cleared: Option<Rc<[ModIndex]>>,
}

impl EventInFlight {
    fn request(&self) -> Request {
        Request {
            event: self.raising.event,
            input: self.input.clone(),
            origin: self.raising.origin(),
            rewritten_by: self.rewritten_by.clone(),
        }
    }
}

#[derive(Debug)]
enum Below {
    /// The event waits to learn who may see it. It has left this layer of this Mod.
    Clearance(Option<(Id, ModIndex)>, Box<EventInFlight>),
    Layer(Id),
    Ask,
    Nothing,
}

#[derive(Debug)]
pub(super) struct Relay {
    /// The layer that the event left, or `None` at the head of a chain.
    owner: Option<Id>,
    pub waiters: Vec<Waiter>,
    below: Below,
    /// The entries of `next.trace` for the plugins that it went past.
    passed: Vec<Value>,
    /// For a Mod's call whose answer the host shows: that call.
    shown_call: Option<Box<Request>>,
    depth: usize,
    began: Time,
    from: Party,
    to: Party,
}

impl Chain {
    /// Starts an event at the head of the chain.
    pub(super) fn raise(&mut self, raising: Raising, input: Value, waiter: Waiter) {
        let (id, lineage) = (raising.head, raising.caller.clone());
        let caller = lineage
            .as_ref()
            .and_then(|run| self.layers.get(&self.calls.get(&run.call)?.payer.layer));
        let depth = caller.map_or(0, |layer| layer.entry.depth + 1);
        let in_flight = EventInFlight {
            raising: Rc::new(raising),
            input,
            lineage,
            rewritten_by: vec![],
            floor: Tier::Prepend,
            depth,
            cleared: None,
        };
        self.descend(id, None, in_flight, vec![waiter]);
    }

    /// Sends an event to the first plugin beneath `above`, a layer and its Mod, that hears it.
    pub(super) fn descend(
        &mut self,
        id: Id,
        above: Option<(Id, ModIndex)>,
        in_flight: EventInFlight,
        waiters: Vec<Waiter>,
    ) {
        let sender = above.map(|(_, plugin)| plugin).or(in_flight.raising.origin());
        let from = sender.map_or(Party::Actor("host"), Party::Mod);
        let first_plugin = above.map_or(0, |(_, plugin)| plugin + 1);
        let is_shown = above.is_none()
            && sender.is_some()
            && self.profile.catalogue[in_flight.raising.event].is_answer_shown;
        let mut relay = Relay {
            shown_call: is_shown.then(|| Box::new(in_flight.request())),
            depth: in_flight.depth,
            began: self.now,
            owner: above.map(|(layer, _)| layer),
            waiters,
            below: Below::Nothing,
            passed: Vec::new(),
            from,
            to: Party::Actor("host"),
        };
        if self.needs_clearance(&in_flight, first_plugin) {
            let mut request = in_flight.request();
            // It can be large, and no grant depends on it.
            if matches!(request.input.get("value"), Value::Record(_) | Value::List(_)) {
                request.input = request.input.with("value", Value::Null);
            }
            self.report(Report::WhoMaySee(id, request));
            relay.below = Below::Clearance(above, Box::new(in_flight));
            self.relays.insert(id, relay);
            return;
        }
        let members = self.roster.members();
        let in_reach = members.iter().take_while(|member| member.tier < in_flight.floor).count();
        let plugins = first_plugin.max(in_reach)..members.len();
        let listener = self.first_listener(&in_flight, plugins);
        let reached = listener.map_or(members.len(), |listener| listener.hook.plugin);
        relay.passed = self.links_passed(&in_flight, first_plugin..reached, sender);
        let is_in_chain_end = above.is_some_and(|(layer, _)| self.layers[&layer].is_chain_end);
        let listener =
            listener.or_else(|| self.find_chain_end(&in_flight).filter(|_| !is_in_chain_end));
        let row = &self.profile.catalogue[in_flight.raising.event];
        relay.to = match (&listener, &row.end) {
            (Some(listener), _) => Party::Mod(listener.hook.plugin),
            (None, End::Registry) => Party::Actor("registry"),
            (None, End::Scheduler) => Party::Actor("scheduler"),
            (None, _) => Party::Actor("host"),
        };
        self.trace(in_flight.depth, from, relay.to, |chain| {
            format!("{} {}", chain.profile.catalogue[in_flight.raising.event].name, in_flight.input)
        });
        if let Some((layer, _)) = above.filter(|_| self.is_traced) {
            let given = self.layers[&layer].real_input();
            let changed =
                in_flight.input.fields().iter().filter(|(key, value)| given.get(key) != value);
            let changes = Value::record(changed.cloned()).to_string();
            self.last_step().into_iter().for_each(|step| step.changes = Some(changes.clone()));
        }
        if let Some(listener) = listener {
            let layer = self.new_id();
            relay.below = Below::Layer(layer);
            self.relays.insert(id, relay);
            return self.enter(layer, id, in_flight, listener);
        }
        let result = self.reach_end(id, in_flight);
        if result.is_none() {
            relay.below = Below::Ask;
        }
        self.relays.insert(id, relay);
        if let Some(result) = result {
            self.complete(id, result.into());
        }
    }

    /// The answer at the end of the chain, unless the host's side has to give it.
    fn reach_end(&mut self, id: Id, in_flight: EventInFlight) -> Option<Result<Value, Failure>> {
        use RootEnd::{OfRow, OfRowAfter};
        let EventInFlight { raising, input, rewritten_by, .. } = in_flight;
        let row = &self.profile.catalogue[raising.event];
        match (&raising.end, &row.end) {
            (RootEnd::Fixed(answer), _) | (OfRow | OfRowAfter(_), End::Fixed(answer)) => {
                Some(Ok(answer.clone()))
            }
            (RootEnd::Echo, _) => Some(Ok(input)),
            (OfRow | OfRowAfter(_), End::Echo(fields)) => {
                Some(Ok(Value::record(fields.iter().map(|key| (&**key, input.get(key).clone())))))
            }
            (OfRow | OfRowAfter(_), End::Unanswered) => {
                let command = input
                    .get("command")
                    .as_str()
                    .filter(|_| row.name == "command.run")
                    .map(|name| format!(" for /{name}"));
                let message =
                    format!("no hook answered {}{}", row.name, command.unwrap_or_default());
                Some(Err(Failure::new(Cause::Unanswered, message)))
            }
            (OfRow | OfRowAfter(_) | RootEnd::Raiser, _) => {
                let (event, origin) = (raising.event, raising.origin());
                let request = Request { event, input, origin, rewritten_by };
                let is_void = row.kind == Kind::Notification;
                self.offers.extend(row.chunk.as_ref().map(|_| Offer(Writer::Service(id), None)));
                self.report(if is_void {
                    Report::Notify(request)
                } else {
                    Report::Ask(id, request)
                });
                is_void.then(|| Ok(record! { "value": Value::Undefined }))
            }
        }
    }

    /// Takes in what the host's side has answered for a relay.
    pub(super) fn take_reply(&mut self, id: Id, result: Result<Value, Failure>) {
        let Some(relay) = self.relays.get_mut(&id) else { return };
        match std::mem::replace(&mut relay.below, Below::Nothing) {
            Below::Clearance(above, mut in_flight) => {
                let waiters = std::mem::take(&mut relay.waiters);
                in_flight.cleared = Some(conceal::cleared_by(result));
                self.descend(id, above, *in_flight, waiters);
            }
            Below::Ask => self.complete(id, result.into()),
            other => relay.below = other,
        }
    }

    pub(super) fn complete(&mut self, id: Id, mut outcome: Outcome) {
        let Some(relay) = self.relays.remove(&id) else { return };
        outcome.links.splice(..0, relay.passed);
        self.trace(relay.depth, relay.to, relay.from, |_| match &outcome.result {
            Ok(answer) => answer.to_string(),
            Err(failure) => format!("rejects: {}", failure.message),
        });
        let took = self.now.saturating_sub(relay.began);
        self.last_step().into_iter().for_each(|step| step.took = Some(took));
        self.record(relay.owner, id, &outcome);
        if let (Some(call), Ok(answer), Some(_)) = (relay.shown_call, &outcome.result, outcome.by) {
            self.report(Report::Answered(*call, answer.clone()));
        }
        for waiter in relay.waiters {
            self.tell(waiter, outcome.clone());
        }
    }

    pub(super) fn tell(&mut self, waiter: Waiter, outcome: Outcome) {
        match waiter {
            Waiter::Root => self.answer = Some(outcome),
            Waiter::Notification => self.notifying = None,
            Waiter::Ticket(call, ticket) => self.resolve(call, ticket, outcome),
            Waiter::Layer(layer) => self.leave(layer, outcome),
        }
    }

    /// Stops the work beneath a relay, and tells none of its waiters.
    pub(super) fn abandon_relay(&mut self, id: Id) {
        self.abandon_below(id);
        if let Some(relay) = self.relays.remove(&id) {
            self.record(relay.owner, id, &Failure::cancelled().into());
        }
    }

    /// Cancels the oldest orphans, so that hooks which keep failing cannot pile up work.
    pub(super) fn cull_orphans(&mut self) {
        if self.orphans.len() > MOST_ORPHANS {
            self.orphans.retain(|relay| self.relays.contains_key(relay));
        }
        while self.orphans.len() > MOST_ORPHANS
            && let Some(relay) = self.orphans.pop_front()
        {
            self.abandon_below(relay);
            self.complete(relay, Failure::cancelled().into());
        }
    }

    pub(super) fn abandon_below(&mut self, id: Id) {
        let Some(relay) = self.relays.get_mut(&id) else { return };
        let (depth, from, to) = (relay.depth, relay.from, relay.to);
        let below = std::mem::replace(&mut relay.below, Below::Nothing);
        self.trace(depth, from, to, |_| "abandoned".to_owned());
        match below {
            Below::Layer(layer) => drop(self.close_layer(layer)),
            Below::Ask | Below::Clearance(..) => self.report(Report::Withdraw(id)),
            Below::Nothing => {}
        }
    }
}
