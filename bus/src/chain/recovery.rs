//! What happens when a layer fails: catch selection, replay, and the fallback.

use std::rc::Rc;
use std::sync::Arc;

use super::api::{Lineage, Relation};
use super::layer::Record;
use super::relay::Waiter;
use super::run::{Child, Purpose};
use super::{Chain, Finish, Handling, Id, Outcome, Report, Role, Ticket};
use crate::Value;
use crate::budget::Budget;
use crate::failure::{Cause, Failure};
use crate::hooks::Tier;
use crate::profile::ProfileChecks;

#[derive(Debug)]
pub(super) struct Recovery {
    failure: Arc<Failure>,
    /// Whether the plugin had crossed into the next one when it failed.
    was_called: bool,
    /// Whether the failure is only a rejection from beneath that the plugin let through.
    is_passed_on: bool,
    /// The first registration whose catch has not been tried.
    untried: usize,
    /// How the last catch failed, if one did.
    of_catch: Option<Failure>,
    /// Whether a catch has run to its end. It has then decided, also if it returned nothing.
    has_catch_ended: bool,
}

impl Chain {
    pub(super) fn recover(&mut self, id: Id, failure: Failure) {
        let Some(layer) = self.layers.get_mut(&id) else { return };
        if layer.is_chain_end {
            layer.top = None;
            return self.leave(id, failure.into());
        }
        let is_passed_on = matches!(
            &layer.record,
            Record::Done(Outcome { result: Err(beneath), .. }) if beneath.message == failure.message
        );
        let was_called = !matches!(layer.record, Record::Empty);
        layer.recovery = Some(Recovery {
            failure: Arc::new(failure),
            was_called,
            is_passed_on,
            untried: 0,
            of_catch: None,
            has_catch_ended: false,
        });
        layer.budget = Arc::new(Budget::new(self.profile.limits.catch, self.now));
        self.try_next_catch(id);
    }

    /// A catch that had to be stopped ends selection, since the catches share one budget and heap.
    pub(super) fn recover_from_stop(&mut self, id: Id, failure: Failure) {
        if self.layers[&id].recovery.is_some() {
            self.fall_back(id)
        } else {
            self.recover(id, failure)
        }
    }

    fn try_next_catch(&mut self, id: Id) {
        let call = self.new_id();
        let layer = &self.layers[&id];
        let (entry, Some(recovery)) = (&layer.entry, &layer.recovery) else { return };
        let listeners = self.roster.listeners(entry.raising.event).iter().copied();
        let alias = self.profile.alias_in(entry.raising.event, &entry.input);
        let found = listeners
            .filter(|hook| hook.plugin == layer.plugin && hook.index >= recovery.untried)
            .filter(|hook| self.roster.hook(*hook).has_catch)
            .filter(|hook| !self.is_hidden(&entry.raising, &entry.input, *hook))
            .filter(|hook| self.relation(&entry.raising, *hook) == Relation::Stranger)
            .find_map(|hook| Some((hook, self.roster.forms(hook, &entry.input, alias)?)));
        let Some((hook, forms)) = found else { return self.fall_back(id) };
        let role =
            Role::Catch { failure: Arc::clone(&recovery.failure), was_called: recovery.was_called };
        let lineage = Lineage { hook, call, parent: entry.lineage.clone() };
        let input = entry.input.clone();
        if let Some(layer) = self.layers.get_mut(&id) {
            layer.top = Some(call);
            layer.recovery.iter_mut().for_each(|recovery| recovery.untried = hook.index + 1);
        }
        let purpose = Purpose::Recovery { has_called_next: false };
        self.start_call(id, lineage, (role, purpose), forms, input, Waiter::Layer(id));
    }

