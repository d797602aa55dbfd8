//! A small agent: a model, four tools and permissions, with the Mods around each tool call.

mod calls;
mod model;
mod moments;
pub mod permissions;
mod serving;
pub mod tools;

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use futures::future::LocalBoxFuture;
use modrail::services::Authority;
use modrail::{CancellationToken, Session, Settings};
use serde_json::{Value as Json, json};

use self::calls::ToolRunner;
use self::model::{Model, Reply, ToolUse};
use self::moments::texts;
use self::permissions::Permissions;
use crate::args::ApprovalMode;
use crate::output::Printer;
use crate::rules::Rules;

/// A model that keeps calling tools is stopped here.
const MOST_REQUESTS_IN_A_TURN: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    Given,
    Always,
    Declined,
    /// The user pressed Ctrl-C at the question.
    Interrupted,
}

/// Whoever approves tool calls and grants.
pub trait Approver {
    fn is_present(&self) -> bool;

    /// Questions are put one at a time.
    fn ask<'a>(&'a self, question: &'a str, prompt: &'static str) -> LocalBoxFuture<'a, Approval>;
}

/// The approver of a headless run.
pub struct Nobody;

impl Approver for Nobody {
    fn is_present(&self) -> bool {
        false
    }

    fn ask<'a>(&'a self, _: &'a str, _: &'static str) -> LocalBoxFuture<'a, Approval> {
        Box::pin(async { Approval::Declined })
    }
}

/// What one turn works with.
pub struct Turn<'a> {
    pub session: &'a Session,
    pub authority: &'a Authority,
    pub printer: &'a Printer,
    pub approver: &'a dyn Approver,
    pub cancel: &'a CancellationToken,
}

#[derive(Default)]
struct Memory {
    messages: Vec<Json>,
    /// The request of the present step, for the end of its `turn.step` chain.
    request: Json,
    /// What Mods have given for the next prompt.
    context: Vec<String>,
    queued: VecDeque<Json>,
    turns: u64,
    /// The size of the last request and its reply, if the endpoint has told it.
    tokens: Option<u64>,
    calls_by_hand: u64,
}

pub struct Agent {
    /// Made at the first prompt, since it loads the system's certificates.
    model: OnceCell<Model>,
    tools: ToolRunner,
    instructions: String,
    memory: RefCell<Memory>,
}

impl Agent {
    pub fn new(
        settings: &Settings,
        mode: ApprovalMode,
        workspace: &Path,
        profile: &modrail::Profile,
    ) -> anyhow::Result<Self> {
        let rules = Rules::read(settings, &tools::aliases())?;
        let permissions = Permissions { rules, mode, workspace: workspace.to_owned() };
        // Hooks must see a result whole, or be told that it is too large. It is cut after them.
        let capture = if profile.rules.withholds_unseen_results {
            profile.limits.payload
        } else {
            tools::OUTPUT_BUDGET
        };
        Ok(Self {
            model: OnceCell::new(),
            tools: ToolRunner { permissions, workspace: workspace.to_owned(), capture },
            instructions: format!(
                "You are a coding agent. The workspace is {}. Use the tools to look and act, and answer briefly.",
                workspace.display()
            ),
            memory: RefCell::default(),
        })
    }

    /// A message for each permission rule that names no tool of this session.
    pub fn rules_without_effect(&self, session: &Session) -> Vec<String> {
        let of_mods = session.tools().into_iter().map(|tool| tool.name);
        let names: Vec<_> = tools::NAMES.map(str::to_owned).into_iter().chain(of_mods).collect();
        self.tools.permissions.rules.without_effect(&names)
    }

    pub fn has_endpoint(&self) -> bool {
        Model::endpoint().is_some()
    }

    pub fn model_name(&self) -> String {
        Model::name().unwrap_or_default()
    }

    fn model(&self) -> anyhow::Result<&Model> {
        self.model.get().map_or_else(
            || Model::from_environment().map(|made| self.model.get_or_init(|| made)),
            Ok,
        )
    }

