//! Requests to a model and its replies, in no vendor's form.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use crate::ToolRequest;

/// One message of a conversation.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Message {
    /// What the user said, or what Mods have added for the model.
    User(String),
    /// A reply of the model.
    Assistant(ModelReply),
    /// What came of one of the calls in the reply before it.
    ToolResult {
        /// The call's id.
        id: String,
        /// What the model is to read.
        text: String,
        /// Whether the call failed.
        is_error: bool,
    },
}

/// A tool as the model is offered it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolDefinition {
    /// A name that the common model APIs accept.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Json,
    /// The Mod that has registered it, if it is not the host's.
    pub plugin: Option<String>,
}

/// What to ask the model.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ModelRequest {
    /// The model, which a Mod may have chosen.
    pub model: String,
    /// The system prompt.
    pub system: String,
    /// The conversation so far.
    pub messages: Vec<Arc<Message>>,
    /// The tools to offer.
    pub tools: Vec<ToolDefinition>,
    /// The most tokens of the reply.
    pub max_tokens: Option<u64>,
    /// Where the reply's text goes as it comes. A host that does not stream can ignore it.
    pub sink: ReplySink,
}

/// Takes the pieces of a reply's text.
///
/// ```
/// async fn model(request: modrail::ModelRequest) -> modrail::ModelReply {
///     request.sink.send("Hello, ");
///     request.sink.send("world.");
///     modrail::ModelReply::saying("Hello, world.")
/// }
/// ```
#[derive(Debug, Clone, Default)]
pub struct ReplySink(pub(super) Option<mpsc::UnboundedSender<String>>);

impl ReplySink {
    /// Passes on one piece.
    pub fn send(&self, text: &str) {
        if let Some(pieces) = self.0.as_ref().filter(|_| !text.is_empty()) {
            let _ = pieces.send(text.to_owned());
        }
    }
}

/// A reply of the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelReply {
    /// Its whole text.
    pub text: String,
    /// The tools that it calls.
    pub calls: Vec<ToolUse>,
    /// What the request cost, if the model has told.
    pub usage: Option<Usage>,
    /// Why it ends, if it is not simply complete.
    pub stop_reason: Option<StopReason>,
    /// Whatever the model must be sent back with this reply. No Mod sees it.
    #[serde(skip)]
    pub opaque: Json,
}

impl ModelReply {
    /// A reply that has only text.
    pub fn saying(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A reply that calls tools.
    pub fn calling(calls: impl IntoIterator<Item = ToolUse>) -> Self {
        Self { calls: calls.into_iter().collect(), ..Self::default() }
    }

    pub(super) fn stop_name(&self) -> &'static str {
        match self.stop_reason {
            Some(StopReason::MaxTokens) => "max_tokens",
            Some(StopReason::Refusal) => "refusal",
            None if self.calls.is_empty() => "end_turn",
            None => "tool_use",
        }
    }
}

/// Why a reply is not complete.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum StopReason {
    /// It was cut short.
    MaxTokens,
    /// The model, or a filter, declined.
    Refusal,
}

/// A tool call in a reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolUse {
    /// The id that its result must have.
    pub id: String,
    /// The tool, by the host's name.
    pub name: String,
    /// The arguments. They are empty if the model's were not a JSON object.
    pub input: Arc<Json>,
    /// Whatever the model must be sent back with this call. No Mod sees it.
    #[serde(skip)]
    pub opaque: Json,
    /// The arguments as the model spelt them.
    #[serde(skip)]
    pub(super) spelling: Option<String>,
    #[serde(skip)]
    fault: Option<String>,
}

impl ToolUse {
    /// A call with these arguments.
    pub fn new(id: impl Into<String>, name: impl Into<String>, input: Json) -> Self {
        Self {
            id: id.into(),
            name: name.into(),
            input: input.into(),
            opaque: Json::Null,
            spelling: None,
            fault: None,
        }
    }

    /// A call whose arguments are JSON text. If they are not valid, its result will say so.
    pub fn parse(id: impl Into<String>, name: impl Into<String>, arguments: &str) -> Self {
        let (input, fault) = match serde_json::from_str::<Json>(arguments) {
            _ if arguments.trim().is_empty() => (json!({}), None),
            Ok(input) if input.is_object() => (input, None),
            Ok(_) => (json!({}), Some("The arguments must be a JSON object.".to_owned())),
            Err(error) => (json!({}), Some(format!("The arguments are not valid JSON: {error}"))),
        };
        Self { spelling: Some(arguments.to_owned()), fault, ..Self::new(id, name, input) }
    }
}

impl From<&ToolUse> for ToolRequest {
    fn from(call: &ToolUse) -> Self {
        Self {
            fault: call.fault.clone(),
            ..Self::new(&call.id, &call.name, Arc::clone(&call.input))
        }
    }
}

/// The tokens of one request, or of several.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Usage {
    /// Those of the request that came from no cache.
    pub input_tokens: u64,
    /// Those of the reply.
    pub output_tokens: u64,
    /// Those of the request that were read from a cache.
    pub cache_read_tokens: u64,
    /// Those of the request that were written to a cache.
    pub cache_write_tokens: u64,
}

impl Usage {
    /// That of a request for which no cache was used.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens, ..Self::default() }
    }

    pub(super) fn context_tokens(self) -> u64 {
        self.input_tokens
            .saturating_add(self.cache_read_tokens)
            .saturating_add(self.cache_write_tokens)
    }

    pub(super) fn plus(self, more: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(more.input_tokens),
            output_tokens: self.output_tokens.saturating_add(more.output_tokens),
            cache_read_tokens: self.cache_read_tokens.saturating_add(more.cache_read_tokens),
            cache_write_tokens: self.cache_write_tokens.saturating_add(more.cache_write_tokens),
        }
    }

    pub(super) fn for_mods(self, model: &str) -> Json {
        json!({
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cache_read_input_tokens": self.cache_read_tokens,
            "cache_creation_input_tokens": self.cache_write_tokens,
            "model": model,
        })
    }
}

/// These name a size of model and no model, so they mean the host's own.
pub(super) fn is_model_alias(name: &str) -> bool {
    matches!(name, "haiku" | "sonnet" | "opus" | "inherit" | "default")
}
