//! `next.trace`: what each plugin beneath a hook made of the event. It is kept only if a Mod reads it.

use super::layer::{Layer, Record};
use super::relay::EventInFlight;
use super::{Chain, Handling, Outcome};
use crate::{ModIndex, Value, record};

impl Chain {
    fn link(&self, plugin: ModIndex, in_flight: &EventInFlight, outcome: &str) -> Value {
        let members = self.roster.members();
        record! {
            "index": members[..plugin].iter().filter(|member| !member.name.is_empty()).count(),
            "plugin": &*members[plugin].name,
            "tier": members[plugin].tier.name(),
            "event": &*self.profile.catalogue[in_flight.raising.event].name,
            "outcome": outcome,
            "ms": 0.0,
            "received": in_flight.input.clone(),
        }
    }

    /// The plugins in `plugins` that hook an event which goes past them.
    pub(super) fn links_passed(
        &self,
        in_flight: &EventInFlight,
        plugins: std::ops::Range<ModIndex>,
        sender: Option<ModIndex>,
    ) -> Vec<Value> {
        if !self.roster.keeps_trace {
            return Vec::new();
        }
        let listeners = self.roster.listeners(in_flight.raising.event).iter();
        let mut passed: Vec<_> =
            listeners.map(|id| id.plugin).filter(|at| plugins.contains(at)).collect();
        passed.dedup();
        let members = self.roster.members();
        let link =
            |plugin: ModIndex| match sender.filter(|_| members[plugin].tier < in_flight.floor) {
                Some(sender) => self.link(plugin, in_flight, "skipped").with(
                    "reason",
                    format!("{} went past this tier with next.to", members[sender].name),
                ),
                None => self.link(plugin, in_flight, "passed"),
            };
        passed.into_iter().map(link).collect()
    }

    /// The trace of a layer that ends with `outcome`: its own link, and those beneath it.
    pub(super) fn links_of(&self, layer: &Layer, outcome: &Outcome) -> Vec<Value> {
        if !self.roster.keeps_trace || layer.is_chain_end {
            return Vec::new();
        }
        let word = match (layer.handling, &outcome.result) {
            (_, Err(_)) => "rejected",
            (Some(Handling::Caught), _) => "caught",
            (Some(Handling::Kept), _) => "kept",
            (Some(_), _) => "skipped",
            (None, _) => "returned",
        };
        let spent = layer.budget.limit().saturating_sub(layer.budget.remaining(self.now));
        let own = self
            .link(layer.plugin, &layer.entry, word)
            .with("ms", spent.as_secs_f64() * 1e3)
            .with("returned", outcome.result.clone().unwrap_or(Value::Undefined));
        std::iter::once(own).chain(layer.links_beneath().iter().cloned()).collect()
    }
}

impl Layer {
    pub(super) fn links_beneath(&self) -> &[Value] {
        if let Record::Done(outcome) = &self.record { &outcome.links } else { &[] }
    }
}
