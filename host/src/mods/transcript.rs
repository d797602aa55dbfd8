//! The conversation as the host layer has seen it.

use std::collections::VecDeque;
use std::sync::Arc;

use modrail_bus::Value;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::events::text_of;
use super::{Message, ModelReply, Mods, ToolUse, new_id};
use crate::{Error, Notice};

/// What is kept for `$.session.messages` when the host has a history of its own.
const MOST_KEPT: usize = 8 << 20;
/// The notes that no request has taken yet.
const MOST_WAITING: usize = 8 << 20;
const ROW_OVERHEAD: usize = 256;

#[derive(Clone)]
pub(super) struct Row {
    pub uuid: String,
    pub message: Arc<Message>,
    /// Whether it is context for the model, which nobody typed.
    pub is_meta: bool,
    /// A tool's whole result, unless that is large.
    pub result: Json,
}

impl Row {
    pub fn of(message: Message) -> Self {
        Self { uuid: new_id(), message: message.into(), is_meta: false, result: Json::Null }
    }

    fn size(&self) -> usize {
        ROW_OVERHEAD
            + match &*self.message {
                Message::User(text) => text.len(),
                // The whole result says the same again.
                Message::ToolResult { text, .. } => 2 * text.len(),
                Message::Assistant(reply) => {
                    let inputs = reply.calls.iter().map(|call| call.input.to_string().len());
                    reply.text.len() + inputs.sum::<usize>()
                }
            }
    }
}

#[derive(Default)]
pub(super) struct Transcript {
    rows: VecDeque<(Row, usize)>,
    bytes: usize,
    /// Whether the model is sent these rows, so that none may go.
    is_whole: bool,
    /// Nothing may come between a reply and its results, so a note waits for the next request.
    waiting: Vec<String>,
    /// How many of those the last turn has left.
    left_by_turn: usize,
    /// The notes among the rows that a host with its own history has not taken yet.
    untaken: Vec<String>,
    /// A reply that is still on its way through the `turn.step` hooks, which can already read it here.
    early: Option<Row>,
    pub has_context_blocks: bool,
}

impl Transcript {
    pub fn new(is_whole: bool) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self { is_whole, ..Self::default() }))
    }

    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &Row> {
        self.rows.iter().map(|(row, _)| row)
    }

    pub fn show_early(&mut self, reply: ModelReply) {
        self.early = Some(Row::of(Message::Assistant(reply)));
    }

    pub fn push(&mut self, row: Row) {
        self.early = None;
        let size = if self.is_whole { 0 } else { row.size() };
        self.bytes += size;
        self.rows.push_back((row, size));
        while self.bytes > MOST_KEPT
            && let Some((_, size)) = self.rows.pop_front()
        {
            self.bytes -= size;
        }
    }

    pub fn replace(&mut self, rows: Vec<Row>) {
        self.rows.clear();
        self.bytes = 0;
        self.has_context_blocks = false;
        for row in rows {
            self.push(row);
        }
    }

    /// Keeps a note for the next request, and tells whether there was room.
    pub fn note(&mut self, text: String) -> bool {
        let held = self.waiting.iter().chain(&self.untaken).map(|text| text.len() + ROW_OVERHEAD);
        let has_room = held.sum::<usize>() + text.len() <= MOST_WAITING;
        if has_room && !text.is_empty() {
            self.waiting.push(text);
        }
        has_room
    }

    /// Marks the notes that are left as belonging to the turn that is ending.
    pub fn end_turn(&mut self) {
        self.left_by_turn = self.waiting.len();
        self.early = None;
    }

    /// Takes over the notes that another transcript has been given since its last turn.
    pub fn adopt_later_notes(&mut self, other: &mut Self) {
        let start = other.left_by_turn.min(other.waiting.len());
        self.waiting.extend(other.waiting.drain(start..));
    }

    /// The calls of the last reply that have no result yet.
    fn open_calls(&self) -> Vec<String> {
        let mut answered = Vec::new();
        for row in self.rows().rev() {
            match &*row.message {
                Message::ToolResult { id, .. } => answered.push(id),
                Message::Assistant(reply) => {
                    let ids = reply.calls.iter().map(|call| &call.id);
                    return ids.filter(|id| !answered.contains(id)).cloned().collect();
                }
                Message::User(_) => break,
            }
        }
        Vec::new()
    }

    /// Adds a call that no reported reply has, as from a host that reports none.
    pub fn note_call(&mut self, call: ToolUse) {
        if !self.open_calls().contains(&call.id) {
            self.push(Row::of(Message::Assistant(ModelReply::calling([call]))));
        }
    }

    /// Gives each call a result, as an endpoint demands, and then adds the notes that have waited.
    pub fn settle(&mut self) {
        for id in self.open_calls() {
            let text = "Not run: the turn ended first.".to_owned();
            self.push(Row::of(Message::ToolResult { id, text, is_error: true }));
        }
        for text in std::mem::take(&mut self.waiting) {
            self.untaken.push(text.clone());
            self.push(Row { is_meta: true, ..Row::of(Message::User(text)) });
        }
    }

    pub fn take_notes(&mut self) -> Vec<String> {
        let mut notes = std::mem::take(&mut self.untaken);
        if self.open_calls().is_empty() {
            self.settle();
            notes.append(&mut self.untaken);
        } else {
            notes.append(&mut self.waiting);
        }
        notes
    }

    /// The messages of the next request. Some models refuse two of the user's in a row.
    pub fn messages(&mut self) -> Vec<Arc<Message>> {
        self.settle();
        if self.is_whole {
            self.untaken.clear();
        }
        let mut messages: Vec<Arc<Message>> = Vec::new();
        for row in self.rows() {
            match (messages.last().map(Arc::as_ref), &*row.message) {
                (Some(Message::User(earlier)), Message::User(text)) => {
                    let both = Message::User(format!("{earlier}\n\n{text}"));
                    messages.pop();
                    messages.push(both.into());
                }
                _ => messages.push(Arc::clone(&row.message)),
            }
        }
        messages
    }

    /// A copy to ask a side question on, which leaves open calls open here.
    pub fn fork(&self) -> Self {
        Self { rows: self.rows.clone(), is_whole: true, ..Self::default() }
    }
}

