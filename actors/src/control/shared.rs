//! What a session's handle and its actors both read, without a message.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use modrail_bus::catalogue::EventId;
use modrail_bus::chain::ConversationId;
use modrail_bus::commands::CommandTable;
use modrail_bus::hooks::Roster;
use modrail_bus::profile::Profile;
use modrail_bus::{ModIndex, Value};
use modrail_compiler::PlannedMod;
use parking_lot::RwLock;

use super::backlog::Backlog;
use super::services::Services;
use crate::error::Error;
use crate::link::{Clock, Setup, SharedPulse, TrialNews};
use crate::notice::{Notice, Notices};
use crate::tool::ModTool;

/// The events that the engine raises itself.
pub struct Events {
    pub session_start: EventId,
    pub session_end: EventId,
    pub command_run: EventId,
    pub tool_call: EventId,
    pub tool_check: EventId,
}

/// What the host brings to a session.
pub struct HostSide {
    pub commands: CommandTable,
    pub max_tool_calls: Option<u64>,
    pub notices: Notices,
    pub services: Services,
    pub trial_news: Option<crossbeam_channel::Sender<TrialNews>>,
}

impl Default for HostSide {
    fn default() -> Self {
        let commands = CommandTable::new(Vec::new(), Vec::new(), 0);
        Self {
            commands,
            max_tool_calls: None,
            notices: Notices::default(),
            services: Services::default(),
            trial_news: None,
        }
    }
}

pub struct Shared {
    pub id: String,
    pub mods: Vec<PlannedMod>,
    pub backlog: Backlog,
    pub tools: RwLock<Vec<ModTool>>,
    pub services: Services,
    pub trial_news: Option<crossbeam_channel::Sender<TrialNews>>,
    pub profile: Profile,
    pub events: Events,
    pub names: Vec<String>,
    pub pulse: SharedPulse,
    pub clock: Clock,
    pub notices: Notices,
    pub roster: RwLock<Roster>,
    pub commands: RwLock<CommandTable>,
    /// Counts the messages of conversations, so that a quiet session can be recognised.
    pub traffic: AtomicU64,
    /// Whether `session.start` is over.
    pub has_started: AtomicBool,
    conversations: AtomicU32,
    max_tool_calls: u64,
    tool_calls: AtomicU64,
    ended: OnceLock<Error>,
}

impl Shared {
    pub fn new(setup: &Setup, pulse: SharedPulse, host: HostSide) -> Result<Self, Error> {
        let HostSide { commands, max_tool_calls, notices, services, trial_news } = host;
        let find = |name| {
            setup
                .profile
                .catalogue
                .find(name)
                .ok_or_else(|| Error::Internal(format!("the profile lacks {name}")))
        };
        Ok(Self {
            id: uuid::Uuid::new_v4().to_string(),
            mods: setup.mods.clone(),
            backlog: Backlog::default(),
            tools: RwLock::default(),
            services,
            trial_news,
            profile: setup.profile.clone(),
            events: Events {
                session_start: find("session.start")?,
                session_end: find("session.end")?,
                command_run: find("command.run")?,
                tool_call: find("tool.call")?,
                tool_check: find("tool.check")?,
            },
            names: setup.mods.iter().map(|planned| planned.name().to_owned()).collect(),
            clock: Clock::new(setup.has_manual_clock, &pulse),
            pulse,
            notices,
            roster: RwLock::default(),
            commands: RwLock::new(commands),
            traffic: AtomicU64::new(0),
            has_started: AtomicBool::new(false),
            conversations: AtomicU32::new(0),
            max_tool_calls: max_tool_calls.unwrap_or(u64::MAX),
            tool_calls: AtomicU64::new(0),
            ended: OnceLock::new(),
        })
    }

    /// Whether some hook might run for an event, under the tool's own name or its alias.
    pub fn can_hear(&self, event: EventId, input: &Value) -> bool {
        let roster = self.roster.read();
        let alias = || self.profile.alias_in(event, input);
        roster.can_hear(event, input)
            || alias().is_some_and(|alias| roster.can_hear(event, &alias.show(input)))
    }

    /// The same, for an event of which only the tool is known.
    pub fn can_hear_tool(&self, event: EventId, tool: &str) -> bool {
        let roster = self.roster.read();
        let hears = |name| roster.can_hear_text(event, "tool", name);
        hears(tool) || self.profile.alias_of(tool).is_some_and(|alias| hears(&alias.name))
    }

    /// A host reads `tool.list` and `command.list` once start-up is over, and is told of later changes.
    pub fn note_changed(&self, list: &str) {
        if self.has_started.load(Relaxed) {
            self.notices.push(Notice::Invalidated(list.to_owned()));
        }
    }

    pub fn new_conversation(&self) -> ConversationId {
        ConversationId::of_host(self.conversations.fetch_add(1, Relaxed))
    }

    pub fn name(&self, plugin: ModIndex) -> Option<String> {
        self.names.get(plugin).cloned()
    }

    pub fn running_mod(&self) -> Option<String> {
        self.pulse.running().and_then(|(plugin, _)| self.name(plugin))
    }

    pub fn check_input(&self, event: EventId, input: &Value) -> Result<(), Error> {
        self.profile.check_input(event, input).map_err(|reason| self.bad_input(event, reason))
    }

    pub fn bad_input(&self, event: EventId, reason: String) -> Error {
        Error::BadInput { event: self.profile.catalogue[event].name.clone(), reason }
    }

    /// Counts one tool call against the session's limit.
    pub fn count_tool_call(&self) -> Result<(), Error> {
        let counted = self
            .tool_calls
            .fetch_update(Relaxed, Relaxed, |made| (made < self.max_tool_calls).then(|| made + 1));
        counted.map(drop).map_err(Error::ToolCallLimit)
    }

    pub fn tool_calls(&self) -> u64 {
        self.tool_calls.load(Relaxed)
    }

    /// The first reason stands.
    pub fn end(&self, error: Error) -> &Error {
        self.pulse.close();
        self.services.end();
        self.backlog.remove(usize::MAX);
        let error = self.ended.get_or_init(|| error);
        // A start that fails may be tried again without an optional Mod, with the same queue.
        if !self.roster.read().members().is_empty() || self.names.is_empty() {
            self.notices.close();
        }
        error
    }

    pub fn ended(&self) -> Option<&Error> {
        self.ended.get()
    }

    /// The error for a caller whose reply channel was dropped.
    pub fn end_error(&self) -> Error {
        self.ended().cloned().unwrap_or(Error::Closed)
    }
}
