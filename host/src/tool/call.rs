//! One tool call in flight, from which the host pulls attempts.

use std::sync::Arc;

use modrail_actors::control::Answer;
use modrail_actors::control::scheduler::{Abort, Begin, Direction, Finished};
use modrail_bus::chain::ConversationId;
use modrail_bus::profile::ToolLane;
use modrail_bus::tool::{self, Choice, Fate, Standard};
use modrail_bus::{Value, record};
use serde_json::Value as Json;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{
    Attempt, AttemptRecord, ModTool, Replacement, ToolOutcome, ToolOutput, ToolRequest, ToolResult,
};
use crate::session::Session;
use crate::{Error, Notice};

enum Phase {
    New,
    /// No hook hears `tool.call`, so there is one attempt and no conversation.
    Unheard,
    Heard {
        id: ConversationId,
        directions: mpsc::UnboundedReceiver<Direction>,
        is_aborted: bool,
    },
    Done(Result<(Choice, Option<Answer>), Error>),
}

/// A tool call. Pull its attempts, and then take its outcome.
///
/// Nothing happens until the first [`Self::next_attempt`]. Dropping the call cancels it, and lets
/// the next call in its lane begin.
///
/// ```
/// # futures::executor::block_on(async {
/// # let session = modrail::Engine::new(modrail::Isolation::Thread)?.session().start().await?;
/// let request = modrail::ToolRequest::new("1", "echo", serde_json::json!({ "text": "hi" }));
/// let mut call = session.tool_call(request);
/// while let Some(attempt) = call.next_attempt().await {
///     attempt.run(|input| async move { input["text"].to_string() }).await;
/// }
/// assert_eq!(call.outcome().await.text(), r#""hi""#);
/// # Ok::<(), modrail::Error>(()) }).unwrap();
/// ```
#[must_use = "a tool call does nothing until its attempts are pulled"]
pub struct ToolCall<'s, T> {
    pub(super) session: &'s Session,
    pub(super) request: ToolRequest,
    pub(super) span: tracing::Span,
    phase: Phase,
    attempts: Vec<AttemptRecord>,
    /// The first attempt's is apart, so that a call with one attempt needs no list of them.
    outputs: (Option<T>, Vec<Option<T>>),
}

impl Session {
    /// Begins a tool call whose attempts the host validates, approves and runs itself.
    pub fn tool_call<T: ToolOutput>(&self, request: ToolRequest) -> ToolCall<'_, T> {
        let span = tracing::info_span!("modrail.tool_call", tool = request.tool, id = request.id);
        ToolCall {
            session: self,
            request,
            span,
            phase: Phase::New,
            attempts: Vec::new(),
            outputs: (None, Vec::new()),
        }
    }

    /// Runs a tool through the Mods, for a host that has no permissions of its own.
    ///
    /// `tool` runs once for each attempt that the Mods allow. Since nobody can be asked, an attempt
    /// for which a Mod wants approval is refused.
    pub async fn run_tool<T, F>(
        &self,
        request: ToolRequest,
        mut tool: impl FnMut(Arc<Json>) -> F,
    ) -> ToolOutcome<T>
    where
        T: ToolOutput,
        F: Future<Output = T>,
    {
        let mut call = self.tool_call(request);
        while let Some(attempt) = call.next_attempt().await {
            attempt.run(&mut tool).await;
        }
        call.outcome().await
    }

    /// The tools that Mods have registered. A hook on `tool.call` answers a call of one.
    pub fn tools(&self) -> Vec<ModTool> {
        self.shared().registered().tools.clone()
    }

    /// Whether a Mod has registered a tool of this name.
    pub fn has_tool(&self, name: &str) -> bool {
        self.shared().registered().tools.iter().any(|tool| tool.name == name)
    }

    /// Whether a hook on `tool.call` may hear a call of this tool.
    pub fn hears_tool(&self, name: &str) -> bool {
        self.shared().can_hear_tool(self.shared().events.tool_call, name)
    }

    /// How many tool calls count against [the limit](crate::SessionBuilder::max_tool_calls) so far.
    pub fn tool_calls(&self) -> u64 {
        self.shared().tool_calls()
    }

    pub(crate) fn is_kept_from_mods(&self, request: &ToolRequest) -> bool {
        request.is_native_only
            || (request.agent.is_some() && !self.shared().profile.rules.hears_child_agents)
    }
}

pub(crate) async fn unless_cancelled<F: Future>(
    cancel: Option<&CancellationToken>,
    work: F,
) -> Option<F::Output> {
    match cancel {
        Some(token) => token.run_until_cancelled(work).await,
        None => Some(work.await),
    }
}

