//! The host layer's steps: a turn, and a call that is parked between each two of its steps.

use std::rc::Rc;

use modrail::{Begun, CallStep, ModelError, PendingCall, Prompt, ToolReport, Turn, TurnEndReason};
use rmcp::model::ErrorData;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio_util::task::AbortOnDropHandle;

use super::tools::{self, CallParams};
use super::{Open, engine_error, failed, parse, text};
use crate::rpc::Answer;

pub const TURN_METHODS: [&str; 8] = [
    "turn/begin",
    "turn/systemPrompt",
    "turn/context",
    "turn/reply",
    "turn/goesOn",
    "turn/finish",
    "turn/abort",
    "turn/fail",
];

impl Open {
    pub(super) fn turn(&self, id: &str) -> Result<Turn, ErrorData> {
        let unknown =
            || ErrorData::invalid_params(format!("there is no running turn {id:?}"), None);
        self.turns.borrow().get(id).cloned().ok_or_else(unknown)
    }
}

impl Open {
    /// Tells the host if something happens to a turn or a call, until [`Self::stop_watching`].
    fn watch(
        &self,
        key: &'static str,
        id: &str,
        method: &'static str,
        event: impl Future + 'static,
    ) {
        let (host, params) = (Rc::clone(&self.host), json!({ "session": self.name, key: id }));
        let task = tokio::task::spawn_local(async move {
            event.await;
            host.notify(method, params);
        });
        self.watchers.borrow_mut().insert((key, id.to_owned()), AbortOnDropHandle::new(task));
    }

    fn stop_watching(&self, key: &'static str, id: &str) {
        let mut watchers = self.watchers.borrow_mut();
        watchers.remove(&(key, id.to_owned()));
        if key == "turn" {
            watchers.retain(|_, watcher| !watcher.is_finished());
        }
    }
}

async fn begin_turn(open: &Open, params: &Json) -> Answer {
    let begun = if params["isResumed"] == true {
        open.mods.resume_turn().await.map(Begun::Turn)
    } else {
        let prompt = Prompt::from(text(params, "prompt")?);
        let is_new = params["isNewConversation"] == true;
        open.mods.begin_turn(if is_new { prompt.in_new_conversation() } else { prompt }).await
    };
    let turn = match begun.map_err(engine_error)? {
        Begun::Dropped(reason) => return Ok(json!({ "dropped": reason })),
        Begun::Turn(turn) => turn,
    };
    open.turns.borrow_mut().insert(turn.id().to_owned(), turn.clone());
    let watched = turn.clone();
    open.watch("turn", turn.id(), "turn/aborted", async move { watched.aborted().await });
    Ok(json!({ "turn": turn.id(), "prompt": turn.prompt(), "context": turn.take_context() }))
}

pub async fn serve_turn(open: &Open, method: &str, mut params: Json) -> Answer {
    if method == "turn/begin" {
        return begin_turn(open, &params).await;
    }
    let turn = open.turn(text(&params, "turn")?)?;
    let answer = match method {
        "turn/systemPrompt" => {
            turn.system_prompt(text(&params, "instructions")?).await.map(Json::from)
        }
        "turn/context" => {
            Ok(json!({ "context": turn.take_context(), "mustStop": turn.must_stop() }))
        }
        "turn/reply" => {
            if let Some(model) = params["model"].as_str() {
                open.mods.set_model(model);
            }
            turn.report_reply(parse(params["reply"].take())?).await.map(|reply| json!(reply))
        }
        "turn/goesOn" => turn.goes_on().await.map(|goes_on| {
            let is_aborted = turn.end().is_some_and(|end| end.reason == TurnEndReason::Aborted);
            let context = if goes_on { turn.take_context() } else { Vec::new() };
            json!({ "goesOn": goes_on, "isAborted": is_aborted, "context": context })
        }),
        "turn/finish" => {
            turn.finish().await;
            Ok(Json::Null)
        }
        "turn/abort" => {
            open.stop_watching("turn", turn.id());
            turn.abort().await;
            Ok(Json::Null)
        }
        _ => {
            turn.fail(ModelError::new(text(&params, "message")?)).await;
            Ok(Json::Null)
        }
    };
    if turn.end().is_some() {
        open.turns.borrow_mut().remove(turn.id());
        open.stop_watching("turn", turn.id());
    }
    answer.map_err(engine_error)
}

/// The host's answer to the step at which a call is parked.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum StepAnswer {
    Verdict(Json),
    Approve,
    Refuse(String),
    Result(Json),
    Cancel,
    /// Asks for the present step again.
    Repeat,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Continue {
    #[serde(rename = "session")]
    _session: String,
    id: String,
    answer: StepAnswer,
}

async fn next_step(open: &Open, mut call: PendingCall) -> Answer {
    let mut step =
        match call.step().await {
            CallStep::Done(report) => return Ok(done(&report)),
            CallStep::Approve(asked) => {
                let mut step = tools::about(&asked.call, "approve");
                step["reason"] = asked.named_reason().into();
                step["needsPerson"] = asked.needs_person.into();
                step
            }
            CallStep::Run(run) => {
                let step = tools::about(&run, "run");
                let cancellation = run.cancellation;
                open.watch("id", call.id(), "call/cancelled", async move {
                    cancellation.cancelled().await
                });
                step
            }
            CallStep::Check(check) => tools::about(&check, "check"),
            _ => return Err(failed("the call has a step that this protocol lacks")),
        };
    step["id"] = call.id().into();
    call.park();
    Ok(step)
}

fn done(report: &ToolReport) -> Json {
    let mut done = tools::describe(report, None);
    done["step"] = "done".into();
    done
}

pub async fn begin_call(open: &Open, params: CallParams) -> Answer {
    next_step(open, params.begin(open, None)?).await
}

pub async fn continue_call(open: &Open, params: Continue) -> Answer {
    open.stop_watching("id", &params.id);
    let mut call = open
        .mods
        .resume(&params.id)
        .ok_or_else(|| failed(format!("no call {:?} is parked", params.id)))?;
    match params.answer {
        StepAnswer::Verdict(said) => call.decide(tools::decision_of(said)),
        StepAnswer::Approve => call.approve(),
        StepAnswer::Refuse(reason) => call.refuse(reason),
        StepAnswer::Result(result) => call.finish(tools::response_of(result)),
        StepAnswer::Repeat => {}
        StepAnswer::Cancel => return Ok(done(&*call.cancel().await)),
    }
    next_step(open, call).await
}