    pub fn forget(&self) {
        self.memory.take();
    }

    pub async fn begin_session(&self, turn: &Turn<'_>, source: &str) -> anyhow::Result<()> {
        let answer = turn.classic("SessionStart", json!({ "source": source })).await?;
        self.memory
            .borrow_mut()
            .context
            .extend(texts(&answer["additionalContext"]).map(str::to_owned));
        Ok(())
    }

    /// `/tool NAME JSON`.
    pub async fn call_by_hand(&self, turn: &Turn<'_>, typed: &str) -> anyhow::Result<String> {
        let (name, arguments) =
            typed.trim().split_once(char::is_whitespace).unwrap_or((typed.trim(), "{}"));
        ensure!(
            !name.is_empty(),
            r#"give a tool and its arguments, as in /tool read_file {{"file_path": "README.md"}}"#
        );
        self.memory.borrow_mut().calls_by_hand += 1;
        let id = format!("typed_{}", self.memory.borrow().calls_by_hand);
        let call = ToolUse { id, name: name.to_owned(), arguments: arguments.to_owned() };
        let report = self.tools.call(turn, &call).await;
        if let Some(limit @ modrail::Error::ToolCallLimit(_)) = report.ends_turn {
            return Err(limit.into());
        }
        ensure!(!report.is_error, report.text);
        Ok(report.text)
    }

    /// Gives the model's last reply.
    pub async fn prompt(&self, turn: &Turn<'_>, prompt: &str) -> anyhow::Result<String> {
        self.run_turn(turn, &turn.submit(prompt).await?).await
    }

    /// Runs a prompt that has passed the `prompt.submit` hooks.
    pub async fn run_turn(&self, turn: &Turn<'_>, submitted: &Json) -> anyhow::Result<String> {
        self.model()?;
        self.memory.borrow_mut().turns += 1;
        let (id, began) = (format!("turn-{}", self.turns()), Instant::now());
        turn.raise(
            "turn.start",
            json!({ "turnId": id, "text": submitted["text"] }),
            json!({ "turnId": id }),
        )
        .await?;
        let earlier = std::mem::take(&mut self.memory.borrow_mut().context);
        let parts = submitted["text"]
            .as_str()
            .into_iter()
            .chain(earlier.iter().map(String::as_str))
            .chain(texts(&submitted["context"]));
        self.say(turn, parts.collect::<Vec<_>>().join("\n\n")).await?;
        let ended = self.converse(turn, &id).await;
        let (answer, is_aborted) =
            (ended.as_deref().unwrap_or_default(), turn.cancel.is_cancelled());
        let reason = if is_aborted {
            "aborted"
        } else if ended.is_ok() {
            "answer"
        } else {
            "error"
        };
        let facts = json!({
            "turnId": id,
            "answer": answer,
            "reason": reason,
            "isAborted": is_aborted,
            "durationMs": began.elapsed().as_millis() as u64,
        });
        // Mods hear of a cancelled turn too, so that they can stop showing it as running.
        let fresh = CancellationToken::new();
        let turn = Turn { cancel: if is_aborted { &fresh } else { turn.cancel }, ..*turn };
        let completed = turn.raise("turn.complete", facts, json!({ "text": answer })).await;
        let (answer, completed) = (ended?, completed?);
        let mut measure = self.usage();
        measure["changed"] = json!(["context"]);
        turn.raise("session.measure", measure, json!({ "changed": ["context"] })).await?;
        let text = completed["text"].as_str().unwrap_or_default();
        if text != answer {
            turn.printer.end_stream();
        }
        Ok(text.to_owned())
    }

    fn rows(&self) -> usize {
        self.memory.borrow().messages.len()
    }

    async fn say(&self, turn: &Turn<'_>, text: String) -> anyhow::Result<()> {
        let text = turn.append("prompt", "user", text, self.rows()).await?;
        self.memory.borrow_mut().messages.push(json!({ "role": "user", "content": text }));
        Ok(())
    }

