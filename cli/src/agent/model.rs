//! An OpenAI-compatible chat endpoint.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::middleware::ReqwestService;
use async_openai::middleware::retry::SimpleRetryPolicy;
use futures::StreamExt;
use serde_json::{Value as Json, json};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// The longest silence, before or inside a reply.
const READ_TIMEOUT: Duration = Duration::from_secs(120);
/// For the start of a reply, with all retries and whatever waits the server asks for.
const START_TIMEOUT: Duration = Duration::from_secs(300);
const RETRIES: usize = 3;
const LONGEST_REPLY: usize = 16 << 20;

#[derive(Debug, Default)]
pub struct ToolUse {
    pub id: String,
    pub name: String,
    /// JSON text, which a model may get wrong.
    pub arguments: String,
}

#[derive(Debug)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolUse>,
    /// As Mods know it. The counts are 0 unless the endpoint gives them.
    pub usage: Json,
}

impl Reply {
    pub fn tokens(&self) -> Option<u64> {
        Some(self.usage["input_tokens"].as_u64()? + self.usage["output_tokens"].as_u64()?)
            .filter(|sum| *sum > 0)
    }

    pub fn to_message(&self) -> Json {
        let mut message = json!({ "role": "assistant", "content": self.text });
        if !self.calls.is_empty() {
            let call = |c: &ToolUse| {
                json!({
                    "id": c.id,
                    "type": "function",
                    "function": { "name": c.name, "arguments": c.arguments },
                })
            };
            message["tool_calls"] = self.calls.iter().map(call).collect();
        }
        message
    }
}

pub struct Model {
    client: Client<OpenAIConfig>,
    name: String,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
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
        let is_http =
            reqwest::Url::parse(&endpoint).is_ok_and(|url| url.scheme().starts_with("http"));
        ensure!(is_http, "OPENAI_BASE_URL must be a URL such as http://localhost:8080/v1");
        let name = Self::name().context("set OPENAI_MODEL to the name of a model")?;
        let key = variable("OPENAI_API_KEY").unwrap_or_default();
        ensure!(
            key.chars().all(|c| c.is_ascii_graphic()),
            "OPENAI_API_KEY has characters that cannot be in a header"
        );
        let http = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .build()?;
        let config = OpenAIConfig::new()
            .with_api_base(endpoint.trim_end_matches('/'))
            .with_api_key(key)
            .with_org_id("")
            .with_project_id("");
        // The client's default policy does not retry a 429 whose body is not OpenAI's own JSON.
        let service = tower::retry::Retry::new(
            SimpleRetryPolicy::new(RETRIES),
            ReqwestService::new(http.clone()),
        );
        Ok(Self { client: Client::build(http, config).with_http_service(service), name })
    }

    /// Asks for one reply, whose text also goes to `on_text` as it comes.
    pub async fn reply(
        &self,
        mut request: Json,
        mut on_text: impl AsyncFnMut(&str),
    ) -> anyhow::Result<Reply> {
        request["stream"] = true.into();
        if request["model"].is_null() {
            request["model"] = self.name.as_str().into();
        }
        let chat = self.client.chat();
        let started =
            tokio::time::timeout(START_TIMEOUT, chat.create_stream_byot::<_, Json>(request)).await;
        let mut chunks = started
            .context("the model endpoint did not answer in time")?
            .context("the model request failed")?;
        let (mut text, mut calls) = (String::new(), BTreeMap::<u64, ToolUse>::new());
        let (mut is_finished, mut size, mut counted) = (false, 0, Json::Null);
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.context("the model's reply broke off")?;
            if !chunk["error"].is_null() {
                bail!("the model endpoint reported {}", chunk["error"]);
            }
            if chunk["usage"].is_object() {
                counted = chunk["usage"].clone();
            }
            let choice = &chunk["choices"][0];
            size += choice["delta"].to_string().len();
            ensure!(size <= LONGEST_REPLY, "the model's reply is longer than 16 MiB");
            is_finished |= choice["finish_reason"].is_string();
            if let Some(piece) = choice["delta"]["content"].as_str() {
                on_text(piece).await;
                text.push_str(piece);
            }
            for piece in choice["delta"]["tool_calls"].as_array().into_iter().flatten() {
                let is_new = piece["id"].as_str().is_some_and(|id| !id.is_empty());
                let index = piece["index"]
                    .as_u64()
                    .unwrap_or((calls.len() as u64).saturating_sub(u64::from(!is_new)));
                let call = calls.entry(index).or_default();
                for (field, part) in
                    [(&mut call.id, &piece["id"]), (&mut call.name, &piece["function"]["name"])]
                {
                    if field.is_empty() {
                        field.push_str(part.as_str().unwrap_or_default());
                    }
                }
                call.arguments
                    .push_str(piece["function"]["arguments"].as_str().unwrap_or_default());
            }
        }
        ensure!(is_finished, "the model's reply broke off before its end");
        let count = |key: &str| counted[key].as_u64().unwrap_or(0);
        let usage = json!({
            "input_tokens": count("prompt_tokens"),
            "output_tokens": count("completion_tokens"),
            "cache_read_input_tokens": 0,
            "cache_creation_input_tokens": 0,
        });
        Ok(Reply { text, calls: calls.into_values().collect(), usage })
    }
}
