//! The methods of `$` that are answered from what the host layer has seen, or by the host's agent.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use modrail_actors::control::services::{Call, Services, open_dispatch_of};
use modrail_bus::Value;
use modrail_bus::tool::Standard;
use serde_json::{Value as Json, json};

use super::agent::off_control_thread;
use super::messages::in_api_form;
use super::transcript::{Note, text_in};
use super::{Draft, Mods, Pane, Prompt, Question, Queued, Shared};
use crate::services::{CallExt, Need};
use crate::{Capability, Config, Notice, ToolRequest, Verdict};

type Served = Result<Json, String>;

/// The services exist before their session does, and must not keep it alive.
pub(super) type LateHandle = Arc<OnceLock<Weak<Shared>>>;

pub(super) fn upgrade(late: &LateHandle) -> Option<Mods> {
    Some(Mods { shared: late.get()?.upgrade()?, _hosts_share: None })
}

/// The methods that are answered at once, on the control thread.
type Fact = fn(&Mods, &Call) -> Served;

const FACTS: &[(&str, Fact)] = &[
    ("agent.limits", |mods, _| Ok(mods.subagent_limits())),
    ("agent.list", |mods, _| Ok(mods.list_subagents())),
    ("config.list", |mods, call| Ok(mods.list_options(call.caller()))),
    ("session.id", |mods, _| Ok(mods.id().into())),
    ("session.info", |_, _| Ok(json!({ "transcriptPath": "", "platform": std::env::consts::OS }))),
    ("session.messages", Mods::messages),
    ("session.model", |mods, _| Ok(mods.model_of(None).into())),
    ("session.surface", |mods, _| Ok(mods.surfaces().first().copied().into())),
    ("session.surfaces", |mods, _| Ok(mods.surfaces().into())),
    ("session.turns", |mods, _| Ok(mods.state().turns.into())),
    ("session.usage", Mods::usage),
    ("session.append", Mods::append_for_mod),
    ("prompt.submit", Mods::submit_for_mod),
    ("tool.list", Mods::list_tools),
    ("turn.abort", Mods::abort_for_mod),
    ("ui.close", |mods, call| {
        mods.remove_pane(call.text("id"));
        Ok(Json::Null)
    }),
    ("ui.notice", Mods::toast),
    ("ui.notify", Mods::toast),
    ("ui.open", Mods::open_for_mod),
    ("ui.panes", Mods::list_panes),
    ("ui.status", Mods::toast),
    ("ui.toast", Mods::toast),
];

/// The methods that may call the agent or read the disk, and what the host must have for each.
#[derive(Debug, Clone, Copy)]
enum Errand {
    ListCommands,
    SetOption,
    Compose,
    Complete,
    Classify,
    Fork,
    Compact,
    CallTool,
    CheckTool,
    Spawn,
    RegisterAgent,
    DisposeAgent,
    Copy,
    Fill,
    ReadDraft,
    Suggest,
}

const ERRANDS: &[(&str, Errand)] = &[
    ("command.list", Errand::ListCommands),
    ("config.set", Errand::SetOption),
    ("prompt.compose", Errand::Compose),
    ("model.complete", Errand::Complete),
    ("model.classify", Errand::Classify),
    ("model.fork", Errand::Fork),
    ("session.compact", Errand::Compact),
    ("tool.call", Errand::CallTool),
    ("tool.check", Errand::CheckTool),
    ("agent.spawn", Errand::Spawn),
    ("agent.register", Errand::RegisterAgent),
    ("agent.dispose", Errand::DisposeAgent),
    ("ui.copy", Errand::Copy),
    ("prompt.fill", Errand::Fill),
    ("prompt.read", Errand::ReadDraft),
    ("prompt.suggest", Errand::Suggest),
];

/// What a method answers in a host that cannot honour it, if its declaration has such an answer.
fn soft_answer(method: &str) -> Option<Json> {
    Some(match method {
        "prompt.fill" => json!({ "isFilled": false, "refusal": "no_composer" }),
        "prompt.read" => json!({ "text": "", "cursor": 0 }),
        "prompt.suggest" => json!({ "isShown": false }),
        "ui.copy" => json!({ "isCopied": false, "reason": "no-surface" }),
        "ui.blit" | "ui.focus" | "ui.scroll" | "ui.view" | "session.identity" => {
            json!({ "deny": "this host does not serve it" })
        }
        "session.send" => json!({ "isDelivered": false }),
        "session.compact" | "session.load" => json!({ "skip": "this host does not serve it" }),
        "audio.play" | "session.authorize" | "session.waitUntil" | "telemetry.log"
        | "telemetry.mark" | "ui.cancelNotify" | "ui.selection" => Json::Null,
        _ => return None,
    })
}

