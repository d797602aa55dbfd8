//! One entry into one plugin: choosing its hooks, crossing to the next plugin, and its budget.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::api::{Kinship, Lineage, Occasion};
use super::recovery::Recovery;
use super::relay::{Descent, Waiter};
use super::{Chain, Handling, Id, Outcome, Party, Payer};
use crate::budget::Budget;
use crate::failure::{Cause, Failure};
use crate::hooks::{HookId, Tier};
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
    pub is_core: bool,
    pub handling: Option<Handling>,
    /// The event as it entered.
    pub entry: Descent,
    pub budget: Arc<Budget>,
    alarm: Option<Time>,
    /// The outermost hook, or the catch that is being tried.
    pub top: Option<Id>,
    /// Relays to the next plugin that have not come back.
    crossings: Vec<Id>,
    pub record: Record,
    pub recovery: Option<Recovery>,
}

/// A registration that an event is for.
#[derive(Debug, Clone, Copy)]
pub(super) struct Listener {
    pub hook: HookId,
    pub must_match: bool,
    pub is_reentry: bool,
}

impl Chain {
    /// The first registration of `plugins` that hears an event, from the hook at `first_hook` on.
    pub(super) fn find_listener(
        &self,
        occasion: &Occasion,
        input: &Value,
        plugins: Range<ModIndex>,
        first_hook: usize,
    ) -> Option<Listener> {
        let listeners = self.roster.listeners(occasion.event);
        let start =
            listeners.partition_point(|id| (id.plugin, id.index) < (plugins.start, first_hook));
        listeners[start..].iter().take_while(|id| id.plugin < plugins.end).find_map(|&id| {
            let hook = self.roster.hook(id);
            let decision = self.roster.decide(id, input, &self.profile);
            let is_reentry = match (decision, self.kinship(occasion, id)) {
                (Some(false), _) => return None,
                _ if self.is_hidden(occasion, input, id) => return None,
                (_, Kinship::Stranger) => false,
                (_, Kinship::ActiveAncestor) if hook.has_catch => true,
                _ => return None,
            };
            Some(Listener { hook: id, must_match: decision.is_none(), is_reentry })
        })
    }

    /// Whether an event is kept from a registration that selects it.
    fn is_hidden(&self, occasion: &Occasion, input: &Value, id: HookId) -> bool {
        let members = self.roster.members();
        let is_operators =
            |origin: ModIndex| matches!(members[origin].tier, Tier::Prepend | Tier::Append);
        let names_plugin =
            || self.roster.hook(id).matcher.iter().any(|m| m.field("plugin").is_some());
        let is_own = || input.get("plugin").as_str() == Some(&members[id.plugin].name);
        (members[id.plugin].tier == Tier::User && occasion.origin().is_some_and(is_operators))
            || (self.profile.catalogue[occasion.event].is_private && !names_plugin() && !is_own())
    }

    /// The registration that is the end of this event's chain, if a plugin has one.
    pub(super) fn find_core(&self, descent: &Descent) -> Option<Listener> {
        let mut cores = self.roster.cores(descent.occasion.event).iter().rev().copied();
        let hook = cores.find(|id| {
            let is_own = || {
                descent.input.get("plugin").as_str() == Some(&self.roster.members()[id.plugin].name)
            };
            !self.profile.catalogue[descent.occasion.event].is_private || is_own()
        })?;
        Some(Listener { hook, must_match: false, is_reentry: false })
    }

    pub(super) fn find_sibling(
        &self,
        occasion: &Occasion,
        input: &Value,
        after: HookId,
    ) -> Option<Listener> {
        self.find_listener(occasion, input, after.plugin..after.plugin + 1, after.index + 1)
    }

