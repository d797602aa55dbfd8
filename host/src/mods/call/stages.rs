//! The stages of an attempt up to its run: `PreToolUse`, the host's check, `tool.check`, approval.

use std::sync::Arc;

use modrail_bus::Value;
use modrail_bus::tool::{self, Fate, Standard};
use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, oneshot};

use super::pending::{AskedStep, StepAnswer};
use super::{Approval, CallStep, Decision, Say, ToolInput, ToolReport, ToolResponse, paths};
use crate::mods::skills::SKILL_TOOL;
use crate::mods::turn::TurnState;
use crate::mods::{Mods, ToolUse};
use crate::{AttemptRecord, Cancellation, Capability, Error, Notice, Tool, ToolRequest, Verdict};

/// The events on which a hook sees a result, beside `tool.call`.
const HEAR_RESULTS: [&str; 5] = [
    "tool.run",
    "classic.PostToolUse",
    "classic.PostToolUseFailure",
    "classic.PostToolBatch",
    "session.append",
];

impl Mods {
    /// Whether a hook may see, and so change, the result of some tool.
    pub fn hears_results(&self) -> bool {
        self.is_hooked("tool.call") || HEAR_RESULTS.iter().any(|event| self.is_hooked(event))
    }
}

/// Why an attempt ends without a response.
pub(super) enum Halt {
    Refused(String),
    Cancelled,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        if error == Error::Cancelled { Self::Cancelled } else { Self::Refused(error.to_string()) }
    }
}

/// One attempt on its way through the stages. Its input has the names that Mods see.
pub(super) struct Passage {
    pub record: AttemptRecord,
    /// Comes when no hook waits for it any more.
    pub withdrawal: Cancellation,
    pub has_started: bool,
}

impl Passage {
    fn new(input: &Arc<Json>, rewritten_by: &[String], withdrawal: Cancellation) -> Self {
        let record = AttemptRecord {
            input: Arc::clone(input),
            rewritten_by: rewritten_by.to_vec(),
            tightened_by: None,
            fate: Fate::Cancelled { had_started: false },
        };
        Self { record, withdrawal, has_started: false }
    }

    pub fn rewrite(&mut self, input: Json, by: impl IntoIterator<Item = String>) {
        self.record.input = input.into();
        self.record.rewritten_by.extend(by);
    }
}

/// One call, from the request to the report.
pub(super) struct Stages {
    pub mods: Mods,
    pub turn: Option<Arc<TurnState>>,
    /// In the names that Mods see.
    pub request: ToolRequest,
    /// The host's name of the tool.
    pub own_name: String,
    mapping: Option<Tool>,
    asked: mpsc::UnboundedSender<AskedStep>,
    /// Whether Mods may hear this call at all.
    pub is_heard: bool,
    pub runs: usize,
    /// What the last attempt gave, for a host that cannot run a second.
    last_text: Option<String>,
    pub is_unfinished: bool,
    /// What the hooks after a run want the model to read with its result.
    pub context: Vec<String>,
    /// What the hooks before a run want it to read.
    pub notes: Vec<String>,
    pub stop_reason: Option<String>,
}

impl Stages {
    pub fn new(
        mods: Mods,
        turn: Option<Arc<TurnState>>,
        mut request: ToolRequest,
        asked: mpsc::UnboundedSender<AskedStep>,
    ) -> Self {
        if let Some(turn) = turn.as_ref().filter(|_| !request.is_from_mod) {
            let mut call = ToolUse::new(&request.id, &request.tool, Json::Null);
            call.input = Arc::clone(&request.input);
            turn.transcript.lock().note_call(call);
            request.agent = request.agent.or(turn.agent_id.clone());
        }
        let by_own_name = mods
            .mapped_tool(&request.tool)
            .filter(|tool| !request.is_from_mod || tool.name != tool.name_for_mods());
        let mapping = by_own_name.or_else(|| mods.tool_for(&request.tool)).cloned();
        if by_own_name.is_some() || mapping.is_none() {
            let own_name = std::mem::take(&mut request.tool);
            (request.tool, request.input) = mods.as_mods_see(&own_name, &request.input);
        }
        Self {
            own_name: mapping.as_ref().map_or(&request.tool, |tool| &tool.name).clone(),
            is_heard: !mods.session().is_kept_from_mods(&request),
            mods,
            turn,
            request,
            mapping,
            asked,
            runs: 0,
            last_text: None,
            is_unfinished: false,
            context: Vec::new(),
            notes: Vec::new(),
            stop_reason: None,
        }
    }

