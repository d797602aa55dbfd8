//! One native attempt: the host's validation, its verdict, approval, and the run.

use std::sync::Arc;

use modrail_actors::control::Limit;
use modrail_actors::control::services::InputChange;
use modrail_bus::chain::{Root, RootEnd};
use modrail_bus::tool::{Fate, Standard, Verdict};
use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::call::unless_cancelled;
use super::{AttemptRecord, Cancellation, ToolCall, ToolOutput, ToolRequest};
use crate::Error;
use crate::session::Session;

/// One try at running a tool, with the input as the Mods have left it.
///
/// Validate [`Self::input`], then [`Self::check`] it, [`Self::approve`] it if that asks, and
/// [`Self::run`] it. The tool runs only for an input whose own verdict allows it, so no order of
/// calls can approve one input and run another. Dropping an attempt cancels the whole call.
///
/// ```
/// # use modrail::{Attempt, Verdict};
/// # fn user_approves(_: &str) -> bool { true }
/// # async fn decide(mut attempt: Attempt<'_, '_, String>) {
/// let verdict = attempt.check(Verdict::Ask("it runs a command".into())).await;
/// if matches!(verdict, Verdict::Ask(why) if user_approves(&why)) {
///     attempt.approve();
/// }
/// attempt.run(|input| async move { format!("ran {input}") }).await;
/// # }
/// ```
#[must_use = "dropping an attempt cancels its call"]
pub struct Attempt<'c, 's, T: ToolOutput> {
    call: &'c mut ToolCall<'s, T>,
    record: AttemptRecord,
    output: Option<T>,
    verdict: Option<Verdict>,
    /// Cancelled when no hook waits for this attempt any more.
    withdrawn: Option<CancellationToken>,
}

impl Session {
    /// Runs `tool.check` alone, for a host that decides on permissions away from where tools run.
    ///
    /// The result is never looser than `native`. If the hooks cannot be asked, it is a denial.
    pub async fn check_tool(&self, request: &ToolRequest, native: Verdict) -> Verdict {
        self.check(request, &request.input, native, request.cancel.as_ref()).await.0
    }

    fn may_check(&self, request: &ToolRequest) -> bool {
        !self.is_kept_from_mods(request)
            && self.shared().can_hear_tool(self.shared().events.tool_check, &request.tool)
    }

    /// The merged verdict, and the Mod that made it stricter or added a question of its own.
    pub(crate) async fn check(
        &self,
        request: &ToolRequest,
        input: &Json,
        native: Verdict,
        cancel: Option<&CancellationToken>,
    ) -> (Verdict, Option<String>) {
        let native = if native.is_looser_than(&request.wrapper_gate) {
            request.wrapper_gate.clone()
        } else {
            native
        };
        let event = self.shared().events.tool_check;
        if !self.may_check(request) {
            return (native, None);
        }
        let asked = async {
            let shown = ToolRequest::shown(input)
                .map_err(|why| self.shared().bad_input(event, why.to_string()))?;
            let mut input = request.identity().with("input", shown);
            let has_standard_tools = self.shared().profile.rules.has_standard_tools;
            if has_standard_tools
                && Standard::named(&request.tool).is_some_and(Standard::is_read_only)
            {
                input = input.with("isReadOnly", true);
            }
            if !self.shared().can_hear(event, &input) {
                return Ok(None);
            }
            self.dispatch(
                Root { event, input, end: RootEnd::Fixed(native.to_answer()) },
                Limit::Root,
                cancel,
            )
            .await
            .map(Some)
        };
        let (verdict, by) = match asked.await {
            Ok(None) => return (native, None),
            Ok(Some(answer)) => (
                Verdict::from_answer(&answer.value, answer.by.as_deref().unwrap_or("a Mod")),
                answer.by,
            ),
            Err(Error::RequiredModFailed { plugin, message }) => {
                (Verdict::Deny(message), Some(plugin))
            }
            Err(ref error @ Error::GateClosed { ref plugin, .. }) => {
                (Verdict::Deny(error.to_string()), Some(plugin.clone()))
            }
            Err(error) => (Verdict::Deny(format!("the call could not be checked: {error}")), None),
        };
        match (&native, &verdict, &by) {
            _ if native.is_looser_than(&verdict) => (verdict, by),
            (Verdict::Ask(own), Verdict::Ask(added), Some(_))
                if own != added && self.shared().profile.rules.ask_needs_person =>
            {
                let both =
                    if added.contains(own) { added.clone() } else { format!("{added}; {own}") };
                (Verdict::Ask(both), by)
            }
            _ => (native, None),
        }
    }

