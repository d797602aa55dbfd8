//! One run of a hook: its `next`, its pending promises, and its end.

use std::rc::Rc;
use std::sync::Arc;

use super::api::Lineage;
use super::conceal::{self, ONLY_PASS_OR_DENY};
use super::layer::{Layer, Listener, Record};
use super::relay::Waiter;
use super::{Chain, Delivery, Finish, Id, Invocation, Outcome, Payer, Role, Ticket};
use crate::Value;
use crate::failure::{Cause, Failure};
use crate::hooks::{Forms, HookId, Tier};
use crate::profile::ProfileChecks;
use crate::tool::{self, ToolAlias, Translation};

/// What a pending promise waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Child {
    /// A later hook of the same plugin.
    Sibling(Id),
    /// A relay to the next plugin. It belongs to the layer, and outlives a call that fails.
    NextPlugin(Id),
    /// The head of an event raised through `$`.
    Api(Id),
    /// A pull by whoever reads this call's chunks.
    Reader,
}

impl Child {
    fn pauses_budget(self) -> bool {
        !matches!(self, Self::Sibling(_))
    }
}

#[derive(Debug)]
pub(super) enum Purpose {
    Hook,
    /// A catch that recovers its layer.
    Recovery {
        has_called_next: bool,
    },
    /// A catch that stands in for its hook, which is active further up.
    Reentry {
        beneath: Option<Outcome>,
    },
    /// Guest code is not involved, or no longer: the outcome from beneath is the call's own.
    Passing,
}

#[derive(Debug)]
pub(super) struct HookRun {
    pub payer: Payer,
    pub lineage: Rc<Lineage>,
    pub purpose: Purpose,
    role: Role,
    forms: Forms,
    /// The event under the names by which the host gave it.
    pub input: Value,
    /// The event as guest code was given it.
    shown: Value,
    /// The last answer from beneath that was translated for guest code: as it got it, and as it was.
    translated_answer: Option<(Value, Value)>,
    pub waiter: Waiter,
    pub waits: Vec<(Ticket, Child)>,
}

impl HookRun {
    pub fn is_reentry(&self) -> bool {
        matches!(self.purpose, Purpose::Reentry { .. })
    }
}

/// Stands for the promise that a passing call does not have.
pub(super) const NO_PROMISE: Ticket = Ticket { plugin: usize::MAX, serial: 0 };

impl Chain {
    pub(super) fn start_hook(
        &mut self,
        id: Id,
        layer: Id,
        listener: Listener,
        input: Value,
        parent: Option<Rc<Lineage>>,
        waiter: Waiter,
    ) {
        let (role, purpose) = if listener.is_reentry {
            let failure = Failure::new(Cause::Reentry, "this hook is already running further up");
            let role = Role::Catch { failure: Arc::new(failure), was_called: false };
            (role, Purpose::Reentry { beneath: None })
        } else {
            (Role::Hook, Purpose::Hook)
        };
        let lineage = Lineage { hook: listener.hook, call: id, parent };
        self.start_call(layer, lineage, (role, purpose), listener.forms, input, waiter);
    }

    pub(super) fn start_call(
        &mut self,
        layer_id: Id,
        lineage: Lineage,
        (role, purpose): (Role, Purpose),
        forms: Forms,
        input: Value,
        waiter: Waiter,
    ) {
        let Some(layer) = self.layers.get(&layer_id) else { return };
        let payer = Payer { layer: layer_id, budget: Arc::clone(&layer.budget) };
        let id = lineage.call;
        let call = HookRun {
            payer,
            lineage: Rc::new(lineage),
            purpose,
            role,
            forms,
            shown: input.clone(),
            input,
            translated_answer: None,
            waiter,
            waits: Vec::new(),
        };
        self.invoke(id, call);
    }

    /// Has the Mod run a call, in the first of its forms.
    fn invoke(&mut self, id: Id, mut call: HookRun) {
        call.payer.budget.hold(self.now);
        call.shown = self
            .alias_of(&call)
            .map_or_else(|| call.input.clone(), |alias| alias.show(&call.input));
        let raising = &self.layers[&call.payer.layer].entry.raising;
        let hook = call.lineage.hook;
        let invocation = Invocation {
            call: id,
            hook: hook.index,
            role: call.role.clone(),
            must_match: call.forms.first.must_match,
            event: raising.event,
            input: call.shown.clone(),
            origin: raising.origin(),
            settles: if let Waiter::Ticket(_, ticket) = call.waiter { Some(ticket) } else { None },
            payer: call.payer.clone(),
        };
        self.calls.insert(id, call);
        self.deliver(hook.plugin, Delivery::Invoke(invocation));
    }

