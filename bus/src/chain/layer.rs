//! One entry into one plugin: choosing its hooks, passing on to the next plugin, and its budget.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::api::{Lineage, Raising, Relation};
use super::recovery::Recovery;
use super::relay::{EventInFlight, Waiter};
use super::{Chain, Handling, Id, Outcome, Party, Payer, Resource, conceal};
use crate::budget::Budget;
use crate::failure::{Cause, Failure};
use crate::hooks::{Form, Forms, HookId, Tier, ToolNames};
use crate::profile::{ProfileChecks, Size};
use crate::{ModIndex, Time, Value};

/// The last call that a layer started into the plugins beneath it. Recovery replays it.
#[derive(Debug, Clone)]
pub(super) enum Record {
    Empty,
    Pending(Id),
    Done(Outcome),
}

#[derive(Debug)]
pub(super) struct Layer {
    pub plugin: ModIndex,
    /// The relay that brought the event.
    pub above: Id,
    /// Whether it is the end of the chain, so that its failure is the event's own.
    pub is_chain_end: bool,
    pub handling: Option<Handling>,
    /// The event as it entered, and as this Mod may see it.
    pub entry: EventInFlight,
    /// The event with its content, if that is concealed from this Mod.
    pub concealed: Option<Value>,
    pub budget: Arc<Budget>,
    alarm: Option<Time>,
    /// The outermost hook, or the catch that is being tried.
    pub top: Option<Id>,
    /// Relays to the next plugin that have not come back.
    relays_below: Vec<Id>,
    pub record: Record,
    pub recovery: Option<Recovery>,
}

impl Layer {
    pub(super) fn real_input(&self) -> &Value {
        self.concealed.as_ref().unwrap_or(&self.entry.input)
    }
}

/// A registration that an event is for.
#[derive(Debug, Clone, Copy)]
pub(super) struct Listener {
    pub hook: HookId,
    pub forms: Forms,
    pub is_reentry: bool,
}

impl Chain {
    /// The first registration of `plugins` that hears an event. A matcher is tested on what its Mod
    /// may see, or it could be used to guess the rest.
    pub(super) fn first_listener(
        &self,
        in_flight: &EventInFlight,
        mut plugins: Range<ModIndex>,
    ) -> Option<Listener> {
        let EventInFlight { raising, input, .. } = in_flight;
        if in_flight.cleared.is_none() {
            return self.find_listener(raising, input, plugins, 0);
        }
        let blank = conceal::blank_input(input);
        plugins.find_map(|plugin| {
            let shown = if self.is_concealed_from(in_flight, plugin) { &blank } else { input };
            self.find_listener(raising, shown, plugin..plugin + 1, 0)
        })
    }

    /// The first registration of `plugins` that hears an event, from the hook at `first_hook` on.
    pub(super) fn find_listener(
        &self,
        raising: &Raising,
        input: &Value,
        plugins: Range<ModIndex>,
        first_hook: usize,
    ) -> Option<Listener> {
        let listeners = self.roster.listeners(raising.event);
        let start =
            listeners.partition_point(|id| (id.plugin, id.index) < (plugins.start, first_hook));
        let alias = self.profile.alias_in(raising.event, input);
        listeners[start..].iter().take_while(|id| id.plugin < plugins.end).find_map(|&id| {
            let hook = self.roster.hook(id);
            let forms = self.roster.forms(id, input, alias)?;
            let is_reentry = match self.relation(raising, id) {
                _ if self.is_hidden(raising, input, id) => return None,
                Relation::Stranger => false,
                Relation::ActiveAncestor if hook.has_catch => true,
                _ => return None,
            };
            Some(Listener { hook: id, forms, is_reentry })
        })
    }

