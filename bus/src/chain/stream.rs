//! Streams. A stream is an ordinary call whose chunks pass beside it, one for each pull.
//!
//! No pipe is kept between a writer and its reader. The reader is looked up for each chunk, so when
//! a layer fails and falls back on the stream beneath it, that stream's chunks simply go further up.

use super::conceal::ONLY_PASS_OR_DENY;
use super::relay::Waiter;
use super::run::{Child, NO_PROMISE};
use super::{Chain, Delivery, Id, Report, Ticket};
use crate::failure::Failure;
use crate::profile::ProfileChecks;
use crate::{Time, Value};

/// Stands for the promise that a host does not have.
const HOSTS_PROMISE: Ticket = Ticket { plugin: usize::MAX, serial: 1 };

#[derive(Debug, Clone, Copy)]
pub(super) enum Writer {
    /// A call, and the promise on which it waits.
    Hook(Id, Ticket),
    /// The host's side, at the end of this relay.
    Service(Id),
}

/// A writer that waits for its turn to go on, with the chunk that it has made if it has one.
#[derive(Debug)]
pub(super) struct Offer(pub Writer, pub Option<Value>);

impl Chain {
    /// Takes in the host's wish for the root's next chunk.
    pub fn pull(&mut self, now: Time) {
        self.now = now;
        self.pulls.insert(HOSTS_PROMISE);
        self.drain();
    }

    /// Takes in the chunk that a [`Report::Pull`] asked for.
    pub fn supply(&mut self, ask: Id, chunk: Value, now: Time) {
        self.now = now;
        self.offers.push(Offer(Writer::Service(ask), Some(chunk)));
        self.drain();
    }

    pub(super) fn offer(&mut self, id: Id, ticket: Ticket, chunk: Option<Value>) {
        let Some(call) = self.calls.get(&id) else { return };
        let layer = &self.layers[&call.payer.layer];
        let event = layer.entry.raising.event;
        if layer.concealed.is_some() && chunk.is_some() {
            return self.resolve(id, ticket, Failure::threw(ONLY_PASS_OR_DENY).into());
        }
        if let Some(Err(why)) = chunk.as_ref().map(|chunk| self.profile.check_chunk(event, chunk)) {
            return self.resolve(id, ticket, Failure::threw(why).into());
        }
        self.wait(id, ticket, Child::Reader);
        self.offers.push(Offer(Writer::Hook(id, ticket), chunk));
    }

    /// The promise whose holder reads what reaches `waiter`.
    fn reader(&self, waiter: Waiter) -> Option<(Id, Ticket)> {
        match waiter {
            Waiter::Ticket(call, ticket) if self.lets_chunks_pass(call, ticket) => {
                self.reader(self.calls.get(&call)?.waiter)
            }
            Waiter::Ticket(call, ticket) => Some((call, ticket)),
            Waiter::Layer(layer) => self.reader(self.last_waiter(self.layers.get(&layer)?.above)?),
            Waiter::Root => Some((self.root, HOSTS_PROMISE)),
            Waiter::Notification => None,
        }
    }

    /// A wildcard's hook is no generator. So the chunks from its `next` go to whoever reads above it.
    fn lets_chunks_pass(&self, call: Id, ticket: Ticket) -> bool {
        let is_next = |(held, child): &(Ticket, Child)| {
            *held == ticket && matches!(child, Child::Sibling(_) | Child::NextPlugin(_))
        };
        ticket == NO_PROMISE
            || self.calls.get(&call).is_some_and(|call| {
                call.waits.iter().any(is_next)
                    && self.roster.hook(call.lineage.hook).pattern.exact().is_none()
            })
    }

    fn last_waiter(&self, relay: Id) -> Option<Waiter> {
        self.relays.get(&relay)?.waiters.last().copied()
    }

    /// Hands over each chunk that is wanted, and lets its writer go on once the next is.
    pub(super) fn pump(&mut self) {
        for Offer(writer, chunk) in std::mem::take(&mut self.offers) {
            let waiter = match writer {
                Writer::Hook(call, _) => self.calls.get(&call).map(|call| call.waiter),
                Writer::Service(relay) => self.last_waiter(relay),
            };
            let Some(waiter) = waiter else { continue };
            let reader = self.reader(waiter).filter(|(_, ticket)| self.pulls.contains(ticket));
            match (reader, chunk, writer) {
                (None, chunk, _) => self.offers.push(Offer(writer, chunk)),
                (Some(reader), Some(chunk), _) => {
                    self.hand_over(reader, chunk);
                    self.offers.push(Offer(writer, None));
                }
                (_, None, Writer::Hook(call, ticket)) => {
                    self.resolve(call, ticket, Ok(Value::Undefined).into())
                }
                (_, None, Writer::Service(relay)) => self.report(Report::Pull(relay)),
            }
        }
    }

    fn hand_over(&mut self, (call, ticket): (Id, Ticket), chunk: Value) {
        self.pulls.remove(&ticket);
        if ticket == HOSTS_PROMISE {
            return self.report(Report::Chunk(chunk));
        }
        let payer = self.hold_for_slice(call);
        self.deliver(ticket.plugin, Delivery::Chunk { ticket, chunk, payer });
    }
}
