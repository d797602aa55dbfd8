//! What a session's handle and its actors both read, without a message.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use modrail_bus::catalogue::EventId;
use modrail_bus::chain::ConversationId;
use modrail_bus::commands::CommandTable;
use modrail_bus::hooks::Roster;
use modrail_bus::profile::{Profile, ProfileChecks};
use modrail_bus::tool::Translation;
use modrail_bus::{ModIndex, Value};
use modrail_compiler::PlannedMod;
use modrail_realm::{Clock, SharedStatus};
use parking_lot::RwLock;

use super::backlog::Backlog;
use super::registry::Registered;
use super::services::Services;
use crate::error::Error;
use crate::link::{AuthoringReport, Setup};
use crate::notice_queue::NoticeQueue;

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
    pub notices: NoticeQueue,
    pub services: Services,
    pub authoring_reports: Option<crossbeam_channel::Sender<AuthoringReport>>,
}

impl Default for HostSide {
    fn default() -> Self {
        let commands = CommandTable::new(Vec::new(), Vec::new(), 0);
        Self {
            commands,
            max_tool_calls: None,
            notices: NoticeQueue::default(),
            services: Services::default(),
            authoring_reports: None,
        }
    }
}

pub struct SessionShared {
    pub id: String,
    pub mods: Vec<PlannedMod>,
    pub backlog: Backlog,
    pub services: Services,
    pub authoring_reports: Option<crossbeam_channel::Sender<AuthoringReport>>,
    pub profile: Profile,
    pub events: Events,
    pub names: Vec<String>,
    pub status: SharedStatus,
    pub clock: Clock,
    pub notices: NoticeQueue,
    pub roster: RwLock<Roster>,
    /// For each Mod, the methods of `$` that its source calls.
    pub calls: RwLock<Vec<Vec<String>>>,
    pub spin: Duration,
    /// Counts the messages of conversations, so that a quiet session can be recognised.
    pub traffic: AtomicU64,
    registered: RwLock<Arc<Registered>>,
    conversations: AtomicU32,
    max_tool_calls: u64,
    tool_calls: AtomicU64,
    ended: OnceLock<Error>,
}

impl SessionShared {
    pub fn new(setup: &Setup, status: SharedStatus, host: HostSide) -> Result<Self, Error> {
        let HostSide { max_tool_calls, notices, services, authoring_reports, .. } = host;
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
            services,
            authoring_reports,
            profile: setup.profile.clone(),
            events: Events {
                session_start: find("session.start")?,
                session_end: find("session.end")?,
                command_run: find("command.run")?,
                tool_call: find("tool.call")?,
                tool_check: find("tool.check")?,
            },
            names: setup.mods.iter().map(|planned| planned.name().to_owned()).collect(),
            clock: Clock::new(setup.has_manual_clock, &status),
            status,
            notices,
            roster: RwLock::default(),
            calls: RwLock::new(vec![Vec::new(); setup.mods.len()]),
            spin: setup.spin,
            traffic: AtomicU64::new(0),
            registered: RwLock::default(),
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

    /// The Mods' commands and tools.
    pub fn registered(&self) -> Arc<Registered> {
        Arc::clone(&self.registered.read())
    }

    /// Only the registry calls this.
    pub(super) fn publish(&self, registered: Registered) {
        *self.registered.write() = Arc::new(registered);
    }

    pub fn new_conversation(&self) -> ConversationId {
        ConversationId::of_host(self.conversations.fetch_add(1, Relaxed))
    }

    pub fn name(&self, plugin: ModIndex) -> Option<String> {
        self.names.get(plugin).cloned()
    }

    pub fn running_mod(&self) -> Option<String> {
        self.status.running().and_then(|(plugin, _)| self.name(plugin))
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
            .try_update(Relaxed, Relaxed, |made| (made < self.max_tool_calls).then(|| made + 1));
        counted.map(drop).map_err(Error::ToolCallLimit)
    }

    pub fn tool_calls(&self) -> u64 {
        self.tool_calls.load(Relaxed)
    }

    /// The first reason stands.
    pub fn end(&self, error: Error) -> &Error {
        self.status.close();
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
