//! The promises that the engine gives out, and the bounds on how many a Mod may have.

use modrail_bus::Value;
use modrail_bus::catalogue::EventId;
use modrail_bus::chain::{Act, Id, Payer, Ticket};
use modrail_bus::failure::Failure;
use modrail_bus::profile::{Limits, Size};
use modrail_bus::tool::Translation;
use rquickjs::Exception;
use rustc_hash::FxHashMap;

use super::RealmState;
use super::binding::{self, Function, Js, Object, Promise, Result};

/// What a promise stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    Next,
    /// Unless it is raw, its `{ value }` or `{ deny }` is unwrapped.
    Method {
        event: EventId,
        is_raw: bool,
        /// The place among the profile's aliases of the one by which it named its tool.
        alias: Option<usize>,
    },
    /// A timer, a stream's reader, or a test's order.
    Turn,
}

struct Pending {
    call: Id,
    promise: Js,
    resolve: Function,
    reject: Function,
    awaited: Awaited,
    weight: usize,
    /// The layer that was paying when it was made.
    maker: Option<Payer>,
    on_chunk: Option<Function>,
    /// What a later hook of this plugin threw, so that the same object arrives here.
    thrown: Option<Js>,
    /// For a call of `$`, an error whose stack is that of the call. It gets a message if that fails.
    site: Option<Object>,
}

#[derive(Default)]
pub struct Promises {
    pending: FxHashMap<Ticket, Pending>,
    last_serial: u64,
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

    pub fn maker_of(&self, ticket: Ticket) -> Option<Payer> {
        self.pending.get(&ticket)?.maker.clone()
    }

    pub fn has_any_made_by(&self, layer: Id) -> bool {
        self.pending.values().flat_map(|pending| &pending.maker).any(|maker| maker.layer == layer)
    }

    /// Whether a promise goes on when its hook ends by itself, if calls outlive hooks.
    pub fn can_detach(&self, ticket: Ticket) -> bool {
        self.pending
            .get(&ticket)
            .is_some_and(|pending| matches!(pending.awaited, Awaited::Method { .. }))
    }

    /// Forgets the promises of the calls that `is_chosen` picks, and gives the acts that say so.
    pub fn abandon(&mut self, is_chosen: impl Fn(Id) -> bool) -> Vec<Act> {
        let abandoned = self.pending.extract_if(|_, pending| is_chosen(pending.call));
        let withdraw = |(ticket, pending): (Ticket, Pending)| {
            self.weight -= pending.weight;
            Act::Withdraw(pending.call, ticket)
        };
        abandoned.map(withdraw).collect()
    }

    fn take(&mut self, ticket: Ticket) -> Option<Pending> {
        self.pending.remove(&ticket).inspect(|pending| self.weight -= pending.weight)
    }

    /// The chain refuses those past its own limit, and says so once. This only bounds the queue.
    pub fn admit_notification(&mut self, weight: usize, limits: &Limits) -> bool {
        self.notifications_in_slice += 1;
        self.notified_weight_in_slice += weight;
        self.notifications_in_slice <= limits.chains
            && self.notified_weight_in_slice <= limits.memory
    }
}

impl RealmState {
    pub(super) fn is_live(&self, call: Id) -> bool {
        self.watch.stop().is_none()
            && (call == self.standing() || self.runs.borrow().live.contains_key(&call))
    }

    pub(super) fn rejection(&self, name: &str, why: &str) -> Result<Js> {
        binding::settled_promise(Err(&self.error_for(&Failure::threw(format!("{name}: {why}")))?))
    }