    /// Refuses an input that a hook has led to a place which is kept from Mods.
    pub(crate) fn check_changed_input(
        &self,
        request: &ToolRequest,
        input: &Arc<Json>,
    ) -> Result<(), String> {
        let shared = self.shared();
        let is_changed = !Arc::ptr_eq(&request.input, input);
        let Some(grant_keeper) = shared.services.grant_keeper.as_ref().filter(|_| is_changed)
        else {
            return Ok(());
        };
        let change = InputChange {
            tool: &request.tool,
            requested: &request.input,
            changed: input,
            is_from_mod: request.is_from_mod,
        };
        let checked = grant_keeper.check_changed_input(shared, &change);
        checked.map_err(|why| format!("A hook changed this call, but {why}."))
    }
}

impl<'c, 's, T: ToolOutput> Attempt<'c, 's, T> {
    pub(super) fn new(
        call: &'c mut ToolCall<'s, T>,
        input: Arc<Json>,
        rewritten_by: Vec<String>,
        withdrawn: Option<CancellationToken>,
    ) -> Self {
        let record = AttemptRecord {
            input,
            rewritten_by,
            tightened_by: None,
            fate: Fate::Cancelled { had_started: false },
        };
        Self { call, record, output: None, verdict: None, withdrawn }
    }

    /// The arguments to validate, approve and run.
    pub fn input(&self) -> &Arc<Json> {
        &self.record.input
    }

    /// The Mods that changed them, outermost first.
    pub fn rewritten_by(&self) -> &[String] {
        &self.record.rewritten_by
    }

    /// Replaces the input, as a host's own hook may. The check and any approval are forgotten.
    pub fn rebuild(&mut self, input: Json) {
        (self.record.input, self.record.tightened_by, self.verdict) = (Arc::new(input), None, None);
    }

    /// Shows the host's verdict on this input to the `tool.check` hooks, which can only make it
    /// stricter.
    pub async fn check(&mut self, native: Verdict) -> Verdict {
        let (session, request) = (self.call.session, &self.call.request);
        let checked = session.check(request, &self.record.input, native, request.cancel.as_ref());
        // The host's token goes inside, so that its cancellation waits for the worker to let go.
        let checked =
            unless_cancelled(self.withdrawn.as_ref(), checked.instrument(self.call.span.clone()))
                .await;
        let (verdict, by) = checked
            .unwrap_or_else(|| (Verdict::Deny("the attempt was cancelled".to_owned()), None));
        (self.verdict, self.record.tightened_by) = (Some(verdict.clone()), by);
        verdict
    }

    /// Whether the `Ask` of the last [`Self::check`] is a Mod's, which no approval mode may answer.
    pub fn needs_person(&self) -> bool {
        matches!(self.verdict, Some(Verdict::Ask(_)))
            && self.record.tightened_by.is_some()
            && self.call.session.shared().profile.rules.ask_needs_person
    }

    /// The Mod that made the last [`Self::check`] stricter than the host's verdict, if one did.
    pub fn tightened_by(&self) -> Option<&str> {
        self.record.tightened_by.as_deref()
    }

    /// Records that the `Ask` of the last [`Self::check`] has been approved. A `Deny` stands.
    pub fn approve(&mut self) {
        if matches!(self.verdict, Some(Verdict::Ask(_))) {
            self.verdict = Some(Verdict::Allow);
        }
    }

    /// Ends the attempt without running it. The model is given `reason`, whatever the Mods answer.
    pub fn refuse(mut self, reason: impl Into<String>) {
        if !self.is_cancelled() {
            self.record.fate = Fate::Refused(reason.into());
        }
    }