/// A row on its way into the transcript.
pub(super) struct Appending<'a> {
    pub door: &'a str,
    pub role: &'a str,
    pub origin: Json,
    pub agent_id: Option<&'a str>,
}

pub(super) fn text_block(text: &str) -> Json {
    json!({ "type": "text", "text": text })
}

/// The text of a string, or of a list of blocks.
pub(super) fn text_in(content: &Value) -> String {
    let texts = content.items().iter().filter_map(|block| block.get("text").as_str());
    content.as_str().map_or_else(|| texts.collect::<Vec<_>>().join("\n"), str::to_owned)
}

impl Mods {
    /// Shows a row to the `session.append` hooks. If one has changed it, gives its blocks and that Mod.
    pub(super) async fn append(
        &self,
        row: Appending<'_>,
        content: impl FnOnce() -> Json,
        cancel: Option<&CancellationToken>,
    ) -> Result<Option<(Value, Option<String>)>, Error> {
        let mut original = Value::Undefined;
        let input = || {
            let mut message = json!({ "type": row.role, "role": row.role });
            message["content"] = content();
            original = Value::from_json(&message["content"]).unwrap_or_default();
            if row.door == "hook-context" {
                message["isMeta"] = true.into();
            }
            let mut input = json!({ "door": row.door, "origin": row.origin, "uuid": new_id() });
            input["message"] = message;
            if let Some(agent) = row.agent_id {
                input["agentId"] = agent.into();
            }
            input
        };
        let answer = self.pass("session.append", input, cancel).await?;
        let Some(answer) = answer else { return Ok(None) };
        // Only a Mod's own row can be denied.
        if answer.text("deny").is_some() {
            answer.ignore("deny");
            return Ok(None);
        }
        let content = answer.value.get("message").get("content").clone();
        Ok((content != original).then_some((content, answer.by)))
    }

    /// The same for a row that is one text.
    pub(super) async fn append_text(
        &self,
        row: Appending<'_>,
        text: String,
        cancel: Option<&CancellationToken>,
    ) -> Result<String, Error> {
        let changed = self.append(row, || json!([text_block(&text)]), cancel).await?;
        Ok(changed.map_or(text, |(content, _)| text_in(&content)))
    }

    /// Texts for the model, as the `session.append` hooks leave them. One that they could not
    /// check is left out, and the failed hook has given its notice.
    pub(super) async fn screen_notes(&self, notes: Vec<String>) -> Vec<String> {
        let mut screened = Vec::new();
        for text in notes {
            let origin = json!({ "kind": "hook" });
            let row = Appending { door: "hook-context", role: "user", origin, agent_id: None };
            screened.extend(self.append_text(row, text, None).await);
        }
        screened
    }

