//! What each Mod has registered, and the rules of registering.

use serde::{Deserialize, Serialize};

use crate::catalogue::{Catalogue, EventId};
use crate::failure::Place;
use crate::matcher::Matcher;
use crate::pattern::{Pattern, PatternError};
use crate::profile::Profile;
use crate::tool::ToolAlias;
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
    pub is_core: bool,
    /// Where `on` was called.
    pub place: Option<Place>,
}

impl Hook {
    /// Whether the matcher accepts `event`, unless that depends on a regular expression.
    pub fn decide(&self, event: &Value) -> Option<bool> {
        self.matcher.as_ref().map_or(Some(true), |matcher| matcher.decide(event))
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
    if !profile.rules.has_full_api || profile.catalogue.has_noun_of(hook.pattern.stem()) {
        hook.pattern.check_against(&profile.catalogue)?;
    }
    let earlier = earlier.iter().filter(|other| other.is_core == hook.is_core);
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

/// A Mod as the chain sees it.
#[derive(Debug, Clone, Default)]
pub struct Member {
    /// The plugin's name.
    pub name: String,
    /// Whether its failure refuses the event instead of being skipped.
    pub is_required: bool,
    /// Its part of the chain.
    pub tier: Tier,
    /// Whether its source may read `next.trace`.
    pub reads_trace: bool,
    /// The aliases that its source uses, and not the host's names for the same tools.
    pub aliases: Vec<String>,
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
    cores: Vec<Vec<HookId>>,
    pub(crate) keeps_trace: bool,
}

impl Roster {
    /// Indexes `members`, which are given outermost first.
    pub fn new(members: Vec<Member>, catalogue: &Catalogue) -> Self {
        let mut listeners = vec![Vec::new(); catalogue.rows().count()];
        let mut cores = listeners.clone();
        for (plugin, member) in members.iter().enumerate() {
            for (index, hook) in member.hooks.iter().enumerate() {
                let lists = if hook.is_core { &mut cores } else { &mut listeners };
                let selected =
                    catalogue.rows().filter(|(_, row)| row.is_selected_by(&hook.pattern));
                selected.for_each(|(event, _)| lists[event.0].push(HookId { plugin, index }));
            }
        }
        let keeps_trace = members.iter().any(|member| member.reads_trace);
        Self { members, listeners, cores, keeps_trace }
    }

    /// The alias under which a hook sees an event: as its matcher names the tool, or else its Mod.
    pub(crate) fn alias_for<'a>(
        &self,
        id: HookId,
        event: &Value,
        profile: &'a Profile,
    ) -> Option<&'a ToolAlias> {
        let (key, tool) = ToolAlias::tool_of(event).filter(|_| !profile.tool_aliases.is_empty())?;
        let alias = profile.alias_of(tool)?;
        let named = self.hook(id).matcher.as_ref().and_then(|matcher| matcher.field(key));
        let is_used =
            match named.map(|named| [tool, &alias.name].map(|name| named.might_match_text(name))) {
                Some([is_native, is_alias]) if is_native != is_alias => is_alias,
                _ => self.members[id.plugin].aliases.contains(&alias.name),
            };
        is_used.then_some(alias)
    }

    /// Whether a hook's matcher accepts an event as that hook sees it. See [`Hook::decide`].
    pub fn decide(&self, id: HookId, event: &Value, profile: &Profile) -> Option<bool> {
        match self.alias_for(id, event, profile) {
            Some(alias) => self.hook(id).decide(&alias.show(event)),
            None => self.hook(id).decide(event),
        }
    }

    /// The registrations that may be the end of an event's chain.
    pub fn cores(&self, event: EventId) -> &[HookId] {
        self.cores.get(event.0).map_or(&[], Vec::as_slice)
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
        let mut hooks = self.listeners(event).iter().chain(self.cores(event));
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
