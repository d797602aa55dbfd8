//! Raising any event of the profile.

use modrail_actors::control::Limit;
use modrail_actors::control::supervisor::{Forward, Open, Waiter};
use modrail_actors::link::ToWorker;
use modrail_bus::catalogue::{End, EventId};
use modrail_bus::chain::{Root, RootEnd};
use modrail_bus::failure::{Cause, Failure};
use modrail_bus::profile::ProfileChecks;
use modrail_bus::{Value, tree};
use serde_json::Value as Json;
use tokio::sync::{mpsc, oneshot};

use crate::Error;
use crate::session::{CancelOnDrop, Session};

impl Session {
    fn event(&self, name: &str) -> Result<EventId, Error> {
        let catalogue = &self.shared().profile.catalogue;
        let reason = match catalogue.find(name) {
            Some(event) if matches!(catalogue[event].end, End::Scheduler) => {
                "use Session::tool_call for it".to_owned()
            }
            Some(event) => return Ok(event),
            None => format!("this profile has no such event{}", catalogue.hint(name)),
        };
        Err(Error::BadInput { event: name.to_owned(), reason })
    }

    fn convert(&self, event: EventId, json: &Json) -> Result<Value, Error> {
        Value::from_json(json).map_err(|why| self.shared().bad_input(event, why.to_string()))
    }

    /// Whether any hook selects an event. A host can then skip building one that nobody hears.
    pub fn is_hooked(&self, event: &str) -> bool {
        let event = self.shared().profile.catalogue.find(event);
        event.is_some_and(|event| !self.shared().roster.read().listeners(event).is_empty())
    }

    /// Raises an event, and gives the Mods' answer. `unhooked` is what the end of the chain answers.
    /// If it is `null`, a hook's `next` reaches the event's service instead.
    ///
    /// A tree that answers `ui.render` has been checked against the event's `surface`. To act on
    /// one of its elements, raise `ui.press`, `ui.input` or `ui.select`.
    pub async fn raise(&self, name: &str, input: &Json, unhooked: &Json) -> Result<Json, Error> {
        let (shared, event) = (self.shared(), self.event(name)?);
        if shared.profile.catalogue[event].chunk.is_some() {
            return Err(shared.bad_input(event, "use Session::raise_stream for it".to_owned()));
        }
        let (input, preset) = (self.convert(event, input)?, self.convert(event, unhooked)?);
        if !shared.can_hear(event, &input) {
            return shared.ended().cloned().map_or_else(|| Ok(unhooked.clone()), Err);
        }
        let is_wrong =
            |why| shared.bad_input(event, format!("its unhooked answer is wrong: {why}"));
        let preset = (!unhooked.is_null()).then_some(preset);
        preset
            .iter()
            .try_for_each(|preset| shared.profile.check_answer(event, preset))
            .map_err(is_wrong)?;
        let surface = input.get("surface").clone();
        let root = Root { event, input, end: preset.map_or(RootEnd::OfRow, RootEnd::Fixed) };
        let answer = self.dispatch(root, Limit::Root, None).await?;
        if name == "ui.render" {
            tree::check(&answer.value, surface.as_str().unwrap_or("terminal")).map_err(|why| {
                let message = format!(
                    "what {} drew cannot be shown: {why}",
                    answer.by.as_deref().unwrap_or("the host")
                );
                Error::Rejected(Failure::new(Cause::InvalidAnswer, message))
            })?;
        }
        Ok(answer.value.to_json())
    }

    /// Raises a streaming event, whose end is a [service](crate::SessionBuilder::serve), and gives
    /// its result. Nothing makes the next chunk until `on_chunk` has returned. The session must
    /// have a Mod: see [`Self::is_hooked`].
    pub async fn raise_stream(
        &self,
        name: &str,
        input: &Json,
        mut on_chunk: impl AsyncFnMut(Json),
    ) -> Result<Json, Error> {
        let (shared, event) = (self.shared(), self.event(name)?);
        let root = Root { event, input: self.convert(event, input)?, end: RootEnd::OfRow };
        shared.check_input(event, &root.input)?;
        let (id, supervisor) = (shared.new_conversation(), &self.control().supervisor);
        let ((reply, settled), (reader, mut chunks)) = (oneshot::channel(), mpsc::channel(1));
        let (waiter, span) = (Waiter::Reader(reply, reader), tracing::Span::current());
        supervisor.do_send(Open { id, root, limit: Limit::Root, waiter, ends: None, span });
        let _guard = CancelOnDrop(self.control(), Some(id));
        loop {
            supervisor.do_send(Forward(ToWorker::Pull(id)));
            let Some(chunk) = chunks.recv().await else { break };
            on_chunk(chunk.to_json()).await;
        }
        Ok(settled.await.map_err(|_| shared.end_error())??.value.to_json())
    }
}
