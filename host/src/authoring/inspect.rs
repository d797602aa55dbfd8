//! Loading a Mod by itself, to tell what it hooks and calls.

use std::collections::BTreeSet;

use modrail_actors::link::{AuthoringJob, AuthoringReport};
use modrail_bus::catalogue::{Kind, RowChecks};
use modrail_bus::failure::Place;
use modrail_bus::hooks::Hook;
use modrail_bus::matcher::Matcher;
use modrail_bus::profile::Profile;
use modrail_bus::shape;
use modrail_compiler::{ErasedImport, Grants, ModUnderTest, Plugin, Uses};
use serde::Serialize;

use super::misspelling::misspelling_in;
use crate::Error;
use crate::engine::Engine;

/// Methods that the engine's own JavaScript makes out of other events.
const DERIVED: [&str; 4] = ["ui.resolve", "ui.ask", "model.stream", "http.stream"];

/// One registration.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HookSummary {
    /// The event or pattern.
    pub event: String,
    /// Its matcher, if it has one.
    pub matcher: Option<String>,
    /// Where `on` was called.
    pub place: Option<Place>,
}

impl std::fmt::Display for HookSummary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.event)?;
        self.matcher.iter().try_for_each(|matcher| write!(f, " {matcher}"))
    }
}

/// What a Mod that loads does.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// Its registrations, in order.
    pub hooks: Vec<HookSummary>,
    /// The methods of `$` that its source calls.
    pub calls: Vec<String>,
    /// The methods that it adds to `$`.
    pub provides: Vec<String>,
    /// The grants that its calls will ask for, such as `run` or `env HOME`.
    pub asks: Vec<String>,
    /// The same as grants, as far as its source names their programs, hosts and tools.
    pub wanted: Grants,
    /// What a run of it alone would refuse, and imports of missing files.
    pub errors: Vec<String>,
    /// Hooks that can never fire, and calls that can never work.
    pub warnings: Vec<String>,
    #[serde(skip)]
    #[cfg_attr(not(feature = "services"), expect(dead_code, reason = "the host layer reads it"))]
    registrations: Vec<Hook>,
}

/// The grants that a method needs.
pub(crate) fn grants_for(call: &str) -> &'static [&'static str] {
    match call.split_once('.').unwrap_or_default() {
        ("fs", "copy" | "rename") => &["read", "write"],
        ("fs", "write" | "remove") => &["write"],
        ("fs", _) => &["read"],
        ("process", _) => &["run"],
        ("http", _) => &["net"],
        ("model", _) | ("agent", "spawn") => &["model"],
        ("tool" | "mcp", "call") => &["tools"],
        _ => &[],
    }
}

fn wanted_by(uses: &Uses) -> Grants {
    let needs = |kind| uses.calls.iter().any(|call| grants_for(call).contains(&kind));
    let mut grants = Grants::default();
    grants.read.extend(needs("read").then(|| ".".into()));
    grants.write.extend(needs("write").then(|| ".".into()));
    grants.run.extend(uses.programs.iter().cloned());
    grants.net.extend(uses.hosts.iter().filter(|_| needs("net")).cloned());
    grants.env.extend(uses.env_reads.union(&uses.env_writes).cloned());
    grants.tools.extend(uses.tools.iter().cloned());
    grants.model = needs("model");
    grants
}

fn names_no_command(hook: &Hook) -> bool {
    hook.matcher.as_ref().is_some_and(|matcher| {
        let is_impossible = |named: &Matcher| !named.might_match_any(&shape::is_name);
        matcher.field("name").is_some() || matcher.field("command").is_some_and(is_impossible)
    })
}

impl Inspection {
    /// What of the Mod would do nothing in a host with these capabilities.
    #[cfg(feature = "services")]
    pub fn inactive_in(
        &self,
        profile: &Profile,
        capabilities: &[crate::Capability],
    ) -> crate::Inactive {
        crate::Inactive::find(
            &self.registrations,
            &self.calls,
            &profile.catalogue,
            capabilities,
            |_| false,
        )
    }

