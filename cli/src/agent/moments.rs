//! The events that the agent raises around its work. One that no Mod hooks costs nothing.

use anyhow::{Context, bail};
use modrail::Error;
use serde_json::{Value as Json, json};

use super::Turn;

/// The strings of a list such as `context`.
pub fn texts(list: &Json) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Json::as_str)
}

fn joined(items: &Json, separator: &str) -> String {
    let texts = items.as_array().into_iter().flatten().filter_map(|item| item["text"].as_str());
    texts.collect::<Vec<_>>().join(separator)
}

impl Turn<'_> {
    pub async fn raise(&self, event: &str, input: Json, unhooked: Json) -> Result<Json, Error> {
        if !self.session.is_hooked(event) {
            return Ok(unhooked);
        }
        let raised = self.cancel.run_until_cancelled(self.session.raise(event, &input, &unhooked));
        raised.await.ok_or(Error::Cancelled)?
    }

    pub async fn classic(&self, name: &str, mut input: Json) -> Result<Json, Error> {
        let event = format!("classic.{name}");
        if self.session.is_hooked(&event) {
            (input["hook_event_name"], input["session_id"]) =
                (name.into(), self.session.id().into());
            let cwd = std::env::current_dir().unwrap_or_default();
            (input["transcript_path"], input["cwd"]) = ("".into(), cwd.to_string_lossy().into());
        }
        self.raise(&event, input, json!({})).await
    }

    /// A user's prompt as the Mods leave it: `{ text, context }`.
    pub async fn submit(&self, text: &str) -> anyhow::Result<Json> {
        let origin = json!({ "kind": if self.approver.is_present() { "composer" } else { "sdk" } });
        let input = json!({ "text": text, "wait": false, "origin": origin });
        let mut submitted = self.pass("prompt.submit", input).await?;
        if let Some(reason) = submitted["drop"].as_str() {
            bail!("a Mod dropped the prompt: {reason}");
        }
        let classic =
            self.classic("UserPromptSubmit", json!({ "prompt": submitted["text"] })).await?;
        if let Some(reason) = classic["block"].as_str() {
            bail!("a Mod blocked the prompt: {reason}");
        }
        submitted["context"] =
            texts(&submitted["context"]).chain(texts(&classic["additionalContext"])).collect();
        Ok(submitted)
    }

    /// Raises an event whose end gives back the event as the hooks have passed it down.
    async fn pass(&self, event: &str, input: Json) -> Result<Json, Error> {
        let answer = self.raise(event, input.clone(), Json::Null).await?;
        Ok(if answer.is_null() { input } else { answer })
    }

    pub async fn system_prompt(
        &self,
        instructions: &str,
        model: &str,
        tools: &[&str],
    ) -> Result<String, Error> {
        let intro =
            self.pass("prompt.section", json!({ "name": "intro", "text": instructions })).await?;
        let section = intro["text"]
            .as_str()
            .map(|text| json!({ "id": "intro", "text": text, "scope": "session" }));
        let facts = json!({
            "model": model,
            "promptModel": model,
            "surfaces": ["terminal"],
            "tools": tools,
            "outputStyle": null,
            "traits": [],
        });
        let composed = self
            .raise("prompt.compose", facts, json!({ "sections": Vec::from_iter(section) }))
            .await?;
        let context = self.pass("prompt.context", json!({ "blocks": [] })).await?;
        Ok(format!(
            "{}\n\n{}",
            joined(&composed["sections"], "\n\n"),
            joined(&context["blocks"], "\n\n")
        )
        .trim_end()
        .to_owned())
    }

    /// The tools' definitions, each with the description that the Mods give it.
    pub async fn describe(&self, mut definitions: Vec<Json>) -> Result<Vec<Json>, Error> {
        for function in definitions.iter_mut().map(|definition| &mut definition["function"]) {
            let provider = json!({ "plugin": "engine", "tier": "core" });
            let input = json!({
                "tool": function["name"],
                "description": function["description"],
                "provider": provider,
            });
            function["description"] =
                self.pass("tool.describe", input).await?["description"].take();
        }
        Ok(definitions)
    }

    /// The text of a row of the transcript, as the Mods leave it.
    pub async fn append(
        &self,
        door: &str,
        role: &str,
        text: String,
        row: usize,
    ) -> anyhow::Result<String> {
        if !self.session.is_hooked("session.append") {
            return Ok(text);
        }
        let message =
            json!({ "type": role, "role": role, "content": [{ "type": "text", "text": text }] });
        let origin = json!({ "kind": if door == "prompt" { "composer" } else { "model" } });
        let input = json!({
            "message": message,
            "door": door,
            "origin": origin,
            "uuid": format!("{}-{row}", self.session.id()),
        });
        let stored = self
            .pass("session.append", input)
            .await
            .context("the transcript cannot be added to")?;
        Ok(if stored["deny"].is_string() {
            text
        } else {
            joined(&stored["message"]["content"], "\n")
        })
    }
}