    pub(super) fn enter(&mut self, id: Id, above: Id, entry: Descent, first: Listener) {
        let mut listeners = std::iter::successors(Some(first), |listener| {
            self.find_sibling(&entry.occasion, &entry.input, listener.hook)
        });
        let is_reentered = entry.occasion.caller.is_some() && listeners.any(|l| l.is_reentry);
        let limits = &self.profile.limits;
        let limit = if is_reentered { limits.catch } else { limits.layer };
        let (top, input, lineage) = (self.new_id(), entry.input.clone(), entry.lineage.clone());
        let layer = Layer {
            plugin: first.hook.plugin,
            above,
            is_core: self.roster.hook(first.hook).is_core,
            handling: None,
            entry,
            budget: Arc::new(Budget::new(limit, self.now)),
            alarm: None,
            top: Some(top),
            crossings: Vec::new(),
            record: Record::Empty,
            recovery: None,
        };
        self.layers.insert(id, layer);
        self.start_hook(top, id, first, input, lineage, Waiter::Layer(id));
    }

    /// Sends an event on to the next plugin, as the relay `relay`.
    pub(super) fn cross(
        &mut self,
        id: Id,
        relay: Id,
        (input, floor): (Value, Tier),
        lineage: Option<Rc<Lineage>>,
        waiter: Waiter,
    ) {
        let Some(layer) = self.layers.get_mut(&id) else { return };
        layer.crossings.push(relay);
        layer.record = Record::Pending(relay);
        let mut rewritten_by = layer.entry.rewritten_by.clone();
        let occasion = Rc::clone(&layer.entry.occasion);
        if self.profile.catalogue[occasion.event].reaches_host() && input != layer.entry.input {
            rewritten_by.push(layer.plugin);
        }
        let above = Some((id, layer.plugin));
        let (floor, depth) = (floor.max(layer.entry.floor), layer.entry.depth + 1);
        self.descend(
            relay,
            above,
            Descent { occasion, input, lineage, rewritten_by, floor, depth },
            waiter,
        );
    }

    /// Notes that a crossing has ended.
    pub(super) fn record(&mut self, layer: Option<Id>, relay: Id, outcome: &Outcome) {
        let Some(layer) = layer.and_then(|id| self.layers.get_mut(&id)) else { return };
        layer.crossings.retain(|crossing| *crossing != relay);
        if matches!(layer.record, Record::Pending(last) if last == relay) {
            layer.record = Record::Done(outcome.clone());
        }
    }

    /// Ends a layer with an answer of its own code.
    pub(super) fn answer(&mut self, id: Id, answer: Value) {
        let Some(layer) = self.layers.get(&id) else { return };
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
        for crossing in &layer.crossings {
            self.abandon_relay(*crossing);
        }
        Some(layer)
    }

    pub(super) fn slice_ended(&mut self, payer: &Payer, spent: Duration, has_overrun: bool) {
        payer.budget.charge(spent);
        payer.budget.release(self.now);
        let is_current = |layer: &Layer| Arc::ptr_eq(&layer.budget, &payer.budget);
        match self.layers.get(&payer.layer) {
            Some(layer) if is_current(layer) && has_overrun => self.time_out(payer.layer),
            Some(layer) if is_current(layer) => self.review_budget(payer.layer),
            _ => {}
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
            self.time_out(id);
        } else if let Some(time) = layer.alarm {
            self.alarms.insert((time, id));
        }
    }

    fn time_out(&mut self, id: Id) {
        let Some(layer) = self.layers.get_mut(&id) else { return };
        let (plugin, limit, depth) = (layer.plugin, layer.budget.limit(), layer.entry.depth);
        let Some(top) = layer.top.take() else { return };
        let failure = Failure::new(Cause::TimedOut, format!("it ran past its budget of {limit:?}"))
            .or_at(self.innermost_hook(top).and_then(|hook| self.roster.hook(hook).place.as_ref()));
        self.trace(depth, Party::Actor("clock"), Party::Mod(plugin), |_| {
            format!("{limit:?} are spent")
        });
        self.abort_call(top, "this hook has run out of time");
        self.timed_out(id, failure);
    }
}
