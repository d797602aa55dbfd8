//! What each Mod has registered, and the rules of registering.

use serde::{Deserialize, Serialize};

use crate::catalogue::{Catalogue, EventId};
use crate::failure::Place;
use crate::matcher::Matcher;
use crate::pattern::{Pattern, PatternError};
use crate::profile::Profile;
use crate::{ModIndex, Value};

/// One call of `on`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hook {
    /// The events that it selects.
    pub pattern: Pattern,
    /// What narrows them.
    pub matcher: Option<Matcher>,
    /// Whether it has a `.catch`.
    pub has_catch: bool,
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
    hook.pattern.check_against(&profile.catalogue)?;
    if earlier.len() >= profile.limits.registrations {
        return Err(RegistrationError::TooMany(profile.limits.registrations));
    }
    let mut twins = earlier.iter().filter(|other| other.pattern == hook.pattern);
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
#[derive(Debug, Clone)]
pub struct Member {
    /// The plugin's name.
    pub name: String,
    /// Whether its failure refuses the event instead of being skipped.
    pub is_required: bool,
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
}

impl Roster {
    /// Indexes `members`, which are given outermost first.
    pub fn new(members: Vec<Member>, catalogue: &Catalogue) -> Self {
        let listeners_of = |event: &str| {
            let hooks = members.iter().enumerate().flat_map(|(plugin, member)| {
                let hooks = member.hooks.iter().enumerate();
                hooks.map(move |(index, hook)| (HookId { plugin, index }, hook))
            });
            hooks.filter(|(_, hook)| hook.pattern.selects(event)).map(|(id, _)| id).collect()
        };
        let listeners = catalogue.rows().map(|(_, row)| listeners_of(&row.name)).collect();
        Self { members, listeners }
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
        self.listeners(event).iter().any(|id| self.hook(*id).decide(input) != Some(false))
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
