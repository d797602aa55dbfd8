//! An agent's events, as steps of the host layer.

use std::cell::RefCell;
use std::collections::HashMap;

use modrail::home::Home;
use modrail::{
    Begun, CancellationToken, Handling, LogLevel, Mods, Notice, PendingCall, ToolRequest, Turn,
};
use serde_json::json;

use super::agents::Agent;
use super::calls::OpenCall;
use super::event::{Event, Moment, Outcome};
use crate::output;

pub struct AttachedSession {
    pub mods: Mods,
    pub agent: &'static Agent,
    home: Home,
    /// The running turn of each conversation.
    turns: RefCell<HashMap<String, Turn>>,
    /// What the Stop hooks have last had the model go on with. It is no prompt of the user's.
    continuation: RefCell<Option<String>>,
    pub open_calls: RefCell<Vec<OpenCall>>,
}

impl AttachedSession {
    pub fn new(mods: Mods, agent: &'static Agent, home: Home) -> Self {
        Self {
            mods,
            agent,
            home,
            turns: RefCell::default(),
            continuation: RefCell::default(),
            open_calls: RefCell::default(),
        }
    }

    pub fn has_open_calls(&self) -> bool {
        !self.open_calls.borrow().is_empty()
    }

    pub fn turn(&self, event: &Event) -> Option<Turn> {
        self.turns.borrow().get(&event.conversation).cloned()
    }

    pub fn begin_call(&self, event: &Event, request: ToolRequest) -> PendingCall {
        match (&event.subagent, self.turn(event)) {
            (Some(agent), _) => self.mods.call(request.by_child_agent(agent)),
            (None, Some(turn)) => turn.call(request),
            (None, None) => self.mods.call(request),
        }
    }

    fn messages(&self) -> Vec<String> {
        let describe = |notice: Notice| match &notice {
            Notice::Invalidated(_) | Notice::Log { level: LogLevel::Debug, .. } => None,
            // The agent may have tools of which modrail knows nothing.
            Notice::UnknownTool { .. } => None,
            Notice::HookFailed { handling: Handling::Caught, event, .. }
                if !event.starts_with("tool.") =>
            {
                None
            }
            Notice::Status { text, .. } | Notice::Toast { text, .. } if text.is_empty() => None,
            _ => Some(output::inert(&output::with_remedy(&notice, &self.home))),
        };
        std::iter::from_fn(|| self.mods.notices().try_next()).filter_map(describe).collect()
    }

    pub async fn answer(&self, moment: Moment, event: Event) -> anyhow::Result<Outcome> {
        if let Some(model) = &event.model {
            self.mods.set_model(model);
        }
        let mut outcome = match moment {
            Moment::Start | Moment::End => Outcome::default(),
            Moment::Prompt => self.begin_turn(&event).await?,
            Moment::SystemPrompt => match self.turn(&event).filter(|_| event.subagent.is_none()) {
                Some(turn) => {
                    let text = turn.system_prompt(&event.text).await?;
                    Outcome {
                        text: Some(text).filter(|text| *text != event.text),
                        ..Outcome::default()
                    }
                }
                None => Outcome::default(),
            },
            Moment::BeforeTool => self.before_tool(event).await,
            Moment::AfterTool | Moment::ToolFailed => self.after_tool(moment, event).await,
            Moment::Stop => self.end_turn(&event).await?,
            Moment::Interrupt => {
                self.abort_turn(&event.conversation).await;
                Outcome::default()
            }
            Moment::List => {
                let mut tools = self.mods.tools().await?;
                tools.retain(|tool| tool.plugin.is_some());
                Outcome {
                    data: json!({ "tools": tools, "commands": self.mods.commands().await }),
                    ..Outcome::default()
                }
            }
            Moment::RunTool => {
                let request =
                    ToolRequest::new(uuid::Uuid::new_v4(), &event.name, event.input.clone());
                let report = self.begin_call(&event, request).run().await;
                Outcome {
                    text: Some(report.text_with_context()),
                    is_error: report.is_error,
                    ..Outcome::default()
                }
            }
            Moment::RunCommand => {
                let result =
                    self.mods.command(&event.name, &event.text, &CancellationToken::new()).await?;
                Outcome {
                    text: Some(output::inert(&result.text)),
                    data: json!({ "prompt": result.prompt.as_ref().map(modrail::Prompt::text) }),
                    ..Outcome::default()
                }
            }
        };
        outcome.messages.extend(self.messages());
        Ok(outcome)
    }

    async fn begin_turn(&self, event: &Event) -> anyhow::Result<Outcome> {
        if event.subagent.is_some()
            || self.continuation.take().is_some_and(|text| event.text == text)
        {
            return Ok(Outcome::default());
        }
        self.abort_turn(&event.conversation).await;
        let dropped = |reason: String| Outcome {
            messages: vec![output::inert(&reason)],
            ..Outcome::refusing(reason)
        };
        let turn = match self.mods.begin_turn(&event.text).await {
            Ok(Begun::Turn(turn)) => turn,
            Ok(Begun::Dropped(reason)) => return Ok(dropped(reason)),
            Err(error) => return Ok(dropped(error.to_string())),
        };
        let mut outcome = Outcome { context: turn.take_context(), ..Outcome::default() };
        match turn.prompt().split_once(&event.text) {
            Some(("", "")) => {}
            _ if self.agent.can_rewrite_prompt => outcome.text = Some(turn.prompt().to_owned()),
            Some((before, after)) => {
                outcome.context.insert(0, format!("{before}\n{after}").trim().to_owned())
            }
            // What a Mod has taken out must not reach the model.
            None => {
                turn.abort().await;
                let title = self.agent.title;
                return Ok(dropped(format!(
                    "A Mod has changed the prompt, which {title} cannot do. Send this instead:\n{}",
                    turn.prompt()
                )));
            }
        }
        self.turns.borrow_mut().insert(event.conversation.clone(), turn);
        Ok(outcome)
    }

    async fn end_turn(&self, event: &Event) -> anyhow::Result<Outcome> {
        let Some(turn) = self.turn(event).filter(|_| event.subagent.is_none()) else {
            return Ok(Outcome::default());
        };
        self.settle_calls(&event.conversation).await;
        turn.note_answer(&event.text);
        if turn.goes_on().await? {
            let reason = turn.take_context().join("\n\n");
            self.continuation.replace(Some(reason.clone()));
            return Ok(Outcome::refusing(reason));
        }
        self.turns.borrow_mut().remove(&event.conversation);
        Ok(Outcome::default())
    }

    async fn abort_turn(&self, conversation: &str) {
        self.settle_calls(conversation).await;
        let turn = self.turns.borrow_mut().remove(conversation);
        if let Some(turn) = turn {
            turn.abort().await;
        }
    }

    pub async fn end(&self) {
        for turn in self.turns.take().into_values() {
            turn.abort().await;
        }
        self.mods.shutdown().await;
    }
}
