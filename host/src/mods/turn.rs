//! A turn: from its prompt to the model's last reply.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::transcript::{Note, Row, Transcript};
use super::{Ending, Mods, PendingCall, ToolInput, ToolReport, ToolResponse, Usage, new_id};
use crate::{Error, LogLevel, ModelError, Notice, ToolRequest};

/// A `Stop` hook that always blocks is overruled after this many times.
const MOST_HELD_STOPS: usize = 8;
/// A model that keeps calling tools is stopped here.
const MOST_REQUESTS: usize = 200;

/// Why a turn has ended.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum TurnEndReason {
    /// The model has answered, or a Mod has ended the turn after a tool.
    Answered,
    /// The host or a Mod has aborted it.
    Aborted,
    /// It could not go on.
    Failed(Error),
}

/// How a turn has ended.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TurnEnd {
    /// Why.
    pub reason: TurnEndReason,
    /// The text of the last reply.
    pub answer: String,
    /// How long it took.
    pub duration: Duration,
    /// The sum of its requests.
    pub usage: Usage,
}

#[derive(Default)]
pub(super) struct Course {
    pub steps: usize,
    pub usage: Usage,
    pub model: Option<String>,
    pub answer: String,
    pub has_open_calls: bool,
    /// The instructions, and the system prompt that was made of them.
    pub system_prompt: Option<(String, String)>,
    /// The calls since the last reply, as `PostToolBatch` shows them.
    batch: Vec<Json>,
    held_stops: usize,
    stop_reason: Option<String>,
    failure: Option<Error>,
    end: Option<TurnEnd>,
}

pub(super) struct TurnState {
    pub id: String,
    pub agent_id: Option<String>,
    pub transcript: Arc<Mutex<Transcript>>,
    pub cancel: CancellationToken,
    pub course: Mutex<Course>,
    prompt: String,
    began: Instant,
    keeps_batch: bool,
}

impl TurnState {
    pub fn note_result(&self, report: &ToolReport, row: Row) {
        self.transcript.lock().push(row);
        let mut course = self.course.lock();
        if self.keeps_batch {
            course.batch.push(json!({
                "tool_name": report.tool,
                "tool_input": report.requested,
                "tool_use_id": report.id,
                "tool_response": report.text,
            }));
        }
        course.stop_reason = course.stop_reason.take().or(report.stop_reason.clone());
        if let Ending::Failed(limit @ Error::ToolCallLimit(_)) = &report.ending {
            course.failure = Some(limit.clone());
        }
    }
}

/// One turn of an agent. Clones are handles to the same turn.
///
/// ```
/// # futures::executor::block_on(async {
/// use modrail::{Begun, ModelReply};
/// # let home = tempfile::tempdir().unwrap();
/// # let builder = modrail::Mods::builder().isolation(modrail::Isolation::Thread);
/// # let mods = builder.home(home.path()).start().await?;
/// let Begun::Turn(turn) = mods.begin_turn("Say hello.").await? else { return Ok(()) };
/// loop {
///     let reply = turn.step("Be brief.", |_| async { Ok(ModelReply::saying("Hello.")) }).await?;
///     for call in &reply.calls {
///         turn.run_tool(call, |_| async { "done".to_owned() }).await;
///     }
///     if !turn.goes_on().await? {
///         break;
///     }
/// }
/// assert_eq!(turn.end().unwrap().answer, "Hello.");
/// # Ok::<(), modrail::Error>(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Turn {
    pub(super) mods: Mods,
    pub(super) state: Arc<TurnState>,
}

impl Turn {
    pub(super) async fn begin(
        mods: &Mods,
        prompt: String,
        transcript: Arc<Mutex<Transcript>>,
        agent_id: Option<String>,
        cancel: CancellationToken,
    ) -> Result<Self, Error> {
        let state = Arc::new(TurnState {
            id: new_id(),
            agent_id,
            transcript,
            cancel,
            course: Mutex::default(),
            prompt,
            began: Instant::now(),
            keeps_batch: mods.is_hooked("classic.PostToolBatch"),
        });
        {
            let running = &mut mods.state().running_turns;
            running.retain(|_, turn| turn.strong_count() > 0);
            running.insert(state.id.clone(), Arc::downgrade(&state));
        }
        let turn = Self { mods: mods.clone(), state };
        let input = || turn.event(json!({ "text": turn.prompt() }));
        let unhooked = || json!({ "turnId": turn.id() });
        // A hook may abort the turn here. It must not cancel itself by that.
        mods.raise("turn.start", input, unhooked, None).await?;
        Ok(turn)
    }