    /// Whether an event is kept from a registration that selects it.
    pub(super) fn is_hidden(&self, raising: &Raising, input: &Value, id: HookId) -> bool {
        let members = self.roster.members();
        let is_operators =
            |origin: ModIndex| matches!(members[origin].tier, Tier::Prepend | Tier::Append);
        let hook = self.roster.hook(id);
        let hears_other_plugins = || {
            hook.pattern.exact().is_none()
                || hook.matcher.as_ref().is_some_and(|matcher| matcher.field("plugin").is_some())
        };
        let is_own = || input.get("plugin").as_str() == Some(&members[id.plugin].name);
        (self.profile.catalogue[raising.event].is_raised_by_host && raising.origin().is_some())
            || matches!(raising.end, super::RootEnd::OfRowAfter(only) if only != id.plugin)
            || (members[id.plugin].tier == Tier::User && raising.origin().is_some_and(is_operators))
            || (self.profile.catalogue[raising.event].is_private
                && !hears_other_plugins()
                && !is_own())
    }

    /// The registration that is the end of this event's chain, if a plugin has one.
    pub(super) fn find_chain_end(&self, in_flight: &EventInFlight) -> Option<Listener> {
        let mut chain_ends = self.roster.chain_ends(in_flight.raising.event).iter().rev().copied();
        let hook = chain_ends.find(|id| {
            let is_own = || {
                in_flight.input.get("plugin").as_str()
                    == Some(&self.roster.members()[id.plugin].name)
            };
            !self.profile.catalogue[in_flight.raising.event].is_private || is_own()
        })?;
        let first = Form { tool_names: ToolNames::Host, must_match: false };
        Some(Listener { hook, forms: Forms { first, second: None }, is_reentry: false })
    }

    pub(super) fn find_sibling(
        &self,
        raising: &Raising,
        input: &Value,
        after: HookId,
    ) -> Option<Listener> {
        self.find_listener(raising, input, after.plugin..after.plugin + 1, after.index + 1)
    }

    pub(super) fn enter(&mut self, id: Id, above: Id, mut entry: EventInFlight, first: Listener) {
        let concealed = self.is_concealed_from(&entry, first.hook.plugin).then(|| {
            let blank = conceal::blank_input(&entry.input);
            std::mem::replace(&mut entry.input, blank)
        });
        let mut listeners = std::iter::successors(Some(first), |listener| {
            self.find_sibling(&entry.raising, &entry.input, listener.hook)
        });
        let is_reentered = entry.raising.caller.is_some() && listeners.any(|l| l.is_reentry);
        let limits = &self.profile.limits;
        let limit = if is_reentered { limits.catch } else { limits.layer };
        let (top, input, lineage) = (self.new_id(), entry.input.clone(), entry.lineage.clone());
        let layer = Layer {
            plugin: first.hook.plugin,
            above,
            is_chain_end: self.roster.hook(first.hook).is_chain_end,
            handling: None,
            entry,
            concealed,
            budget: Arc::new(Budget::new(limit, self.now)),
            alarm: None,
            top: Some(top),
            relays_below: Vec::new(),
            record: Record::Empty,
            recovery: None,
        };
        self.layers.insert(id, layer);
        self.start_hook(top, id, first, input, lineage, Waiter::Layer(id));
    }

    /// Sends an event on to the next plugin, as the relay `relay`.
    pub(super) fn pass_to_next_plugin(
        &mut self,
        id: Id,
        relay: Id,
        (input, floor): (Value, Tier),
        lineage: Option<Rc<Lineage>>,
        waiter: Waiter,
    ) {
        let Some(layer) = self.layers.get_mut(&id) else { return };
        layer.relays_below.push(relay);
        layer.record = Record::Pending(relay);
        let mut rewritten_by = layer.entry.rewritten_by.clone();
        let raising = Rc::clone(&layer.entry.raising);
        let input = layer.concealed.clone().unwrap_or(input);
        let mut cleared = layer.entry.cleared.clone();
        if self.profile.catalogue[raising.event].reaches_host() && input != *layer.real_input() {
            rewritten_by.push(layer.plugin);
            cleared = None;
        }
        let above = Some((id, layer.plugin));
        let (floor, depth) = (floor.max(layer.entry.floor), layer.entry.depth + 1);
        self.descend(
            relay,
            above,
            EventInFlight { raising, input, lineage, rewritten_by, floor, depth, cleared },
            vec![waiter],
        );
    }