impl<'s, T: ToolOutput> ToolCall<'s, T> {
    /// The next attempt, or `None` once the call has ended. There may be none, one or several.
    pub async fn next_attempt(&mut self) -> Option<Attempt<'_, 's, T>> {
        if matches!(self.phase, Phase::New) {
            self.phase = self.begin().await.unwrap_or_else(|error| Phase::Done(Err(error)));
        }
        loop {
            let (id, directions, is_aborted) = match &mut self.phase {
                Phase::Unheard => {
                    let input = Arc::clone(&self.request.input);
                    return Some(Attempt::new(self, input, Vec::new(), None));
                }
                Phase::Heard { id, directions, is_aborted } => (*id, directions, is_aborted),
                Phase::New | Phase::Done(_) => {
                    self.leave_lane();
                    return None;
                }
            };
            let cancel = self.request.cancel.as_ref().filter(|_| !*is_aborted);
            match unless_cancelled(cancel, directions.recv()).await {
                None => self.abort(),
                Some(None) => self.phase = Phase::Done(Err(self.session.shared().end_error())),
                Some(Some(Direction::Done(result))) => self.phase = Phase::Done(result),
                Some(Some(Direction::Attempt { arguments, rewritten_by, cancelled })) => {
                    let is_withdrawn = cancelled.is_cancelled() || *is_aborted;
                    let requested = Arc::clone(&self.request.input);
                    let input = match arguments.map(|arguments| self.request.rewritten(&arguments))
                    {
                        None => requested,
                        Some(Ok(rewritten)) => Arc::new(rewritten),
                        Some(Err(why)) => {
                            let attempt =
                                Attempt::new(self, requested, rewritten_by, Some(cancelled));
                            attempt.refuse(format!("The call was not made, since {why}."));
                            continue;
                        }
                    };
                    if !is_withdrawn {
                        tracing::debug!(parent: &self.span, conversation = id.0, "attempt");
                        return Some(Attempt::new(self, input, rewritten_by, Some(cancelled)));
                    }
                    drop(Attempt::new(self, input, rewritten_by, Some(cancelled)));
                }
            }
        }
    }

    /// Waits for the call's turn, and shows it to the hooks if any can hear it.
    async fn begin(&mut self) -> Result<Phase, Error> {
        let (shared, request) = (self.session.shared(), &self.request);
        let (mut event, mut takes_turns) = (None, false);
        if !self.session.is_kept_from_mods(request) {
            let hooked = {
                let roster = shared.roster.read();
                [shared.events.tool_call, shared.events.tool_check]
                    .map(|event| !roster.listeners(event).is_empty())
            };
            let named = |event| shared.can_hear_tool(event, &request.tool);
            if hooked[0] && !request.is_from_mod && named(shared.events.tool_call) {
                let arguments = ToolRequest::shown(&request.input)
                    .map_err(|why| shared.bad_input(shared.events.tool_call, why.to_string()))?;
                event = Some(tool::event_for(&request.identity(), &arguments))
                    .filter(|event| shared.can_hear(shared.events.tool_call, event));
            }
            takes_turns = match shared.profile.rules.tool_lane {
                ToolLane::AllCalls => hooked.contains(&true),
                ToolLane::HeardCalls => event.is_some() || named(shared.events.tool_check),
                ToolLane::Hooks | ToolLane::Overlap => false,
            };
        }
        // A Mod's call may come from a hook on a call that holds the lane.
        if takes_turns && !request.is_from_mod {
            let lane = self.session.0.lanes.of(request.agent.as_deref());
            let turn = match Arc::clone(&lane).try_acquire_owned() {
                Ok(turn) => Some(turn),
                Err(_) => unless_cancelled(request.cancel.as_ref(), lane.acquire_owned())
                    .await
                    .ok_or(Error::Cancelled)?
                    .ok(),
            };
            *self.request.lane_place.get_or_insert_default().lock() = turn;
        }
        let request = &self.request;
        if let Some(error) = shared.ended() {
            return Err(error.clone());
        }
        shared.count_tool_call()?;
        let Some(event) = event else { return Ok(Phase::Unheard) };
        shared.check_input(shared.events.tool_call, &event)?;
        let room = unless_cancelled(request.cancel.as_ref(), shared.backlog.room());
        room.await.ok_or(Error::Cancelled)?;
        let (id, (sender, directions)) = (shared.new_conversation(), mpsc::unbounded_channel());
        self.session.control().scheduler.do_send(Begin {
            id,
            event,
            directions: sender,
            span: self.span.clone(),
        });
        Ok(Phase::Heard { id, directions, is_aborted: false })
    }