    pub fn standard(&self) -> Option<Standard> {
        self.mapping.as_ref()?.standard
    }

    pub fn in_host_names(&self, input: &Arc<Json>) -> Arc<Json> {
        self.mapping.as_ref().map_or_else(|| Arc::clone(input), |tool| tool.swap_names(input))
    }

    pub fn for_checks(&self, input: &Arc<Json>) -> Arc<Json> {
        match self.mapping {
            Some(_) => paths::for_checks(&self.request.tool, input, self.mods.workspace()),
            None => Arc::clone(input),
        }
    }

    /// The call as the flat fields of an event.
    pub fn flat_event(&self, passage: &Passage) -> Json {
        let arguments = ToolRequest::shown(&self.for_checks(&passage.record.input));
        match arguments {
            Ok(arguments) => tool::event_for(&self.request.identity(), &arguments).to_json(),
            // Raising it then fails for the same reason.
            Err(_) => json!({ "tool": self.request.tool, "input": passage.record.input }),
        }
    }

    /// The fields of a classic event about this call.
    pub fn classic_facts(&self, passage: &Passage) -> Json {
        let facts = json!({
            "tool_name": self.request.tool,
            "tool_use_id": self.request.id,
            "tool_input": self.for_checks(&passage.record.input),
        });
        self.mods.in_subagent(facts, self.request.agent.as_deref())
    }

    pub fn for_host(&self, passage: &Passage) -> ToolInput {
        let mut input = Arc::clone(&passage.record.input);
        if self.mapping.is_some() {
            input = paths::for_tool(&self.request.tool, &input, self.mods.workspace());
        }
        let is_result_heard = self.is_heard
            && (self.mods.session().hears_tool(&self.request.tool)
                || HEAR_RESULTS.iter().any(|event| self.mods.is_hooked(event)));
        ToolInput {
            id: self.request.id.clone(),
            tool: self.own_name.clone(),
            is_changed: !Arc::ptr_eq(&input, &self.request.input) && input != self.request.input,
            input: self.in_host_names(&input),
            rewritten_by: passage.record.rewritten_by.clone(),
            is_result_heard,
            cancellation: passage.withdrawal.or(self.request.cancel.as_ref()),
        }
    }

    /// Hands a step to the host, and waits for its answer.
    pub async fn ask_host(&self, step: CallStep) -> Result<StepAnswer, Halt> {
        let (reply, answer) = oneshot::channel();
        let _ = self.asked.send((step, reply));
        match answer.await {
            Ok(StepAnswer::Refused(reason)) => Err(Halt::Refused(reason)),
            Ok(answer) => Ok(answer),
            Err(_) => Err(Halt::Cancelled),
        }
    }

    pub fn is_subagent(&self) -> bool {
        self.mods.has_subagents() && self.request.tool == Standard::Agent.name()
    }

    pub fn is_skill(&self) -> bool {
        self.request.tool == SKILL_TOOL && self.mods.skill_tool().is_some()
    }

    /// Why the call can never run, if it cannot.
    async fn refusal(&mut self) -> Option<String> {
        let mods = &self.mods;
        let own = || mods.config().tools.iter().map(|tool| tool.name.as_str());
        let is_known = own().any(|name| name == self.own_name)
            || mods.session().has_tool(&self.request.tool)
            || self.is_skill()
            || (self.is_subagent() && self.request.agent.is_none());
        if !is_known && mods.has(Capability::Conversation) && own().next().is_some() {
            let names = own().collect::<Vec<_>>().join(", ");
            return Some(format!("There is no tool {}. The tools are {names}.", self.own_name));
        }
        let refusal = mods.permissions().denial(&self.own_name).or(self.request.fault.take());
        // What is withheld is withheld from the model.
        if refusal.is_some() || !self.is_heard || self.request.is_from_mod {
            return refusal;
        }
        let agent = self.request.agent.as_deref();
        match mods.is_offered(&self.request.tool, "call", agent, self.request.cancel.as_ref()).await
        {
            Ok(true) => None,
            Ok(false) => Some(format!(
                "The tool {} is withheld by a Mod, or from this subagent.",
                self.own_name
            )),
            Err(error) => Some(error.to_string()),
        }
    }

