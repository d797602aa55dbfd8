//! How the host layer raises an event. One that no Mod hooks is not even built.

use modrail_actors::control::services::EndRequest;
use modrail_actors::control::supervisor::{Forward, Open, Waiter};
use modrail_actors::control::{Answer, Limit};
use modrail_actors::link::ToWorker;
use modrail_bus::Value;
use modrail_bus::catalogue::EventId;
use modrail_bus::chain::{ConversationId, Root, RootEnd};
use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::Mods;
use crate::session::CancelOnDrop;
use crate::{Error, Notice};

/// The hooks' answer to an event. Without hooks it has no fields.
pub(super) struct Answered<'a> {
    mods: &'a Mods,
    event: String,
    pub value: Value,
    pub by: Option<String>,
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The strings of a list such as `context`.
pub(super) fn texts_of(list: &Value) -> Vec<String> {
    list.items().iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

impl Answered<'_> {
    pub fn text(&self, field: &str) -> Option<&str> {
        self.value.get(field).as_str()
    }

    pub fn context(&self) -> Vec<String> {
        texts_of(self.value.get("additionalContext"))
    }

    pub fn plugin(&self) -> &str {
        self.by.as_deref().unwrap_or("a Mod")
    }

    /// Why a classic hook wants the turn to end, if it does.
    pub fn stop_reason(&self) -> Option<String> {
        let is_stopping = *self.value.get("preventContinuation") == Value::Bool(true);
        let reason = self.text("stopReason").unwrap_or("it gave no reason");
        is_stopping.then(|| format!("{} ended the turn: {reason}", self.plugin()))
    }

    /// Gives a notice for each field but these, so that no answer is silently ignored.
    pub fn honours(&self, fields: &[&str]) {
        for (field, value) in self.value.fields() {
            let is_set = !matches!(value, Value::Undefined | Value::Null | Value::Bool(false));
            if is_set && !fields.contains(&&**field) {
                self.ignore(field);
            }
        }
    }

    pub fn ignore(&self, field: &str) {
        self.mods.notify_once(Notice::AnswerIgnored {
            plugin: self.plugin().to_owned(),
            event: self.event.clone(),
            field: field.chars().take(64).collect(),
        });
    }
}

/// A dispatch whose end the host layer answers itself.
pub(super) struct OpenDispatch<'a> {
    mods: &'a Mods,
    event: &'a str,
    id: ConversationId,
    ends: mpsc::UnboundedReceiver<EndRequest>,
    chunks: Option<mpsc::Receiver<Value>>,
    settled: oneshot::Receiver<Result<Answer, Error>>,
    guard: CancelOnDrop<'a>,
}

/// What comes next in an [`OpenDispatch`].
pub(super) enum Happening<'a> {
    /// The last hook has called `next`.
    End(EndRequest),
    Chunk(Value),
    Settled(Result<Answered<'a>, Error>),
}

impl<'a> OpenDispatch<'a> {
    fn pull(&self) {
        self.mods.session().control().supervisor.do_send(Forward(ToWorker::Pull(self.id)));
    }

    pub async fn next(&mut self) -> Happening<'a> {
        let chunk = async { self.chunks.as_mut()?.recv().await };
        let settled = tokio::select! {
            biased;
            Some(chunk) = chunk => {
                self.pull();
                return Happening::Chunk(chunk);
            }
            settled = &mut self.settled => settled,
            Some(end) = self.ends.recv() => return Happening::End(end),
        };
        self.guard.1 = None;
        let answer = settled.unwrap_or_else(|_| Err(self.mods.session().shared().end_error()));
        Happening::Settled(answer.map(|answer| self.mods.answered(self.event, answer)))
    }
}

impl Mods {
    /// The event, if a hook selects it and the host does not raise it by hand.
    fn hooked(&self, name: &str) -> Option<EventId> {
        let shared = self.session().shared();
        let event = shared.profile.catalogue.find(name)?;
        let is_hooked = !shared.roster.read().listeners(event).is_empty();
        (is_hooked && !self.state().left_to_host.contains(name)).then_some(event)
    }

    pub(super) fn is_hooked(&self, name: &str) -> bool {
        self.hooked(name).is_some()
    }

