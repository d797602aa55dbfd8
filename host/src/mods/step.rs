//! One request to the model, through the `turn.step` hooks.

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use modrail_actors::control::services::EndRequest;
use modrail_bus::Value;
use serde_json::{Value as Json, json};
use tokio::sync::mpsc;

use super::events::{Answered, Happening, OpenDispatch, answer_with, text_of};
use super::model::is_model_alias;
use super::transcript::{Appending, Row, text_block, text_in};
use super::{
    Message, ModelReply, ModelRequest, Progress, ReplySink, StopReason, ToolUse, Turn,
    TurnEndReason, new_id,
};
use crate::{Error, ModelError};

/// A longer piece of text is sent as several chunks, since each has to fit the payload limit.
const LONGEST_CHUNK: usize = 64 << 10;

/// The pieces of a reply's text as they come, and then the reply.
struct Replying<F> {
    reply: std::pin::Pin<Box<F>>,
    pieces: mpsc::UnboundedReceiver<String>,
    done: Option<Result<ModelReply, ModelError>>,
    has_streamed: bool,
}

enum Piece {
    Text(String),
    Done(Result<ModelReply, ModelError>),
}

impl<F: Future<Output = Result<ModelReply, ModelError>>> Replying<F> {
    fn start(mut request: ModelRequest, model: &mut impl FnMut(ModelRequest) -> F) -> Self {
        let (sink, pieces) = mpsc::unbounded_channel();
        request.sink = ReplySink(Some(sink));
        Self { reply: Box::pin(model(request)), pieces, done: None, has_streamed: false }
    }

    async fn next(&mut self) -> Piece {
        let mut piece = self.pieces.try_recv().ok();
        if piece.is_none() && self.done.is_none() {
            tokio::select! {
                biased;
                Some(text) = self.pieces.recv() => piece = Some(text),
                done = &mut self.reply => self.done = Some(done),
            }
        }
        let whole = || {
            self.done
                .as_ref()?
                .as_ref()
                .ok()
                .filter(|_| !self.has_streamed)
                .map(|reply| reply.text.clone())
        };
        match piece.or_else(|| self.pieces.try_recv().ok()).or_else(whole) {
            Some(text) => {
                self.has_streamed = true;
                Piece::Text(text)
            }
            None => Piece::Done(
                self.done.take().unwrap_or_else(|| Err(ModelError::new("the reply was lost"))),
            ),
        }
    }
}

/// What the chunks that have come through the hooks add up to.
#[derive(Default)]
struct Gathered {
    text: String,
    /// The id, the name and the arguments of each call, by its place in the reply.
    calls: BTreeMap<u64, [String; 3]>,
    has_chunks: bool,
}