    pub async fn run(mut self) -> ToolReport {
        self.mods.report_unnamed_tools(&self.request.tool);
        let refusal = self.refusal().await;
        let session = self.mods.session().clone();
        // A call that can never run stays away from the Mods, which could answer it themselves.
        self.is_heard &= refusal.is_none();
        let request = self.request.clone();
        let mut call =
            session.tool_call(if self.is_heard { request } else { request.native_only() });
        while let Some(attempt) = call.next_attempt().await {
            let mut passage =
                Passage::new(attempt.input(), attempt.rewritten_by(), attempt.withdrawal());
            let result = match &refusal {
                Some(reason) => Err(Halt::Refused(reason.clone())),
                None => self.attempt(&mut passage).await,
            };
            passage.record.fate = match &result {
                Ok(response) => Fate::Ran { is_error: response.is_error() },
                Err(Halt::Refused(reason)) => Fate::Refused(reason.clone()),
                Err(Halt::Cancelled) => Fate::Cancelled { had_started: passage.has_started },
            };
            attempt.conclude(passage.record, result.ok());
        }
        let outcome = call.outcome().await;
        self.report(outcome).await
    }

    async fn attempt(&mut self, passage: &mut Passage) -> Result<ToolResponse, Halt> {
        if self.mods.session().has_tool(&self.request.tool) {
            let tool = &self.request.tool;
            return Err(Halt::Refused(format!(
                "The Mod that registered {tool} did not answer this call."
            )));
        }
        if let Some(earlier) = self.last_text.clone() {
            return Ok(self.refuse_second_run(&earlier, passage));
        }
        let asked = self.before_use(passage).await?;
        self.authorise(passage, asked).await?;
        let response = self.run_through_hooks(passage).await?;
        if self.request.runs_once && self.runs > 0 {
            self.last_text = Some(response.model_text());
        }
        Ok(response)
    }

    /// It is a result and no refusal, so that the first one still passes the hooks above.
    pub fn refuse_second_run(&self, earlier: &str, passage: &Passage) -> ToolResponse {
        let why = format!(
            "a hook's second `next` for {} was refused, since this agent runs a call once",
            self.own_name
        );
        self.mods.notify_once(Notice::WithoutEffect(why));
        let text =
            format!("{earlier}\nThe call was not run again, since this agent runs a call once.");
        ToolResponse::error(text).shaped(self.standard(), &passage.record.input)
    }

    /// `classic.PreToolUse`. Gives the Mod that wants approval, and its reason.
    async fn before_use(
        &mut self,
        passage: &mut Passage,
    ) -> Result<Option<(String, String)>, Halt> {
        if !self.is_heard {
            return Ok(None);
        }
        let cancel = self.request.cancel.as_ref();
        let raised = self.mods.raise(
            "classic.PreToolUse",
            || self.flat_event(passage),
            || json!({}),
            cancel,
        );
        let answer =
            passage.withdrawal.run_until_cancelled(raised).await.ok_or(Halt::Cancelled)??;
        let Some(answer) = answer else { return Ok(None) };
        // A Mod can only tighten the host's verdict, so `allow` gets a notice.
        answer.honours(&["ask", "deny", "block", "updatedInput", "additionalContext"]);
        self.notes.extend(answer.context());
        if let Some(reason) = answer.text("deny").or(answer.text("block")) {
            passage.record.tightened_by.clone_from(&answer.by);
            return Err(Halt::Refused(reason.to_owned()));
        }
        if let input @ Value::Record(_) = answer.value.get("updatedInput") {
            let exact = self.request.rewritten(input);
            let input = exact
                .map_err(|why| Halt::Refused(format!("The call was not made, since {why}.")))?;
            passage.rewrite(input, answer.by.clone());
        }
        Ok(answer.text("ask").map(|reason| (answer.plugin().to_owned(), reason.to_owned())))
    }