    async fn converse(&self, turn: &Turn<'_>, id: &str) -> anyhow::Result<String> {
        let definitions = turn.describe(tools::definitions(turn.session)).await?;
        let names: Vec<_> =
            definitions.iter().filter_map(|tool| tool["function"]["name"].as_str()).collect();
        let system = json!({
            "role": "system",
            "content": turn.system_prompt(&self.instructions, &self.model_name(), &names).await?,
        });
        let mut was_held = false;
        for index in 0..MOST_REQUESTS_IN_A_TURN {
            let messages: Json =
                std::iter::once(&system).chain(&self.memory.borrow().messages).cloned().collect();
            let step =
                self.step(turn, json!({ "messages": messages, "tools": definitions }), id, index);
            let mut reply = turn
                .cancel
                .run_until_cancelled(step)
                .await
                .context(modrail::Error::Cancelled)??;
            reply.text = turn.append("response", "assistant", reply.text, self.rows()).await?;
            self.memory.borrow_mut().tokens = reply.tokens();
            self.memory.borrow_mut().messages.push(reply.to_message());
            if !reply.calls.is_empty() {
                self.answer_calls(turn, &reply.calls).await?;
                continue;
            }
            let stop = turn
                .classic(
                    "Stop",
                    json!({ "stop_hook_active": was_held, "last_assistant_message": reply.text }),
                )
                .await?;
            let Some(reason) = stop["block"].as_str() else { return Ok(reply.text) };
            was_held = true;
            turn.printer.end_stream();
            self.say(turn, reason.to_owned()).await?;
        }
        bail!("the model had not finished after {MOST_REQUESTS_IN_A_TURN} requests")
    }

    /// One request, through the `turn.step` hooks if there are any.
    async fn step(
        &self,
        turn: &Turn<'_>,
        request: Json,
        id: &str,
        index: usize,
    ) -> anyhow::Result<Reply> {
        if !turn.session.is_hooked("turn.step") {
            return self.model()?.reply(request, async |text| turn.printer.reply_text(text)).await;
        }
        self.memory.borrow_mut().request = request;
        let input = json!({
            "turnId": id,
            "index": index,
            "model": self.model_name(),
            "messageCount": self.rows(),
        });
        let mut shown = None::<String>;
        let show = async |chunk: Json| {
            if let (Some(text), true) = (chunk["text"].as_str(), chunk["kind"] == "text") {
                turn.printer.reply_text(text);
                shown.get_or_insert_default().push_str(text);
            }
        };
        let mut result = turn.session.raise_stream("turn.step", &input, show).await?;
        let call = |(at, used): (usize, &Json)| ToolUse {
            id: used["id"].as_str().map_or_else(|| format!("{id}-{index}-{at}"), str::to_owned),
            name: used["name"].as_str().unwrap_or_default().to_owned(),
            arguments: used["input"]
                .as_str()
                .map_or_else(|| used["input"].to_string(), str::to_owned),
        };
        let calls =
            result["toolUses"].as_array().into_iter().flatten().enumerate().map(call).collect();
        // What a hook has taken out of the chunks must not come back through the result.
        let text =
            shown.unwrap_or_else(|| result["answer"].as_str().unwrap_or_default().to_owned());
        Ok(Reply { text, calls, usage: result["usage"].take() })
    }

    /// Every call gets an answer, or the endpoint would refuse the conversation from now on.
    async fn answer_calls(&self, turn: &Turn<'_>, calls: &[ToolUse]) -> Result<(), modrail::Error> {
        let mut ending = None;
        for call in calls {
            let text = if ending.is_some() {
                "Not run: the turn ended first.".to_owned()
            } else {
                let report = self.tools.call(turn, call).await;
                ending = report.ends_turn;
                report.text
            };
            self.memory
                .borrow_mut()
                .messages
                .push(json!({ "role": "tool", "tool_call_id": call.id, "content": text }));
        }
        ending.map_or(Ok(()), Err)
    }
}
