//! What a host raises and serves, as data.

use serde::{Deserialize, Serialize};

/// One thing that a host does for Mods. A hook or a call that needs another is named at the start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Capability {
    /// Its tool calls go through the Mods.
    ToolCalls,
    /// It offers the Mods' tools to its model.
    ModTools,
    /// It runs the Mods' commands.
    Commands,
    /// It begins and ends turns.
    Turns,
    /// The Mods compose its system prompt.
    SystemPrompt,
    /// The Mods describe and withhold its tools.
    ToolDescriptions,
    /// It reports each request to its model.
    ModelSteps,
    /// It sends the model the conversation that the host layer keeps.
    Conversation,
    /// It takes the prompts and commands that Mods submit.
    QueuedPrompts,
    /// Its agent asks the model for Mods, and for a summary.
    Model,
    /// Its agent runs a tool for a Mod.
    RunsTools,
    /// It has the `Agent` tool.
    Subagents,
    /// It draws the band above the prompt, and panes.
    Drawing,
    /// It draws the rows of its transcript, and has a person at a line of input.
    Terminal,
}

/// What becomes of a Mod with a hook that the host never raises.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum UnsupportedEvents {
    /// It loads, and one notice names what is inactive.
    #[default]
    Report,
    /// The session does not start.
    Reject,
    /// It loads. This is for a host that raises events by hand, so that nobody can tell.
    Ignore,
}

impl Capability {
    /// Every capability.
    pub const ALL: [Self; 14] = [
        Self::ToolCalls,
        Self::ModTools,
        Self::Commands,
        Self::Turns,
        Self::SystemPrompt,
        Self::ToolDescriptions,
        Self::ModelSteps,
        Self::Conversation,
        Self::QueuedPrompts,
        Self::Model,
        Self::RunsTools,
        Self::Subagents,
        Self::Drawing,
        Self::Terminal,
    ];

    /// Those of a host that takes each turn through [`Turn`](crate::Turn).
    pub const OF_AGENT_LOOP: [Self; 8] = [
        Self::ToolCalls,
        Self::ModTools,
        Self::Commands,
        Self::Turns,
        Self::SystemPrompt,
        Self::ToolDescriptions,
        Self::ModelSteps,
        Self::Conversation,
    ];

    /// The events of every host.
    pub const ALWAYS_RAISED: [&str; 6] = [
        "session.start",
        "session.end",
        "classic.SessionStart",
        "classic.SessionEnd",
        "plugin.register",
        "engine.create",
    ];

    /// The events that it raises, the methods that it serves, and the sites that it draws.
    fn lists(self) -> [&'static str; 3] {
        match self {
            Self::ToolCalls => [
                "tool.call tool.check tool.run tool.offer session.append classic.PreToolUse \
                 classic.PermissionRequest classic.PostToolUse classic.PostToolUseFailure",
                "",
                "",
            ],
            Self::ModTools => ["", "tool.register", ""],
            Self::Commands => [
                "command.run command.describe skill.prompt classic.UserPromptExpansion",
                "command.register",
                "",
            ],
            Self::Turns => [
                "prompt.submit prompt.context session.append turn.start turn.complete \
                 session.measure classic.UserPromptSubmit classic.Stop classic.StopFailure",
                "session.append session.messages session.turns session.usage turn.abort",
                "",
            ],
            Self::SystemPrompt => ["prompt.section prompt.compose", "prompt.compose", ""],
            Self::ToolDescriptions => ["tool.describe tool.offer", "", ""],
            Self::ModelSteps => ["turn.step classic.PostToolBatch", "", ""],
            Self::Conversation => ["classic.InstructionsLoaded", "", ""],
            Self::QueuedPrompts => ["", "prompt.submit", ""],
            Self::Model => [
                "session.compact classic.PreCompact classic.PostCompact",
                "model.complete model.classify model.fork session.compact",
                "",
            ],
            Self::RunsTools => ["", "tool.call tool.check", ""],
            Self::Subagents => [
                "agent.spawn agent.offer classic.SubagentStart classic.SubagentStop",
                "agent.spawn agent.register agent.dispose agent.list",
                "",
            ],
            Self::Drawing => [
                "ui.render ui.press ui.input ui.select",
                "ui.open ui.close ui.panes",
                "AbovePrompt Pane",
            ],
            Self::Terminal => [
                "",
                "ui.ask ui.copy prompt.fill prompt.read prompt.suggest",
                "UserMessage AssistantMessage ToolUse ToolResult CommandOutput TurnDuration Spinner",
            ],
        }
    }

    /// The events that a host with it raises.
    pub fn raises(self) -> impl Iterator<Item = &'static str> {
        self.lists()[0].split_whitespace()
    }

    /// The methods of `$` that only a host with it serves.
    pub fn serves(self) -> impl Iterator<Item = &'static str> {
        self.lists()[1].split_whitespace()
    }

    /// The components for which a host with it raises `ui.render`.
    pub fn draws(self) -> impl Iterator<Item = &'static str> {
        self.lists()[2].split_whitespace()
    }
}