    fn new(plugin: &Plugin, hooks: &[Hook], uses: Uses, profile: &Profile) -> Self {
        let catalogue = &profile.catalogue;
        let (chain_ends, hooks): (Vec<_>, Vec<_>) =
            hooks.iter().partition(|hook| hook.is_chain_end);
        let provides: Vec<_> = chain_ends.iter().map(|hook| hook.pattern.to_string()).collect();
        let (mut warnings, mut errors) = (Vec::new(), Vec::new());
        for ErasedImport { file, path, is_of_types } in &uses.erased_imports {
            if !plugin.can_resolve(file, path) {
                let list = if *is_of_types { &mut warnings } else { &mut errors };
                list.push(format!("{file}: it imports {path:?}, but there is no such file"));
            }
        }
        for hook in &hooks {
            let stem = hook.pattern.stem();
            let is_unknown = !catalogue.rows().any(|(_, row)| row.is_selected_by(&hook.pattern));
            let why = if is_unknown {
                let is_own = provides.iter().any(|name| name.starts_with(stem));
                (!is_own).then(|| {
                    format!(
                        "needs a plugin that provides its noun, which belongs in `dependencies`{}",
                        catalogue.hint(stem)
                    )
                })
            } else if hook.matcher.as_ref().is_some_and(|matcher| !matcher.is_satisfiable()) {
                Some("can never fire, since its matcher has an empty list".to_owned())
            } else if hook.pattern.exact() == Some("command.run") && names_no_command(hook) {
                Some(
                    "can never fire; match a command as { command: 'name' }, with no slash"
                        .to_owned(),
                )
            } else if hook.pattern.exact() == Some("ui.resolve") {
                Some("can never fire, since $.ui.resolve raises no event".to_owned())
            } else {
                misspelling_in(hook).filter(|_| profile.rules.has_standard_tools)
            };
            let place = hook.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
            let list =
                if is_unknown && !plugin.has_dependencies() { &mut errors } else { &mut warnings };
            list.extend(why.map(|why| format!("{place}the hook on `{}` {why}", hook.pattern)));
        }
        for call in &uses.calls {
            let is_method =
                catalogue.find(call).is_some_and(|event| catalogue[event].kind != Kind::Engine);
            let is_derived = profile.rules.completes_arguments && DERIVED.contains(&&**call);
            if call == "wasm.compile" {
                warnings.push(
                    "$.wasm.compile always rejects, since modrail runs no WebAssembly".to_owned(),
                );
            } else if !is_method && !is_derived && !provides.contains(call) {
                warnings.push(format!(
                    "$.{call} is no method of the {} profile{}",
                    profile.name,
                    catalogue.hint(call)
                ));
            }
        }
        if uses.names_client {
            warnings
                .push("a Client is not run here, so its node is drawn as a placeholder".to_owned());
        }
        if uses.calls_next_to {
            warnings.push("it uses next.to, so it does not load in the user tier".to_owned());
        }
        let kinds =
            uses.calls.iter().flat_map(|call| grants_for(call)).map(|kind| (*kind).to_owned());
        let asks: BTreeSet<_> = kinds
            .chain(uses.env_reads.union(&uses.env_writes).map(|name| format!("env {name}")))
            .collect();
        let summary = |hook: &&Hook| HookSummary {
            event: hook.pattern.to_string(),
            matcher: hook.matcher.as_ref().map(ToString::to_string),
            place: hook.place.clone(),
        };
        Self {
            hooks: hooks.iter().map(summary).collect(),
            registrations: hooks.iter().copied().cloned().collect(),
            wanted: wanted_by(&uses),
            calls: uses.calls.into_iter().collect(),
            provides,
            asks: asks.into_iter().collect(),
            errors,
            warnings,
        }
    }
}

impl Engine {
    /// Compiles a Mod and runs its `register`, with no host beneath it. An error would stop a load.
    pub async fn inspect(&self, plugin: &Plugin, profile: &Profile) -> Result<Inspection, Error> {
        let job = AuthoringJob {
            subject: ModUnderTest::of(plugin)?,
            file: None,
            filter: String::new(),
            skip: 0,
        };
        let (news, error) = self.run_authoring_job(profile.clone(), plugin.root(), job).await;
        let verdict = news.into_iter().find_map(|news| match news {
            AuthoringReport::NotLoaded(error) => Some(Err(error.into())),
            AuthoringReport::Inspected(hooks, uses) => {
                Some(Ok(Inspection::new(plugin, &hooks, uses, profile)))
            }
            _ => None,
        });
        verdict.unwrap_or_else(|| Err(error.unwrap_or(Error::Closed)))
    }
}
