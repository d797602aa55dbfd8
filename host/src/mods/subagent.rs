//! The `Agent` tool: a task for another loop of the same model, with a conversation of its own.

use std::sync::Arc;

use futures::future::BoxFuture;

use modrail_bus::tool::Standard;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::events::{Happening, answer_with};
use super::model::is_model_alias;
use super::subagent_types::{GENERAL, SubagentType};
use super::tools::provider;
use super::transcript::{Appending, Row, Transcript, text_block};
use super::{
    Message, Mods, ToolDefinition, ToolInput, ToolResponse, Turn, TurnEnd, TurnEndReason, Usage,
    new_id, now_ms,
};
use crate::{Capability, Error};

const MOST_AT_ONCE: usize = 8;
/// The ones that have ended are forgotten past this many, oldest first.
const MOST_LISTED: usize = 64;
const RUNNING: &str = "running";

pub(super) struct Subagent {
    id: String,
    name: Option<String>,
    description: String,
    kind: Arc<SubagentType>,
    model: String,
    /// The Mod that has started it. One of the model's is listed only while it runs.
    spawned_by: Option<String>,
    status: &'static str,
    started_at: u64,
    last_usage: Usage,
    transcript: Arc<Mutex<Transcript>>,
}

impl Subagent {
    fn tokens(&self) -> u64 {
        self.last_usage.context_tokens().saturating_add(self.last_usage.output_tokens)
    }

    /// The result of the `Agent` tool.
    fn report(&self, prompt: &str, end: &TurnEnd) -> Json {
        let is_result = |row: &&Row| matches!(*row.message, Message::ToolResult { .. });
        json!({
            "status": "completed",
            "agentId": self.id,
            "agentType": self.kind.name,
            "resolvedModel": self.model,
            "prompt": prompt,
            "content": [text_block(&end.answer)],
            "totalDurationMs": end.duration.as_millis() as u64,
            "totalToolUseCount": self.transcript.lock().rows().filter(is_result).count(),
            "totalTokens": self.tokens(),
            "usage": self.last_usage.for_mods(&self.model),
        })
    }
}

/// A subagent that has its id, and has yet to run.
pub(super) struct Spawned {
    pub id: String,
    pub model: String,
    prompt: String,
    kind: Arc<SubagentType>,
    transcript: Arc<Mutex<Transcript>>,
}

/// Marks a subagent as killed unless its turn has ended, also if its future is dropped.
struct Running<'a>(&'a Mods, &'a str);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.note_subagent_end(self.1, &TurnEndReason::Aborted);
    }
}

impl Mods {
    pub(super) fn has_subagents(&self) -> bool {
        self.has(Capability::Subagents) && self.session().shared().profile.rules.hears_child_agents
    }

    pub(super) fn agent_tool(&self) -> ToolDefinition {
        let text = |about: &str| json!({ "type": "string", "description": about });
        ToolDefinition {
            name: Standard::Agent.name().to_owned(),
            description: "Hands a task to a subagent, which has the same tools and gives a report."
                .to_owned(),
            input_schema: json!({
                "type": "object",
                "properties": {
                    "prompt": text("The whole task. The subagent sees nothing else."),
                    "description": text("The task in a few words."),
                    "subagent_type": text("One of the types in this tool's description."),
                },
                "required": ["prompt"],
            }),
            plugin: None,
        }
    }

    fn with_subagent<T>(&self, id: &str, work: impl FnOnce(&mut Subagent) -> T) -> Option<T> {
        self.state().subagents.iter_mut().find(|agent| agent.id == id).map(work)
    }

    pub(super) fn subagent_type(&self, id: &str) -> Option<Arc<SubagentType>> {
        self.with_subagent(id, |agent| Arc::clone(&agent.kind))
    }

    /// Adds the fields that a classic event has in a subagent.
    pub(super) fn in_subagent(&self, mut facts: Json, id: Option<&str>) -> Json {
        if let Some(id) = id {
            facts["agent_id"] = id.into();
            if let Some(kind) = self.subagent_type(id) {
                facts["agent_type"] = kind.name.as_str().into();
            }
        }
        facts
    }

    pub(super) fn note_subagent_usage(&self, id: &str, usage: Usage) {
        self.with_subagent(id, |agent| agent.last_usage = usage);
    }