    /// The event and its input, unless no hook can hear that.
    fn prepare(
        &self,
        name: &str,
        input: impl FnOnce() -> Json,
    ) -> Result<Option<(EventId, Value)>, Error> {
        let Some(event) = self.hooked(name) else { return Ok(None) };
        let shared = self.session().shared();
        let input =
            Value::from_json(&input()).map_err(|why| shared.bad_input(event, why.to_string()))?;
        Ok(shared.can_hear(event, &input).then_some((event, input)))
    }

    fn answered(&self, event: &str, Answer { value, by }: Answer) -> Answered<'_> {
        Answered { mods: self, event: event.to_owned(), value, by }
    }

    async fn dispatch(
        &self,
        name: &str,
        input: impl FnOnce() -> Json,
        end: impl FnOnce() -> RootEnd,
        cancel: Option<&CancellationToken>,
    ) -> Result<Option<Answered<'_>>, Error> {
        let Some((event, input)) = self.prepare(name, input)? else { return Ok(None) };
        let session = self.session();
        let limit = match name {
            "classic.SessionEnd" => Limit::Within(session.shared().profile.limits.session_end),
            _ => Limit::Root,
        };
        let answer = Box::pin(session.dispatch(Root { event, input, end: end() }, limit, cancel));
        Ok(Some(self.answered(name, answer.await?)))
    }

    /// Raises an event whose end answers with the event, as the last hook passed it on.
    pub(super) async fn pass(
        &self,
        name: &str,
        input: impl FnOnce() -> Json,
        cancel: Option<&CancellationToken>,
    ) -> Result<Option<Answered<'_>>, Error> {
        self.dispatch(name, input, || RootEnd::Echo, cancel).await
    }

    /// Raises an event whose end answers with `unhooked`.
    pub(super) async fn raise(
        &self,
        name: &str,
        input: impl FnOnce() -> Json,
        unhooked: impl FnOnce() -> Json,
        cancel: Option<&CancellationToken>,
    ) -> Result<Option<Answered<'_>>, Error> {
        let end = || RootEnd::Fixed(Value::from_json(&unhooked()).unwrap_or_default());
        self.dispatch(name, input, end, cancel).await
    }

    /// Raises a classic event, with the fields that all of them have.
    pub(super) async fn classic(
        &self,
        name: &str,
        facts: impl FnOnce() -> Json,
        cancel: Option<&CancellationToken>,
    ) -> Result<Answered<'_>, Error> {
        let input = || {
            let mut input = facts();
            input["hook_event_name"] = name.into();
            input["session_id"] = self.id().into();
            input["transcript_path"] = "".into();
            input["cwd"] = self.workspace().to_string_lossy().into();
            input["permission_mode"] = self.config().permission_mode.as_str().into();
            input
        };
        let event = format!("classic.{name}");
        let answer = self.raise(&event, input, || json!({}), cancel).await?;
        Ok(answer.unwrap_or(Answered { mods: self, event, value: Value::Undefined, by: None }))
    }

    /// Raises an event whose end the caller answers. Gives `None` if no hook can hear it.
    pub(super) fn open<'a>(
        &'a self,
        name: &'a str,
        input: impl FnOnce() -> Json,
    ) -> Result<Option<OpenDispatch<'a>>, Error> {
        let Some((event, input)) = self.prepare(name, input)? else { return Ok(None) };
        let session = self.session();
        let shared = session.shared();
        shared.check_input(event, &input)?;
        let (reply, settled) = oneshot::channel();
        let (waiter, chunks) = if shared.profile.catalogue[event].chunk.is_some() {
            let (reader, chunks) = mpsc::channel(1);
            (Waiter::Reader(reply, reader), Some(chunks))
        } else {
            (Waiter::Host(reply), None)
        };
        let (end_sender, ends) = mpsc::unbounded_channel();
        let id = shared.new_conversation();
        session.control().supervisor.do_send(Open {
            id,
            root: Root { event, input, end: RootEnd::Raiser },
            limit: Limit::Root,
            waiter,
            ends: Some(end_sender),
            span: tracing::Span::current(),
        });
        let guard = CancelOnDrop(session.control(), Some(id));
        let open = OpenDispatch { mods: self, event: name, id, ends, chunks, settled, guard };
        if open.chunks.is_some() {
            open.pull();
        }
        Ok(Some(open))
    }
}

/// Answers the `next` of the last hook.
pub(super) fn answer_with(end: &EndRequest, answer: &Json) {
    end.answer(Value::from_json(answer).map_err(|why| why.to_string()));
}
