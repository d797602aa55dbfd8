//! A profile is one value: the events that exist, and the limits that apply.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Value;
use crate::catalogue::{Catalogue, EventId, Kind};
use crate::tool::{ToolAlias, Translation};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// What Mods may use, and how much of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// The name that messages use.
    pub name: String,
    /// The events.
    pub catalogue: Catalogue,
    /// The limits.
    pub limits: Limits,
    /// The rules on which profiles differ.
    pub rules: Rules,
    /// Second names for the host's tools.
    pub tool_aliases: Vec<ToolAlias>,
}

impl Profile {
    /// The specification to the letter, and the least authority that a host can give.
    pub fn core() -> Self {
        Self {
            name: "core".to_owned(),
            catalogue: Catalogue::core(),
            tool_aliases: Vec::new(),
            limits: Limits::default(),
            rules: Rules {
                tool_lane: ToolLane::AllCalls,
                hears_child_agents: false,
                root_limit_counts_host_time: true,
                withholds_unseen_results: false,
                honours_result_text: false,
                ask_needs_person: false,
                has_standard_tools: false,
                calls_outlive_hooks: false,
                registers_late: false,
                restores_pinned_fields: false,
                freezes_answers: true,
                hooks_can_skip_ahead: false,
                completes_arguments: false,
                has_web_globals: false,
                has_jsx: false,
                has_runtime_modules: false,
                allows_sensitive_options: false,
            },
        }
    }

    /// The whole declared API, which published Mods are written to.
    pub fn full() -> Self {
        let source = SourceLimits { file: MIB, files: 1024, total: 8 * MIB };
        Self {
            name: "full".to_owned(),
            catalogue: Catalogue::full(),
            tool_aliases: Vec::new(),
            limits: Limits {
                commands: 512,
                // Room for 4 MiB of text, or of bytes in Base64, and the fields around them.
                payload: 6 * MIB,
                stack: 3 * MIB,
                source,
                ..Limits::default()
            },
            rules: Rules {
                tool_lane: ToolLane::Hooks,
                hears_child_agents: true,
                root_limit_counts_host_time: false,
                withholds_unseen_results: true,
                honours_result_text: true,
                ask_needs_person: true,
                has_standard_tools: true,
                calls_outlive_hooks: true,
                registers_late: true,
                restores_pinned_fields: true,
                freezes_answers: false,
                hooks_can_skip_ahead: true,
                completes_arguments: true,
                has_web_globals: true,
                has_jsx: true,
                has_runtime_modules: true,
                allows_sensitive_options: true,
            },
        }
    }
}

/// What the engine asks of a profile. The `modrail` crate does not export it.
pub trait ProfileChecks {
    /// The alias of one of the host's tools.
    fn alias_of(&self, tool: &str) -> Option<&ToolAlias>;

    /// The alias of the tool that an event is about.
    fn alias_in(&self, event: EventId, input: &Value) -> Option<&ToolAlias>;

    /// Checks an event against its row and the limits.
    fn check_input(&self, event: EventId, input: &Value) -> Result<(), String>;

    /// Checks a chunk against its row and the limits.
    fn check_chunk(&self, event: EventId, chunk: &Value) -> Result<(), String>;

    /// Checks an answer against its row and the limits.
    fn check_answer(&self, event: EventId, answer: &Value) -> Result<(), String>;
}

impl ProfileChecks for Profile {
    fn alias_of(&self, tool: &str) -> Option<&ToolAlias> {
        self.tool_aliases.iter().find(|alias| alias.native == tool)
    }

    fn alias_in(&self, event: EventId, input: &Value) -> Option<&ToolAlias> {
        if self.tool_aliases.is_empty() || !self.catalogue[event].is_about_tool {
            return None;
        }
        self.alias_of(ToolAlias::tool_of(input)?.1)
    }

