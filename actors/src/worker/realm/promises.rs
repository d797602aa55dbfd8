//! The promises that `next` and `$` give out, and the bounds on how many a Mod may have.

use std::rc::Rc;

use modrail_bus::Value;
use modrail_bus::catalogue::{EventId, Kind};
use modrail_bus::chain::{Act, Id, Ticket};
use modrail_bus::failure::Failure;
use modrail_bus::profile::{Limits, Size};
use rustc_hash::FxHashMap;

use super::State;
use super::binding::{self, Function, Js, Promise, Result};
use super::run::Run;

struct Pending {
    call: Id,
    resolve: Function,
    reject: Function,
    /// The method of `$`, whose `{ value }` or `{ deny }` must be unwrapped.
    method: Option<EventId>,
    weight: usize,
    /// What a later hook of this plugin threw, so that the same object arrives here.
    thrown: Option<Js>,
}

#[derive(Default)]
pub struct Promises {
    pending: FxHashMap<Ticket, Pending>,
    last_ticket: u64,
    /// What is pending lies outside the guest's heap, so it is given a bound of the same size.
    weight: usize,
    notifications_in_slice: usize,
    notified_weight_in_slice: usize,
}

impl Promises {
    pub fn keep_thrown(&mut self, ticket: Option<Ticket>, thrown: Js) {
        if let Some(pending) = ticket.and_then(|ticket| self.pending.get_mut(&ticket)) {
            pending.thrown = Some(thrown);
        }
    }

    pub fn end_slice(&mut self) {
        (self.notifications_in_slice, self.notified_weight_in_slice) = (0, 0);
    }

    fn take(&mut self, ticket: Ticket) -> Option<Pending> {
        self.pending.remove(&ticket).inspect(|pending| self.weight -= pending.weight)
    }

    /// The chain refuses those past its own limit, and says so once. This only bounds the queue.
    fn admit_notification(&mut self, weight: usize, limits: &Limits) -> bool {
        self.notifications_in_slice += 1;
        self.notified_weight_in_slice += weight;
        self.notifications_in_slice <= limits.chains
            && self.notified_weight_in_slice <= limits.memory
    }
}

impl State {
    pub(super) fn call_next(&self, run: &Rc<Run>, input: &Js) -> Result<Js> {
        let earlier =
            self.runs.borrow().live.get(&run.call).and_then(|(_, live)| live.only_next.clone());
        if let Some(promise) = earlier {
            return Ok(promise);
        }
        let input = if run.is_reentry() { Ok(Value::Undefined) } else { self.outward(input) };
        let promise = self.promise_for(run, None, input, |ticket, input| Act::Next {
            call: run.call,
            ticket,
            input,
        })?;
        if let (true, Some((_, live))) =
            (run.is_reentry(), self.runs.borrow_mut().live.get_mut(&run.call))
        {
            live.only_next = Some(promise.clone());
        }
        Ok(promise)
    }

    pub(super) fn call_api(&self, run: &Run, event: EventId, make_input: &Function) -> Result<Js> {
        let act = |ticket, input| Act::Api { call: run.call, ticket, event, input };
        let input = make_input.call(()).and_then(|input| self.outward(&input));
        if self.world.profile.catalogue[event].kind != Kind::Notification {
            return self.promise_for(run, Some(event), input, |ticket, input| {
                act(Some(ticket), Ok(input))
            });
        }
        // A notification never throws. The chain drops one that is not valid, and tells the host.
        let input = input.map_err(|error| self.caught(error).message);
        let weight = input.as_ref().map_or_else(String::len, Value::weight);
        if self.promises.borrow_mut().admit_notification(weight, self.limits()) && self.is_live(run)
        {
            self.acts.borrow_mut().push(act(None, input));
        }
        Ok(self.undefined())
    }

    fn is_live(&self, run: &Run) -> bool {
        self.watch.stop().is_none() && self.runs.borrow().live.contains_key(&run.call)
    }

    fn promise_for(
        &self,
        run: &Run,
        method: Option<EventId>,
        input: Result<Value>,
        act: impl FnOnce(Ticket, Value) -> Act,
    ) -> Result<Js> {
        let name = || {
            method.map_or("next()".to_owned(), |event| {
                format!("$.{}", self.world.profile.catalogue[event].name)
            })
        };
        let reject = |why: &str| {
            binding::settled_promise(Err(
                &self.error_for(&Failure::threw(format!("{}: {why}", name())))?
            ))
        };
        let input = match input {
            Ok(input) => input,
            Err(error) if self.watch.stop().is_some() => return Err(error),
            Err(error) => return reject(&self.caught(error).message),
        };
        let (limits, weight) = (self.limits(), input.weight());
        if !self.is_live(run) {
            return reject("its hook has ended");
        }
        if self.promises.borrow().pending.len() >= limits.pending_calls
            || self.promises.borrow().weight + weight > limits.memory
        {
            return reject(&format!(
                "a Mod can have at most {} calls pending, with {} of data",
                limits.pending_calls,
                Size(limits.memory)
            ));
        }
        let (promise, resolve, reject) = Promise::new(&self.ctx)?;
        let mut promises = self.promises.borrow_mut();
        promises.last_ticket += 1;
        promises.weight += weight;
        let ticket = Ticket(promises.last_ticket);
        promises.pending.insert(
            ticket,
            Pending { call: run.call, resolve, reject, method, weight, thrown: None },
        );
        if let Some((_, live)) = self.runs.borrow_mut().live.get_mut(&run.call) {
            live.tickets.push(ticket);
        }
        self.acts.borrow_mut().push(act(ticket, input));
        Ok(promise.into_value())
    }

    pub(super) fn resolve(&self, ticket: Ticket, result: std::result::Result<Value, Failure>) {
        let Some(mut pending) = self.promises.borrow_mut().take(ticket) else { return };
        if let Some((_, live)) = self.runs.borrow_mut().live.get_mut(&pending.call) {
            live.tickets.retain(|other| *other != ticket);
        }
        let result = match (pending.method, result) {
            (Some(event), Ok(answer)) => match answer.get("deny").as_str() {
                Some(reason) => Err(Failure::threw(format!(
                    "$.{} was denied: {reason}",
                    self.world.profile.catalogue[event].name
                ))),
                None => Ok(answer.get("value").clone()),
            },
            (_, result) => result,
        };
        let settled = match result {
            Ok(answer) => self.crossing.inward(&answer).map_err(|error| self.take_exception(error)),
            Err(failure) => {
                Err(pending.thrown.take().unwrap_or_else(|| self.error_or_exception(&failure)))
            }
        };
        self.settle(&pending, settled);
    }

    pub(super) fn reject_all(&self, tickets: Vec<Ticket>, why: &str) {
        let mut error = None;
        for ticket in tickets {
            let Some(pending) = self.promises.borrow_mut().take(ticket) else { continue };
            let error = error.get_or_insert_with(|| {
                self.error_or_exception(&Failure::threw(format!("the call was cancelled: {why}")))
            });
            self.settle(&pending, Err(error.clone()));
        }
    }

    fn settle(&self, pending: &Pending, result: std::result::Result<Js, Js>) {
        let called: Result<()> = match result {
            Ok(value) => pending.resolve.call((value,)),
            Err(error) => pending.reject.call((error,)),
        };
        if let Err(error) = called {
            self.take_exception(error);
        }
    }
}
