//! The Mods of a session, checked and in chain order.

use modrail_bus::hooks::{Tier, ToolNames};
use modrail_bus::profile::Profile;
use modrail_bus::{ModIndex, Value};

use crate::dependencies::{self, Needs};
use crate::error::{LoadError, LoadStage};
use crate::grants::Grants;
use crate::graph::Sources;
use crate::manifest::QWEN_MANIFEST;
use crate::options;
use crate::plugin::{INLINE, NO_MODULES, Plugin};
use crate::settings::Settings;

/// One Mod, ready to compile.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct PlannedMod {
    /// Its name, and where its code is.
    pub sources: Sources,
    /// The version in its manifest.
    pub version: Option<String>,
    pub(crate) marketplace: String,
    /// The names under which it knows tools, if its manifest or the settings say.
    pub tool_names: Option<ToolNames>,
    /// Its part of the chain.
    pub tier: Tier,
    /// The second argument of `register`.
    pub options: Value,
    /// What the settings let it do. The worker has no use for them.
    #[serde(skip)]
    pub grants: Grants,
    /// Whether a failure of its hooks refuses the event.
    pub is_required: bool,
    /// Whether the session may start without it.
    pub is_optional: bool,
    /// The Mods that it cannot do without, however indirectly.
    pub needs: Vec<ModIndex>,
}

/// What a session will load.
#[derive(Debug, Default)]
pub struct Plan {
    /// The Mods, outermost first.
    pub mods: Vec<PlannedMod>,
    /// The Mods and all that they depend on: what to recheck before a command.
    pub participants: Vec<Plugin>,
    /// Why each `optional` Mod that is not in [`Self::mods`] was left out.
    pub left_out: Vec<LoadError>,
    /// The settings and plugins that will do nothing, each with the reason.
    pub without_effect: Vec<String>,
}

struct Candidate {
    at: usize,
    planned: PlannedMod,
    needs: Needs,
}

/// Checks the options and dependencies of the Mods among `plugins`, and orders them.
pub fn plan(plugins: &[Plugin], settings: &Settings, profile: &Profile) -> Result<Plan, LoadError> {
    let limits = &profile.limits;
    let is_required = |plugin| settings.plugin_config(plugin).required == Some(true);
    if let Some(empty) = plugins.iter().find(|plugin| !plugin.is_mod() && is_required(plugin)) {
        return Err(empty.error(LoadStage::Manifest, format!("it is `required`, but {NO_MODULES}")));
    }
    if let Some(name) = settings.required_beside(plugins).first() {
        let message = format!(
            "pluginConfigs.{name}.required is set, but no such plugin is here; add or enable it, or remove that setting"
        );
        return Err(LoadError::new(name, LoadStage::Dependencies, message));
    }
    let mods: Vec<_> = plugins.iter().enumerate().filter(|(_, plugin)| plugin.is_mod()).collect();
    if let Some((_, extra)) = mods.get(limits.mods) {
        let message = format!(
            "a session can have at most {} Mods, and {} were given",
            limits.mods,
            mods.len()
        );
        return Err(extra.error(LoadStage::Dependencies, message));
    }
    let (mut candidates, mut left_out) = (Vec::new(), Vec::new());
    for (at, plugin) in mods {
        match candidate(at, plugins, settings, profile) {
            Ok(candidate) => candidates.push(candidate),
            Err(error) if is_optional(plugin, settings) => left_out.push((at, error)),
            Err(error) => return Err(error),
        }
    }
    let mut kept = Vec::new();
    for candidate in candidates {
        match left_out.iter().find(|(at, _)| candidate.needs.all.contains(at)) {
            None => kept.push(candidate),
            Some((_, cause)) if candidate.planned.is_optional => {
                left_out.push((candidate.at, candidate.planned.lacks(cause)));
            }
            Some((_, cause)) => return Err(candidate.planned.lacks(cause)),
        }
    }
    let mut ordered = dependencies::order(kept, |consumer, provider| {
        consumer.needs.direct.contains(&provider.at)
    });
    ordered.sort_by_key(|candidate| candidate.planned.tier);
    let takes_part = |at: &usize| ordered.iter().any(|c| c.at == *at || c.needs.all.contains(at));
    let index_of = |at: &usize| ordered.iter().position(|candidate| candidate.at == *at);
    let planned = |candidate: &Candidate| PlannedMod {
        needs: candidate.needs.all.iter().filter_map(index_of).collect(),
        ..candidate.planned.clone()
    };
    let mut without_effect = settings.without_effect(plugins);
    for (at, plugin) in plugins.iter().enumerate() {
        if plugin.is_mod() {
            let stored = settings.plugin_config(plugin).options;
            let schema = &plugin.manifest.user_config;
            without_effect.extend(options::without_effect(plugin.name(), schema, &stored));
        } else if !takes_part(&at) {
            without_effect.push(format!("{} runs no hooks, since {NO_MODULES}", plugin.name()));
        }
    }
    Ok(Plan {
        without_effect,
        mods: ordered.iter().map(planned).collect(),
        participants: (0..plugins.len()).filter(takes_part).map(|at| plugins[at].clone()).collect(),
        left_out: left_out.into_iter().map(|(_, error)| error).collect(),
    })
}