    pub async fn preview(mut self) -> Option<ToolInput> {
        let passage = Passage::new(&self.request.input, &[], Cancellation::default());
        self.refusal().await.is_none().then(|| self.for_host(&passage))
    }

    pub async fn check_alone(self, own: Verdict) -> Verdict {
        let own = self.mods.permissions().tighten(&self.own_name, own);
        let input = self.for_checks(&self.request.input);
        self.mods.session().check(&self.request, &input, own, self.request.cancel.as_ref()).await.0
    }

    /// The host's check, the rules, `tool.check` and approval, all of one and the same input.
    pub async fn authorise(
        &mut self,
        passage: &mut Passage,
        asked_before: Option<(String, String)>,
    ) -> Result<(), Halt> {
        let decision = if self.is_subagent() || self.is_skill() {
            Decision::from(Verdict::Allow)
        } else {
            match self.ask_host(CallStep::Check(self.for_host(passage))).await? {
                StepAnswer::Decided(decision) => decision,
                _ => Decision::invalid("The host did not check this call."),
            }
        };
        let own = decision.verdict_in(&self.mods, &self.own_name);
        let is_approved_by_mode = match decision.0 {
            Say::Invalid(reason) => return Err(Halt::Refused(reason)),
            Say::Verdict { is_approved_by_mode, input, .. } => {
                if let Some(input) = input {
                    passage.record.input = self.in_host_names(&input.into());
                }
                is_approved_by_mode
            }
        };
        let own = match (&asked_before, own) {
            (Some((_, added)), Verdict::Ask(own)) => Verdict::Ask(format!("{added}; {own}")),
            (Some((_, added)), Verdict::Allow) => Verdict::Ask(added.clone()),
            (_, own) => own,
        };
        let session = self.mods.session();
        let input = self.for_checks(&passage.record.input);
        // The host's token goes inside, so that its cancellation waits for the worker to let go.
        let checked = session.check(&self.request, &input, own, self.request.cancel.as_ref());
        let (verdict, by) =
            passage.withdrawal.run_until_cancelled(checked).await.ok_or(Halt::Cancelled)?;
        let asked_by = by.or(asked_before.map(|(plugin, _)| plugin));
        passage.record.tightened_by.clone_from(&asked_by);
        let needs_person = asked_by.is_some() && session.shared().profile.rules.ask_needs_person;
        match verdict {
            Verdict::Deny(reason) => return Err(Halt::Refused(reason)),
            Verdict::Ask(reason) if needs_person || !is_approved_by_mode => {
                self.request_permission(passage).await?;
                let approval =
                    Approval { call: self.for_host(passage), reason, asked_by, needs_person };
                let unanswered = approval.unanswered();
                if !matches!(
                    self.ask_host(CallStep::Approve(approval)).await?,
                    StepAnswer::Approved
                ) {
                    return Err(Halt::Refused(unanswered));
                }
            }
            Verdict::Ask(_) | Verdict::Allow => {}
        }
        let session = self.mods.session();
        session.check_changed_input(&self.request, &passage.record.input).map_err(Halt::Refused)
    }

    /// `classic.PermissionRequest`. A Mod can refuse there, but only the user can approve.
    async fn request_permission(&mut self, passage: &Passage) -> Result<(), Halt> {
        if !self.is_heard {
            return Ok(());
        }
        let cancel = self.request.cancel.as_ref();
        let raised = self.mods.classic("PermissionRequest", || self.classic_facts(passage), cancel);
        let answer =
            passage.withdrawal.run_until_cancelled(raised).await.ok_or(Halt::Cancelled)??;
        let decision = answer.value.get("decision");
        if decision.get("behavior").as_str() != Some("deny") && answer.text("block").is_none() {
            answer.honours(&[]);
            return Ok(());
        }
        let reason = decision.get("message").as_str().or(answer.text("block"));
        let reason = reason.unwrap_or("A Mod refused the permission.").to_owned();
        if *decision.get("interrupt") == Value::Bool(true) {
            self.stop_reason = Some(format!("{} ended the turn: {reason}", answer.plugin()));
        }
        Err(Halt::Refused(reason))
    }
}
