//! A small agent: a model, four tools and permissions, with the Mods around each tool call.

mod calls;
mod model;
mod permissions;
mod tools;

use std::path::Path;

use anyhow::{Context, bail, ensure};
use futures::future::LocalBoxFuture;
use modrail::{CancellationToken, Session, Settings};
use serde_json::{Value as Json, json};

use self::calls::ToolRunner;
use self::model::{Model, ToolUse};
use self::permissions::Permissions;
use crate::args::ApprovalMode;
use crate::home::Home;
use crate::output::Printer;

/// A model that keeps calling tools is stopped here.
const MOST_REQUESTS_IN_A_TURN: usize = 200;

pub enum Approval {
    Given,
    Declined,
    /// The user pressed Ctrl-C at the question.
    Interrupted,
}

/// Whoever approves tool calls.
pub trait Approver {
    fn is_present(&self) -> bool;

    /// Waits for the answer to the question that has just been printed.
    fn ask(&self) -> LocalBoxFuture<'_, Approval>;
}

/// The approver of a headless run.
pub struct Nobody;

impl Approver for Nobody {
    fn is_present(&self) -> bool {
        false
    }

    fn ask(&self) -> LocalBoxFuture<'_, Approval> {
        Box::pin(async { Approval::Declined })
    }
}

/// What one turn works with.
pub struct Turn<'a> {
    pub session: &'a Session,
    pub printer: &'a Printer,
    pub approver: &'a dyn Approver,
    pub cancel: &'a CancellationToken,
}

pub struct Agent {
    /// Made at the first prompt, since it loads the system's certificates.
    model: Option<Model>,
    tools: ToolRunner,
    instructions: String,
    messages: Vec<Json>,
    calls_by_hand: u64,
}

impl Agent {
    pub fn new(
        settings: &Settings,
        mode: ApprovalMode,
        workspace: &Path,
        home: &Home,
    ) -> anyhow::Result<Self> {
        let permissions = Permissions::new(settings, mode, workspace, home.path())?;
        Ok(Self {
            model: None,
            tools: ToolRunner { permissions, workspace: workspace.to_owned() },
            instructions: format!(
                "You are a coding agent. The workspace is {}. Use the tools to look and act, and answer briefly.",
                workspace.display()
            ),
            messages: Vec::new(),
            calls_by_hand: 0,
        })
    }

    pub fn has_endpoint(&self) -> bool {
        Model::endpoint().is_some()
    }

    pub fn forget(&mut self) {
        self.messages.clear();
    }

    /// `/tool NAME JSON`.
    pub async fn call_by_hand(&mut self, turn: &Turn<'_>, typed: &str) -> anyhow::Result<String> {
        let (name, arguments) =
            typed.trim().split_once(char::is_whitespace).unwrap_or((typed.trim(), "{}"));
        ensure!(
            !name.is_empty(),
            r#"give a tool and its arguments, as in /tool read_file {{"file_path": "README.md"}}"#
        );
        self.calls_by_hand += 1;
        let call = ToolUse {
            id: format!("typed_{}", self.calls_by_hand),
            name: name.to_owned(),
            arguments: arguments.to_owned(),
        };
        let report = self.tools.call(turn, &call).await;
        if let Some(limit @ modrail::Error::ToolCallLimit(_)) = report.ends_turn {
            return Err(limit.into());
        }
        ensure!(!report.is_error, report.text);
        Ok(report.text)
    }

    /// Gives the model's last reply.
    pub async fn prompt(&mut self, turn: &Turn<'_>, prompt: &str) -> anyhow::Result<String> {
        let model = match &mut self.model {
            Some(model) => model,
            empty => empty.insert(Model::from_environment()?),
        };
        if self.messages.is_empty() {
            self.messages.push(json!({ "role": "system", "content": self.instructions }));
        }
        self.messages.push(json!({ "role": "user", "content": prompt }));
        for _ in 0..MOST_REQUESTS_IN_A_TURN {
            let request = model
                .reply(&self.messages, tools::definitions(), |text| turn.printer.reply_text(text));
            let reply = turn
                .cancel
                .run_until_cancelled(request)
                .await
                .context(modrail::Error::Cancelled)??;
            self.messages.push(reply.to_message());
            if reply.calls.is_empty() {
                return Ok(reply.text);
            }
            // Every call gets an answer, or the endpoint would refuse the conversation from now on.
            let mut ending = None;
            for call in &reply.calls {
                let text = if ending.is_some() {
                    "Not run: the turn ended first.".to_owned()
                } else {
                    let report = self.tools.call(turn, call).await;
                    ending = report.ends_turn;
                    report.text
                };
                self.messages
                    .push(json!({ "role": "tool", "tool_call_id": call.id, "content": text }));
            }
            ending.map_or(Ok(()), Err)?;
        }
        bail!("the model was still calling tools after {MOST_REQUESTS_IN_A_TURN} requests")
    }
}
