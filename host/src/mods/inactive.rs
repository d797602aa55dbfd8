//! Which hooks of a Mod a host never raises, and which of its calls it does not serve.

use modrail_bus::catalogue::{Catalogue, End, Kind, RowChecks};
use modrail_bus::hooks::Hook;

use super::Mods;
use crate::{Capability, Error, LoadError, LoadStage, Notice, UnsupportedEvents};

/// The methods that every host serves, beside those that the engine answers itself.
const ALWAYS_SERVED: &str = "clock. env. fs. http. process. store. agent.limits command.list \
    command.run config.list config.set session.cwd session.id session.info session.model session.repo \
    session.root session.surface session.version session.waitUntil settings.read tool.list \
    ui.notice ui.notify ui.resolve ui.status ui.toast";

/// A Mod can raise these too, but a hook on one is there for the host's.
const ONLY_OF_HOSTS: [&str; 2] = ["command.run", "ui.render"];

/// The parts of a Mod that do nothing in some host.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inactive {
    /// The hooks that never fire.
    pub hooks: Vec<String>,
    /// The methods of `$` that are refused, or that only answer that they did nothing.
    pub methods: Vec<String>,
}

impl Inactive {
    /// Whether a host with these capabilities raises an event.
    pub fn is_raised(event: &str, capabilities: &[Capability]) -> bool {
        Capability::ALWAYS_RAISED.contains(&event)
            || capabilities
                .iter()
                .any(|capability| capability.raises().any(|raised| raised == event))
    }

    /// Whether a host with these capabilities serves a method.
    pub fn is_served(method: &str, catalogue: &Catalogue, capabilities: &[Capability]) -> bool {
        let serves = |capability: &Capability| capability.serves().any(|served| served == method);
        if Capability::ALL.iter().any(serves) {
            return capabilities.iter().any(serves);
        }
        let is_ended_by_engine =
            |event| !matches!(catalogue[event].end, End::Host | End::Scheduler);
        ALWAYS_SERVED.split_whitespace().any(|start| method.starts_with(start))
            || catalogue.find(method).is_none_or(is_ended_by_engine)
    }

    /// `is_hosts_own` tells the events that the host itself has added or serves.
    pub(crate) fn find<'a>(
        hooks: &[Hook],
        calls: impl IntoIterator<Item = &'a String>,
        catalogue: &Catalogue,
        capabilities: &[Capability],
        is_hosts_own: impl Fn(&str) -> bool,
    ) -> Self {
        let mut inactive = Self::default();
        for hook in hooks.iter().filter(|hook| !hook.is_chain_end) {
            let selected: Vec<_> =
                catalogue.rows().filter(|(_, row)| row.is_selected_by(&hook.pattern)).collect();
            let can_fire = selected.iter().any(|(_, row)| {
                let is_of_mods =
                    Self::is_served(&row.name, catalogue, capabilities) && row.kind != Kind::Engine;
                matches!(row.kind, Kind::Call | Kind::Notification)
                    || Self::is_raised(&row.name, capabilities)
                    || (is_of_mods && !ONLY_OF_HOSTS.contains(&&*row.name))
                    || is_hosts_own(&row.name)
            });
            let field = |key| hook.matcher.as_ref()?.field(key);
            let is_drawn =
                |name: &str| capabilities.iter().any(|one| one.draws().any(|site| site == name));
            let name = match hook.pattern.exact() {
                _ if selected.is_empty() => continue,
                _ if !can_fire => hook.pattern.to_string(),
                Some("ui.render")
                    if field("component")
                        .is_some_and(|sites| !sites.might_match_any(&is_drawn)) =>
                {
                    let place =
                        hook.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
                    format!("ui.render for the component{place}")
                }
                Some("classic.PreToolUse") if field("tool_name").is_some() => {
                    "classic.PreToolUse with `tool_name` (match `tool` there)".to_owned()
                }
                _ => continue,
            };
            if !inactive.hooks.contains(&name) {
                inactive.hooks.push(name);
            }
        }
        let is_unserved =
            |call: &&String| !Self::is_served(call, catalogue, capabilities) && !is_hosts_own(call);
        inactive.methods = calls.into_iter().filter(is_unserved).cloned().collect();
        inactive
    }
}

impl Mods {
    /// What of each Mod does nothing here.
    pub fn inactive(&self) -> Vec<(String, Inactive)> {
        let shared = self.session().shared();
        let config = self.config();
        let is_hosts_own = |name: &str| {
            config.profile.events.iter().any(|event| event.name == name)
                || self.shared.served_by_host.iter().any(|event| event == name)
        };
        let roster = shared.roster.read();
        let calls = shared.calls.read();
        let found = roster.members().iter().zip(calls.iter()).map(|(member, calls)| {
            let catalogue = &shared.profile.catalogue;
            (
                member.name.clone(),
                Inactive::find(&member.hooks, calls, catalogue, &config.capabilities, is_hosts_own),
            )
        });
        found.filter(|(_, inactive)| *inactive != Inactive::default()).collect()
    }

    /// For each Mod, the kinds of grant that its source may need and of which it has none.
    pub fn ungranted(&self) -> Vec<(String, Vec<&'static str>)> {
        let shared = self.session().shared();
        let lacking = |(name, calls): (&String, &Vec<String>)| {
            let held = serde_json::json!(self.authority().grants_of(shared, name));
            let needed = calls.iter().flat_map(|call| crate::authoring::grants_for(call));
            let kinds: std::collections::BTreeSet<_> =
                needed.copied().filter(|kind| held.get(kind).is_none()).collect();
            (!kinds.is_empty()).then(|| (name.clone(), kinds.into_iter().collect()))
        };
        shared.names.iter().zip(shared.calls.read().iter()).filter_map(lacking).collect()
    }

    pub(super) fn unsupported_events(&self) -> Result<UnsupportedEvents, Error> {
        let set = self.settings().each("unsupportedEvents")?.pop();
        Ok(set.unwrap_or(self.config().unsupported_events))
    }

    pub(super) fn report_inactive(&self, is_meant: impl Fn(&str) -> bool) -> Result<(), Error> {
        let choice = self.unsupported_events()?;
        if choice == UnsupportedEvents::Ignore {
            return Ok(());
        }
        for (plugin, Inactive { hooks, methods }) in
            self.inactive().into_iter().filter(|(name, _)| is_meant(name))
        {
            if choice == UnsupportedEvents::Reject && !hooks.is_empty() {
                let why = format!(
                    "this host never raises {}; leave the Mod out, or set unsupportedEvents to \"report\"",
                    hooks.join(", ")
                );
                return Err(LoadError::new(&plugin, LoadStage::Register, why).into());
            }
            self.notify(Notice::Inactive { plugin, hooks, methods });
        }
        Ok(())
    }
}
