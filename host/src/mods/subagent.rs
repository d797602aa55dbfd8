//! The `Agent` tool: a task for another loop of the same model, with a conversation of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use modrail_bus::Value;
use modrail_bus::tool::Standard;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use super::events::{Happening, answer_with};
use super::tools::provider;
use super::transcript::{Row, Transcript, text_block};
use super::{
    Message, Mods, ToolDefinition, ToolInput, ToolResponse, Turn, TurnEnd, TurnEndReason, new_id,
    now_ms,
};
use crate::{Capability, Error};

const GENERAL: &str = "general-purpose";
const GENERAL_INSTRUCTIONS: &str =
    "Do the task with the tools, and then report what you found or did.";
const MOST_AT_ONCE: usize = 8;
/// The ones that have ended are forgotten past this many, oldest first.
const MOST_LISTED: usize = 64;
const MOST_TYPES: usize = 64;

struct Subagent {
    id: String,
    description: String,
    kind: String,
    model: String,
    status: &'static str,
    started_at: u64,
    transcript: Arc<Mutex<Transcript>>,
}

struct SubagentType {
    plugin: String,
    description: String,
    instructions: String,
}

#[derive(Default)]
pub(super) struct Subagents {
    started: Vec<Subagent>,
    types: BTreeMap<String, SubagentType>,
}

/// A subagent that has its id, and has yet to run.
pub(super) struct Spawned {
    pub id: String,
    pub model: String,
    prompt: String,
    instructions: String,
    transcript: Arc<Mutex<Transcript>>,
}

