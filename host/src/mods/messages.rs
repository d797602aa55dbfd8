//! The conversation in the form in which Mods read it, and back.

use std::collections::HashMap;

use modrail_bus::Value;
use serde_json::{Value as Json, json};

use super::events::text_of;
use super::transcript::{Row, Transcript, text_block};
use super::{Message, ModelReply, Mods};

fn said(role: &str, text: &str, uuid: &str) -> Json {
    json!({ "role": role, "text": text, "toolUses": [], "uuid": uuid })
}

fn is_of_model(message: &Value) -> bool {
    message.get("role").as_str() == Some("assistant")
}

impl Mods {
    /// The rows as `$.session.messages` gives them: a message for each text, call and result.
    pub(super) fn messages_for_mods(&self, transcript: &Transcript) -> Vec<Json> {
        let mut messages = Vec::new();
        let mut places_of_calls = HashMap::new();
        for row in transcript.shown_rows() {
            match &*row.message {
                Message::User(text) => messages.push(said("user", text, &row.uuid)),
                Message::Assistant(reply) => {
                    if !reply.text.is_empty() || reply.calls.is_empty() {
                        messages.push(said("assistant", &reply.text, &row.uuid));
                    }
                    for (at, call) in reply.calls.iter().enumerate() {
                        let (tool, input) = self.as_mods_see(&call.name, &call.input);
                        let mut message = said("assistant", "", &format!("{}-{at}", row.uuid));
                        message["toolUses"] =
                            json!([{ "tool_use_id": call.id, "tool": tool, "input": input }]);
                        places_of_calls.insert(&call.id, messages.len());
                        messages.push(message);
                    }
                }
                Message::ToolResult { id, text, is_error } => {
                    let mut result =
                        json!({ "tool_use_id": id, "text": text, "isError": is_error });
                    if let Some(at) = places_of_calls.get(id) {
                        let used = &mut messages[*at]["toolUses"][0];
                        used["text"] = text.as_str().into();
                        if *is_error {
                            used["isError"] = true.into();
                        }
                        if !row.result.is_null() {
                            used["result"] = row.result.clone();
                            result["result"] = row.result.clone();
                        }
                    }
                    let mut message = said("user", "", &row.uuid);
                    message["toolResults"] = json!([result]);
                    messages.push(message);
                }
            }
        }
        messages
    }

    /// One reply, of the model's messages that follow one another.
    fn reply_of(&self, messages: &[Value]) -> ModelReply {
        let texts = messages.iter().map(|message| text_of(message.get("text")));
        let texts: Vec<_> = texts.filter(|text| !text.is_empty()).collect();
        let call = |used: &Value| {
            let id = text_of(used.get("tool_use_id"));
            self.as_host_sees(id, &text_of(used.get("tool")), used.get("input").to_json())
        };
        let calls = messages.iter().flat_map(|message| message.get("toolUses").items()).map(call);
        ModelReply { text: texts.join("\n\n"), ..ModelReply::calling(calls) }
    }

    /// A transcript of messages in that form, as a hook on `session.compact` gives them.
    pub(super) fn transcript_of(&self, messages: &Value) -> Transcript {
        let mut rows = Transcript::whole();
        for group in messages.items().chunk_by(|one, next| is_of_model(one) && is_of_model(next)) {
            for result in group[0].get("toolResults").items() {
                let id = text_of(result.get("tool_use_id"));
                // An endpoint refuses a result whose call is gone.
                if rows.open_calls().contains(&id) {
                    let is_error = *result.get("isError") == Value::Bool(true);
                    let text = text_of(result.get("text"));
                    rows.push(Row::of(Message::ToolResult { id, text, is_error }));
                }
            }
            let message = match text_of(group[0].get("text")) {
                _ if is_of_model(&group[0]) => Message::Assistant(self.reply_of(group)),
                text if text.is_empty() => continue,
                text => Message::User(text),
            };
            rows.settle();
            rows.push(Row::of(message));
        }
        rows
    }
}

fn blocks_of(message: &Json) -> impl Iterator<Item = Json> {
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
    results.chain(text).chain(uses)
}

/// Those messages in the form of Anthropic's API, where the roles take turns.
pub(super) fn in_api_form(messages: &[Json]) -> Vec<Json> {
    let joined = |group: &[Json]| json!({ "role": group[0]["role"], "content": group.iter().flat_map(blocks_of).collect::<Json>() });
    messages.chunk_by(|one, next| one["role"] == next["role"]).map(joined).collect()
}
