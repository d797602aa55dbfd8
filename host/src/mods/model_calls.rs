//! `$.model`: a Mod's own requests to the host's model.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::transcript::Transcript;
use super::{Message, ModelReply, ModelRequest, Mods, Usage};
use crate::services::refuse_fields;

const DEFAULT_MAX_TOKENS: u64 = 1024;

fn text<'a>(input: &'a Json, key: &str) -> &'a str {
    input[key].as_str().unwrap_or_default()
}

fn message_of(given: &Json) -> Message {
    let blocks = given["content"].as_array().into_iter().flatten();
    let texts = given["content"]
        .as_str()
        .into_iter()
        .chain(blocks.filter_map(|block| block["text"].as_str()));
    let text: String = texts.collect();
    if given["role"] == "assistant" {
        Message::Assistant(ModelReply::saying(text))
    } else {
        Message::User(text)
    }
}

impl Mods {
    /// Asks the host's model, whichever the Mod has named.
    async fn answer_mod(&self, mut request: ModelRequest, input: &Json) -> Json {
        request.model = self.model_of(None);
        let model = request.model.clone();
        let limit =
            input["timeoutMs"].as_f64().and_then(|ms| Duration::try_from_secs_f64(ms / 1e3).ok());
        let replied = tokio::time::timeout(
            limit.unwrap_or(Duration::MAX),
            self.shared.agent.complete(request),
        )
        .await;
        let usage =
            replied.iter().flatten().find_map(|reply| reply.usage).unwrap_or(Usage::default());
        let mut answer = match replied {
            Err(_) => json!({ "isAnswered": false, "reason": "aborted" }),
            Ok(Err(error)) => {
                json!({ "isAnswered": false, "reason": "api-error", "status": error.status, "error": error.kind() })
            }
            Ok(Ok(reply)) if reply.text.is_empty() => {
                json!({ "isAnswered": false, "reason": "empty-reply" })
            }
            Ok(Ok(reply)) => json!({ "isAnswered": true, "text": reply.text }),
        };
        answer["usage"] = usage.for_mods(&model);
        answer["model"] = model.into();
        answer
    }

    pub(super) async fn complete_for_mod(&self, input: &Json) -> Result<Json, String> {
        refuse_fields(input, &["tools", "schema", "from"])?;
        let messages = match input["promptMessages"].as_array() {
            Some(messages) => messages.iter().map(|given| message_of(given).into()).collect(),
            None => vec![Message::User(text(input, "prompt").to_owned()).into()],
        };
        let request = ModelRequest {
            system: text(input, "system").to_owned(),
            messages,
            max_tokens: Some(input["maxTokens"].as_u64().unwrap_or(DEFAULT_MAX_TOKENS)),
            ..ModelRequest::default()
        };
        Ok(self.answer_mod(request, input).await)
    }

    pub(super) async fn classify_for_mod(&self, input: &Json) -> Result<Json, String> {
        let labels: Vec<_> =
            input["labels"].as_array().into_iter().flatten().filter_map(Json::as_str).collect();
        let request = ModelRequest {
            system: format!(
                "Answer with the one of these labels that fits the text best, and nothing else: {}",
                json!(labels)
            ),
            messages: vec![Message::User(text(input, "text").to_owned()).into()],
            max_tokens: Some(DEFAULT_MAX_TOKENS),
            ..ModelRequest::default()
        };
        let answer = self.answer_mod(request, &input["options"]).await;
        if answer["reason"] == "api-error" {
            return Err(format!("the model's request failed: {}", answer["error"]));
        }
        let said = text(&answer, "text").trim().trim_matches(['"', '\'', '.', '`']);
        Ok(labels.into_iter().find(|label| label.eq_ignore_ascii_case(said)).into())
    }

    /// A copy of a conversation with one more message, as a request that changes nothing.
    pub(super) fn side_request(&self, mut fork: Transcript, prompt: &str) -> Option<ModelRequest> {
        fork.rows().next()?;
        fork.note(prompt.to_owned().into());
        let state = self.state();
        Some(ModelRequest {
            model: state.model.clone(),
            system: state.system_prompt.clone(),
            messages: fork.messages(),
            ..ModelRequest::default()
        })
    }

    pub(super) async fn fork_for_mod(&self, input: &Json) -> Json {
        let fork = self.transcript().lock().fork();
        match self.side_request(fork, text(input, "prompt")) {
            Some(request) => self.answer_mod(request, input).await,
            None => json!({ "isAnswered": false, "reason": "nothing-to-fork" }),
        }
    }
}