    pub(super) async fn add_notes(&self, transcript: &Mutex<Transcript>, notes: Vec<String>) {
        for text in self.screen_notes(notes).await {
            if !transcript.lock().note(text) {
                let why = "context for the model was dropped, since 8 MiB of it is waiting";
                self.notify_once(Notice::WithoutEffect(why.to_owned()));
            }
        }
    }

    /// The rows as `$.session.messages` gives them. The results of one reply are one message.
    pub(super) fn messages_for_mods(&self, transcript: &Transcript) -> Vec<Json> {
        let mut messages: Vec<Json> = Vec::new();
        let said = |role: &str, text: &str, row: &Row| json!({ "role": role, "text": text, "toolUses": [], "uuid": row.uuid });
        for row in transcript.rows().chain(&transcript.early).filter(|row| !row.is_meta) {
            match &*row.message {
                Message::User(text) => messages.push(said("user", text, row)),
                Message::Assistant(reply) => {
                    let mut message = said("assistant", &reply.text, row);
                    let summary = |call: &ToolUse| {
                        let (tool, input) = self.as_mods_see(&call.name, &call.input);
                        json!({ "tool_use_id": call.id, "tool": tool, "input": input })
                    };
                    message["toolUses"] = reply.calls.iter().map(summary).collect();
                    messages.push(message);
                }
                Message::ToolResult { id, text, is_error } => {
                    let mut result =
                        json!({ "tool_use_id": id, "text": text, "isError": is_error });
                    let uses = messages
                        .iter_mut()
                        .rev()
                        .filter_map(|said| said["toolUses"].as_array_mut());
                    if let Some(used) = uses.flatten().find(|used| used["tool_use_id"] == *id) {
                        used["text"] = text.as_str().into();
                        if *is_error {
                            used["isError"] = true.into();
                        }
                        if !row.result.is_null() {
                            used["result"] = row.result.clone();
                            result["result"] = row.result.clone();
                        }
                    }
                    match messages.last_mut().and_then(|last| last.get_mut("toolResults")) {
                        Some(Json::Array(results)) => results.push(result),
                        _ => {
                            let mut message = said("user", "", row);
                            message["toolResults"] = json!([result]);
                            messages.push(message);
                        }
                    }
                }
            }
        }
        messages
    }

    /// A transcript of messages in that form, as a hook on `session.compact` gives them.
    pub(super) fn transcript_of(&self, messages: &Value) -> Transcript {
        let mut rows = Transcript { is_whole: true, ..Transcript::default() };
        for message in messages.items() {
            let text = text_of(message.get("text"));
            for result in message.get("toolResults").items() {
                let id = text_of(result.get("tool_use_id"));
                // An endpoint refuses a result whose call is gone.
                if rows.open_calls().contains(&id) {
                    let is_error = *result.get("isError") == Value::Bool(true);
                    let text = text_of(result.get("text"));
                    rows.push(Row::of(Message::ToolResult { id, text, is_error }));
                }
            }
            if message.get("role").as_str() == Some("assistant") {
                let call = |used: &Value| {
                    let id = text_of(used.get("tool_use_id"));
                    self.as_host_sees(id, &text_of(used.get("tool")), used.get("input").to_json())
                };
                let calls = message.get("toolUses").items().iter().map(call).collect();
                rows.settle();
                rows.push(Row::of(Message::Assistant(ModelReply {
                    text,
                    calls,
                    ..ModelReply::default()
                })));
            } else if !text.is_empty() {
                rows.settle();
                rows.push(Row::of(Message::User(text)));
            }
        }
        rows
    }
}

/// One of those messages in the form of Anthropic's API.
pub(super) fn in_api_form(message: &Json) -> Json {
    let items = |key: &str| message[key].as_array().into_iter().flatten();
    let text = message["text"].as_str().filter(|text| !text.is_empty()).map(text_block);
    let uses = items("toolUses").map(|used| {
        json!({ "type": "tool_use", "id": used["tool_use_id"], "name": used["tool"], "input": used["input"] })
    });
    let results = items("toolResults").map(|result| {
        json!({
            "type": "tool_result",
            "tool_use_id": result["tool_use_id"],
            "content": result["text"],
            "is_error": result["isError"],
        })
    });
    json!({ "role": message["role"], "content": results.chain(text).chain(uses).collect::<Json>() })
}
