//! From a prompt to the beginning of a turn.

use modrail_bus::Value;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::events::{Happening, answer_with, text_of, texts_of};
use super::transcript::{Appending, Row};
use super::{Message, Mods, Turn};
use crate::Error;

/// What a turn begins with.
#[derive(Debug, Clone)]
#[must_use]
pub struct Prompt {
    text: String,
    context: Vec<String>,
    /// The Mod that has submitted it, in which case the `prompt.submit` hooks have heard it.
    plugin: Option<String>,
    cancel: Option<CancellationToken>,
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self { text: text.into(), context: Vec::new(), plugin: None, cancel: None }
    }
}

impl Prompt {
    pub(super) fn of_mod(text: &str, context: Vec<String>, plugin: &str) -> Self {
        Self { context, plugin: Some(plugin.to_owned()), ..text.into() }
    }

    /// Aborts the turn when `token` is cancelled.
    pub fn cancel_on(self, token: CancellationToken) -> Self {
        Self { cancel: Some(token), ..self }
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The Mod that has submitted it, if the user has not.
    pub fn plugin(&self) -> Option<&str> {
        self.plugin.as_deref()
    }
}

/// What has become of a prompt.
#[derive(Debug)]
#[must_use]
pub enum Begun {
    /// Its turn has begun.
    Turn(Turn),
    /// A Mod has kept it from the model. This is for the user to read.
    Dropped(String),
}

impl Mods {
    pub(super) fn prompt_origin(&self, plugin: Option<&str>) -> Json {
        match plugin {
            Some(name) => json!({ "kind": "plugin", "name": name }),
            None => {
                json!({ "kind": if self.config().is_interactive { "composer" } else { "sdk" } })
            }
        }
    }

    /// `prompt.submit`. What enters is what reaches the end of the chain. An error is a drop.
    async fn submit(&self, prompt: &mut Prompt) -> Result<Result<(), String>, Error> {
        let input =
            || json!({ "text": prompt.text, "wait": false, "origin": self.prompt_origin(None) });
        let Some(mut open) = self.open("prompt.submit", input)? else { return Ok(Ok(())) };
        let mut entered = None;
        let answer = loop {
            match open.next().await {
                Happening::End(end) => {
                    let mut echo = json!({ "text": text_of(end.input.get("text")) });
                    for key in ["context", "origin"] {
                        if let Some(value) =
                            end.input.field(key).filter(|value| !value.is_undefined())
                        {
                            echo[key] = value.to_json();
                        }
                    }
                    answer_with(&end, &echo);
                    entered = Some(end.input);
                }
                Happening::Chunk(_) => {}
                Happening::Settled(answer) => break answer?,
            }
        };
        if let Some(reason) = answer.text("drop") {
            return Ok(Err(format!("{} dropped the prompt: {reason}", answer.plugin())));
        }
        let Some(entered) = entered else {
            return Ok(Err(format!(
                "{} answered the prompt without passing it on",
                answer.plugin()
            )));
        };
        for key in ["text", "context"] {
            let late = answer.value.get(key);
            if !late.is_undefined() && late != entered.get(key) && *late != Value::list([]) {
                answer.ignore(key);
            }
        }
        prompt.text = text_of(entered.get("text"));
        prompt.context = texts_of(entered.get("context"));
        Ok(Ok(()))
    }

    /// Shows a prompt to the Mods, and begins its turn unless one of them drops it.
    pub async fn begin_turn(&self, prompt: impl Into<Prompt>) -> Result<Begun, Error> {
        let mut prompt = prompt.into();
        let cancel = prompt.cancel.as_ref().unwrap_or(&self.shared.closed).child_token();
        if prompt.plugin.is_none() {
            let submitted = cancel.run_until_cancelled(self.submit(&mut prompt)).await;
            if let Err(reason) = submitted.ok_or(Error::Cancelled)?? {
                return Ok(Begun::Dropped(reason));
            }
        }
        let facts = || json!({ "prompt": prompt.text });
        let answer = self.classic("UserPromptSubmit", facts, Some(&cancel)).await?;
        let honoured = [
            "block",
            "suppressOriginalPrompt",
            "additionalContext",
            "preventContinuation",
            "stopReason",
        ];
        answer.honours(&honoured);
        let blocked = answer
            .text("block")
            .map(|why| format!("{} blocked the prompt: {why}", answer.plugin()));
        if let Some(reason) = blocked.or(answer.stop_reason()) {
            return Ok(Begun::Dropped(reason));
        }
        prompt.context.extend(answer.context());

        let origin = self.prompt_origin(prompt.plugin.as_deref());
        let row = Appending { door: "prompt", role: "user", origin, agent_id: None };
        let text = self.append_text(row, prompt.text, Some(&cancel)).await?;
        let transcript = self.transcript();
        if !std::mem::replace(&mut transcript.lock().has_context_blocks, true) {
            let blocks = self.context_blocks(&cancel).await?;
            self.add_notes(&transcript, blocks).await;
        }
        transcript.lock().settle();
        transcript.lock().push(Row::of(Message::User(text.clone())));
        self.add_notes(&transcript, prompt.context).await;
        self.state().turns += 1;
        Turn::begin(self, text, transcript, None, cancel).await.map(Begun::Turn)
    }
}