const ENDED: &str = "the session is not running";

/// The end of `command.run`, which no hook has answered. It waits until the command has run.
async fn run_command(mods: Option<Mods>, call: Call) -> Served {
    const PATIENCE: Duration = Duration::from_secs(1);
    let (mods, name) = (mods.ok_or(ENDED)?, call.text("command").to_owned());
    let (reader, asked) = (mods.clone(), name.clone());
    off_control_thread(async move { reader.admit_command(&asked) }).await.ok_or(ENDED)??;
    let Some(plugin) = &call.plugin else {
        return Err(format!("no hook answered command.run for /{name}"));
    };
    let mut ended = mods.queue_command(plugin, &name, call.text("args"))?;
    loop {
        match tokio::time::timeout(PATIENCE, &mut ended).await {
            Ok(ended) => return ended.map_err(|_| format!("/{name} was not run"))?,
            // A hook that waits here would keep the host from ever getting to the command.
            Err(_) if open_dispatch_of(&call).await.is_some() => return Ok(json!({})),
            Err(_) => {}
        }
    }
}

pub(super) fn install(services: &mut Services, config: &Config, late: &LateHandle) {
    let is_served = |method: &str| {
        let serves = |capability: &Capability| capability.serves().any(|served| served == method);
        !Capability::ALL.iter().any(serves) || config.capabilities.iter().any(serves)
    };
    if is_served("command.run") {
        let late = Arc::clone(late);
        services.offer("command.run", move |call| run_command(upgrade(&late), call));
    }
    for (method, fact) in FACTS {
        let late = Arc::clone(late);
        services.offer(method, move |call| {
            std::future::ready(
                upgrade(&late).ok_or(ENDED.to_owned()).and_then(|mods| fact(&mods, &call)),
            )
        });
    }
    for (method, errand) in ERRANDS.iter().filter(|(method, _)| is_served(method)) {
        let late = Arc::clone(late);
        services.offer(method, move |call| {
            let mods = upgrade(&late);
            async move {
                let mods = mods.ok_or(ENDED)?;
                if matches!(
                    errand,
                    Errand::Complete
                        | Errand::Classify
                        | Errand::Fork
                        | Errand::Compact
                        | Errand::Spawn
                ) && call.plugin.is_some()
                {
                    mods.authority().check(&call, &Need::Model).await?;
                }
                off_control_thread(async move { mods.run_errand(*errand, call).await })
                    .await
                    .ok_or(ENDED)?
            }
        });
    }
    let soft = "prompt.fill prompt.read prompt.suggest ui.copy ui.blit ui.focus ui.scroll ui.view \
        session.identity session.send session.compact session.load audio.play session.authorize \
        session.waitUntil telemetry.log telemetry.mark ui.cancelNotify ui.selection";
    for method in soft.split_whitespace() {
        services.offer(method, |call| {
            std::future::ready(Ok(soft_answer(&call.event).unwrap_or_default()))
        });
    }
}

impl Mods {
    fn messages(&self, call: &Call) -> Served {
        let input = &call.input;
        let transcript = match input["agentId"].as_str() {
            Some(agent) => self.subagent_transcript(agent),
            None if input["id"].as_str().is_some_and(|id| id != self.id()) => None,
            None => Some(self.transcript()),
        };
        let Some(transcript) = transcript else {
            return Ok(json!({ "deny": "this session has no such conversation" }));
        };
        let mut messages = self.messages_for_mods(&transcript.lock());
        if let Some(at) = messages.iter().position(|message| message["uuid"] == input["after"]) {
            messages.drain(..=at);
        }
        if !input["name"].is_null() {
            messages.clear();
        }
        let last = input["last"].as_u64().map_or(messages.len(), |last| last as usize);
        messages.drain(..messages.len().saturating_sub(last));
        Ok(if input["as"] == "api" { in_api_form(&messages) } else { messages }.into())
    }

    pub(super) fn context_usage(&self) -> Json {
        let window = self.shared.context_window;
        let mut usage = json!({ "window": window });
        if let Some(tokens) = self.state().context_tokens {
            usage["tokens"] = tokens.into();
            usage["percent"] =
                ((tokens as f64 / window as f64 * 100.0).round() as u64).min(100).into();
        }
        usage
    }

