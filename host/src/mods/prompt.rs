//! From a prompt to the beginning of a turn.

use std::sync::{Arc, Weak};

use modrail_bus::Value;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::events::{Happening, answer_with, text_of, texts_of};
use super::transcript::{Appending, Row, Transcript};
use super::{Message, Mods, Turn};
use crate::{Capability, Error};

/// What a turn begins with.
#[derive(Debug, Clone)]
#[must_use]
pub struct Prompt {
    text: String,
    context: Vec<String>,
    plugin: Option<String>,
    /// Whether the `prompt.submit` hooks have heard it, as they have one that a Mod has submitted.
    is_submitted: bool,
    /// Whether the hooks on prompts have heard what was typed for it, as for a command in Markdown.
    is_heard: bool,
    cancel: Option<CancellationToken>,
    is_new_conversation: bool,
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        let (context, plugin, cancel) = Default::default();
        Self {
            text: text.into(),
            context,
            plugin,
            cancel,
            is_submitted: false,
            is_heard: false,
            is_new_conversation: false,
        }
    }
}

impl Prompt {
    pub(super) fn of_mod(text: &str, context: Vec<String>, plugin: &str) -> Self {
        Self { context, is_submitted: true, ..Self::typed(text, Some(plugin)) }
    }

    /// A command as it was typed, by the user or by a Mod.
    pub(super) fn typed(text: &str, plugin: Option<&str>) -> Self {
        Self { plugin: plugin.map(str::to_owned), ..text.into() }
    }

    /// The same prompt with the text that a command has made of it.
    pub(super) fn expanded_to(mut self, text: String, context: Vec<String>) -> Self {
        self.context.extend(context);
        Self { text, ..self }
    }

    /// Aborts the turn when `token` is cancelled.
    pub fn cancel_on(self, token: CancellationToken) -> Self {
        Self { cancel: Some(token), ..self }
    }

    /// Gives its turn a transcript of its own, and the context that begins a conversation. This is
    /// for a host that serves several conversations with one session.
    pub fn in_new_conversation(self) -> Self {
        Self { is_new_conversation: true, ..self }
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What the Mods want the model to read beside it. A turn sends that by itself.
    pub fn context(&self) -> &[String] {
        &self.context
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
        let origin = || self.prompt_origin(prompt.plugin.as_deref());
        let input = || json!({ "text": prompt.text, "wait": false, "origin": origin() });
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
        prompt.context.extend(texts_of(entered.get("context")));
        Ok(Ok(()))
    }

    /// Shows a prompt to the hooks on prompts, unless they have heard it. An error is a drop.
    pub(super) async fn hear(&self, prompt: &mut Prompt) -> Result<Result<(), String>, Error> {
        if std::mem::replace(&mut prompt.is_heard, true) {
            return Ok(Ok(()));
        }
        if !prompt.is_submitted
            && let Err(reason) = self.submit(prompt).await?
        {
            return Ok(Err(reason));
        }
        let facts = || json!({ "prompt": prompt.text });
        let answer = self.classic("UserPromptSubmit", facts, None).await?;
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
            return Ok(Err(reason));
        }
        prompt.context.extend(answer.context());
        Ok(Ok(()))
    }

    /// Shows a prompt to the Mods, and begins its turn unless one of them drops it.
    pub async fn begin_turn(&self, prompt: impl Into<Prompt>) -> Result<Begun, Error> {
        let mut prompt: Prompt = prompt.into();
        let is_same = |last: &Prompt| last.text == prompt.text && last.plugin == prompt.plugin;
        if let Some(expanded) = self.state().last_expanded.take().filter(is_same) {
            (prompt.context, prompt.is_heard) = (expanded.context, expanded.is_heard);
        }
        let cancel = prompt.cancel.as_ref().unwrap_or(&self.shared.closed).child_token();
        let heard = cancel.run_until_cancelled(self.hear(&mut prompt)).await;
        if let Err(reason) = heard.ok_or(Error::Cancelled)?? {
            return Ok(Begun::Dropped(reason));
        }
        let origin = self.prompt_origin(prompt.plugin.as_deref());
        let row = Appending { door: "prompt", role: "user", origin, agent_id: None };
        let text = self.append_text(row, prompt.text, Some(&cancel)).await?;
        let (transcript, is_first) = self.transcript_for(prompt.is_new_conversation).await;
        if is_first {
            let blocks = self.context_blocks(&cancel).await?;
            self.state().context_blocks = Some(blocks.clone());
            self.add_notes(&transcript, blocks).await;
        }
        transcript.lock().settle();
        transcript.lock().push(Row::of(Message::User(text.clone())));
        self.add_notes(&transcript, prompt.context).await;
        self.state().turns += 1;
        Turn::begin(self, text, transcript, None, cancel).await.map(Begun::Turn)
    }

    /// The transcript of a turn that begins, and whether that is its first.
    async fn transcript_for(&self, is_new_conversation: bool) -> (Arc<Mutex<Transcript>>, bool) {
        let present = self.transcript();
        let is_first = !std::mem::replace(&mut present.lock().has_context_blocks, true);
        if is_first || !is_new_conversation {
            return (present, is_first);
        }
        let fresh = Transcript::new(self.has(Capability::Conversation));
        fresh.lock().has_context_blocks = true;
        let (start_context, is_in_use) = {
            let mut state = self.state();
            state.transcript = Arc::clone(&fresh);
            let mut running = state.running_turns.values().filter_map(Weak::upgrade);
            (
                state.start_context.clone(),
                running.any(|turn| Arc::ptr_eq(&turn.transcript, &present)),
            )
        };
        self.add_notes(&fresh, start_context).await;
        // What was added between two turns, such as a command's answer, is for the next.
        if !is_in_use {
            fresh.lock().adopt_later_notes(&mut present.lock());
        }
        (fresh, true)
    }

    /// Begins a turn without a prompt, for a run that was paused in another process.
    pub async fn resume_turn(&self) -> Result<Turn, Error> {
        let transcript = Transcript::new(self.has(Capability::Conversation));
        Turn::begin(self, String::new(), transcript, None, self.shared.closed.child_token()).await
    }
}