    pub(super) fn note_subagent_end(&self, id: &str, reason: &TurnEndReason) {
        self.with_subagent(id, |agent| {
            agent.status = match reason {
                _ if agent.status != RUNNING => agent.status,
                // One with a name can be spoken to again, in Claude Code.
                TurnEndReason::Answered if agent.name.is_some() => "idle",
                TurnEndReason::Answered => "completed",
                TurnEndReason::Aborted => "killed",
                TurnEndReason::Failed(_) => "failed",
            }
        });
    }

    pub(super) fn subagent_transcript(&self, id: &str) -> Option<Arc<Mutex<Transcript>>> {
        self.with_subagent(id, |agent| Arc::clone(&agent.transcript))
    }

    pub(super) fn model_of(&self, agent_id: Option<&str>) -> String {
        let own = agent_id.and_then(|id| self.with_subagent(id, |agent| agent.model.clone()));
        own.unwrap_or_else(|| self.state().model.clone())
    }

    pub(super) fn list_subagents(&self) -> Json {
        let describe = |agent: &Subagent| {
            let mut listed = json!({
                "id": agent.id,
                "description": agent.description,
                "label": agent.description,
                "type": agent.kind.name,
                "status": agent.status,
                "taskStatus": if agent.status == "idle" { "completed" } else { agent.status },
                "kind": "local_agent",
                "model": agent.model,
                "startTime": agent.started_at,
                "cwd": self.workspace().to_string_lossy(),
                "tokenCount": agent.tokens(),
                "tokenSamples": [],
                "hasRow": false,
            });
            for (key, text) in [("name", &agent.name), ("spawnedBy", &agent.spawned_by)] {
                if let Some(text) = text {
                    listed[key] = text.as_str().into();
                }
            }
            listed
        };
        let is_listed = |agent: &&Subagent| agent.status == RUNNING || agent.spawned_by.is_some();
        self.state().subagents.iter().filter(is_listed).map(describe).collect()
    }

    pub(super) fn subagent_limits(&self) -> Json {
        let concurrent = if self.has_subagents() { MOST_AT_ONCE } else { 0 };
        json!({ "concurrent": concurrent, "depth": concurrent.min(1), "isBackgroundEnabled": false })
    }

    /// Gives a subagent its id. `event` is that of `agent.spawn`, and `by` the Mod that raised it.
    pub(super) fn spawn(&self, event: &Json, by: Option<&str>) -> Result<Spawned, String> {
        let text = |key: &str| event[key].as_str().filter(|text| !text.is_empty());
        let name = text("subagentType").unwrap_or(GENERAL);
        let kind = self.subagent_type_named(name);
        let kind = kind.ok_or_else(|| format!("there is no subagent of the type {name}"))?;
        let prompt = text("prompt").ok_or("a subagent needs a `prompt`")?.to_owned();
        let mut state = self.state();
        let model = text("model").or(kind.model.as_deref()).filter(|model| !is_model_alias(model));
        let model = model.unwrap_or(&state.model).to_owned();
        let started = &mut state.subagents;
        if started.iter().filter(|agent| agent.status == RUNNING).count() >= MOST_AT_ONCE {
            return Err(format!("{MOST_AT_ONCE} subagents are running already"));
        }
        if started.len() >= MOST_LISTED
            && let Some(oldest) = started.iter().position(|agent| agent.status != RUNNING)
        {
            started.remove(oldest);
        }
        let spawned =
            Spawned { id: new_id(), model, prompt, kind, transcript: Transcript::new(true) };
        started.push(Subagent {
            id: spawned.id.clone(),
            name: text("name").map(str::to_owned),
            description: text("description").unwrap_or_default().to_owned(),
            kind: Arc::clone(&spawned.kind),
            model: spawned.model.clone(),
            spawned_by: by.map(str::to_owned),
            status: RUNNING,
            started_at: now_ms(),
            last_usage: Usage::default(),
            transcript: Arc::clone(&spawned.transcript),
        });
        Ok(spawned)
    }

