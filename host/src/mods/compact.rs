//! Putting a summary in the place of the conversation.

use modrail_bus::Value;
use serde_json::{Value as Json, json};

use super::Mods;
use super::events::{Happening, answer_with, text_of};
use crate::Error;

const REQUEST: &str = "Summarise this conversation, so that the work can go on from the summary alone. \
    Put it between <summary> and </summary>.";

impl Mods {
    /// The end of `session.compact`: one message with the model's summary.
    pub(super) async fn summarise(&self, instructions: &str) -> Result<Json, Error> {
        let Some(request) = self.side_request(format!("{REQUEST}\n{instructions}").trim_end())
        else {
            return Ok(json!({ "skip": "there is no conversation yet" }));
        };
        let reply = self.shared.agent.complete(request).await?;
        let inside = reply.text.split_once("<summary>").map_or(&*reply.text, |(_, rest)| rest);
        let summary = inside.split("</summary>").next().unwrap_or_default().trim();
        if summary.is_empty() {
            return Ok(json!({ "skip": "the model gave no summary" }));
        }
        let text = format!("A summary of the conversation so far:\n\n{summary}");
        Ok(json!({ "messages": [{ "role": "user", "text": text, "toolUses": [] }] }))
    }

    pub(super) fn replace_conversation(&self, messages: &Value) {
        let rows = self.rows_of(messages);
        self.transcript().lock().replace(rows);
        self.state().context_tokens = None;
    }

    /// Replaces the conversation with a summary, which the [agent](crate::Agent)'s model or a Mod
    /// gives. Returns a line for the user.
    pub async fn compact(&self, instructions: &str) -> Result<String, Error> {
        let given = Some(instructions).filter(|text| !text.is_empty());
        let facts = || json!({ "trigger": "manual", "custom_instructions": given });
        let before = self.classic("PreCompact", facts, None).await?;
        before.honours(&["block"]);
        if let Some(reason) = before.text("block") {
            return Ok(format!("Nothing was compacted: {reason}"));
        }
        let input = || {
            let messages = self.messages_for_mods(&self.transcript().lock());
            let mut input = json!({ "trigger": "manual", "messages": messages });
            if let Some(instructions) = given {
                input["instructions"] = instructions.into();
            }
            input
        };
        let answer = match self.open("session.compact", input)? {
            None => Value::from_json(&self.summarise(instructions).await?).unwrap_or_default(),
            Some(mut open) => loop {
                match open.next().await {
                    Happening::End(end) => {
                        match self.summarise(&text_of(end.input.get("instructions"))).await {
                            Ok(summary) => answer_with(&end, &summary),
                            Err(error) => end.answer(Err(error.to_string())),
                        }
                    }
                    Happening::Chunk(_) => {}
                    Happening::Settled(answer) => break answer?.value,
                }
            },
        };
        if let Some(reason) = answer.get("skip").as_str() {
            return Ok(format!("Nothing was compacted: {reason}"));
        }
        self.replace_conversation(answer.get("messages"));
        let summary =
            answer.get("messages").items().first().map(|first| text_of(first.get("text")));
        let facts = || json!({ "trigger": "manual", "compact_summary": summary });
        self.classic("PostCompact", facts, None).await?.honours(&[]);
        self.announce_start("compact").await?;
        Ok("The conversation has been compacted.".to_owned())
    }
}
