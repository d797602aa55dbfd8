//! The host layer's steps: a turn, and a call that is parked between each two of its steps.

use modrail::{Begun, CallStep, ModelError, PendingCall, ToolReport, Turn, TurnEndReason};
use rmcp::model::ErrorData;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::tools::{self, CallParams};
use super::{Open, engine_error, failed, parse, text};
use crate::rpc::Answer;

pub const TURN_METHODS: [&str; 7] = [
    "turn/begin",
    "turn/systemPrompt",
    "turn/context",
    "turn/reply",
    "turn/goesOn",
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

pub async fn serve_turn(open: &Open, method: &str, mut params: Json) -> Answer {
    if method == "turn/begin" {
        return Ok(
            match open.mods.begin_turn(text(&params, "prompt")?).await.map_err(engine_error)? {
                Begun::Dropped(reason) => json!({ "dropped": reason }),
                Begun::Turn(turn) => {
                    open.turns.borrow_mut().insert(turn.id().to_owned(), turn.clone());
                    json!({ "turn": turn.id(), "prompt": turn.prompt(), "context": turn.take_context() })
                }
            },
        );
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
        "turn/abort" => {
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

async fn next_step(mut call: PendingCall) -> Answer {
    let mut step = match call.step().await {
        CallStep::Done(report) => return Ok(done(&report)),
        CallStep::Approve(asked) => {
            let mut step = tools::about(&asked.call, "approve");
            step["reason"] = asked.named_reason().into();
            step["needsPerson"] = asked.needs_person.into();
            step
        }
        CallStep::Run(run) => tools::about(&run, "run"),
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
    next_step(params.begin(open, None)?).await
}

pub async fn continue_call(open: &Open, params: Continue) -> Answer {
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
    next_step(call).await
}
