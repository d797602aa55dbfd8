//! A tool call that the host takes step by step, and can put aside between two steps.

use std::sync::Arc;

use futures::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::stages::Stages;
use super::{CallStep, Decision, ToolInput, ToolReport, ToolResponse};
use crate::mods::Mods;
use crate::mods::turn::TurnState;
use crate::tool::LanePlace;
use crate::{Notice, ToolRequest, Verdict};

/// Past this many, the call that was parked first is cancelled.
const MOST_PARKED: usize = 1024;

/// The host's answer to a step.
pub(super) enum StepAnswer {
    Decided(Decision),
    Approved,
    Refused(String),
    Ran(ToolResponse),
}

pub(super) type AskedStep = (CallStep, oneshot::Sender<StepAnswer>);

/// A call in flight. Its hooks wait while the host works on a step, and spend no budget. Dropping
/// it cancels the call.
///
/// ```
/// # futures::executor::block_on(async {
/// use modrail::{CallStep, ToolRequest, ToolResponse, Verdict};
/// # let home = tempfile::tempdir().unwrap();
/// # let builder = modrail::Mods::builder().isolation(modrail::Isolation::Thread);
/// # let mods = builder.home(home.path()).start().await?;
/// let mut call = mods.call(ToolRequest::new("7", "deploy", serde_json::json!({})));
/// call.step().await;
/// call.decide(Verdict::Ask("it deploys".into()));
/// assert!(matches!(call.step().await, CallStep::Approve(_)));
/// call.park();
///
/// let mut call = mods.resume("7").unwrap();
/// call.approve();
/// assert!(matches!(call.step().await, CallStep::Run(_)));
/// call.finish(ToolResponse::text("deployed"));
/// assert!(matches!(call.step().await, CallStep::Done(report) if report.text == "deployed"));
/// # Ok::<(), modrail::Error>(()) }).unwrap();
/// ```
#[must_use = "a call does nothing until its steps are taken"]
pub struct PendingCall {
    mods: Mods,
    id: String,
    pub(in crate::mods) turn_id: Option<String>,
    stages: BoxFuture<'static, ToolReport>,
    steps: mpsc::UnboundedReceiver<AskedStep>,
    present: Option<AskedStep>,
    report: Option<Arc<ToolReport>>,
    lane_place: LanePlace,
    cancel: CancellationToken,
    parked_at: Option<std::time::Instant>,
    wants_check: fn(&ToolInput) -> bool,
}

impl Mods {
    /// Begins a call outside any turn, whose steps the host takes itself.
    pub fn call(&self, request: impl Into<ToolRequest>) -> PendingCall {
        self.call_in(None, request.into())
    }

    pub(in crate::mods) fn call_in(
        &self,
        turn: Option<Arc<TurnState>>,
        mut request: ToolRequest,
    ) -> PendingCall {
        let outer = request.cancel.as_ref().or(turn.as_ref().map(|turn| &turn.cancel));
        let cancel = outer.unwrap_or(&self.shared.closed).child_token();
        request.cancel = Some(cancel.clone());
        let lane_place = Arc::clone(request.lane_place.insert(LanePlace::default()));
        let (asked, steps) = mpsc::unbounded_channel();
        PendingCall {
            mods: self.inner_handle(),
            id: request.id.clone(),
            turn_id: turn.as_ref().map(|turn| turn.id.clone()),
            stages: Box::pin(Stages::new(self.inner_handle(), turn, request, asked).run()),
            steps,
            present: None,
            report: None,
            lane_place,
            cancel,
            parked_at: None,
            wants_check: |_| true,
        }
    }

    /// Takes a call through the Mods, with `tool` to run each attempt that they allow. The
    /// [agent](crate::Agent) checks and approves it.
    pub async fn run_tool<F: Future<Output: Into<ToolResponse>>>(
        &self,
        request: impl Into<ToolRequest>,
        tool: impl FnMut(ToolInput) -> F,
    ) -> Arc<ToolReport> {
        self.call(request).run_with(tool).await
    }

    /// Runs the permission rules and `tool.check` alone. The result is never looser than `own`.
    pub async fn check_tool(&self, request: ToolRequest, own: Verdict) -> Verdict {
        let (asked, _) = mpsc::unbounded_channel();
        Stages::new(self.inner_handle(), None, request, asked).check_alone(own).await
    }

    /// A call as the host would check it, unless it can never run.
    pub(in crate::mods) async fn preview(&self, request: ToolRequest) -> Option<ToolInput> {
        let (asked, _) = mpsc::unbounded_channel();
        Stages::new(self.inner_handle(), None, request.native_only(), asked).preview().await
    }

    /// Takes up the parked call that has this id.
    pub fn resume(&self, id: &str) -> Option<PendingCall> {
        self.shared.parked.upgrade()?.lock().remove(id)
    }

    /// Cancels the parked calls that are selected, and waits until their hooks have heard of it.
    pub(in crate::mods) async fn settle_parked(&self, is_selected: impl Fn(&PendingCall) -> bool) {
        let Some(parked) = self.shared.parked.upgrade() else { return };
        let calls: Vec<_> = parked.lock().extract_if(|_, call| is_selected(call)).collect();
        for (_, call) in calls {
            call.cancel().await;
        }
    }
}