impl Turn {
    /// Asks the model once, through the hooks. `model` gets the request as they have left it, and
    /// what comes back is the reply as they have left that. An error has ended the turn.
    ///
    /// A host that has asked its model already gives a `model` that just returns the reply.
    pub async fn step<F>(
        &self,
        instructions: &str,
        model: impl FnMut(ModelRequest) -> F,
    ) -> Result<ModelReply, Error>
    where
        F: Future<Output = Result<ModelReply, ModelError>>,
    {
        let stepped =
            self.state.cancel.run_until_cancelled(Box::pin(self.ask(instructions, model))).await;
        let error = match stepped.unwrap_or(Err(Error::Cancelled)) {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        let is_aborted = error == Error::Cancelled;
        self.complete(if is_aborted {
            TurnEndReason::Aborted
        } else {
            TurnEndReason::Failed(error.clone())
        })
        .await;
        Err(error)
    }

    /// The request that the next step begins with, for a host that asks its model by itself.
    pub async fn request(&self, instructions: &str) -> Result<ModelRequest, Error> {
        let system = self.system_prompt(instructions).await?;
        let tools =
            self.mods.tools_for(self.state.agent_id.as_deref(), Some(&self.state.cancel)).await?;
        let messages = self.state.transcript.lock().messages();
        let model = self.mods.model_of(self.state.agent_id.as_deref());
        Ok(ModelRequest { model, system, messages, tools, ..ModelRequest::default() })
    }

    /// Shows the hooks a reply that the host has got by itself, and gives it as they have left it.
    pub async fn report_reply(&self, reply: ModelReply) -> Result<ModelReply, Error> {
        let request = ModelRequest { model: self.mods.model_of(None), ..ModelRequest::default() };
        let replay = |asked: ModelRequest| {
            if asked.model != request.model {
                let why = format!(
                    "a hook on turn.step chose {}, but this host had asked its model already",
                    asked.model
                );
                self.mods.notify_once(crate::Notice::WithoutEffect(why));
            }
            std::future::ready(Ok(reply.clone()))
        };
        self.state.transcript.lock().settle();
        self.exchange(request.clone(), replay).await
    }

    async fn ask<F>(
        &self,
        instructions: &str,
        model: impl FnMut(ModelRequest) -> F,
    ) -> Result<ModelReply, Error>
    where
        F: Future<Output = Result<ModelReply, ModelError>>,
    {
        let request = self.request(instructions).await?;
        self.show(Progress::Asking).await;
        self.exchange(request, model).await
    }

    async fn show(&self, progress: Progress<'_>) {
        if self.state.agent_id.is_none() {
            self.mods.shared.agent.show(&self.mods, progress).await;
        }
    }

    fn show_text(&self, text: &str) {
        if self.state.agent_id.is_none() && !text.is_empty() {
            self.mods.shared.agent.show_text(text);
        }
    }

    async fn exchange<F>(
        &self,
        request: ModelRequest,
        mut model: impl FnMut(ModelRequest) -> F,
    ) -> Result<ModelReply, Error>
    where
        F: Future<Output = Result<ModelReply, ModelError>>,
    {
        let index = self.state.course.lock().steps;
        let input = || {
            let count = self.state.transcript.lock().rows().count();
            self.event(json!({ "index": index, "model": request.model, "messageCount": count }))
        };
        let (mut reply, asked) = match self.mods.open("turn.step", input)? {
            Some(open) => self.through_hooks(open, request, model).await?,
            None => {
                let asked = request.model.clone();
                let mut replying = Replying::start(request, &mut model);
                loop {
                    match replying.next().await {
                        Piece::Text(text) => self.show_text(&text),
                        Piece::Done(reply) => break (reply?, asked),
                    }
                }
            }
        };
        let origin = json!({ "kind": "model", "model": asked });
        let row = Appending {
            door: "response",
            role: "assistant",
            origin,
            agent_id: self.state.agent_id.as_deref(),
        };
        let content = || {
            let text =
                Some(&reply.text).filter(|text| !text.is_empty()).map(|text| text_block(text));
            let uses = reply.calls.iter().map(|call| {
                let (name, input) = self.mods.as_mods_see(&call.name, &call.input);
                json!({ "type": "tool_use", "id": call.id, "name": name, "input": input })
            });
            text.into_iter().chain(uses).collect()
        };
        if let Some((content, _)) = self.mods.append(row, content, Some(&self.state.cancel)).await?
        {
            reply.text = text_in(&content);
        }
        self.record(reply.clone(), Some(asked));
        self.show(Progress::Replied(&reply)).await;
        Ok(reply)
    }

    pub(super) fn record(&self, reply: ModelReply, model: Option<String>) {
        {
            let mut course = self.state.course.lock();
            course.steps += 1;
            course.answer.clone_from(&reply.text);
            course.has_open_calls = !reply.calls.is_empty();
            course.usage = course.usage.plus(reply.usage.unwrap_or_default());
            course.model = model.or(course.model.take());
        }
        self.note_context(&reply);
        self.state.transcript.lock().push(Row::of(Message::Assistant(reply)));
    }

    fn note_context(&self, reply: &ModelReply) {
        match (reply.usage, &self.state.agent_id) {
            (Some(usage), None) => self.mods.state().context_tokens = Some(usage.context_tokens()),
            (Some(usage), Some(agent)) => self.mods.note_subagent_usage(agent, usage),
            (None, _) => {}
        }
    }

    /// The end of the chain: the model's reply as chunks, and then as the step's result.
    async fn serve_end<F>(
        &self,
        end: EndRequest,
        mut replying: Replying<F>,
    ) -> Option<(Result<ModelReply, ModelError>, String)>
    where
        F: Future<Output = Result<ModelReply, ModelError>>,
    {
        let model = text_of(end.input.get("model"));
        let send = async |chunk: Json| {
            end.chunks.send(&chunk).await.map_err(|why| ModelError::new(why.to_string()))
        };
        let served = async {
            let reply = loop {
                let mut text = match replying.next().await {
                    Piece::Text(text) => text,
                    Piece::Done(Ok(reply)) => break reply,
                    Piece::Done(Err(error)) => {
                        // A failed request is a result to a hook, and its code after `next` still runs.
                        answer_with(&end, &self.result_of(&end, None));
                        return Ok(Err(error));
                    }
                };
                while !text.is_empty() {
                    let rest = text.split_off(text.floor_char_boundary(LONGEST_CHUNK));
                    send(json!({ "kind": "text", "index": 0, "text": std::mem::replace(&mut text, rest) })).await?;
                }
            };
            for (call, index) in reply.calls.iter().zip(usize::from(!reply.text.is_empty())..) {
                let (name, json) = self.spelt_for_mods(call);
                send(json!({ "kind": "tool", "index": index, "id": call.id, "name": name }))
                    .await?;
                send(json!({ "kind": "input", "index": index, "json": json })).await?;
            }
            let usage = reply.usage.unwrap_or_default().for_mods(&model);
            send(json!({ "kind": "stop", "stopReason": reply.stop_name(), "usage": usage }))
                .await?;
            self.note_context(&reply);
            self.state.transcript.lock().show_early(reply.clone());
            answer_with(&end, &self.result_of(&end, Some(&reply)));
            Ok(Ok(reply))
        };
        let served: Result<_, ModelError> = end.withdrawn.run_until_cancelled(served).await?;
        if let Err(error) = &served {
            end.answer(Err(error.to_string()));
        }
        Some((served.flatten(), model))
    }

    /// What `next` gives a hook for a reply, or for a request that has failed.
    fn result_of(&self, end: &EndRequest, reply: Option<&ModelReply>) -> Json {
        let model = text_of(end.input.get("model"));
        json!({
            "turnId": self.id(),
            "index": end.input.get("index").to_json(),
            "answer": reply.map_or("", |reply| &reply.text),
            "toolUses": reply.map_or(json!([]), |reply| self.uses_of(reply)),
            "stopReason": reply.map(ModelReply::stop_name),
            "usage": reply.map(|reply| reply.usage.unwrap_or_default().for_mods(&model)),
        })
    }

    fn spelt_for_mods(&self, call: &ToolUse) -> (String, String) {
        let (name, input) = self.mods.as_mods_see(&call.name, &call.input);
        let spelling = call.spelling.clone().filter(|_| input == call.input);
        (name, spelling.unwrap_or_else(|| input.to_string()))
    }

    fn uses_of(&self, reply: &ModelReply) -> Json {
        let summary = |call: &ToolUse| {
            let (name, input) = self.mods.as_mods_see(&call.name, &call.input);
            json!({ "id": call.id, "name": name, "input": input })
        };
        reply.calls.iter().map(summary).collect()
    }

    async fn through_hooks<F>(
        &self,
        mut open: OpenDispatch<'_>,
        request: ModelRequest,
        mut model: impl FnMut(ModelRequest) -> F,
    ) -> Result<(ModelReply, String), Error>
    where
        F: Future<Output = Result<ModelReply, ModelError>>,
    {
        let mut serving = FuturesUnordered::new();
        let mut gathered = Gathered::default();
        let mut last = (Ok(ModelReply::default()), request.model.clone());
        let answer = loop {
            let happening = tokio::select! {
                biased;
                Some(served) = serving.next() => {
                    last = Option::unwrap_or(served, last);
                    continue;
                }
                happening = open.next() => happening,
            };
            match happening {
                Happening::End(end) => {
                    let named =
                        end.input.get("model").as_str().filter(|name| !is_model_alias(name));
                    let name = named.unwrap_or(&request.model).to_owned();
                    let request = ModelRequest { model: name, ..request.clone() };
                    serving.push(self.serve_end(end, Replying::start(request, &mut model)));
                }
                Happening::Chunk(chunk) => self.gather(&mut gathered, &chunk),
                Happening::Settled(answer) => break answer,
            }
        };
        let (original, asked) = last;
        match (answer, original) {
            (Err(Error::Rejected(_)), Err(error)) => Err(error.into()),
            (Err(error), _) => Err(error),
            // Unless a hook has made up for it, the failure stands.
            (Ok(answer), Err(error)) if answer.text("stopReason").is_none() => {
                if answer.text("answer").is_some_and(|text| !text.is_empty()) {
                    self.mods.notify_once(crate::Notice::WithoutEffect(format!(
                        "{}'s answer to a failed request has no effect without a `stopReason`",
                        answer.plugin()
                    )));
                }
                Err(error.into())
            }
            (Ok(answer), original) => {
                Ok((self.reply_of(&answer, gathered, original.unwrap_or_default()), asked))
            }
        }
    }

    fn gather(&self, gathered: &mut Gathered, chunk: &Value) {
        let index = chunk.get("index").as_number().unwrap_or_default() as u64;
        let text = |key| chunk.get(key).as_str().unwrap_or_default();
        gathered.has_chunks = true;
        match text("kind") {
            "text" => {
                self.show_text(text("text"));
                gathered.text += text("text");
            }
            "tool" => drop(
                gathered.calls.insert(index, [text("id"), text("name"), ""].map(str::to_owned)),
            ),
            "input" => gathered.calls.entry(index).or_default()[2] += text("json"),
            _ => {}
        }
    }

    /// The chunks are the reply, so that what a hook has taken out of them cannot come back.
    fn reply_of(
        &self,
        answer: &Answered<'_>,
        mut gathered: Gathered,
        original: ModelReply,
    ) -> ModelReply {
        let said = answer.text("answer").unwrap_or_default();
        if !gathered.has_chunks {
            self.show_text(said);
            said.clone_into(&mut gathered.text);
        } else if said != gathered.text && said != original.text {
            answer.ignore("answer");
        }
        let uses = answer.value.get("toolUses");
        let is_result_changed = answer.by.is_some()
            && !uses.is_undefined()
            && Value::from_json(&self.uses_of(&original)).is_ok_and(|own| own != *uses);
        let mut spelt: Vec<_> = gathered.calls.into_values().collect();
        if is_result_changed || !gathered.has_chunks {
            let spell = |used: &Value| {
                [text_of(used.get("id")), text_of(used.get("name")), used.get("input").to_string()]
            };
            spelt = uses.items().iter().map(spell).collect();
        }
        let call = |[id, name, arguments]: [String; 3]| {
            let earlier = original.calls.iter().find(|call| call.id == id);
            if let Some(call) = earlier
                .filter(|call| self.spelt_for_mods(call) == (name.clone(), arguments.clone()))
            {
                return call.clone();
            }
            let mut call =
                ToolUse::parse(if id.is_empty() { new_id() } else { id }, "", &arguments);
            let own = self.mods.as_host_sees(String::new(), &name, Json::clone(&call.input));
            call.name = own.name;
            call.input = own.input;
            call.spelling = None;
            call.opaque = earlier.map(|call| call.opaque.clone()).unwrap_or_default();
            call
        };
        let calls = spelt.into_iter().map(call).collect();
        let stop_reason = match answer.text("stopReason") {
            Some("max_tokens") => Some(StopReason::MaxTokens),
            Some("refusal") => Some(StopReason::Refusal),
            _ => None,
        };
        ModelReply { text: gathered.text, calls, stop_reason, ..original }
    }
}
