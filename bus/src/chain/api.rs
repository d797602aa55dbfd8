//! Events that Mods raise through `$`, and what such an event knows of its ancestors.

use std::rc::Rc;

use super::call::Child;
use super::relay::Waiter;
use super::{Chain, Id, Report, Ticket};
use crate::catalogue::EventId;
use crate::failure::Failure;
use crate::hooks::HookId;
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
pub(super) struct Occasion {
    /// The relay at the head of the chain.
    pub head: Id,
    pub event: EventId,
    /// The run whose `$` raised it.
    pub caller: Option<Rc<Lineage>>,
    pub preset: Option<Value>,
}

/// How a registration is related to an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kinship {
    Stranger,
    /// It raised the event itself, or led to it and has ended since.
    Excluded,
    /// It led to the event and is still running, so its catch may hear of the re-entry.
    ActiveAncestor,
}

impl Occasion {
    pub fn of_engine(head: Id, event: EventId, preset: Option<Value>) -> Self {
        Self { head, event, caller: None, preset }
    }

    pub fn origin(&self) -> Option<ModIndex> {
        self.caller.as_ref().map(|caller| caller.hook.plugin)
    }
}

impl Chain {
    pub(super) fn kinship(&self, occasion: &Occasion, hook: HookId) -> Kinship {
        let lineage =
            std::iter::successors(occasion.caller.as_deref(), |run| run.parent.as_deref());
        match lineage.enumerate().find(|(_, run)| run.hook == hook) {
            None => Kinship::Stranger,
            Some((1.., run)) if self.calls.contains_key(&run.call) => Kinship::ActiveAncestor,
            Some(_) => Kinship::Excluded,
        }
    }

    pub(super) fn api(
        &mut self,
        id: Id,
        ticket: Option<Ticket>,
        event: EventId,
        input: Result<Value, String>,
    ) {
        let Some(call) = self.calls.get(&id) else { return };
        let caller = Rc::clone(&call.lineage);
        let (plugin, is_reentry) = (caller.hook.plugin, call.is_reentry());
        self.chains_raised += 1;
        let admitted =
            input.and_then(|input| self.admit(event, &input, is_reentry).map(|()| input));
        let occasion = Occasion { head: self.new_id(), event, caller: Some(caller), preset: None };
        match (ticket, admitted) {
            (Some(ticket), Ok(input)) => {
                self.wait(id, ticket, Child::Api(occasion.head));
                self.raise(occasion, input, Waiter::Ticket(id, ticket));
            }
            (Some(ticket), Err(why)) => {
                let failure =
                    Failure::threw(format!("$.{}: {why}", self.profile.catalogue[event].name));
                self.resolve(id, ticket, failure.into());
            }
            (None, Ok(input)) => self.notifications.push_back((occasion, input)),
            // One report says that the limit was reached. More would be a flood of their own.
            (None, Err(_)) if self.chains_raised > self.profile.limits.chains + 1 => {}
            (None, Err(why)) => self.report(Report::Dropped(plugin, event, why)),
        }
    }

    fn admit(&self, event: EventId, input: &Value, is_reentry: bool) -> Result<(), String> {
        let limits = &self.profile.limits;
        if is_reentry {
            return Err("a catch cannot use $ while it handles a re-entry".to_owned());
        }
        if self.chains_raised > limits.chains {
            return Err(format!("one dispatch can raise at most {} events", limits.chains));
        }
        self.profile.check_input(event, input)
    }

    /// Gives up on the notifications that have not gone out, with one report for all.
    pub(super) fn drop_notifications(&mut self) {
        let queued = std::mem::take(&mut self.notifications);
        if let Some((plugin, event)) =
            queued.front().and_then(|(first, _)| Some((first.origin()?, first.event)))
        {
            let why = format!("the dispatch was cancelled with {} still queued", queued.len());
            self.report(Report::Dropped(plugin, event, why));
        }
    }
}