/// Marks a subagent as ended, also if its future is dropped.
struct Running<'a>(&'a Mods, &'a str, &'static str);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        for agent in self.0.state().subagents.started.iter_mut().filter(|agent| agent.id == self.1)
        {
            agent.status = self.2;
        }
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

    /// The types that the `agent.offer` hooks let the model know of.
    pub(super) async fn describe_subagents(
        &self,
        cancel: Option<&CancellationToken>,
    ) -> Result<String, Error> {
        let mut types = vec![(GENERAL.to_owned(), "Any task.".to_owned(), None)];
        for (name, kind) in &self.state().subagents.types {
            types.push((name.clone(), kind.description.clone(), Some(kind.plugin.clone())));
        }
        let mut lines = String::new();
        for (name, description, plugin) in types {
            let input = || {
                json!({
                    "agent": name,
                    "description": description,
                    "source": if plugin.is_some() { "plugin" } else { "built-in" },
                    "provider": provider(plugin.as_deref()),
                })
            };
            let answer =
                self.raise("agent.offer", input, || json!({ "isOffered": true }), cancel).await?;
            if answer.is_none_or(|answer| *answer.value.get("isOffered") == Value::Bool(true)) {
                lines += &format!("\n- {name}: {description}");
            }
        }
        Ok(lines)
    }

    fn with_subagent<T>(&self, id: &str, read: impl FnOnce(&Subagent) -> T) -> Option<T> {
        self.state().subagents.started.iter().find(|agent| agent.id == id).map(read)
    }

    pub(super) fn subagent_type(&self, id: &str) -> String {
        self.with_subagent(id, |agent| agent.kind.clone()).unwrap_or_default()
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
            json!({
                "id": agent.id,
                "description": agent.description,
                "label": agent.description,
                "type": agent.kind,
                "status": agent.status,
                "taskStatus": agent.status,
                "kind": "local_agent",
                "model": agent.model,
                "startTime": agent.started_at,
                "cwd": self.workspace().to_string_lossy(),
                "tokenCount": 0,
                "tokenSamples": [],
                "hasRow": false,
            })
        };
        self.state().subagents.started.iter().map(describe).collect()
    }

    pub(super) fn subagent_limits(&self) -> Json {
        let concurrent = if self.has_subagents() { MOST_AT_ONCE } else { 0 };
        json!({ "concurrent": concurrent, "depth": concurrent.min(1), "isBackgroundEnabled": false })
    }

    /// `$.agent.register`, or without `spec` the `dispose` of that.
    pub(super) fn register_subagent(
        &self,
        plugin: &str,
        name: &str,
        spec: Option<&Json>,
    ) -> Result<Json, String> {
        let name = format!("{plugin}:{name}");
        let types = &mut self.state().subagents.types;
        types.remove(&name);
        let Some(spec) = spec else { return Ok(Json::Null) };
        if let Some(field) =
            ["tools", "disallowedTools"].into_iter().find(|field| !spec[field].is_null())
        {
            return Err(format!("this host does not support `{field}`; use a hook on tool.offer"));
        }
        if types.len() >= MOST_TYPES {
            return Err(format!("a session can have {MOST_TYPES} types of subagent"));
        }
        let text = |key: &str| spec[key].as_str().unwrap_or_default().to_owned();
        let kind = SubagentType {
            plugin: plugin.to_owned(),
            description: text("description"),
            instructions: text("prompt"),
        };
        types.insert(name.clone(), kind);
        Ok(json!({ "agent": name }))
    }

    /// Gives a subagent its id. `event` is that of `agent.spawn`.
    pub(super) fn spawn(&self, event: &Json) -> Result<Spawned, String> {
        let text = |key: &str| event[key].as_str().filter(|text| !text.is_empty());
        let kind = text("subagentType").or(text("subagent_type")).unwrap_or(GENERAL);
        let mut state = self.state();
        let model =
            text("model").filter(|model| !is_model_alias(model)).unwrap_or(&state.model).to_owned();
        let Subagents { started, types } = &mut state.subagents;
        let instructions = match types.get(kind) {
            Some(kind) => kind.instructions.clone(),
            None if kind == GENERAL => GENERAL_INSTRUCTIONS.to_owned(),
            None => return Err(format!("there is no subagent of the type {kind}")),
        };
        if started.iter().filter(|agent| agent.status == "running").count() >= MOST_AT_ONCE {
            return Err(format!("{MOST_AT_ONCE} subagents are running already"));
        }
        if started.len() >= MOST_LISTED
            && let Some(oldest) = started.iter().position(|agent| agent.status != "running")
        {
            started.remove(oldest);
        }
        let prompt = text("prompt").ok_or("a subagent needs a `prompt`")?.to_owned();
        let spawned = Spawned {
            id: new_id(),
            model,
            prompt,
            instructions,
            transcript: Transcript::new(true),
        };
        started.push(Subagent {
            id: spawned.id.clone(),
            description: text("description").unwrap_or_default().to_owned(),
            kind: kind.to_owned(),
            model: spawned.model.clone(),
            status: "running",
            started_at: now_ms(),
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
            let Spawned { id, prompt, instructions, transcript, .. } = spawned;
            let mut running = Running(self, &id, "killed");
            let facts = || json!({ "agent_id": id, "agent_type": self.subagent_type(&id) });
            let answer = self.classic("SubagentStart", facts, Some(&cancel)).await?;
            answer.honours(&["additionalContext"]);
            transcript.lock().push(Row::of(Message::User(prompt.clone())));
            self.add_notes(&transcript, answer.context()).await;
            let turn = Turn::begin(self, prompt, transcript, Some(id.clone()), cancel).await?;
            let end = turn.run(&instructions).await;
            running.2 = match end.reason {
                TurnEndReason::Answered => "completed",
                TurnEndReason::Aborted => "killed",
                TurnEndReason::Failed(_) => "failed",
            };
            Ok(end)
        })
    }

    /// `agent.spawn` for the model's call. Gives the subagent, or why there is none.
    async fn raise_spawn(&self, call: &ToolInput) -> Result<Spawned, String> {
        let mut input = json!({
            "tool_use_id": call.id,
            "prompt": call.input["prompt"].as_str().unwrap_or_default(),
            "description": call.input["description"].as_str().unwrap_or_default(),
            "subagentType": call.input["subagent_type"].as_str().unwrap_or(GENERAL),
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
        let Some(mut open) = opened else { return self.spawn(&input) };
        let mut spawned: Option<Spawned> = None;
        let answer = loop {
            match open.next().await {
                Happening::End(end) if spawned.is_some() => {
                    end.answer(Err("one call starts one subagent".to_owned()))
                }
                Happening::End(end) => match self.spawn(&end.input.to_json()) {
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
                    drop(Running(self, &spawned.id, "killed"));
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
        let id = spawned.id.clone();
        let cancel = self.shared.closed.child_token();
        let mut running = self.run_spawned(spawned, cancel.clone());
        let ended = match call.cancellation.run_until_cancelled(&mut running).await {
            Some(ended) => ended,
            None => {
                cancel.cancel();
                running.await
            }
        };
        match ended {
            Err(error) | Ok(TurnEnd { reason: TurnEndReason::Failed(error), .. }) => {
                ToolResponse::error(format!("The subagent failed: {error}"))
            }
            Ok(TurnEnd { reason: TurnEndReason::Aborted, .. }) => {
                ToolResponse::error("The subagent was stopped.")
            }
            Ok(end) => {
                let result = json!({
                    "status": "completed",
                    "agentId": id,
                    "content": [text_block(&end.answer)],
                    "totalDurationMs": end.duration.as_millis() as u64,
                    "totalTokens": end.usage.context_tokens().saturating_add(end.usage.output_tokens),
                });
                ToolResponse::record(result, false)
            }
        }
    }
}

/// These name a size of model and no model, so they mean the host's own.
fn is_model_alias(name: &str) -> bool {
    matches!(name, "haiku" | "sonnet" | "opus" | "inherit" | "default")
}
