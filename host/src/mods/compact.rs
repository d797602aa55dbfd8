//! Putting a summary in the place of the conversation.

use std::sync::{Arc, Weak};

use modrail_bus::Value;
use serde_json::{Value as Json, json};

use super::Mods;
use super::events::{Happening, answer_with, text_of};
use super::transcript::Transcript;
use crate::Error;

const REQUEST: &str = "Summarise this conversation, so that the work can go on from the summary alone. \
    Put it between <summary> and </summary>.";

impl Mods {
    /// The end of `session.compact`: one message with the model's summary, unless a hook blocks it.
    async fn summarise(&self, conversation: Transcript, instructions: &str) -> Result<Json, Error> {
        let given = Some(instructions).filter(|text| !text.is_empty());
        let facts = || json!({ "trigger": "manual", "custom_instructions": given });
        let before = self.classic("PreCompact", facts, None).await?;
        before.honours(&["block"]);
        if let Some(reason) = before.text("block") {
            return Ok(json!({ "skip": reason }));
        }
        let prompt = format!("{REQUEST}\n{instructions}");
        let Some(request) = self.side_request(conversation, prompt.trim_end()) else {
            return Ok(json!({ "skip": "there is no conversation yet" }));
        };
        let model = request.model.clone();
        let reply = self.shared.agent.complete(request).await?;
        let inside = reply.text.split_once("<summary>").map_or(&*reply.text, |(_, rest)| rest);
        let summary = inside.split("</summary>").next().unwrap_or_default().trim();
        if summary.is_empty() {
            return Ok(json!({ "skip": "the model gave no summary" }));
        }
        let text = format!("A summary of the conversation so far:\n\n{summary}");
        let usage = reply.usage.unwrap_or_default();
        Ok(json!({
            "messages": [{ "role": "user", "text": text, "toolUses": [] }],
            "tokensBefore": self.state().context_tokens.unwrap_or(usage.context_tokens()),
            "tokensAfter": usage.output_tokens,
            "usage": usage.for_mods(&model),
        }))
    }

    /// The answer to `session.compact`, which is the summary unless the hooks have another.
    async fn raise_compact(&self, trigger: &str, instructions: &str) -> Result<Value, Error> {
        let whole = || self.transcript().lock().fork();
        let mut shown = Value::Undefined;
        let input = || {
            let mut input =
                json!({ "trigger": trigger, "messages": self.messages_for_mods(&whole()) });
            shown = Value::from_json(&input["messages"]).unwrap_or_default();
            if !instructions.is_empty() {
                input["instructions"] = instructions.into();
            }
            input
        };
        let Some(mut open) = self.open("session.compact", input)? else {
            return Ok(
                Value::from_json(&self.summarise(whole(), instructions).await?).unwrap_or_default()
            );
        };
        loop {
            match open.next().await {
                Happening::End(end) => {
                    // The transcript also has the context for the model, which hooks are not shown.
                    let messages = end.input.get("messages");
                    let kept =
                        if *messages == shown { whole() } else { self.transcript_of(messages) };
                    match self.summarise(kept, &text_of(end.input.get("instructions"))).await {
                        Ok(summary) => answer_with(&end, &summary),
                        Err(error) => end.answer(Err(error.to_string())),
                    }
                }
                Happening::Chunk(_) => {}
                Happening::Settled(answer) => return Ok(answer?.value),
            }
        }
    }

    async fn compact_for(&self, trigger: &str, instructions: &str) -> Result<Value, Error> {
        let Ok(_alone) = self.shared.compacting.try_lock() else {
            return Ok(modrail_bus::record! { "skip": "it is being compacted already" });
        };
        let last_of = |rows: &Transcript| rows.rows().next_back().map(|row| row.uuid.clone());
        let transcript = self.transcript();
        let last_summarised = last_of(&transcript.lock());
        let answer = self.raise_compact(trigger, instructions).await?;
        if answer.get("skip").as_str().is_none() {
            let messages = answer.get("messages");
            let rows = self.transcript_of(messages).rows().cloned().collect();
            let is_cleared = !Arc::ptr_eq(&transcript, &self.transcript());
            {
                // The user can go on while a Mod's summary is made, and that must not be lost.
                let mut transcript = transcript.lock();
                if is_cleared || last_of(&transcript) != last_summarised {
                    return Ok(modrail_bus::record! { "skip": "the conversation has gone on" });
                }
                transcript.replace(rows);
            }
            self.state().context_tokens = None;
            let summary = messages.items().first().map(|first| text_of(first.get("text")));
            let facts = || json!({ "trigger": "manual", "compact_summary": summary });
            self.classic("PostCompact", facts, None).await?.honours(&[]);
            self.announce_start("compact").await?;
        }
        Ok(answer)
    }

    /// `$.session.compact`. Hooks have not heard the call, and hear the event that is raised here.
    pub(super) async fn compact_for_mod(&self, instructions: &str) -> Result<Json, Error> {
        let turns: Vec<_> = self.state().running_turns.values().filter_map(Weak::upgrade).collect();
        if turns.iter().any(|turn| turn.agent_id.is_none()) {
            return Ok(json!({ "skip": "a turn is running" }));
        }
        Ok(self.compact_for("plugin", instructions).await?.to_json())
    }

    /// Replaces the conversation with a summary, which the [agent](crate::Agent)'s model or a Mod
    /// gives. Returns a line for the user.
    pub async fn compact(&self, instructions: &str) -> Result<String, Error> {
        Ok(match self.compact_for("manual", instructions).await?.get("skip").as_str() {
            Some(reason) => format!("Nothing was compacted: {reason}"),
            None => "The conversation has been compacted.".to_owned(),
        })
    }
}