    fn usage(&self, _: &Call) -> Served {
        let started_at = self.state().started_at;
        Ok(json!({ "startedAt": started_at, "context": self.context_usage(), "rateLimits": [] }))
    }

    fn append_for_mod(&self, call: &Call) -> Served {
        let message = &call.input["message"];
        let stored = json!({ "message": message, "uuid": call.input["uuid"] });
        let Some(plugin) = &call.plugin else { return Ok(stored) };
        let text = text_in(&Value::from_json(&message["content"]).unwrap_or_default());
        let transcript = call.input["agentId"]
            .as_str()
            .map_or(Some(self.transcript()), |id| self.subagent_transcript(id));
        // A system row is for the user, and no request has it.
        if message["type"] == "system" {
            self.notify(Notice::Toast { plugin: plugin.clone(), kind: "notice".to_owned(), text });
        } else if message["type"] == "assistant" {
            return Err("a Mod cannot add a row in the model's name".to_owned());
        } else if !self.has(Capability::Turns) {
            return Ok(json!({ "deny": "this host has no conversation" }));
        } else if !transcript
            .is_some_and(|transcript| transcript.lock().note(Note::on_results(text)))
        {
            return Ok(json!({ "deny": "there is no such conversation, or no room in it" }));
        }
        Ok(stored)
    }

    fn submit_for_mod(&self, call: &Call) -> Served {
        let Some(plugin) = &call.plugin else { return Ok(call.input.clone()) };
        let context = serde_json::from_value(call.input["context"].clone()).unwrap_or_default();
        self.enqueue(Queued::Prompt(Prompt::of_mod(call.text("text"), context, plugin)))?;
        Ok(json!({ "text": call.input["text"] }))
    }

    fn list_tools(&self, _: &Call) -> Served {
        let describe = |tool: super::ToolDefinition| {
            json!({
                "name": self.name_for_mods(&tool.name),
                "description": tool.description,
                "inputSchema": tool.input_schema,
                "mcp": tool.plugin.is_some() || tool.name.starts_with("mcp__"),
            })
        };
        let usable = self.all_tools().into_iter().filter(|tool| !self.is_denied(&tool.name));
        Ok(usable.map(describe).collect())
    }

    fn abort_for_mod(&self, call: &Call) -> Served {
        let turn = self.state().running_turns.get(call.text("turnId")).and_then(Weak::upgrade);
        turn.ok_or("no turn with that id is running")?.cancel.cancel();
        Ok(Json::Null)
    }

    fn toast(&self, call: &Call) -> Served {
        let plugin = call.caller().to_owned();
        let text = call.text("text").to_owned();
        self.notify(match call.event.trim_start_matches("ui.") {
            "status" => Notice::Status { plugin, text },
            kind => Notice::Toast { plugin, kind: kind.to_owned(), text },
        });
        Ok(json!({ "isSent": true, "channel": "client" }))
    }

    fn open_for_mod(&self, call: &Call) -> Served {
        if !self.has(Capability::Drawing) {
            return Ok(json!({ "isPlaced": false, "reason": "this host draws no panes" }));
        }
        let title = call.input["title"].as_str().unwrap_or(call.text("id"));
        let [id, title, plugin] = [call.text("id"), title, call.caller()].map(str::to_owned);
        self.open_pane(Pane { id, title, plugin })?;
        Ok(json!({ "isPlaced": true }))
    }

    fn list_panes(&self, _: &Call) -> Served {
        let describe = |pane: Pane| json!({ "id": pane.id, "title": pane.title, "isShown": true, "isFocused": false, "isPlaced": true });
        Ok(self.panes().into_iter().map(describe).collect())
    }