    pub(super) fn next(&mut self, id: Id, ticket: Ticket, mut input: Value, floor: Tier) {
        let Some(call) = self.calls.get(&id) else { return };
        let layer = &self.layers[&call.payer.layer];
        let row = &self.profile.catalogue[layer.entry.raising.event];
        if input.address() == call.shown.address() {
            input = call.input.clone();
        } else {
            // The pins come first, since an alias knows an event by the tool that it names.
            if self.profile.rules.restores_pinned_fields {
                input = row.restore_pins(&call.shown, input);
            }
            if let Some(alias) = self.alias_of(call) {
                input = alias.restore(&input);
            }
        }
        if layer.concealed.is_some() && row.chunk.is_some() && input == call.input {
            return self.pass_concealed_stream(id);
        }
        match call.purpose {
            Purpose::Recovery { .. } => self.next_of_catch(id, ticket, input),
            Purpose::Reentry { .. } => self.go_beneath(id, ticket, call.input.clone(), floor),
            Purpose::Passing => {}
            Purpose::Hook => match self.check_rewrite(call, &input) {
                Ok(()) => self.go_beneath(id, ticket, input, floor),
                Err(failure) => self.resolve(id, ticket, failure.into()),
            },
        }
    }

    /// Each chunk is content. So a hook that may not see it is left behind once it passes the call on.
    fn pass_concealed_stream(&mut self, id: Id) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let plugin = call.lineage.hook.plugin;
        let input = call.input.clone();
        match call.purpose {
            Purpose::Passing => return,
            Purpose::Recovery { .. } => {
                call.purpose = Purpose::Recovery { has_called_next: true };
                self.catch_finished(id, Finish::Returned(Value::Undefined));
            }
            Purpose::Hook | Purpose::Reentry { .. } => {
                call.purpose = Purpose::Passing;
                self.go_beneath(id, NO_PROMISE, input, Tier::Prepend);
            }
        }
        self.deliver(plugin, Delivery::Abort { call: id, reason: ONLY_PASS_OR_DENY });
    }

    /// The alias under which guest code sees a call's event.
    fn alias_of(&self, call: &HookRun) -> Option<&ToolAlias> {
        let layer = self.layers.get(&call.payer.layer).filter(|layer| !layer.is_chain_end)?;
        let alias = self.profile.alias_in(layer.entry.raising.event, &call.input)?;
        (alias.vocabulary() == call.forms.first.tool_names).then_some(alias)
    }

    pub(super) fn check_rewrite(&self, call: &HookRun, input: &Value) -> Result<(), Failure> {
        if input.address() == call.input.address() {
            return Ok(());
        }
        let layer = &self.layers[&call.payer.layer];
        let event = layer.entry.raising.event;
        let row = &self.profile.catalogue[event];
        if layer.concealed.is_some() && *input != call.input {
            return Err(Failure::threw(format!("next() refused this change: {ONLY_PASS_OR_DENY}")));
        }
        // A test may raise an event that lacks fields, and a hook is not to blame for that.
        let checked = self.profile.check_input(event, input).or_else(|why| {
            row.input
                .check(&call.input)
                .map_or(self.profile.limits.check_payload(input.weight()), |()| Err(why))
        });
        let checked = checked.and_then(|()| {
            let changed = row.changed_pin(&call.input, input);
            changed.map_or(Ok(()), |key| Err(format!("`{key}` is pinned; pass it on unchanged")))
        });
        checked.map_err(|why| Failure::threw(format!("next() refused this {}: {why}", row.name)))
    }

    /// Passes an event to the plugin's next hook that hears it, or else to the next plugin.
    fn go_beneath(&mut self, id: Id, ticket: Ticket, input: Value, floor: Tier) {
        let (child, call) = (self.new_id(), &self.calls[&id]);
        let (layer, lineage) = (call.payer.layer, Some(Rc::clone(&call.lineage)));
        let waiter = Waiter::Ticket(id, ticket);
        let sibling =
            self.find_sibling(&self.layers[&layer].entry.raising, &input, call.lineage.hook);
        match sibling.filter(|_| self.roster.members()[call.lineage.hook.plugin].tier >= floor) {
            Some(sibling) => {
                self.wait(id, ticket, Child::Sibling(child));
                self.start_hook(child, layer, sibling, input, lineage, waiter);
            }
            None => {
                self.wait(id, ticket, Child::NextPlugin(child));
                self.pass_to_next_plugin(layer, child, (input, floor), lineage, waiter);
            }
        }
    }

    pub(super) fn wait(&mut self, id: Id, ticket: Ticket, child: Child) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        call.waits.push((ticket, child));
        if child.pauses_budget() {
            call.payer.budget.hold(self.now);
        }
    }

    pub(super) fn stop_waiting(&mut self, id: Id, ticket: Ticket) -> Option<Child> {
        let call = self.calls.get_mut(&id)?;
        let (_, child) =
            call.waits.remove(call.waits.iter().position(|(held, _)| *held == ticket)?);
        if child.pauses_budget() {
            call.payer.budget.release(self.now);
        }
        Some(child)
    }

    /// The payer of a slice that is about to be ordered for a call, unless the call has ended.
    pub(super) fn hold_for_slice(&self, id: Id) -> Option<Payer> {
        let payer = &self.calls.get(&id)?.payer;
        payer.budget.hold(self.now);
        Some(payer.clone())
    }

    pub(super) fn resolve(&mut self, id: Id, ticket: Ticket, mut outcome: Outcome) {
        self.pulls.remove(&ticket);
        let child = self.stop_waiting(id, ticket);
        let is_of_next = !matches!(child, Some(Child::Api(_) | Child::Reader));
        let is_concealed = is_of_next
            && (self.calls.get(&id).and_then(|call| self.layers.get(&call.payer.layer)))
                .is_some_and(|layer| layer.concealed.is_some());
        if is_concealed {
            outcome = conceal::blank_outcome(outcome);
        }
        let mut trace = Value::Undefined;
        if let Some(call) = self.calls.get_mut(&id) {
            match &mut call.purpose {
                Purpose::Passing if is_of_next => return self.end_hook(id, outcome.result),
                Purpose::Reentry { beneath } if child.is_some() => *beneath = Some(outcome.clone()),
                _ => {}
            }
            if self.roster.keeps_trace
                && !is_concealed
                && matches!(child, Some(Child::Sibling(_) | Child::NextPlugin(_)))
            {
                let links = self.layers.get(&call.payer.layer).map(Layer::links_beneath);
                trace = Value::list(links.unwrap_or_default().iter().cloned());
            }
        } else if self.detached_calls.remove(&ticket).is_none() {
            return;
        }
        let result = outcome
            .result
            .map(|answer| if is_of_next { self.show_answer(id, answer) } else { answer });
        let payer = self.hold_for_slice(id);
        self.deliver(ticket.plugin, Delivery::Resolve { ticket, result, trace, payer });
    }

    /// An answer from beneath, in the vocabulary of the call that waits for it.
    fn show_answer(&mut self, id: Id, answer: Value) -> Value {
        let Some(alias) = self.calls.get(&id).and_then(|call| self.alias_of(call)) else {
            return answer;
        };
        let shown = alias.show_answer(answer.clone());
        if let Some(call) = self.calls.get_mut(&id) {
            call.translated_answer = Some((shown.clone(), answer));
        }
        shown
    }

    pub(super) fn finish(&mut self, id: Id, finish: Finish) {
        let Some(call) = self.calls.get(&id) else { return };
        if let (Finish::Missed, Some(first)) = (&finish, call.forms.second)
            && let Some(call) = self.calls.remove(&id)
        {
            return self.invoke(id, HookRun { forms: Forms { first, second: None }, ..call });
        }
        let Some(call) = self.calls.get(&id) else { return };
        match (&call.purpose, finish) {
            (Purpose::Recovery { .. }, finish) => self.catch_finished(id, finish),
            (Purpose::Passing, _) => {}
            (_, Finish::Missed) | (Purpose::Reentry { .. }, Finish::Returned(Value::Undefined)) => {
                self.pass(id);
            }
            (_, Finish::Returned(answer)) => self.end_hook(id, self.check_answer(call, answer)),
            (_, Finish::Failed(failure)) => {
                let place = self.roster.hook(call.lineage.hook).place.as_ref();
                self.end_hook(id, Err(failure.or_at(place)));
            }
        }
    }

    pub(super) fn check_answer(&self, call: &HookRun, answer: Value) -> Result<Value, Failure> {
        let layer = &self.layers[&call.payer.layer];
        let event = layer.entry.raising.event;
        let answer = match (&call.translated_answer, self.alias_of(call)) {
            (Some((shown, original)), _) if *shown == answer => original.clone(),
            (Some((shown, original)), _) if shown.get("result") == answer.get("result") => original
                .field("result")
                .map_or(answer.clone(), |result| answer.with("result", result.clone())),
            (_, Some(alias)) => alias.restore_answer(answer),
            (_, None) => answer,
        };
        let answer = match &layer.record {
            Record::Done(Outcome { result: Ok(beneath), .. })
                if self.profile.rules.honours_result_text
                    && self.profile.catalogue[event].gives_tool_result =>
            {
                tool::keep_in_step(beneath, answer)
            }
            _ => answer,
        };
        let is_own_value = || {
            let has_passed_on = matches!(layer.record, Record::Done(_));
            answer.get("deny").is_undefined()
                && !(has_passed_on && answer.get("value").is_undefined())
        };
        let why = match self.profile.check_answer(event, &answer) {
            Err(why) => why,
            Ok(()) if layer.concealed.is_some() && is_own_value() => ONLY_PASS_OR_DENY.to_owned(),
            Ok(()) => return Ok(answer),
        };
        let hint = if answer.is_undefined() { "; return next(e) or an answer" } else { "" };
        let message =
            format!("invalid answer to {}: {why}{hint}", self.profile.catalogue[event].name);
        Err(Failure::new(Cause::InvalidAnswer, message)
            .or_at(self.roster.hook(call.lineage.hook).place.as_ref()))
    }

    /// Lets the event go on as if this registration were not there, running nothing twice.
    fn pass(&mut self, id: Id) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let (input, is_waiting) = (call.input.clone(), !call.waits.is_empty());
        match std::mem::replace(&mut call.purpose, Purpose::Passing) {
            Purpose::Reentry { beneath: Some(outcome) } => self.end_hook(id, outcome.result),
            _ if is_waiting => {}
            _ => self.go_beneath(id, NO_PROMISE, input, Tier::Prepend),
        }
    }

    fn end_hook(&mut self, id: Id, result: Result<Value, Failure>) {
        self.detach_calls(id);
        let Some(call) = self.remove_call(id, result.is_ok()) else { return };
        match (call.waiter, result) {
            (Waiter::Layer(layer), Ok(answer)) => self.answer(layer, answer),
            (Waiter::Layer(layer), Err(failure)) => self.recover(layer, failure),
            (waiter, result) => self.tell(waiter, result.into()),
        }
    }

    /// Forgets a call and abandons what it waits for. Unless it has answered, its relays_below go on,
    /// since recovery may replay one.
    pub(super) fn remove_call(&mut self, id: Id, has_answered: bool) -> Option<HookRun> {
        let mut call = self.calls.remove(&id)?;
        for (_, child) in std::mem::take(&mut call.waits) {
            if child.pauses_budget() {
                call.payer.budget.release(self.now);
            }
            match child {
                Child::Sibling(sibling) => {
                    self.stop_call(sibling, has_answered, "the hook above has ended");
                }
                Child::NextPlugin(relay) if !has_answered => self.orphans.push_back(relay),
                Child::NextPlugin(relay) | Child::Api(relay) => self.abandon_relay(relay),
                Child::Reader => {}
            }
        }
        Some(call)
    }

    pub(super) fn abort_call(&mut self, id: Id, reason: &'static str) {
        self.stop_call(id, false, reason);
    }

    fn stop_call(&mut self, id: Id, abandons_relays: bool, reason: &'static str) {
        if let Some(call) = self.remove_call(id, abandons_relays) {
            self.deliver(call.lineage.hook.plugin, Delivery::Abort { call: id, reason });
        }
    }

    /// The registration that a timeout is blamed on: the deepest that this call waits for.
    pub(super) fn innermost_hook(&self, id: Id) -> Option<HookId> {
        let call = self.calls.get(&id)?;
        let inner = call.waits.iter().find_map(|(_, child)| match child {
            Child::Sibling(sibling) => self.innermost_hook(*sibling),
            _ => None,
        });
        inner.or(Some(call.lineage.hook))
    }
}