    /// Whether [`Self::cancelled`] is ready.
    pub fn is_cancelled(&self) -> bool {
        self.withdrawn.iter().chain(&self.call.request.cancel).any(CancellationToken::is_cancelled)
    }

    /// Ready when the attempt should stop: a Mod has answered without it, or the call was cancelled
    /// or timed out. Watch it while waiting for approval, and inside [`Self::run_to_end`].
    pub fn cancelled(&self) -> impl Future<Output = ()> + Send + use<T> {
        let reasons = Cancellation::default().or(self.withdrawn.as_ref());
        let reasons = reasons.or(self.call.request.cancel.as_ref());
        async move { reasons.cancelled().await }
    }

    /// Runs the tool if the verdict allows it, and otherwise refuses the attempt. An input that has
    /// not been checked is checked first, as allowed by the host.
    ///
    /// If the attempt is cancelled meanwhile, the tool's future is dropped.
    pub async fn run<F: Future<Output = T>>(mut self, tool: impl FnOnce(Arc<Json>) -> F) {
        if self.may_start().await {
            let (withdrawn, cancel) = (self.withdrawn.as_ref(), self.call.request.cancel.as_ref());
            let output = unless_cancelled(
                withdrawn,
                unless_cancelled(cancel, tool(Arc::clone(&self.record.input))),
            )
            .await;
            self.finish(output.flatten());
        }
    }

    /// Like [`Self::run`], for a tool that watches [`Self::cancelled`] and has to clean up. The call
    /// does not end until the tool's future has.
    pub async fn run_to_end<F: Future<Output = T>>(mut self, tool: impl FnOnce(Arc<Json>) -> F) {
        if self.may_start().await {
            let output = tool(Arc::clone(&self.record.input)).await;
            self.finish((!self.is_cancelled()).then_some(output));
        }
    }

    async fn may_start(&mut self) -> bool {
        let verdict = match self.verdict.take() {
            Some(verdict) => verdict,
            None if !self.call.session.may_check(&self.call.request) => {
                self.call.request.wrapper_gate.clone()
            }
            // Boxed, so that the future of a call which no hook hears stays small.
            None => Box::pin(self.check(Verdict::Allow)).await,
        };
        self.record.fate = match verdict {
            _ if self.is_cancelled() => return false,
            Verdict::Allow => {
                match self.call.session.check_changed_input(&self.call.request, &self.record.input)
                {
                    Ok(()) => Fate::Cancelled { had_started: true },
                    Err(why) => Fate::Refused(why),
                }
            }
            Verdict::Ask(why) => {
                Fate::Refused(format!("It needs approval, which was not given: {why}"))
            }
            Verdict::Deny(why) => Fate::Refused(why),
        };
        self.record.fate.has_run()
    }

    /// Cancelled when no hook waits for this attempt any more.
    #[cfg(feature = "services")]
    pub(crate) fn withdrawal(&self) -> Cancellation {
        Cancellation::default().or(self.withdrawn.as_ref())
    }

    /// Ends an attempt that the host layer has taken through its own stages.
    #[cfg(feature = "services")]
    pub(crate) fn conclude(mut self, record: AttemptRecord, output: Option<T>) {
        let is_cancelled = self.is_cancelled();
        let had_started = record.fate.has_run();
        self.record = record;
        if is_cancelled {
            self.record.fate = Fate::Cancelled { had_started };
        } else {
            self.output = output;
        }
    }

    fn finish(&mut self, output: Option<T>) {
        if let Some(output) = &output {
            self.record.fate = Fate::Ran { is_error: output.is_error() };
        }
        self.output = output;
    }
}

impl<T: ToolOutput> Drop for Attempt<'_, '_, T> {
    fn drop(&mut self) {
        let is_withdrawn = self.withdrawn.as_ref().is_some_and(CancellationToken::is_cancelled);
        self.call.record(self.record.clone(), self.output.take(), is_withdrawn);
    }
}