    async fn run_errand(&self, errand: Errand, call: Call) -> Served {
        let agent = &self.shared.agent;
        let input = &call.input;
        Ok(match errand {
            Errand::ListCommands => self.commands_for_mods(&call).await,
            Errand::SetOption if call.rewritten_by.iter().any(|other| other != call.caller()) => {
                json!({ "deny": "no Mod may rewrite another's option" })
            }
            Errand::SetOption => {
                match self.set_option(call.caller(), call.text("key"), &input["value"]) {
                    Ok(()) => json!({ "value": input["value"] }),
                    Err(why) => json!({ "deny": why }),
                }
            }
            Errand::Compose => {
                let text = self.state().system_prompt.clone();
                json!({ "sections": [{ "id": "intro", "text": text, "scope": "shared" }] })
            }
            Errand::Complete => self.complete_for_mod(input).await?,
            Errand::Classify => self.classify_for_mod(input).await?,
            Errand::Fork => self.fork_for_mod(input).await,
            Errand::Compact => self
                .compact_for_mod(call.text("instructions"))
                .await
                .map_err(|why| why.to_string())?,
            Errand::CallTool if call.text("tool") == Standard::AskUserQuestion.name() => {
                self.ask_user(&call).await
            }
            Errand::CallTool => {
                let report = self.call(ToolRequest::of_mod(input)).run().await;
                let text = report.text.as_str();
                let result =
                    report.result().and_then(Result::ok).cloned().unwrap_or_else(|| text.into());
                let mut answer = json!({ "result": result, "text": text });
                if report.is_error {
                    answer["isError"] = true.into();
                }
                if !report.context.is_empty() {
                    answer["context"] = report.context.clone().into();
                }
                answer
            }
            Errand::CheckTool => self.own_verdict(&call).await.to_answer().to_json(),
            Errand::Spawn => match self.spawn(input, call.plugin.as_deref()) {
                Ok(spawned) => {
                    let answer = json!({ "model": spawned.model, "agentId": spawned.id });
                    let mods = self.clone();
                    let runtime = tokio::runtime::Handle::current();
                    let cancel = self.shared.closed.child_token();
                    // The Mod that started it hears of its end in `turn.complete`.
                    tokio::task::spawn_blocking(move || {
                        drop(runtime.block_on(mods.run_spawned(spawned, cancel)))
                    });
                    answer
                }
                Err(why) => json!({ "deny": why }),
            },
            Errand::RegisterAgent => {
                self.register_subagent(call.caller(), call.text("name"), Some(input))?
            }
            Errand::DisposeAgent => {
                self.register_subagent(call.caller(), call.text("name"), None)?
            }
            Errand::Copy if agent.copy(call.text("text")) => json!({ "isCopied": true }),
            Errand::Copy => json!({ "isCopied": false, "reason": "no-clipboard" }),
            Errand::Fill => self.fill(&call),
            Errand::ReadDraft => draft_for_mods(&agent.draft()),
            Errand::Suggest => json!({ "isShown": agent.suggest(call.text("text")) }),
        })
    }

    /// What the host would say to a call, before any Mod has.
    async fn own_verdict(&self, call: &Call) -> Verdict {
        let request = ToolRequest::new("check", call.text("tool"), call.input["input"].clone());
        match self.preview(request).await {
            Some(asked) => {
                self.shared.agent.check(self, &asked).await.verdict_in(self, &asked.tool)
            }
            None => Verdict::Deny(format!("{} is no tool that can be called", call.text("tool"))),
        }
    }

    async fn ask_user(&self, call: &Call) -> Json {
        let mut answers = serde_json::Map::new();
        for asked in call.input["questions"].as_array().into_iter().flatten() {
            let options = asked["options"].as_array().into_iter().flatten();
            let question = Question {
                plugin: call.caller().to_owned(),
                text: asked["question"].as_str().unwrap_or_default().to_owned(),
                options: options
                    .filter_map(|option| option["label"].as_str())
                    .map(str::to_owned)
                    .collect(),
                takes_several: asked["multiSelect"] == true,
            };
            let Some(answer) = self.shared.agent.ask(&question).await else {
                return json!({ "deny": "nobody answered" });
            };
            answers.insert(question.text, answer.into());
        }
        json!({ "result": { "questions": call.input["questions"], "answers": answers } })
    }

    fn fill(&self, call: &Call) -> Json {
        let agent = &self.shared.agent;
        let Draft { mut text, cursor } = agent.draft();
        let added = call.text("text");
        let at = match call.text("mode") {
            "append" => text.len(),
            "insert" => text.floor_char_boundary(cursor),
            _ => {
                text.clear();
                0
            }
        };
        text.insert_str(at, added);
        let draft = Draft { text, cursor: at + added.len() };
        let mut answer = draft_for_mods(&draft);
        if !agent.set_draft(draft) {
            return json!({ "isFilled": false, "refusal": "dialog" });
        }
        answer["isFilled"] = true.into();
        answer
    }
}

/// JavaScript counts the cursor in UTF-16 units.
fn draft_for_mods(Draft { text, cursor }: &Draft) -> Json {
    json!({ "text": text, "cursor": text[..text.floor_char_boundary(*cursor)].encode_utf16().count() })
}
