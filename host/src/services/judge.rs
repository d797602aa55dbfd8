//! Whether a Mod's grants cover what a call needs. For a path, this reads the disk.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use modrail_actors::control::SessionShared;
use modrail_bus::profile::ProfileChecks;
use modrail_compiler::Grants;

use super::paths::{granted_place, real_path};
use super::places::Places;
use super::{Authority, Need};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Ruling {
    Granted,
    /// A grant would allow it.
    Ungranted,
    OutOfReach,
}

pub(super) struct Judge<'a> {
    authority: &'a Authority,
    shared: &'a SessionShared,
    needs: &'a [Need],
    /// There only if something is to be written.
    places: Option<Places>,
}

impl<'a> Judge<'a> {
    pub fn new(authority: &'a Authority, shared: &'a SessionShared, needs: &'a [Need]) -> Self {
        let is_writing = needs.iter().any(|need| matches!(need, Need::Write(_)));
        let around = || Places::around(&authority.workspace, needs.iter().filter_map(Need::path));
        Self { authority, shared, needs, places: is_writing.then(around) }
    }

    /// The ruling on each need, for one Mod.
    pub fn rule(&self, plugin: &str) -> Vec<Ruling> {
        let grants = self.authority.grants_of(self.shared, plugin);
        let folders = |are_own: bool| -> Vec<PathBuf> {
            let mods =
                self.shared.mods.iter().filter(|planned| (planned.name() == plugin) == are_own);
            mods.filter_map(|planned| planned.root().canonicalize().ok()).collect()
        };
        let own = LazyCell::new(|| folders(true));
        let others = LazyCell::new(|| folders(false));
        let rule = |need: &Need| match need {
            Need::Read(path) if own.iter().any(|folder| self.is_own_file(folder, path)) => {
                Ruling::Granted
            }
            Need::Read(path) if self.authority.is_hosts_own(path) => Ruling::OutOfReach,
            Need::Write(path) if self.is_unwritable(path, &others) => Ruling::OutOfReach,
            _ if self.authority.allows_all || self.is_granted(&grants, need) => Ruling::Granted,
            _ => Ruling::Ungranted,
        };
        self.needs.iter().map(rule).collect()
    }

    fn is_own_file(&self, folder: &Path, path: &Path) -> bool {
        // An installed Mod's folder is inside the host's, but the host's may also be inside a Mod's.
        let is_kept_inside = |place: &PathBuf| place.starts_with(folder) && path.starts_with(place);
        path.strip_prefix(folder).is_ok_and(|inside| inside.iter().all(|part| part != ".modrail"))
            && !self.authority.protected.iter().any(is_kept_inside)
    }

    fn is_unwritable(&self, path: &Path, other_mods: &[PathBuf]) -> bool {
        // Moving a folder would move what is inside it.
        let touches = |place: &PathBuf| path.starts_with(place) || place.starts_with(path);
        self.authority.is_hosts_own(path)
            || self.authority.protected.iter().chain(other_mods).any(touches)
            || self.places.as_ref().is_some_and(|places| places.is_code_of_mod(path))
    }

    /// The place that a grant must be at or in, to reach a path from which programs get started.
    fn place_to_name<'p>(&self, grants: &Grants, path: &'p Path) -> Option<&'p Path> {
        let places = self.places.as_ref()?;
        let is_granted_program =
            grants.run.iter().filter(|program| program.contains('/')).any(|program| {
                real_path(&self.authority.workspace, program.as_ref())
                    .is_ok_and(|real| real.starts_with(path))
            });
        if is_granted_program || places.leads_to_program_start(path) {
            return Some(path);
        }
        places.program_start(path)
    }

    fn is_granted(&self, grants: &Grants, need: &Need) -> bool {
        let places = |granted: &[PathBuf]| -> Vec<PathBuf> {
            granted
                .iter()
                .filter_map(|grant| granted_place(&self.authority.workspace, grant))
                .collect()
        };
        match need {
            Need::Read(path) => places(&grants.read).iter().any(|place| path.starts_with(place)),
            Need::Write(path) => {
                let must_name = self.place_to_name(grants, path);
                places(&grants.write).iter().any(|place| {
                    path.starts_with(place)
                        && must_name.is_none_or(|named| place.starts_with(named))
                })
            }
            Need::Env(name) => grants.env.contains(name),
            Need::Run(program) => grants.run.contains(program),
            Need::Net { host, port, is_usual_port } => grants.net.iter().any(|granted| {
                granted.eq_ignore_ascii_case(&format!("{host}:{port}"))
                    || (*is_usual_port && granted.eq_ignore_ascii_case(host))
            }),
            Need::Model => grants.model,
            Need::Tool(tool) => {
                let alias = self.shared.profile.alias_of(tool);
                grants.tools.contains(tool)
                    || alias.is_some_and(|alias| grants.tools.contains(&alias.name))
            }
        }
    }
}
