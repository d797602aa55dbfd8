//! An OpenAI-compatible chat endpoint.
//!
//! The typed client libraries refuse what real endpoints send, such as a numeric error code, so
//! libraries do the HTTP, the event stream and the retries, and the chunks stay JSON.

use std::time::Duration;

use anyhow::{Context, ensure};
use backon::{ExponentialBuilder, Retryable};
use eventsource_stream::Eventsource;
use futures::StreamExt;
use modrail::{Message, ModelError, ModelReply, ModelRequest, StopReason, ToolUse, Usage};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use serde_json::{Value as Json, json};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest silence, before or inside a reply. It also bounds a wait that the server asks for.
const READ_TIMEOUT: Duration = Duration::from_secs(120);
const RETRIES: usize = 3;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_REPLY: usize = 64 << 20;
const LONGEST_QUOTE: usize = 2000;

pub struct Model {
    client: reqwest::Client,
    url: String,
    key: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A failed request, and how long to wait before another, if the server has said.
struct Failed(ModelError, Option<Duration>);

fn broke_off(error: impl std::error::Error) -> ModelError {
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    ModelError::new(format!(
        "the model request failed: {}",
        causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    ))
}

fn with_opaque(mut fields: Json, opaque: &Json) -> Json {
    for (key, value) in opaque.as_object().into_iter().flatten() {
        fields[key] = value.clone();
    }
    fields
}

fn message_of(message: &Message) -> Json {
    match message {
        Message::ToolResult { id, text, .. } => {
            json!({ "role": "tool", "tool_call_id": id, "content": text })
        }
        Message::Assistant(reply) => {
            let call = |call: &ToolUse| {
                let function = json!({ "name": call.name, "arguments": call.input.to_string() });
                with_opaque(
                    json!({ "id": call.id, "type": "function", "function": function }),
                    &call.opaque,
                )
            };
            let mut message = json!({ "role": "assistant", "content": reply.text });
            if !reply.calls.is_empty() {
                message["tool_calls"] = reply.calls.iter().map(call).collect();
            }
            with_opaque(message, &reply.opaque)
        }
        Message::User(text) => json!({ "role": "user", "content": text }),
        _ => json!({ "role": "user", "content": "" }),
    }
}

fn body_of(request: &ModelRequest) -> Json {
    let system = (!request.system.is_empty())
        .then(|| json!({ "role": "system", "content": request.system }));
    let messages: Json = system
        .into_iter()
        .chain(request.messages.iter().map(|message| message_of(message)))
        .collect();
    let mut body = json!({ "model": request.model, "stream": true, "stream_options": { "include_usage": true } });
    body["messages"] = messages;
    if !request.tools.is_empty() {
        let define = |tool: &modrail::ToolDefinition| {
            let function = json!({ "name": tool.name, "description": tool.description, "parameters": tool.input_schema });
            json!({ "type": "function", "function": function })
        };
        body["tools"] = request.tools.iter().map(define).collect();
    }
    if let Some(most) = request.max_tokens {
        body["max_tokens"] = most.into();
    }
    body
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra: Json,
}

#[derive(Default)]
struct PartialReply {
    reply: ModelReply,
    calls: Vec<PartialCall>,
    reasoning: String,
    is_finished: bool,
}

impl PartialReply {
    /// Endpoints differ on `index` and `id`, so a piece begins a call if it fits no earlier one.
    fn add_to_call(&mut self, piece: &Json) {
        let text = |part: &Json| part.as_str().unwrap_or_default().to_owned();
        let (index, id, name) =
            (piece["index"].as_u64(), text(&piece["id"]), text(&piece["function"]["name"]));
        let earlier =
            self.calls.iter().rposition(|call| index.is_none() || call.index == index).filter(
                |at| {
                    let call = &self.calls[*at];
                    let is_complete =
                        || serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
                    if id.is_empty() || call.id.is_empty() {
                        name.is_empty() || !is_complete()
                    } else {
                        id == call.id
                    }
                },
            );
        let at = earlier.unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[at];
        for (field, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                *field = given;
            }
        }
        call.arguments += &text(&piece["function"]["arguments"]);
        if let Some(extra) = piece.get("extra_content") {
            call.extra = json!({ "extra_content": extra });
        }
    }