    /// Adds the fields that each event of a turn has.
    pub(super) fn event(&self, mut fields: Json) -> Json {
        fields["turnId"] = self.id().into();
        if let Some(agent) = &self.state.agent_id {
            fields["agentId"] = agent.as_str().into();
        }
        fields
    }

    /// The same for a classic event.
    fn facts(&self, facts: Json) -> Json {
        self.mods.in_subagent(facts, self.state.agent_id.as_deref())
    }

    /// What Mods see as `turnId`.
    pub fn id(&self) -> &str {
        &self.state.id
    }

    /// The prompt, as the Mods have left it.
    pub fn prompt(&self) -> &str {
        &self.state.prompt
    }

    /// For a host with a history of its own: what the Mods have added for the model since this was
    /// last asked. Send it as the user's.
    pub fn take_context(&self) -> Vec<String> {
        self.state.transcript.lock().take_notes()
    }

    /// The system prompt that the Mods make of the host's instructions. They do so once in a turn,
    /// and not for a subagent.
    pub async fn system_prompt(&self, instructions: &str) -> Result<String, Error> {
        if self.state.agent_id.is_some() {
            return Ok(instructions.to_owned());
        }
        if let Some((given, made)) = &self.state.course.lock().system_prompt
            && given == instructions
        {
            return Ok(made.clone());
        }
        let made = self.mods.compose(instructions, &self.state.cancel).await?;
        self.state.course.lock().system_prompt = Some((instructions.to_owned(), made.clone()));
        self.mods.state().system_prompt.clone_from(&made);
        Ok(made)
    }

    /// Begins a call of this turn, whose steps the host takes itself.
    pub fn call(&self, request: impl Into<ToolRequest>) -> PendingCall {
        let mut request = request.into();
        if self.must_stop() {
            request.fault = Some("Not run: the turn ended first.".to_owned());
        }
        self.mods.call_in(Some(Arc::clone(&self.state)), request)
    }

    /// Takes a call of this turn through the Mods, as [`Mods::run_tool`] does.
    pub async fn run_tool<F: Future<Output: Into<ToolResponse>>>(
        &self,
        request: impl Into<ToolRequest>,
        tool: impl FnMut(ToolInput) -> F,
    ) -> Arc<ToolReport> {
        self.call(request).run_with(tool).await
    }

    /// Whether the turn has been aborted, or a Mod wants it to end before the next request.
    pub fn must_stop(&self) -> bool {
        let course = self.state.course.lock();
        self.state.cancel.is_cancelled() || course.stop_reason.is_some() || course.failure.is_some()
    }

    /// Records the model's last words, for a host that reports no steps.
    pub fn note_answer(&self, text: &str) {
        self.record(super::ModelReply::saying(text), None);
    }

    /// Ends the turn unless the model must be asked again, for its calls or for a `Stop` hook. Ask
    /// this after each reply, once its calls have been made.
    pub async fn goes_on(&self) -> Result<bool, Error> {
        if self.end().is_some() {
            return Ok(false);
        }
        let reason = match self.reason_to_end().await {
            Ok(None) => return Ok(true),
            Ok(Some(reason)) => reason,
            Err(Error::Cancelled) => TurnEndReason::Aborted,
            Err(error) => TurnEndReason::Failed(error),
        };
        match self.complete(reason).await.reason {
            TurnEndReason::Failed(error) => Err(error),
            _ => Ok(false),
        }
    }

