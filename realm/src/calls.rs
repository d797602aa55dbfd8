//! What a call of `next` or of a method of `$` becomes.

use std::rc::Rc;

use modrail_bus::catalogue::{End, EventId, Kind, Row};
use modrail_bus::chain::{Act, ConversationId, Id};
use modrail_bus::hooks::{HookId, Tier};
use modrail_bus::{Value, record};

use super::RealmState;
use super::binding::{Function, Js, Result};
use super::promises::Awaited;
use super::run::Run;

/// How a method's call departs from the usual.
#[derive(Debug, Clone, Copy, Default)]
pub struct CallOptions {
    /// It belongs to no dispatch, even while its hook runs.
    pub is_detached: bool,
    /// It resolves to the whole answer, and not to its `value`.
    pub is_raw: bool,
}

impl RealmState {
    /// What stands for a run in the acts of code that belongs to none.
    pub(super) fn standing(&self) -> Id {
        ConversationId::standing(self.plugin).first_id()
    }

    fn tier(&self) -> Tier {
        self.shared.member(self.plugin, |member| member.tier)
    }

    pub(super) fn call_next(&self, run: &Rc<Run>, input: &Js, floor: Tier) -> Result<Js> {
        let earlier =
            self.runs.borrow().live.get(&run.call).and_then(|(_, live)| live.only_next.clone());
        if let Some(promise) = earlier {
            return Ok(promise);
        }
        if floor != Tier::Prepend && self.tier() == Tier::User {
            return self.rejection("next.to", "a plugin of the user tier may not use it; use next");
        }
        let input = if run.is_reentry() { Ok(Value::Undefined) } else { self.outward(input) };
        let promise = self.promise_for(run.call, Awaited::Next, input, |ticket, input| {
            Some(Act::Next { call: run.call, ticket, input, floor })
        })?;
        if let (true, Some((_, live))) =
            (run.is_reentry(), self.runs.borrow_mut().live.get_mut(&run.call))
        {
            live.only_next = Some(promise.clone());
        }
        Ok(promise)
    }

    /// Raises an event. Only a test has no `run`, and it then plays the engine.
    pub(super) fn call_api(
        &self,
        run: Option<&Run>,
        event: EventId,
        make_input: &Function,
        options: CallOptions,
    ) -> Result<Js> {
        let row = &self.shared.profile.catalogue[event];
        let input = make_input.call(()).and_then(|input| self.outward(&input));
        // A call whose hook has ended goes to the Mod's standing conversation, if it has one.
        let is_detached = |run: &Run| options.is_detached || !self.is_live(run.call);
        let attached =
            run.filter(|run| !(self.shared.rules().calls_outlive_hooks && is_detached(run)));
        let call = attached.map_or(self.standing(), |run| run.call);
        let input = match run {
            Some(_) => input.and_then(|input| self.complete_input(row, input, attached)),
            None => input,
        };
        let caller = run.map(|run| HookId { plugin: self.plugin, index: run.hook });
        let act = |ticket, input| Act::Api { call, caller, ticket, event, input };
        if row.kind != Kind::Notification {
            let tool = input
                .as_ref()
                .ok()
                .filter(|_| row.name == "tool.call")
                .and_then(|input| input.get("tool").as_str());
            let aliases = &self.shared.profile.tool_aliases;
            let alias = aliases.iter().position(|alias| tool == Some(&alias.name));
            let awaited =
                Awaited::Method { event, alias, is_raw: options.is_raw || row.kind != Kind::Call };
            return self.promise_for(call, awaited, input, |ticket, input| {
                Some(act(Some(ticket), Ok(input)))
            });
        }
        // A notification never throws. The chain drops one that is not valid, and tells the host.
        let input = input.map_err(|error| self.caught(error).message);
        let weight = input.as_ref().map_or_else(String::len, Value::weight);
        if self.promises.borrow_mut().admit_notification(weight, self.limits())
            && self.is_live(call)
        {
            self.acts.borrow_mut().push(act(None, input));
        }
        Ok(self.undefined())
    }

    /// Adds what guest code is not trusted to say itself.
    fn complete_input(&self, row: &Row, input: Value, run: Option<&Run>) -> Result<Value> {
        let noun = row.name.split('.').next().unwrap_or_default();
        if self.shared.withheld.borrow().iter().any(|name| name == noun)
            && self.tier() != Tier::Prepend
        {
            return Err(self.refuse(format!("a prepend plugin has withheld $.{noun}")));
        }
        let is_drawing =
            || run.is_some_and(|run| self.shared.profile.catalogue[run.event].name == "ui.render");
        Ok(match row.end {
            End::ReadState if is_drawing() => {
                self.shared.state.borrow_mut().note_drawn(&input);
                input
            }
            End::WriteState => match self.shared.state.borrow().now().read(&input).field("value") {
                Some(previous) => input.with("previous", previous.clone()),
                None => input,
            },
            _ if row.is_stamped => {
                let origin = record! {
                    "kind": "plugin",
                    "name": self.shared.member(self.plugin, |member| member.name.clone()),
                };
                let is_as_user = *input.get("origin").get("asUser") == Value::Bool(true);
                input.with("origin", if is_as_user { origin.with("asUser", true) } else { origin })
            }
            _ => input,
        })
    }
}