    fn add(&mut self, chunk: &Json, request: &ModelRequest) {
        if let counted @ Json::Object(_) = &chunk["usage"] {
            let count = |path| counted.pointer(path).and_then(Json::as_u64).unwrap_or(0);
            let cached = count("/prompt_tokens_details/cached_tokens");
            let uncached = count("/prompt_tokens").saturating_sub(cached);
            let usage = self.reply.usage.insert(Usage::new(uncached, count("/completion_tokens")));
            usage.cache_read_tokens = cached;
        }
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];
        for piece in ["content", "refusal"].into_iter().filter_map(|key| delta[key].as_str()) {
            request.sink.send(piece);
            self.reply.text += piece;
        }
        self.reasoning += delta["reasoning_content"].as_str().unwrap_or_default();
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.add_to_call(piece);
        }
        if let Some(reason) = choice["finish_reason"].as_str() {
            self.is_finished = true;
            self.reply.stop_reason = match reason {
                "length" => Some(StopReason::MaxTokens),
                "content_filter" => Some(StopReason::Refusal),
                _ => None,
            };
        }
    }

    fn finish(self) -> Result<ModelReply, ModelError> {
        let Self { mut reply, calls, reasoning, is_finished } = self;
        if !is_finished {
            return Err(ModelError::new("the model's reply broke off before its end"));
        }
        for PartialCall { id, name, arguments, extra, .. } in calls {
            let id =
                if id.is_empty() { format!("call_{}", uuid::Uuid::new_v4().simple()) } else { id };
            let mut call = ToolUse::parse(id, name, &arguments);
            call.opaque = extra;
            reply.calls.push(call);
        }
        if reply.stop_reason == Some(StopReason::Refusal) && reply.text.is_empty() {
            return Err(ModelError::new("the endpoint's filter withheld the reply"));
        }
        if !reasoning.is_empty() && !reply.calls.is_empty() {
            reply.opaque = json!({ "reasoning_content": reasoning });
        }
        Ok(reply)
    }
}

impl Model {
    pub fn endpoint() -> Option<String> {
        variable("OPENAI_BASE_URL")
    }

    pub fn name() -> Option<String> {
        variable("OPENAI_MODEL")
    }

    pub fn from_environment() -> anyhow::Result<Self> {
        let endpoint = Self::endpoint().context(
            "no model endpoint is set, so only /commands work; set OPENAI_BASE_URL, OPENAI_MODEL and perhaps OPENAI_API_KEY",
        )?;
        let url =
            reqwest::Url::parse(&endpoint).ok().filter(|url| url.scheme().starts_with("http"));
        let url = url.context("OPENAI_BASE_URL must be a URL such as http://localhost:8080/v1")?;
        Self::name().context("set OPENAI_MODEL to the name of a model")?;
        let key = variable("OPENAI_API_KEY");
        let is_plain = key.iter().flat_map(|key| key.chars()).all(|c| c.is_ascii_graphic());
        ensure!(is_plain, "OPENAI_API_KEY has characters that cannot be in a header");
        let mut client =
            reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).read_timeout(READ_TIMEOUT);
        // Loading the system's certificates takes time, and fails where there are none.
        if url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        Ok(Self {
            client: client.build()?,
            url: format!("{}/chat/completions", endpoint.trim_end_matches('/')),
            key,
        })
    }

    async fn send(&self, body: &str) -> Result<reqwest::Response, Failed> {
        let mut request = self
            .client
            .post(&self.url)
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_owned());
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let mut response =
            request.send().await.map_err(|error| Failed(broke_off(error.without_url()), None))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let seconds =
            response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let start = response.chunk().await.ok().flatten().unwrap_or_default();
        let said = serde_json::from_slice::<Json>(&start).unwrap_or_default();
        let text = String::from_utf8_lossy(&start[..start.len().min(LONGEST_QUOTE)]);
        let message = said["error"]["message"].as_str().or(said["error"].as_str()).unwrap_or(&text);
        let error = ModelError::new(format!("the model request failed with {status}: {message}"));
        Err(Failed(error.with_status(status.as_u16()), seconds.map(Duration::from_secs)))
    }

    pub async fn reply(&self, request: ModelRequest) -> Result<ModelReply, ModelError> {
        let body = body_of(&request).to_string();
        let response = (|| self.send(&body))
            .retry(ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_times(RETRIES))
            .when(|Failed(error, _)| matches!(error.status, None | Some(429 | 500..)))
            .adjust(|Failed(_, asked), own| own.map(|own| asked.unwrap_or(own).min(READ_TIMEOUT)))
            .await
            .map_err(|Failed(error, _)| error)?;
        let mut size = 0;
        let bytes = response.bytes_stream().map(|bytes| {
            let mut bytes = bytes.map_err(|error| broke_off(error.without_url()))?;
            // The parser of the stream cannot take a byte order mark.
            if size == 0 && bytes.starts_with("\u{feff}".as_bytes()) {
                bytes = bytes.slice(3..);
            }
            size += bytes.len() + 1;
            if size > LONGEST_REPLY {
                Err(ModelError::new("it is longer than 64 MiB"))
            } else {
                Ok(bytes)
            }
        });
        let mut events = bytes.eventsource();
        let mut partial = PartialReply::default();
        let unreadable =
            |why: String| ModelError::new(format!("the model's reply broke off: {why}"));
        while let Some(event) = events.next().await {
            let data = event.map_err(|error| unreadable(error.to_string()))?.data;
            if data == "[DONE]" {
                break;
            }
            let chunk = crate::rpc::parse_leniently(data.as_bytes())
                .map_err(|error| unreadable(error.to_string()))?;
            if !chunk["error"].is_null() {
                return Err(ModelError::new(format!(
                    "the model endpoint reported {}",
                    chunk["error"]
                )));
            }
            partial.add(&chunk, &request);
        }
        partial.finish()
    }
}