    async fn reason_to_end(&self) -> Result<Option<TurnEndReason>, Error> {
        if let Some(error) = self.state.course.lock().failure.take().or(self.mods.session().ended())
        {
            return Err(error);
        }
        if self.state.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let has_open_calls = std::mem::take(&mut self.state.course.lock().has_open_calls);
        let goes_on =
            if has_open_calls { self.after_batch().await? } else { self.before_stop().await? };
        let stop_reason = self.state.course.lock().stop_reason.take();
        let is_stopped = stop_reason.is_some();
        if let Some(why) = stop_reason {
            self.mods.notify(Notice::TurnStopped(why));
        }
        Ok((is_stopped || !goes_on).then_some(TurnEndReason::Answered))
    }

    async fn after_batch(&self) -> Result<bool, Error> {
        let mut batch = std::mem::take(&mut self.state.course.lock().batch);
        for call in &mut batch {
            let input = Arc::new(call["tool_input"].take());
            let (name, input) =
                self.mods.as_mods_see(call["tool_name"].as_str().unwrap_or_default(), &input);
            call["tool_name"] = name.into();
            call["tool_input"] = Arc::unwrap_or_clone(input);
        }
        let facts = || self.facts(json!({ "tool_calls": batch }));
        let answer = self.mods.classic("PostToolBatch", facts, Some(&self.state.cancel)).await?;
        answer.honours(&["additionalContext", "block", "preventContinuation", "stopReason"]);
        self.mods.add_notes_as(&self.state.transcript, answer.context(), Note::on_results).await;
        let blocked =
            answer.text("block").map(|why| format!("{} ended the turn: {why}", answer.plugin()));
        if let Some(why) = blocked.or(answer.stop_reason()) {
            self.state.course.lock().stop_reason = Some(why);
        }
        Ok(true)
    }

    /// `classic.Stop`, which can have the model asked again.
    async fn before_stop(&self) -> Result<bool, Error> {
        if self.must_stop() {
            return Ok(false);
        }
        let held = self.state.course.lock().held_stops;
        let facts = || {
            let answer = self.state.course.lock().answer.clone();
            let mut facts = self.facts(json!({
                "stop_hook_active": held > 0,
                "last_assistant_message": answer,
                "model": self.mods.model_of(self.state.agent_id.as_deref()),
                "context_window": { "context_window_size": self.mods.shared.context_window },
                "background_tasks": [],
                "session_crons": [],
            }));
            if self.state.agent_id.is_some() {
                facts["agent_transcript_path"] = "".into();
            }
            facts
        };
        let name = if self.state.agent_id.is_some() { "SubagentStop" } else { "Stop" };
        let answer = self.mods.classic(name, facts, Some(&self.state.cancel)).await?;
        answer.honours(&["block", "additionalContext", "preventContinuation", "stopReason"]);
        let mut notes = answer.context();
        notes.extend(answer.text("block").map(str::to_owned));
        let overruled = (held >= MOST_HELD_STOPS && !notes.is_empty()).then(|| {
            format!("the turn ends although {} has held it up {held} times", answer.plugin())
        });
        if let Some(why) = answer.stop_reason().or(overruled) {
            self.state.course.lock().stop_reason = Some(why);
            return Ok(false);
        }
        let goes_on = !notes.is_empty();
        self.state.course.lock().held_stops += 1;
        self.mods.add_notes(&self.state.transcript, notes).await;
        Ok(goes_on)
    }

    /// Ends the turn at once, and cancels its calls.
    pub async fn abort(&self) -> TurnEnd {
        self.state.cancel.cancel();
        self.complete(TurnEndReason::Aborted).await
    }

    /// Waits until the turn is aborted, as a Mod can do.
    pub async fn aborted(&self) {
        self.state.cancel.cancelled().await;
    }

    /// Ends the turn as answered, for a host that cannot ask its model again.
    pub async fn finish(&self) -> TurnEnd {
        self.complete(TurnEndReason::Answered).await
    }

    /// Ends the turn because the host could not get a reply.
    pub async fn fail(&self, error: ModelError) -> TurnEnd {
        self.complete(TurnEndReason::Failed(error.into())).await
    }

    /// How the turn has ended, once it has.
    pub fn end(&self) -> Option<TurnEnd> {
        self.state.course.lock().end.clone()
    }

