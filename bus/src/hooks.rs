//! What each Mod has registered, and the rules of registering.

use serde::{Deserialize, Serialize};

use crate::catalogue::{Catalogue, CatalogueLookup, EventId, RowChecks};
use crate::failure::Place;
use crate::matcher::Matcher;
use crate::pattern::{Pattern, PatternError};
use crate::profile::Profile;
use crate::tool::{ToolAlias, Translation};
use crate::{ModIndex, Value};

/// A part of the chain, outermost first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tier {
    /// An operator's plugins that come before the user's.
    Prepend,
    /// The user's own.
    #[default]
    User,
    /// An operator's plugins that come after the user's.
    Append,
    /// The host's own.
    Builtin,
    /// The end of the chain. No plugin is in it.
    Core,
}

impl Tier {
    const ALL: [Self; 5] = [Self::Prepend, Self::User, Self::Append, Self::Builtin, Self::Core];

    /// What Mods call it.
    pub fn name(self) -> &'static str {
        ["prepend", "user", "append", "builtin", "core"][self as usize]
    }

    /// The tier that Mods call `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tier| tier.name() == name)
    }
}

/// One call of `on`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hook {
    /// The events that it selects.
    pub pattern: Pattern,
    /// What narrows them.
    pub matcher: Option<Matcher>,
    /// Whether it has a `.catch`.
    pub has_catch: bool,
    /// Whether it is the end of its event's chain, as a noun's method or a button's handler is.
    pub is_chain_end: bool,
    /// Where `on` was called.
    pub place: Option<Place>,
}

impl Hook {
    /// Whether the matcher accepts `event`, unless that depends on a regular expression.
    pub fn decide(&self, event: &Value) -> Option<bool> {
        self.matcher.as_ref().map_or(Some(true), |matcher| matcher.decide(event))
    }

    /// What its matcher demands of a tool's name, if anything.
    pub fn tool_matcher(&self) -> Option<&Matcher> {
        let matcher = self.matcher.as_ref()?;
        matcher.field("tool").or(matcher.field("tool_name"))
    }

    /// Whether it selects an event that is about a tool.
    pub fn hears_tools(&self, catalogue: &Catalogue) -> bool {
        let mut rows = catalogue.rows();
        !self.is_chain_end
            && rows.any(|(_, row)| row.is_about_tool && row.is_selected_by(&self.pattern))
    }
}

/// Why `on` threw.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RegistrationError {
    /// The pattern is not valid.
    #[error(transparent)]
    Pattern(#[from] PatternError),
    /// An exact event already has a hook without a matcher.
    #[error("`{0}` already has a hook without a matcher; merge the two, or give one a matcher")]
    SecondBareHook(Pattern),
    /// A wildcard or negation is already registered.
    #[error("`{0}` is already registered, and a wildcard or negation can be registered only once")]
    SecondWildcard(Pattern),
    /// The plugin has all the registrations that it may have.
    #[error("a plugin can have at most {0} registrations")]
    TooMany(usize),
}

/// Whether a plugin that has `earlier` may register `hook`.
pub fn admit(earlier: &[Hook], hook: &Hook, profile: &Profile) -> Result<(), RegistrationError> {
    // Another Mod may yet provide a noun that the profile lacks.
    let catalogue = &profile.catalogue;
    if catalogue.has_noun_of(hook.pattern.stem()) || !catalogue.takes_provided_nouns() {
        hook.pattern.check_against(&profile.catalogue)?;
    }
    let earlier = earlier.iter().filter(|other| other.is_chain_end == hook.is_chain_end);
    if earlier.clone().count() >= profile.limits.registrations {
        return Err(RegistrationError::TooMany(profile.limits.registrations));
    }
    let mut twins = earlier.filter(|other| other.pattern == hook.pattern);
    match hook.pattern.exact() {
        None if twins.next().is_some() => {
            Err(RegistrationError::SecondWildcard(hook.pattern.clone()))
        }
        Some(_) if hook.matcher.is_none() && twins.any(|twin| twin.matcher.is_none()) => {
            Err(RegistrationError::SecondBareHook(hook.pattern.clone()))
        }
        _ => Ok(()),
    }
}

/// A vocabulary of tools: their names, arguments and results.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolNames {
    /// Claude Code's.
    #[default]
    Claude,
    /// The host's own.
    Host,
}

impl ToolNames {
    fn other(self) -> Self {
        match self {
            Self::Claude => Self::Host,
            Self::Host => Self::Claude,
        }
    }
}

