//! Events that Mods raise through `$`, and what such an event knows of its ancestors.

use std::rc::Rc;

use super::relay::Waiter;
use super::run::{Child, HookRun};
use super::{Chain, Id, Report, RootEnd, Ticket};
use crate::catalogue::EventId;
use crate::failure::Failure;
use crate::hooks::HookId;
use crate::profile::ProfileChecks;
use crate::tool::{ToolAlias, Translation};
use crate::{ModIndex, Value};

/// One run of a hook, and the runs that led to it through `next` and `$`.
#[derive(Debug)]
pub(super) struct Lineage {
    pub hook: HookId,
    pub call: Id,
    pub parent: Option<Rc<Lineage>>,
}

/// One raising of an event: what every layer of its chain shares.
#[derive(Debug)]
pub(super) struct Raising {
    /// The relay at the head of the chain.
    pub head: Id,
    pub event: EventId,
    /// The run whose `$` raised it.
    pub caller: Option<Rc<Lineage>>,
    /// The event that that run was for, if it was still going on.
    pub cause: Option<Rc<Raising>>,
    pub end: RootEnd,
}

/// How a registration is related to an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    Stranger,
    /// It raised the event itself, or led to it and has ended since.
    Excluded,
    /// It led to the event and is still running, so its catch may hear of the re-entry.
    ActiveAncestor,
}

impl Raising {
    pub fn of_engine(head: Id, event: EventId, end: RootEnd) -> Self {
        Self { head, event, caller: None, cause: None, end }
    }

    pub fn origin(&self) -> Option<ModIndex> {
        self.caller.as_ref().map(|caller| caller.hook.plugin)
    }
}

impl Chain {
    pub(super) fn relation(&self, raising: &Raising, hook: HookId) -> Relation {
        if self.profile.rules.calls_outlive_hooks {
            let mut causes = std::iter::successors(Some(raising), |event| event.cause.as_deref());
            let has_called =
                causes.any(|event| event.caller.as_ref().is_some_and(|run| run.hook == hook));
            return if has_called { Relation::Excluded } else { Relation::Stranger };
        }
        let lineage = std::iter::successors(raising.caller.as_deref(), |run| run.parent.as_deref());
        match lineage.enumerate().find(|(_, run)| run.hook == hook) {
            None => Relation::Stranger,
            Some((1.., run)) if self.calls.contains_key(&run.call) => Relation::ActiveAncestor,
            Some(_) => Relation::Excluded,
        }
    }

    pub(super) fn api(
        &mut self,
        (id, caller): (Id, Option<HookId>),
        ticket: Option<Ticket>,
        event: EventId,
        input: Result<Value, String>,
    ) {
        let call = self.calls.get(&id);
        if call.is_none() && !(self.is_standing() && id == self.root) {
            return;
        }
        let is_reentry = call.is_some_and(HookRun::is_reentry);
        let cause = call.map(|call| Rc::clone(&self.layers[&call.payer.layer].entry.raising));
        let caller = (call.map(|call| Rc::clone(&call.lineage)))
            .or_else(|| caller.map(|hook| Rc::new(Lineage { hook, call: id, parent: None })));
        // A standing conversation never ends, so only what it has in flight is counted.
        let in_flight = self.relays.len() + self.notifications.len();
        if self.is_standing() && in_flight < self.profile.limits.chains {
            self.chains_raised = in_flight;
        }
        self.chains_raised += 1;
        let raising = Raising { head: self.new_id(), event, caller, cause, end: RootEnd::OfRow };
        let native = |input: Value| {
            let is_named = |alias: &&ToolAlias| {
                ToolAlias::tool_of(&input).is_some_and(|(_, tool)| tool == alias.name)
            };
            self.profile
                .tool_aliases
                .iter()
                .find(is_named)
                .map_or(input.clone(), |alias| alias.restore(&input))
        };
        let is_of_tool = self.profile.catalogue[event].is_about_tool;
        let input = if is_of_tool { input.map(native) } else { input };
        let admitted =
            input.and_then(|input| self.admit(&raising, &input, is_reentry).map(|()| input));
        match ticket {
            Some(ticket) if raising.cause.is_some() => {
                self.wait(id, ticket, Child::Api(raising.head))
            }
            Some(ticket) => drop(self.detached_calls.insert(ticket, raising.head)),
            None => {}
        }
        let name = |chain: &Self| chain.profile.catalogue[event].name.clone();
        match (ticket, admitted) {
            (Some(ticket), Ok(input)) => self.raise(raising, input, Waiter::Ticket(id, ticket)),
            (Some(ticket), Err(why)) => {
                self.resolve(id, ticket, Failure::threw(format!("$.{}: {why}", name(self))).into());
            }
            (None, Ok(input)) => self.notifications.push_back((raising, input)),
            // One report says that the limit was reached. More would be a flood of their own.
            (None, Err(_)) if self.chains_raised > self.profile.limits.chains + 1 => {}
            (None, Err(why)) => {
                if let Some(plugin) = raising.origin() {
                    self.report(Report::Dropped(plugin, name(self), why));
                }
            }
        }
    }

    fn admit(&self, raising: &Raising, input: &Value, is_reentry: bool) -> Result<(), String> {
        let (limits, row) = (&self.profile.limits, &self.profile.catalogue[raising.event]);
        if is_reentry {
            return Err("a catch cannot use $ while it handles a re-entry".to_owned());
        }
        if self.chains_raised > limits.chains {
            return Err(format!("one dispatch can raise at most {} events", limits.chains));
        }
        let within = raising.cause.as_ref().map(|cause| &self.profile.catalogue[cause.event].name);
        if let Some(event) = within.filter(|_| within == row.not_within.as_ref()) {
            return Err(format!(
                "it cannot be called while a {event} hook runs; call it later, from a timer or a handler"
            ));
        }
        match raising.caller {
            Some(_) => self.profile.check_input(raising.event, input),
            None => limits.check_payload(input.weight()),
        }
    }

    /// Gives up on the notifications that have not gone out, with one report for all.
    pub(super) fn drop_notifications(&mut self) {
        let queued = std::mem::take(&mut self.notifications);
        if let Some((plugin, event)) =
            queued.front().and_then(|(first, _)| Some((first.origin()?, first.event)))
        {
            let why = format!("the dispatch was cancelled with {} still queued", queued.len());
            self.report(Report::Dropped(plugin, self.profile.catalogue[event].name.clone(), why));
        }
    }
}