impl Plan {
    /// Takes out the `optional` Mod that `error` is about, and those that need it if they are too.
    pub fn leave_out(&mut self, error: LoadError) -> Result<(), LoadError> {
        let Some(at) = self.mods.iter().position(|planned| planned.name() == error.plugin) else {
            return Ok(());
        };
        if !self.mods[at].is_optional {
            return Err(error);
        }
        let lacking: Vec<_> = self
            .mods
            .iter()
            .filter(|planned| planned.needs.contains(&at))
            .map(|planned| planned.lacks(&error))
            .collect();
        self.mods.remove(at);
        for planned in &mut self.mods {
            planned.needs.retain(|need| *need != at);
            planned.needs.iter_mut().filter(|need| **need > at).for_each(|need| *need -= 1);
        }
        self.left_out.push(error);
        lacking.into_iter().try_for_each(|error| self.leave_out(error))
    }
}

impl PlannedMod {
    pub(crate) fn bare(sources: Sources, tier: Tier) -> Self {
        let options = Value::empty_record();
        Self {
            sources,
            version: None,
            marketplace: INLINE.to_owned(),
            tool_names: None,
            tier,
            options,
            grants: Grants::default(),
            is_required: false,
            is_optional: false,
            needs: Vec::new(),
        }
    }

    /// What these settings let it do.
    pub fn grants_in(&self, settings: &Settings) -> Grants {
        settings.config_of(self.name(), &self.marketplace).grants
    }

    /// The plugin's folder.
    pub fn root(&self) -> &std::path::Path {
        self.sources.root.as_ref()
    }

    /// The plugin's name.
    pub fn name(&self) -> &str {
        &self.sources.plugin
    }

    /// The error of this Mod when one that it needs has failed with `cause`.
    pub fn lacks(&self, cause: &LoadError) -> LoadError {
        let message = format!("it depends on {}, and {cause}", cause.plugin);
        LoadError::new(self.name(), LoadStage::Dependencies, message)
    }
}

fn is_optional(plugin: &Plugin, settings: &Settings) -> bool {
    let config = settings.plugin_config(plugin);
    config.optional == Some(true) && config.required != Some(true)
}

fn candidate(
    at: usize,
    plugins: &[Plugin],
    settings: &Settings,
    profile: &Profile,
) -> Result<Candidate, LoadError> {
    let plugin = &plugins[at];
    let is_twin =
        |other: &&Plugin| other.name() == plugin.name() && other.marketplace == plugin.marketplace;
    if let Some(twin) = plugins[..at].iter().find(is_twin) {
        let (first, second) = (twin.root().display(), plugin.root().display());
        let message =
            format!("the name is ambiguous, since {first} and {second} both have it; keep one");
        return Err(plugin.error(LoadStage::Dependencies, message));
    }
    let config = settings.plugin_config(plugin);
    let entries = plugin.entries()?;
    let options = options::resolve(
        plugin.name(),
        &plugin.manifest.user_config,
        config.options,
        profile.rules.allows_sensitive_options,
    )
    .map_err(|why| plugin.error(LoadStage::Options, why))?;
    let needs = dependencies::needs_of(at, plugins)
        .map_err(|why| plugin.error(LoadStage::Dependencies, why))?;
    let planned = PlannedMod {
        sources: Sources { plugin: plugin.name().to_owned(), root: plugin.root().into(), entries },
        options,
        version: plugin.version().map(str::to_owned),
        marketplace: plugin.marketplace.clone(),
        tool_names: (config.tool_names)
            .or((plugin.manifest.file == QWEN_MANIFEST).then_some(ToolNames::Host)),
        tier: plugin.tier,
        grants: config.grants,
        is_required: config.required == Some(true),
        is_optional: is_optional(plugin, settings),
        needs: Vec::new(),
    };
    Ok(Candidate { at, planned, needs })
}