    fn check_input(&self, event: EventId, input: &Value) -> Result<(), String> {
        let (row, limits) = (&self.catalogue[event], &self.limits);
        limits.check_payload(input.weight())?;
        let text = input.get("text").as_str().filter(|_| row.kind == Kind::Notification);
        if text.is_some_and(|text| text.encode_utf16().nth(limits.log_length).is_some()) {
            return Err(format!("its text is longer than {} characters", limits.log_length));
        }
        if row.kind == Kind::Notification && input.weight() > 8 * limits.log_length {
            return Err(format!("it is larger than {}", Size(8 * limits.log_length)));
        }
        row.input.check(input)
    }

    fn check_chunk(&self, event: EventId, chunk: &Value) -> Result<(), String> {
        let row = &self.catalogue[event];
        let fits = row
            .chunk
            .as_ref()
            .map_or(Err("it does not stream".to_owned()), |shape| shape.check(chunk));
        let checked = fits.and_then(|()| self.limits.check_payload(chunk.weight()));
        checked.map_err(|why| format!("invalid chunk of {}: {why}", row.name))
    }

    fn check_answer(&self, event: EventId, answer: &Value) -> Result<(), String> {
        let row = &self.catalogue[event];
        // A tool's `text` repeats its `result`. Counting both would halve what a Mod can redact.
        let repeated = if row.gives_tool_result { answer.get("text").weight() } else { 0 };
        self.limits.check_payload(answer.weight().saturating_sub(repeated).max(repeated))?;
        row.answer.check(answer)?;
        row.answer_rule.map_or(Ok(()), |rule| rule.check(answer))
    }
}

/// The rules on which profiles differ. A host may change each.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rules {
    /// Which tool calls of one agent wait for each other.
    pub tool_lane: ToolLane,
    /// Whether hooks hear the tool calls of child agents.
    pub hears_child_agents: bool,
    /// Whether running a tool and waiting for approval count towards [`Limits::root`].
    pub root_limit_counts_host_time: bool,
    /// Whether the model is kept from a tool's result that is too large to show to its hooks.
    pub withholds_unseen_results: bool,
    /// Whether a hook's change to the `text` of a tool's answer counts, as one to `result` does.
    pub honours_result_text: bool,
    /// Whether a Mod's `ask` can be approved only by a person, and not by an approval mode.
    pub ask_needs_person: bool,
    /// Whether hooks get Claude Code's names, arguments and results for the tools that are mapped
    /// onto those, and plain text for an error.
    pub has_standard_tools: bool,
    /// Whether `$` works after its hook has ended. A hook then also runs again for the events that
    /// others cause while it waits, where otherwise its catch would hear of a re-entry.
    pub calls_outlive_hooks: bool,
    /// Whether commands can be registered at any time, and hooks while `session.start` runs.
    pub registers_late: bool,
    /// Whether pinned fields that a hook leaves out of `next(e)` are put back.
    pub restores_pinned_fields: bool,
    /// Whether the answers of `next` and `$` are frozen.
    pub freezes_answers: bool,
    /// Whether `next` has `to`, which goes past tiers, and `trace`.
    pub hooks_can_skip_ahead: bool,
    /// Whether the methods of `$` take their declared arguments, and `$.plugin` exists. Otherwise a
    /// method takes its event.
    pub completes_arguments: bool,
    /// Whether Mods get timers, `console`, `URL`, `Intl` and the like, and lose `eval`.
    pub has_web_globals: bool,
    /// Whether `.jsx` and `.tsx` files compile.
    pub has_jsx: bool,
    /// Whether values can be imported from `claude-code`.
    pub has_runtime_modules: bool,
    /// Whether a manifest can mark an option as `sensitive`.
    pub allows_sensitive_options: bool,
}

/// Which tool calls of one agent wait for each other. Attempts of one call always do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToolLane {
    /// All of them, once any Mod hooks a tool event.
    AllCalls,
    /// Those that a hook can hear.
    HeardCalls,
    /// None: calls overlap as the host makes them.
    Overlap,
    /// Only their hooks take turns. No call waits for another's tool or approval.
    Hooks,
}