    /// Notes that a relay to the next plugin has ended.
    pub(super) fn record(&mut self, layer: Option<Id>, relay: Id, outcome: &Outcome) {
        let Some(layer) = layer.and_then(|id| self.layers.get_mut(&id)) else { return };
        layer.relays_below.retain(|relay_below| *relay_below != relay);
        if matches!(layer.record, Record::Pending(last) if last == relay) {
            layer.record = Record::Done(outcome.clone());
        }
    }

    /// Ends a layer with an answer of its own code.
    pub(super) fn answer(&mut self, id: Id, answer: Value) {
        let Some(layer) = self.layers.get(&id) else { return };
        if let (Some(_), Record::Done(beneath)) = (&layer.concealed, &layer.record)
            && answer.get("deny").is_undefined()
        {
            return self.leave(id, beneath.clone());
        }
        let by = match &layer.record {
            Record::Done(Outcome { result: Ok(beneath), by, .. }) if *beneath == answer => *by,
            _ => Some(layer.plugin),
        };
        self.leave(id, Outcome { by, ..Ok(answer).into() });
    }

    pub(super) fn leave(&mut self, id: Id, mut outcome: Outcome) {
        if let Some(layer) = self.close_layer(id) {
            outcome.links = self.links_of(&layer, &outcome);
            self.complete(layer.above, outcome);
        }
    }

    /// Removes a layer and abandons whatever it still has running.
    pub(super) fn close_layer(&mut self, id: Id) -> Option<Layer> {
        let layer = self.layers.remove(&id)?;
        if let Some(time) = layer.alarm {
            self.alarms.remove(&(time, id));
        }
        if let Some(top) = layer.top {
            self.abort_call(top, "nobody waits for this hook any more");
        }
        for relay_below in &layer.relays_below {
            self.abandon_relay(*relay_below);
        }
        Some(layer)
    }

    pub(super) fn slice_ended(
        &mut self,
        payer: &Payer,
        spent: Duration,
        exhausted: Option<Resource>,
    ) {
        payer.budget.charge(spent);
        payer.budget.release(self.now);
        let is_current = |layer: &Layer| Arc::ptr_eq(&layer.budget, &payer.budget);
        match exhausted {
            _ if !self.layers.get(&payer.layer).is_some_and(is_current) => {}
            Some(resource) => self.stop_layer(payer.layer, resource),
            None => self.review_budget(payer.layer),
        }
    }

    /// Times a layer out, or sets its alarm if its budget is running.
    pub(super) fn review_budget(&mut self, id: Id) {
        let Some(layer) = self.layers.get_mut(&id).filter(|layer| layer.top.is_some()) else {
            return;
        };
        if let Some(time) = std::mem::replace(&mut layer.alarm, layer.budget.deadline(self.now)) {
            self.alarms.remove(&(time, id));
        }
        if layer.budget.remaining(self.now).is_zero() {
            self.stop_layer(id, Resource::Time);
        } else if let Some(time) = layer.alarm {
            self.alarms.insert((time, id));
        }
    }

    /// Fails a layer that has run out of something.
    fn stop_layer(&mut self, id: Id, resource: Resource) {
        let Some(layer) = self.layers.get_mut(&id) else { return };
        let (plugin, limit, depth) = (layer.plugin, layer.budget.limit(), layer.entry.depth);
        let Some(top) = layer.top.take() else { return };
        let (failure, reason) = match resource {
            Resource::Time => {
                self.trace(depth, Party::Actor("clock"), Party::Mod(plugin), |_| {
                    format!("{limit:?} are spent")
                });
                let message = format!("it ran past its budget of {limit:?}");
                (Failure::new(Cause::TimedOut, message), "this hook has run out of time")
            }
            Resource::Memory => {
                let heap = Size(self.profile.limits.memory);
                let message = format!("it is out of memory, since its heap of {heap} is full");
                (Failure::new(Cause::OutOfMemory, message), "this Mod has run out of memory")
            }
        };
        let place = self.innermost_hook(top).and_then(|hook| self.roster.hook(hook).place.as_ref());
        let failure = failure.or_at(place);
        self.abort_call(top, reason);
        self.recover_from_stop(id, failure);
    }
}