/// A form of an event that a hook's matcher may accept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Form {
    /// The vocabulary in which the hook would get it.
    pub tool_names: ToolNames,
    /// Whether that depends on a regular expression, which only the Mod's realm can test.
    pub must_match: bool,
}

/// The forms in which an event is offered to a hook. It gets the first that its matcher accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Forms {
    /// The one to try first.
    pub first: Form,
    /// The one to try if a regular expression turns the first down.
    pub second: Option<Form>,
}

/// A Mod as the chain sees it.
#[derive(Debug, Clone, Default)]
pub struct Member {
    /// The plugin's name.
    pub name: String,
    /// Whether its failure refuses any event, instead of being skipped.
    pub is_required: bool,
    /// Whether its failure is skipped even on a gate.
    pub is_optional: bool,
    /// Its part of the chain.
    pub tier: Tier,
    /// Whether its source may read `next.trace`.
    pub reads_trace: bool,
    /// The names under which it knows the host's tools.
    pub tool_names: ToolNames,
    /// Its registrations, in order.
    pub hooks: Vec<Hook>,
}

/// A registration's address: its Mod, and its place among that Mod's hooks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct HookId {
    /// The Mod.
    pub plugin: ModIndex,
    /// The place.
    pub index: usize,
}

/// Who listens to what, in chain order.
#[derive(Debug, Default)]
pub struct Roster {
    members: Vec<Member>,
    listeners: Vec<Vec<HookId>>,
    chain_ends: Vec<Vec<HookId>>,
    pub(crate) keeps_trace: bool,
}

impl Roster {
    /// Indexes `members`, which are given outermost first.
    pub fn new(members: Vec<Member>, catalogue: &Catalogue) -> Self {
        let mut listeners = vec![Vec::new(); catalogue.rows().count()];
        let mut chain_ends = listeners.clone();
        for (plugin, member) in members.iter().enumerate() {
            for (index, hook) in member.hooks.iter().enumerate() {
                let lists = if hook.is_chain_end { &mut chain_ends } else { &mut listeners };
                let selected =
                    catalogue.rows().filter(|(_, row)| row.is_selected_by(&hook.pattern));
                selected.for_each(|(event, _)| lists[event.0].push(HookId { plugin, index }));
            }
        }
        let keeps_trace = members.iter().any(|member| member.reads_trace);
        Self { members, listeners, chain_ends, keeps_trace }
    }

    /// How a hook may hear an event: in its Mod's vocabulary, or else in the other one. `alias` is
    /// that of the tool which the event is about.
    pub fn forms(&self, id: HookId, event: &Value, alias: Option<&ToolAlias>) -> Option<Forms> {
        let hook = self.hook(id);
        let form = |tool_names| {
            let decision = match (alias, &hook.matcher) {
                (Some(alias), Some(_)) if alias.vocabulary() == tool_names => {
                    hook.decide(&alias.show(event))
                }
                _ => hook.decide(event),
            };
            (decision != Some(false)).then_some(Form { tool_names, must_match: decision.is_none() })
        };
        let own = self.members[id.plugin].tool_names;
        let other = || alias.and_then(|_| form(own.other()));
        match form(own) {
            Some(first) => Some(Forms { first, second: first.must_match.then(other).flatten() }),
            None => other().map(|first| Forms { first, second: None }),
        }
    }

    /// The registrations that may be the end of an event's chain.
    pub fn chain_ends(&self, event: EventId) -> &[HookId] {
        self.chain_ends.get(event.0).map_or(&[], Vec::as_slice)
    }

    /// The Mods, outermost first.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The registration at an address.
    pub fn hook(&self, id: HookId) -> &Hook {
        &self.members[id.plugin].hooks[id.index]
    }

    /// The registrations whose pattern selects `event`, in chain order.
    pub fn listeners(&self, event: EventId) -> &[HookId] {
        self.listeners.get(event.0).map_or(&[], Vec::as_slice)
    }

    /// Whether some hook might run for this event.
    pub fn can_hear(&self, event: EventId, input: &Value) -> bool {
        let mut hooks = self.listeners(event).iter().chain(self.chain_ends(event));
        hooks.any(|id| self.hook(*id).decide(input) != Some(false))
    }

    /// Whether some hook might run for an event of which only the string at `key` is known.
    pub fn can_hear_text(&self, event: EventId, key: &str, text: &str) -> bool {
        self.listeners(event).iter().any(|id| {
            self.hook(*id)
                .matcher
                .as_ref()
                .and_then(|matcher| matcher.field(key))
                .is_none_or(|part| part.might_match_text(text))
        })
    }
}
