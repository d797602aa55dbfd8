//! The conversation as the host layer has seen it.

use std::collections::VecDeque;
use std::sync::Arc;

use modrail_bus::Value;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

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
    /// As in [`Note`].
    pub joins_result: bool,
    /// A tool's whole result, unless that is large.
    pub result: Json,
}

impl Row {
    pub fn of(message: Message) -> Self {
        let (uuid, message) = (new_id(), message.into());
        Self { uuid, message, is_meta: false, joins_result: false, result: Json::Null }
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

/// Context for the model.
pub(super) struct Note {
    text: String,
    /// Whether it is sent as the end of a tool's result, if it comes right after one.
    joins_result: bool,
}

impl Note {
    pub fn on_results(text: String) -> Self {
        Self { text, joins_result: true }
    }
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self { text, joins_result: false }
    }
}

#[derive(Default)]
pub(super) struct Transcript {
    rows: VecDeque<(Row, usize)>,
    bytes: usize,
    /// Whether the model is sent these rows, so that none may go.
    is_whole: bool,
    /// Nothing may come between a reply and its results, so a note waits for the next request.
    waiting: Vec<Note>,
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

    pub fn whole() -> Self {
        Self { is_whole: true, ..Self::default() }
    }

    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &Row> {
        self.rows.iter().map(|(row, _)| row)
    }

    /// What Mods can read: the rows that are no context, and a reply that is still on its way.
    pub fn shown_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows().chain(&self.early).filter(|row| !row.is_meta)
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
    pub fn note(&mut self, note: Note) -> bool {
        let held = self.waiting.iter().map(|note| &note.text).chain(&self.untaken);
        let held: usize = held.map(|text| text.len() + ROW_OVERHEAD).sum();
        let has_room = held + note.text.len() <= MOST_WAITING;
        if has_room && !note.text.is_empty() {
            self.waiting.push(note);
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
    pub fn open_calls(&self) -> Vec<String> {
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
        for Note { text, joins_result } in std::mem::take(&mut self.waiting) {
            self.untaken.push(text.clone());
            self.push(Row { is_meta: true, joins_result, ..Row::of(Message::User(text)) });
        }
    }

    pub fn take_notes(&mut self) -> Vec<String> {
        let mut notes = std::mem::take(&mut self.untaken);
        if self.open_calls().is_empty() {
            self.settle();
            notes.append(&mut self.untaken);
        } else {
            notes.extend(self.waiting.drain(..).map(|note| note.text));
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
            let both = match (messages.last().map(Arc::as_ref), &*row.message) {
                (Some(Message::User(earlier)), Message::User(text)) => {
                    Message::User(format!("{earlier}\n\n{text}"))
                }
                (Some(Message::ToolResult { id, text, is_error }), Message::User(note))
                    if row.joins_result =>
                {
                    let text = format!("{text}\n\n{note}");
                    Message::ToolResult { id: id.clone(), text, is_error: *is_error }
                }
                _ => {
                    messages.push(Arc::clone(&row.message));
                    continue;
                }
            };
            messages.pop();
            messages.push(both.into());
        }
        messages
    }

    /// A copy to ask a side question on, which leaves open calls open here.
    pub fn fork(&self) -> Self {
        Self { rows: self.rows.clone(), ..Self::whole() }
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
        self.add_notes_as(transcript, notes, Note::from).await;
    }

    pub(super) async fn add_notes_as(
        &self,
        transcript: &Mutex<Transcript>,
        notes: Vec<String>,
        kind: fn(String) -> Note,
    ) {
        for text in self.screen_notes(notes).await {
            if !transcript.lock().note(kind(text)) {
                let why = "context for the model was dropped, since 8 MiB of it is waiting";
                self.notify_once(Notice::WithoutEffect(why.to_owned()));
            }
        }
    }
}