/// Every limit, with the specification's numbers as defaults. Sizes are in bytes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// A plugin's own time in one layer.
    pub layer: Duration,
    /// The own time that a layer's catches share, and that of a layer that is re-entered.
    pub catch: Duration,
    /// How long guest code may run without returning to the engine.
    pub slice: Duration,
    /// The computing that a Mod can do at a stretch outside any dispatch. It regains a tenth of
    /// the time that passes.
    pub background: Duration,
    /// One root dispatch.
    pub root: Duration,
    /// How long the hooks of a tool call may sleep, compute or idle while another call waits for
    /// its turn. They may be waiting for that call, so it then goes on beside them.
    pub turn: Duration,
    /// Starting the worker, compiling, registering and `session.start`, together.
    pub start_up: Duration,
    /// All `session.end` work.
    pub session_end: Duration,
    /// How long a worker has to acknowledge a cancellation.
    pub cancel_grace: Duration,
    /// Mods in a session.
    pub mods: usize,
    /// Registered commands in a session.
    pub commands: usize,
    /// Registrations of one plugin.
    pub registrations: usize,
    /// Event chains of one root dispatch, itself included.
    pub chains: usize,
    /// Calls of `next` and `$` that one Mod has pending.
    pub pending_calls: usize,
    /// Native attempts of one tool call.
    pub attempts: usize,
    /// Attempts of one tool call that are waiting or running.
    pub outstanding_attempts: usize,
    /// One event or answer, as JSON.
    pub payload: usize,
    /// The UTF-16 characters of one log.
    pub log_length: usize,
    /// The heap of one Mod.
    pub memory: usize,
    /// What one plugin keeps in `$.state`.
    pub state: usize,
    /// The stack of one Mod.
    pub stack: usize,
    /// What the compiler reads of one plugin.
    pub source: SourceLimits,
}

/// What the compiler reads of one plugin.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceLimits {
    /// The bytes of one file.
    pub file: usize,
    /// The files of a module graph.
    pub files: usize,
    /// The bytes of a module graph, before and after compiling.
    pub total: usize,
}

impl Limits {
    /// Refuses a value of this weight if it is past [`Self::payload`].
    pub(crate) fn check_payload(&self, weight: usize) -> Result<(), String> {
        if weight > self.payload {
            return Err(format!("it is larger than the payload limit of {}", Size(self.payload)));
        }
        Ok(())
    }
}

/// What the engine derives from the limits. The `modrail` crate does not export it.
pub trait LimitChecks {
    /// The weight past which no value can be valid, so that reading it can stop.
    fn heaviest_value(&self) -> usize;
}

impl LimitChecks for Limits {
    fn heaviest_value(&self) -> usize {
        self.payload.saturating_mul(2)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            layer: Duration::from_secs(10),
            catch: Duration::from_secs(1),
            slice: Duration::from_secs(10),
            background: Duration::from_secs(1),
            root: Duration::from_secs(60),
            turn: Duration::from_secs(1),
            start_up: Duration::from_secs(60),
            session_end: Duration::from_millis(1500),
            cancel_grace: Duration::from_millis(250),
            mods: 32,
            commands: 64,
            registrations: 128,
            chains: 4096,
            pending_calls: 4096,
            attempts: 64,
            outstanding_attempts: 32,
            payload: 256 * KIB,
            log_length: 10_000,
            memory: 64 * MIB,
            state: 8 * MIB,
            stack: MIB,
            source: SourceLimits { file: 256 * KIB, files: 64, total: MIB },
        }
    }
}

/// A number of bytes, shown as a person would say it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size(pub usize);

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            bytes if bytes.is_multiple_of(MIB) => write!(f, "{} MiB", bytes / MIB),
            bytes if bytes.is_multiple_of(KIB) => write!(f, "{} KiB", bytes / KIB),
            bytes => write!(f, "{bytes} bytes"),
        }
    }
}