    /// It is boxed because a turn's tool call can lead here, and this takes a turn.
    pub(super) fn run_spawned(
        &self,
        spawned: Spawned,
        cancel: CancellationToken,
    ) -> BoxFuture<'_, Result<TurnEnd, Error>> {
        Box::pin(async move {
            let Spawned { id, prompt, kind, transcript, .. } = spawned;
            let _running = Running(self, &id);
            let facts = || self.in_subagent(json!({}), Some(&id));
            let answer = self.classic("SubagentStart", facts, Some(&cancel)).await?;
            answer.honours(&["additionalContext"]);
            let known = self.state().context_blocks.clone();
            let blocks = match known {
                Some(blocks) => blocks,
                None => self.context_blocks(&cancel).await?,
            };
            self.add_notes(&transcript, blocks).await;
            let origin = json!({ "kind": "engine" });
            let row = Appending { door: "prompt", role: "user", origin, agent_id: Some(&id) };
            let prompt = self.append_text(row, prompt, Some(&cancel)).await?;
            transcript.lock().settle();
            transcript.lock().push(Row::of(Message::User(prompt.clone())));
            self.add_notes(&transcript, answer.context()).await;
            let turn = Turn::begin(self, prompt, transcript, Some(id.clone()), cancel).await?;
            Ok(turn.run_steps(&kind.instructions, kind.most_steps).await)
        })
    }

    /// `agent.spawn` for the model's call. Gives the subagent, or why there is none.
    async fn raise_spawn(&self, call: &ToolInput) -> Result<Spawned, String> {
        let name = call.input["subagent_type"].as_str().unwrap_or(GENERAL);
        if let Some(kind) = self.subagent_type_named(name)
            && !self.offers_subagent(&kind, None).await.map_err(|error| error.to_string())?
        {
            return Err(format!("a Mod withholds the type {name}"));
        }
        let mut input = json!({
            "tool_use_id": call.id,
            "prompt": call.input["prompt"].as_str().unwrap_or_default(),
            "description": call.input["description"].as_str().unwrap_or_default(),
            "subagentType": name,
            "provider": provider(None),
            "parentModel": self.model_of(None),
            "background": false,
            "fork": false,
        });
        if let Some(model) = call.input.get("model") {
            input["model"] = model.clone();
        }
        let opened =
            self.open("agent.spawn", || input.clone()).map_err(|error| error.to_string())?;
        let Some(mut open) = opened else { return self.spawn(&input, None) };
        let mut spawned: Option<Spawned> = None;
        let answer = loop {
            match open.next().await {
                Happening::End(end) if spawned.is_some() => {
                    end.answer(Err("one call starts one subagent".to_owned()))
                }
                Happening::End(end) => match self.spawn(&end.input.to_json(), None) {
                    Ok(new) => {
                        answer_with(&end, &json!({ "model": new.model, "agentId": new.id }));
                        spawned = Some(new);
                    }
                    Err(why) => answer_with(&end, &json!({ "deny": why })),
                },
                Happening::Chunk(_) => {}
                Happening::Settled(answer) => break answer,
            }
        };
        let refusal = match &answer {
            Ok(answer) => answer.text("deny").map(str::to_owned),
            Err(error) => Some(error.to_string()),
        };
        match (refusal, spawned) {
            (None, Some(spawned)) => Ok(spawned),
            (refusal, spawned) => {
                if let Some(spawned) = spawned {
                    drop(Running(self, &spawned.id));
                }
                Err(refusal.unwrap_or_else(|| "a Mod answered in its place".to_owned()))
            }
        }
    }

    pub(super) async fn run_subagent(&self, call: &ToolInput) -> ToolResponse {
        let spawned = match call.cancellation.run_until_cancelled(self.raise_spawn(call)).await {
            Some(Ok(spawned)) => spawned,
            Some(Err(why)) => {
                return ToolResponse::error(format!("No subagent was started: {why}"));
            }
            None => return ToolResponse::error("It was cancelled."),
        };
        let (id, prompt) = (spawned.id.clone(), spawned.prompt.clone());
        let cancel = self.shared.closed.child_token();
        let mut running = self.run_spawned(spawned, cancel.clone());
        let ended = match call.cancellation.run_until_cancelled(&mut running).await {
            Some(ended) => ended,
            None => {
                cancel.cancel();
                running.await
            }
        };
        let failure = |text: String| ToolResponse::record(text.into(), true);
        match ended {
            Err(error) | Ok(TurnEnd { reason: TurnEndReason::Failed(error), .. }) => {
                failure(format!("The subagent failed: {error}"))
            }
            Ok(TurnEnd { reason: TurnEndReason::Aborted, .. }) => {
                failure("The subagent was stopped.".to_owned())
            }
            Ok(end) => {
                let report = self.with_subagent(&id, |agent| agent.report(&prompt, &end));
                ToolResponse::record(report.unwrap_or(end.answer.into()), false)
            }
        }
    }
}