    /// Mods hear of the end of an aborted turn too, so that they can stop showing it as running.
    pub(super) async fn complete(&self, reason: TurnEndReason) -> TurnEnd {
        let end = {
            let mut course = self.state.course.lock();
            if let Some(end) = &course.end {
                return end.clone();
            }
            let answer = course.answer.clone();
            let end = TurnEnd {
                reason,
                answer,
                duration: self.state.began.elapsed(),
                usage: course.usage,
            };
            course.end.insert(end).clone()
        };
        let mods = &self.mods;
        mods.state().running_turns.remove(self.id());
        mods.settle_parked(|call| call.turn_id.as_deref() == Some(self.id())).await;
        self.state.transcript.lock().end_turn();
        if let Some(agent) = &self.state.agent_id {
            mods.note_subagent_end(agent, &end.reason);
        }
        // A hook that fails from here on has given its notice, and the turn is over either way.
        if let TurnEndReason::Failed(Error::Model(error)) = &end.reason {
            let facts =
                || self.facts(json!({ "error": error.kind(), "error_details": error.message }));
            if let Ok(answer) = mods.classic("StopFailure", facts, None).await {
                answer.honours(&[]);
            }
        }
        let unhooked = || self.with_usage(json!({ "text": end.answer }), &end);
        if let Ok(Some(answer)) =
            mods.raise("turn.complete", || self.completion(&end), unhooked, None).await
            && let Some(text) =
                answer.text("text").filter(|text| *text != end.answer && !text.is_empty())
        {
            let plugin = answer.plugin().to_owned();
            mods.notify(Notice::Log { plugin, text: text.to_owned(), level: LogLevel::Transcript });
        }
        if self.state.agent_id.is_none() && !matches!(end.reason, TurnEndReason::Failed(_)) {
            let changed = || json!({ "changed": ["context"] });
            let measure = || json!({ "context": mods.context_usage(), "rateLimits": [], "changed": ["context"] });
            let _ = mods.raise("session.measure", measure, changed, None).await;
        }
        end
    }

    fn completion(&self, end: &TurnEnd) -> Json {
        let reason = match end.reason {
            TurnEndReason::Answered => "answer",
            TurnEndReason::Aborted => "aborted",
            TurnEndReason::Failed(_) => "error",
        };
        let input = self.event(json!({
            "answer": end.answer,
            "reason": reason,
            "isAborted": end.reason == TurnEndReason::Aborted,
            "durationMs": end.duration.as_millis() as u64,
        }));
        self.with_usage(input, end)
    }

    fn with_usage(&self, mut fields: Json, end: &TurnEnd) -> Json {
        if let Some(model) = &self.state.course.lock().model {
            fields["usage"] = end.usage.for_mods(model);
        }
        fields
    }

    /// Takes the whole turn with the [agent](crate::Agent)'s model and tools.
    pub async fn run(&self, instructions: &str) -> TurnEnd {
        self.run_steps(instructions, None).await
    }

    /// The same for a turn that is meant to end after `most_steps` requests.
    pub(super) async fn run_steps(&self, instructions: &str, most_steps: Option<usize>) -> TurnEnd {
        let agent = &self.mods.shared.agent;
        for step in 1..=MOST_REQUESTS {
            if let Ok(reply) = self.step(instructions, |request| agent.complete(request)).await {
                for call in &reply.calls {
                    if !self.must_stop() {
                        self.call(call).run().await;
                    }
                }
                // An error is also in the turn's end.
                let _ = self.goes_on().await;
            }
            if let Some(end) = self.end() {
                return end;
            }
            if most_steps == Some(step) {
                let cut = format!("\n\n[It was stopped at step {step}, before it had finished.]");
                self.state.course.lock().answer += &cut;
                return self.finish().await;
            }
        }
        self.fail(ModelError::new(format!(
            "the model had not finished after {MOST_REQUESTS} requests"
        )))
        .await
    }
}

impl std::fmt::Debug for Turn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Turn").field("id", &self.id()).finish_non_exhaustive()
    }
}
