//! Asking the client's user about a call.
//!
//! A stateless client cannot be sent a request. It gets the question as an `input_required` result
//! while the call is parked, and makes the call again with the answer.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use modrail::Approval;
use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitationSchema, InputRequest, InputRequiredResult,
};
use serde_json::{Value as Json, json};

use super::remove;
use crate::rpc::Answer;

/// A client need not call again, so the oldest are forgotten. Their calls would only ask anew.
const MOST_WAITING: usize = 64;
const KEY: &str = "approval";

/// What a repeated call goes on from.
pub enum Progress {
    /// The id of the parked call that waits for approval, and the server's answers to it so far.
    Parked { id: String, runs: Vec<Answer> },
    /// This input was approved, and it is the server that wanted more.
    Approved(Arc<Json>),
}

struct Waiting {
    state: String,
    /// The tool and its arguments. The answer holds for no other call.
    call: (String, Json),
    progress: Progress,
    /// What the server must get in place of the fields that were meant for the proxy.
    for_server: Vec<(&'static str, Option<Json>)>,
}

#[derive(Default)]
pub struct Approvals(RefCell<VecDeque<Waiting>>);

pub fn has_forms(client_capabilities: &Json) -> bool {
    let modes = client_capabilities["elicitation"].as_object();
    modes.is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
}

pub fn question(asked: &Approval) -> ElicitRequestParams {
    ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: format!("Allow {} with {}? {}", asked.call.tool, asked.call.input, asked.reason),
        requested_schema: ElicitationSchema::new(Default::default()),
    }
}

pub fn is_accepted(answer: &Json) -> bool {
    answer["action"] == "accept"
}

impl Approvals {
    fn keep(&self, call: (String, Json), progress: Progress, source: &Json) -> String {
        let state = format!("modrail-{}", uuid::Uuid::new_v4());
        // The answers of a repeated call are for whoever asked. After an approval, that is the server.
        let taken_over: &[_] = match progress {
            Progress::Approved(_) => &["requestState"],
            Progress::Parked { .. } => &["requestState", "inputResponses"],
        };
        let for_server = taken_over.iter().map(|key| (*key, source.get(key).cloned())).collect();
        let mut waiting = self.0.borrow_mut();
        if waiting.len() == MOST_WAITING {
            waiting.pop_front();
        }
        waiting.push_back(Waiting { state: state.clone(), call, progress, for_server });
        state
    }

    /// The result that puts the question about a parked call to a stateless client.
    pub fn ask(
        &self,
        call: (String, Json),
        asked: &Approval,
        runs: Vec<Answer>,
        params: &Json,
    ) -> Json {
        let request = InputRequest::Elicitation(ElicitRequest::new(question(asked)));
        let state = self.keep(call, Progress::Parked { id: asked.call.id.clone(), runs }, params);
        json!(InputRequiredResult::new(Some([(KEY.to_owned(), request)].into()), Some(state)))
    }

    /// Keeps an approval for the call that the server's own `input_required` result will cause.
    pub fn carry(&self, call: (String, Json), input: &Arc<Json>, result: &mut Json) {
        result["requestState"] =
            self.keep(call, Progress::Approved(Arc::clone(input)), result).into();
    }

    /// What a repeated call goes on from, and whether it brings an approval. Its parameters become
    /// what the server expects.
    pub fn resume(&self, call: &(String, Json), params: &mut Json) -> Option<(Progress, bool)> {
        let mut all = self.0.borrow_mut();
        let at = all
            .iter()
            .position(|one| params["requestState"] == one.state && one.call.0 == call.0)?;
        let waiting = all.remove(at)?;
        let is_approved = is_accepted(&params["inputResponses"][KEY]);
        for (key, value) in waiting.for_server {
            match value {
                Some(value) => params[key] = value,
                None => remove(params, "", key),
            }
        }
        (waiting.call == *call).then_some((waiting.progress, is_approved))
    }
}