    /// Records an attempt, and tells the hook that waits for it.
    pub(super) fn record(&mut self, record: AttemptRecord, output: Option<T>, is_withdrawn: bool) {
        let at = self.attempts.len();
        match (&self.phase, &record.fate) {
            (Phase::Heard { id, .. }, fate) if !output.as_ref().is_some_and(T::is_unfinished) => {
                let id = *id;
                let has_plain_errors = self.session.shared().profile.rules.has_standard_tools
                    && Standard::named(&self.request.tool).is_some();
                let error = |text: &str| {
                    Some(if has_plain_errors {
                        text.into()
                    } else {
                        record! { "error": text }
                    })
                };
                let shown = match (&output, fate) {
                    (Some(output), _) => Value::from_json(&output.record()).ok(),
                    (None, Fate::Refused(reason)) => error(reason),
                    (None, _) => error("the attempt was cancelled"),
                };
                // The hooks must not take the host's own cancellation for a result to work on.
                let is_dropped = matches!(fate, Fate::Cancelled { .. }) && !is_withdrawn;
                if is_dropped
                    || self.request.cancel.as_ref().is_some_and(CancellationToken::is_cancelled)
                {
                    self.abort();
                }
                self.session.control().scheduler.do_send(Finished(id, fate.clone(), shown));
            }
            (_, Fate::Ran { .. }) => self.end(Ok((Choice::Native(at), None))),
            _ => self.end(Ok((Choice::Unsuccessful(at), None))),
        }
        self.attempts.push(record);
        if at == 0 { self.outputs.0 = output } else { self.outputs.1.push(output) }
    }

    fn take_output(&mut self, at: usize) -> Option<T> {
        match at.checked_sub(1) {
            None => self.outputs.0.take(),
            Some(later) => self.outputs.1.get_mut(later)?.take(),
        }
    }

    fn result_of(&mut self, at: usize) -> ToolResult<T> {
        match (self.take_output(at), self.attempts.get(at).map(|attempt| &attempt.fate)) {
            (Some(output), _) => ToolResult::Native(output),
            (None, Some(Fate::Refused(reason))) => ToolResult::Refused(reason.clone()),
            (None, _) => ToolResult::Failed(Error::Cancelled),
        }
    }

    fn abort(&mut self) {
        if let Phase::Heard { id, is_aborted: is_aborted @ false, .. } = &mut self.phase {
            *is_aborted = true;
            self.session.control().scheduler.do_send(Abort(*id));
        }
    }

    /// Waits for the call to end. Attempts that the host has not pulled are refused.
    pub async fn outcome(mut self) -> ToolOutcome<T> {
        while let Some(attempt) = self.next_attempt().await {
            attempt.refuse("the host did not run this attempt");
        }
        let ended = match std::mem::replace(&mut self.phase, Phase::New) {
            Phase::Done(ended) => ended,
            _ => Err(Error::Cancelled),
        };
        let text = |record: &Value, key| record.get(key).as_str().map(str::to_owned);
        let added = ended
            .iter()
            .flat_map(|(_, answer)| answer)
            .flat_map(|answer| answer.value.get("context").items());
        let context = added.filter_map(Value::as_str).map(str::to_owned).collect();
        let mut replacement = None;
        let result = match ended
            .map(|(choice, answer)| (choice, answer.and_then(|answer| answer.by)))
        {
            Err(error) => ToolResult::Failed(error),
            Ok((Choice::Denied(reason), by)) => ToolResult::Denied { reason, by },
            Ok((Choice::Withheld(notice), _)) => {
                let withheld = Notice::ResultWithheld(self.request.tool.clone());
                self.session.shared().notices.push(withheld);
                ToolResult::Supplied { output: None, error: Some(notice), is_error: true, by: None }
            }
            Ok((Choice::Supplied { replaces, whole, record, is_error }, by)) => {
                let original = replaces.and_then(|at| self.take_output(at));
                replacement = original.map(|original| Replacement { original, record: whole });
                let (output, error) = (text(&record, "output"), text(&record, "error"));
                ToolResult::Supplied { output, error, is_error, by }
            }
            Ok((Choice::Native(at) | Choice::Unsuccessful(at), _)) => self.result_of(at),
        };
        let attempts = std::mem::take(&mut self.attempts);
        ToolOutcome {
            requested: Arc::clone(&self.request.input),
            attempts,
            result,
            context,
            replacement,
        }
    }
}

impl<T> ToolCall<'_, T> {
    fn leave_lane(&self) {
        if let Some(place) = &self.request.lane_place {
            place.lock().take();
        }
    }

    /// Ends the call on the host's side, and cancels its conversation if it has one.
    fn end(&mut self, result: Result<(Choice, Option<Answer>), Error>) {
        if let Phase::Heard { id, directions, .. } =
            std::mem::replace(&mut self.phase, Phase::Done(result))
        {
            drop(directions);
            self.session.control().scheduler.do_send(Abort(id));
        }
    }
}

impl<T> Drop for ToolCall<'_, T> {
    fn drop(&mut self) {
        self.end(Err(Error::Cancelled));
        self.leave_lane();
    }
}
