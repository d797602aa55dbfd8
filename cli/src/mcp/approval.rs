//! Asking the client's user about a call.
//!
//! A stateless client cannot be sent a request. It gets the question as an `input_required` result,
//! and makes the call again with the answer, which holds only for the input that was shown.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitationSchema, InputRequest, InputRequiredResult,
};
use serde_json::{Value as Json, json};

use super::remove;

/// A client need not call again, so the oldest are forgotten. Their calls would only ask anew.
const MOST_PARKED: usize = 64;
const KEY: &str = "approval";

/// The answer about one input of one tool.
pub struct Decision {
    pub input: Json,
    pub is_approved: bool,
}

struct Parked {
    state: String,
    tool: String,
    input: Json,
    /// Whether it was approved already, and it is the server that wants more.
    is_approved: bool,
    /// What the server must get in place of the fields that were meant for the proxy.
    for_server: Vec<(&'static str, Option<Json>)>,
}

#[derive(Default)]
pub struct Approvals {
    parked: RefCell<VecDeque<Parked>>,
    count: Cell<u64>,
}

pub fn has_forms(client_capabilities: &Json) -> bool {
    let modes = client_capabilities["elicitation"].as_object();
    modes.is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
}

pub fn question(tool: &str, input: &Json, reason: &str) -> ElicitRequestParams {
    ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: format!("Allow {tool} with {input}? {reason}"),
        requested_schema: ElicitationSchema::new(Default::default()),
    }
}

pub fn is_accepted(answer: &Json) -> bool {
    answer["action"] == "accept"
}

impl Approvals {
    fn park(&self, tool: &str, input: &Json, is_approved: bool, source: &Json) -> String {
        self.count.update(|count| count + 1);
        let state = format!("modrail-{}-{}", std::process::id(), self.count.get());
        // The answers of a repeated call are for whoever asked. After an approval, that is the server.
        let taken_over: &[_] =
            if is_approved { &["requestState"] } else { &["requestState", "inputResponses"] };
        let for_server = taken_over.iter().map(|key| (*key, source.get(key).cloned())).collect();
        let (tool, input, mut parked) = (tool.to_owned(), input.clone(), self.parked.borrow_mut());
        if parked.len() == MOST_PARKED {
            parked.pop_front();
        }
        parked.push_back(Parked { state: state.clone(), tool, input, is_approved, for_server });
        state
    }

    /// The result that puts the question to a stateless client.
    pub fn ask(&self, tool: &str, input: &Json, reason: &str, params: &Json) -> Json {
        let request = InputRequest::Elicitation(ElicitRequest::new(question(tool, input, reason)));
        let state = self.park(tool, input, false, params);
        json!(InputRequiredResult::new(Some([(KEY.to_owned(), request)].into()), Some(state)))
    }

    /// Keeps an approval for the call that the server's own `input_required` result will cause.
    pub fn carry(&self, tool: &str, input: &Json, result: &mut Json) {
        result["requestState"] = self.park(tool, input, true, result).into();
    }

    /// The decision that a repeated call brings. Its parameters become what the server expects.
    pub fn resume(&self, tool: &str, params: &mut Json) -> Option<Decision> {
        let mut all = self.parked.borrow_mut();
        let at =
            all.iter().position(|one| params["requestState"] == one.state && one.tool == tool)?;
        let Parked { input, is_approved, for_server, .. } = all.remove(at)?;
        let is_approved = is_approved || is_accepted(&params["inputResponses"][KEY]);
        for (key, value) in for_server {
            match value {
                Some(value) => params[key] = value,
                None => remove(params, "", key),
            }
        }
        Some(Decision { input, is_approved })
    }
}