impl PendingCall {
    /// The call's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Gives a [`CallStep::Check`] only for the inputs that are selected, and allows the others.
    pub fn checking_only(mut self, is_selected: fn(&ToolInput) -> bool) -> Self {
        self.wants_check = is_selected;
        self
    }

    /// What to do next. Until a step has been answered, this gives it again.
    pub async fn step(&mut self) -> CallStep {
        loop {
            match self.next_step().await {
                CallStep::Check(call) if !(self.wants_check)(&call) => self.decide(Verdict::Allow),
                step => return step,
            }
        }
    }

    async fn next_step(&mut self) -> CallStep {
        loop {
            if let Some(report) = &self.report {
                return CallStep::Done(Arc::clone(report));
            }
            match self.present.as_ref().map(|(step, _)| step) {
                Some(CallStep::Check(call) | CallStep::Approve(super::Approval { call, .. }))
                    if call.cancellation.is_cancelled() =>
                {
                    self.present = None;
                }
                Some(step) => return step.clone(),
                None => tokio::select! {
                    biased;
                    report = &mut self.stages => self.report = Some(report.into()),
                    Some(asked) = self.steps.recv() => self.present = Some(asked),
                },
            }
        }
    }

    fn answer(&mut self, answer: StepAnswer) {
        if let Some((_, reply)) = self.present.take() {
            let _ = reply.send(answer);
        }
    }

    /// Answers [`CallStep::Check`].
    pub fn decide(&mut self, decision: impl Into<Decision>) {
        self.answer(StepAnswer::Decided(decision.into()));
    }

    /// Answers [`CallStep::Approve`].
    pub fn approve(&mut self) {
        self.answer(StepAnswer::Approved);
    }

    /// Answers any step, without running the tool. The model is given `reason`.
    pub fn refuse(&mut self, reason: impl Into<String>) {
        self.answer(StepAnswer::Refused(reason.into()));
    }

    /// Answers [`CallStep::Run`].
    pub fn finish(&mut self, response: impl Into<ToolResponse>) {
        self.answer(StepAnswer::Ran(response.into()));
    }

    /// Puts the call aside until [`Mods::resume`], or until its turn ends. It holds no lane
    /// meanwhile, and no hook runs again. It takes the place of any parked call with its id.
    pub fn park(mut self) {
        self.lane_place.lock().take();
        self.parked_at = Some(std::time::Instant::now());
        let mods = self.mods.clone();
        let Some(parked) = mods.shared.parked.upgrade() else { return };
        let mut parked = parked.lock();
        parked.insert(self.id.clone(), self);
        if parked.len() > MOST_PARKED {
            let oldest =
                parked.values().min_by_key(|call| call.parked_at).map(|call| call.id.clone());
            parked.remove(&oldest.unwrap_or_default());
            let why =
                format!("a parked call was cancelled, since {MOST_PARKED} later ones are parked");
            mods.notify_once(Notice::WithoutEffect(why));
        }
    }

    /// Cancels the call, and gives its report once the hooks have let go.
    pub async fn cancel(mut self) -> Arc<ToolReport> {
        self.cancel.cancel();
        loop {
            self.present = None;
            if let CallStep::Done(report) = self.step().await {
                return report;
            }
        }
    }

    /// Has the [agent](crate::Agent) check and approve, until there is a run to make or a report.
    async fn advance(&mut self) -> Result<ToolInput, Arc<ToolReport>> {
        let mods = self.mods.clone();
        let agent = &mods.shared.agent;
        loop {
            match self.step().await {
                CallStep::Check(call) => {
                    let checked = call.cancellation.run_until_cancelled(agent.check(&mods, &call));
                    if let Some(decision) = checked.await {
                        self.decide(decision);
                    }
                }
                CallStep::Approve(asked) => {
                    match asked.call.cancellation.run_until_cancelled(agent.approve(&asked)).await {
                        Some(Ok(())) => self.approve(),
                        Some(Err(reason)) => self.refuse(reason),
                        None => {}
                    }
                }
                CallStep::Run(call) => return Ok(call),
                CallStep::Done(report) => return Err(report),
            }
        }
    }

    /// Takes the remaining steps, with `tool` for each run. Its future is dropped if nobody waits
    /// for it any more.
    pub async fn run_with<F: Future<Output: Into<ToolResponse>>>(
        mut self,
        mut tool: impl FnMut(ToolInput) -> F,
    ) -> Arc<ToolReport> {
        loop {
            let call = match self.advance().await {
                Ok(call) => call,
                Err(report) => return report,
            };
            let cancellation = call.cancellation.clone();
            match cancellation.run_until_cancelled(tool(call)).await {
                Some(response) => self.finish(response),
                None => self.present = None,
            }
        }
    }

    /// Has the [agent](crate::Agent) take all the remaining steps.
    pub async fn run(mut self) -> Arc<ToolReport> {
        let mods = self.mods.clone();
        loop {
            match self.advance().await {
                Ok(call) => self.finish(mods.shared.agent.run_tool(&mods, &call).await),
                Err(report) => return report,
            }
        }
    }
}

impl std::fmt::Debug for PendingCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingCall").field("id", &self.id).finish_non_exhaustive()
    }
}