    /// A catch's `next` leaves the plugin once. After that, or after a hook did, it replays.
    pub(super) fn next_of_catch(&mut self, id: Id, ticket: Ticket, input: Value) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        call.purpose = Purpose::Recovery { has_called_next: true };
        let call = &self.calls[&id];
        let (layer, lineage) = (call.payer.layer, Rc::clone(&call.lineage));
        let waiter = Waiter::Ticket(id, ticket);
        match self.layers[&layer].record.clone() {
            Record::Done(outcome) => self.resolve(id, ticket, outcome),
            Record::Pending(relay) => {
                self.wait(id, ticket, Child::NextPlugin(relay));
                self.join(relay, waiter);
            }
            Record::Empty => match self.check_rewrite(call, &input) {
                Err(failure) => self.resolve(id, ticket, failure.into()),
                Ok(()) => {
                    let relay = self.new_id();
                    self.wait(id, ticket, Child::NextPlugin(relay));
                    self.pass_to_next_plugin(
                        layer,
                        relay,
                        (input, Tier::Prepend),
                        Some(lineage),
                        waiter,
                    );
                }
            },
        }
    }

    fn join(&mut self, relay: Id, waiter: Waiter) {
        if let Some(relay) = self.relays.get_mut(&relay) {
            relay.waiters.push(waiter);
        }
    }

    pub(super) fn catch_finished(&mut self, id: Id, finish: Finish) {
        self.detach_calls(id);
        let Some(call) = self.remove_call(id, false) else { return };
        let layer = call.payer.layer;
        if let Some(recovery) = self.layers.get_mut(&layer).and_then(|l| l.recovery.as_mut()) {
            match &finish {
                Finish::Failed(failure) => recovery.of_catch = Some(failure.clone()),
                Finish::Returned(Value::Undefined) => recovery.has_catch_ended = true,
                _ => {}
            }
        }
        match finish {
            Finish::Returned(answer) if !answer.is_undefined() => {
                match self.check_answer(&call, answer) {
                    Ok(answer) => {
                        self.report_failure(layer, Handling::Caught);
                        self.answer(layer, answer);
                    }
                    Err(_) => self.fall_back(layer),
                }
            }
            _ if matches!(call.purpose, Purpose::Recovery { has_called_next: true }) => {
                self.fall_back(layer);
            }
            _ => self.try_next_catch(layer),
        }
    }

    /// No catch has answered: keeps the recorded result, or goes on without the plugin.
    fn fall_back(&mut self, id: Id) {
        let Some(layer) = self.layers.get_mut(&id) else { return };
        layer.top = None;
        let entry = layer.entry.clone();
        let record = layer.record.clone();
        if let Some(refusal) = self.refusal_by(id) {
            // The whole event ends, so that no Mod further out can overrule the refusal.
            self.report_failure(id, Handling::Refused);
            self.abandon_below(entry.raising.head);
            return self.complete(entry.raising.head, refusal);
        }
        let handling =
            if matches!(record, Record::Empty) { Handling::Skipped } else { Handling::Kept };
        self.report_failure(id, handling);
        match record {
            Record::Done(outcome) => self.leave(id, outcome),
            Record::Pending(relay) => self.join(relay, Waiter::Layer(id)),
            Record::Empty => {
                let relay = self.new_id();
                self.pass_to_next_plugin(
                    id,
                    relay,
                    (entry.input, Tier::Prepend),
                    entry.lineage,
                    Waiter::Layer(id),
                );
            }
        }
    }

    /// The outcome of the whole event, if a layer that no catch has answered for must refuse it.
    fn refusal_by(&self, id: Id) -> Option<Outcome> {
        let layer = &self.layers[&id];
        let recovery = layer.recovery.as_ref().filter(|recovery| !recovery.is_passed_on)?;
        let member = &self.roster.members()[layer.plugin];
        let row = &self.profile.catalogue[layer.entry.raising.event];
        let closes_gate = row.is_gate && !member.is_optional && !recovery.has_catch_ended;
        if !closes_gate && !member.is_required {
            return None;
        }
        let message = format!("{} failed on {}: {}", member.name, row.name, recovery.failure);
        Some(Outcome {
            by: Some(layer.plugin),
            refused_for: Some(Box::new(Failure::clone(&recovery.failure))),
            ..Failure::new(Cause::Refused, message).into()
        })
    }

    fn report_failure(&mut self, id: Id, handling: Handling) {
        self.layers.entry(id).and_modify(|layer| layer.handling = Some(handling));
        let layer = &self.layers[&id];
        if let Some(recovery) = layer.recovery.as_ref().filter(|recovery| !recovery.is_passed_on) {
            let mut failure = Failure::clone(&recovery.failure);
            if let Some(of_catch) = &recovery.of_catch {
                failure.message += &format!(", and its catch failed too [{of_catch}]");
            }
            self.report(Report::Failed(
                layer.plugin,
                self.profile.catalogue[layer.entry.raising.event].name.clone(),
                failure,
                handling,
            ));
        }
    }
}