    pub(super) fn promise_for(
        &self,
        call: Id,
        awaited: Awaited,
        input: Result<Value>,
        act: impl FnOnce(Ticket, Value) -> Option<Act>,
    ) -> Result<Js> {
        let reject = |why: &str| match awaited {
            Awaited::Next => self.rejection("next()", why),
            Awaited::Method { event, .. } => {
                self.rejection(&format!("$.{}", self.shared.profile.catalogue[event].name), why)
            }
            Awaited::Turn => Err(self.refuse(why)),
        };
        let input = match input {
            Ok(input) => input,
            Err(error) if self.watch.stop().is_some() => return Err(error),
            Err(error) => return reject(&self.caught(error).message),
        };
        let (limits, weight) = (self.limits(), input.footprint());
        if !self.is_live(call) {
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
        let is_method = matches!(awaited, Awaited::Method { .. });
        let site = is_method.then(|| Exception::from_message(self.ctx.clone(), "")).transpose()?;
        let (promise, resolve, reject) = Promise::new(&self.ctx)?;
        let promise = promise.into_value();
        let maker = self
            .paying
            .borrow()
            .as_ref()
            .filter(|_| call == self.standing())
            .map(|(payer, _)| payer.clone());
        let mut promises = self.promises.borrow_mut();
        self.shared.last_serial.update(|serial| serial + 1);
        promises.last_serial = self.shared.last_serial.get();
        promises.weight += weight;
        let ticket = Ticket { plugin: self.plugin, serial: promises.last_serial };
        let pending = Pending {
            call,
            promise: promise.clone(),
            resolve,
            reject,
            awaited,
            weight,
            maker,
            on_chunk: None,
            thrown: None,
            site: site.map(Exception::into_object),
        };
        promises.pending.insert(ticket, pending);
        if let Some((_, live)) = self.runs.borrow_mut().live.get_mut(&call) {
            live.tickets.push(ticket);
        }
        self.acts.borrow_mut().extend(act(ticket, input));
        Ok(promise)
    }

    /// The number of the promise that was made last, if this is it.
    pub(super) fn serial_of(&self, promise: &Js) -> Option<u64> {
        let promises = self.promises.borrow();
        let last =
            promises.pending.get(&Ticket { plugin: self.plugin, serial: promises.last_serial })?;
        (last.promise == *promise).then_some(promises.last_serial)
    }

    /// Asks for one chunk. Tells whether the stream is still open.
    pub(super) fn pull(&self, ticket: Ticket, on_chunk: Function) -> bool {
        let mut promises = self.promises.borrow_mut();
        let Some(pending) = promises.pending.get_mut(&ticket) else { return false };
        if pending.on_chunk.replace(on_chunk).is_none() {
            self.acts.borrow_mut().push(Act::Pull(pending.call, ticket));
        }
        true
    }

    pub(super) fn hand_over(&self, ticket: Ticket, chunk: &Value) {
        let reader = self
            .promises
            .borrow_mut()
            .pending
            .get_mut(&ticket)
            .and_then(|pending| pending.on_chunk.take());
        let handed = reader.map(|reader| reader.call::<_, ()>((self.converter.loose(chunk)?,)));
        if let Some(Err(error)) = handed {
            self.take_exception(error);
        }
    }

    fn take_pending(&self, ticket: Ticket) -> Option<Pending> {
        let pending = self.promises.borrow_mut().take(ticket)?;
        if let Some((_, live)) = self.runs.borrow_mut().live.get_mut(&pending.call) {
            live.tickets.retain(|other| *other != ticket);
        }
        Some(pending)
    }

    /// Gives up on a promise, which rejects with `reason` if there is one and else never settles.
    pub(super) fn withdraw(&self, ticket: Ticket, reason: Option<Js>) {
        let Some(pending) = self.take_pending(ticket) else { return };
        let mut acts = self.acts.borrow_mut();
        // A timer that is set and cleared in one slice leaves nothing, so a loop of them is bounded.
        let is_its_own = |act: &Act| match act {
            Act::Sleep(_, own, _) | Act::Pull(_, own) | Act::Next { ticket: own, .. } => {
                *own == ticket
            }
            Act::Api { ticket: own, .. } => *own == Some(ticket),
            _ => false,
        };
        let is_unsent = acts.iter().any(|act| is_its_own(act) && !matches!(act, Act::Pull(..)));
        acts.retain(|act| !is_its_own(act));
        acts.extend((!is_unsent).then_some(Act::Withdraw(pending.call, ticket)));
        drop(acts);
        reason.into_iter().for_each(|reason| self.settle(&pending, Err(reason)));
    }

    pub(super) fn resolve(
        &self,
        ticket: Ticket,
        result: std::result::Result<Value, Failure>,
        trace: Value,
    ) {
        let Some(mut pending) = self.take_pending(ticket) else { return };
        if let (Value::List(_), Some((run, _))) =
            (&trace, self.runs.borrow().live.get(&pending.call))
        {
            run.trace.replace(trace);
        }
        let result = match (pending.awaited, result) {
            (Awaited::Method { alias: Some(at), .. }, Ok(answer)) => {
                Ok(self.shared.profile.tool_aliases[at].show_answer(answer))
            }
            (Awaited::Method { event, is_raw: false, .. }, Ok(answer)) => {
                match answer.get("deny").as_str() {
                    Some(reason) => Err(Failure::threw(format!(
                        "$.{} was denied: {reason}",
                        self.shared.profile.catalogue[event].name
                    ))),
                    None => Ok(answer.get("value").clone()),
                }
            }
            (_, result) => result,
        };
        let settled = match result {
            Ok(answer) if !self.shared.rules().freezes_answers => {
                self.converter.loose(&answer).map_err(|error| self.take_exception(error))
            }
            Ok(answer) => {
                self.converter.inward(&answer).map_err(|error| self.take_exception(error))
            }
            Err(failure) => {
                let site = pending
                    .site
                    .take()
                    .filter(|site| site.set("message", &*failure.message).is_ok());
                let error = pending.thrown.take().or(site.map(Object::into_value));
                Err(error.unwrap_or_else(|| self.error_or_exception(&failure)))
            }
        };
        self.settle(&pending, settled);
    }

    pub(super) fn reject_all(&self, tickets: Vec<Ticket>, why: &str) {
        let mut error = None;
        for ticket in tickets {
            let Some(pending) = self.promises.borrow_mut().take(ticket) else { continue };
            let error = error.get_or_insert_with(|| {
                self.error_or_exception(&Failure::threw(format!("{CANCELLED}: {why}")))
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

/// How the message of a call that the engine has given up on begins.
pub const CANCELLED: &str = "the call was cancelled";
