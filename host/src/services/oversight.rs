//! The checks that no one service owns: a Mod's call of a tool, and who may hear a Mod's call.

use std::path::{Path, PathBuf};

use futures::future::LocalBoxFuture;
use modrail_actors::control::SessionShared;
use modrail_actors::control::services::{Call, GrantKeeper, InputChange};
use modrail_bus::Value;
use modrail_bus::profile::ProfileChecks;
use modrail_bus::tool::Translation;
use modrail_compiler::{Grants, PlannedMod};
use serde_json::Value as Json;

use super::authority::OUT_OF_REACH;
use super::judge::Ruling;
use super::paths::real_path;
use super::{Authority, Need, files, io_message, process};
use crate::services::CallExt;
use crate::tool::ToolRequest;

/// It only puts a question to the user, and is what `$.ui.ask` calls.
const NEEDS_NO_GRANT: &str = "AskUserQuestion";

/// The paths in a tool's input as they are written, each with whether the tool reads and writes it.
struct FileUse {
    paths: Vec<PathBuf>,
    reads: bool,
    writes: bool,
    /// Whether it goes through all that is under a folder.
    searches: bool,
}

/// An argument whose name ends so is taken for a path, or for a list of them.
const PATH_NAMES: [&str; 11] = [
    "path",
    "file",
    "filename",
    "dir",
    "directory",
    "folder",
    "source",
    "destination",
    "src",
    "dest",
    "cwd",
];

fn gather_paths(value: &Value, is_path: bool, paths: &mut Vec<PathBuf>) {
    if let Some(text) = value.as_str() {
        let path = text.strip_prefix("file://").or(is_path.then_some(text));
        paths.extend(path.map(PathBuf::from));
    }
    for item in value.items() {
        gather_paths(item, is_path, paths);
    }
    for (key, field) in value.fields() {
        let name = key.to_ascii_lowercase();
        let is_path = PATH_NAMES.iter().any(|end| name.trim_end_matches('s').ends_with(end));
        gather_paths(field, is_path, paths);
    }
}

impl FileUse {
    /// A tool that is not known is taken to do anything with a file that it is given.
    fn of(shared: &SessionShared, tool: &str, input: &Json) -> Self {
        let alias = shared.profile.alias_of(tool);
        let name = alias.map_or(tool, Translation::standard_name);
        let searches = matches!(name, "Glob" | "Grep" | "LS");
        let named = Value::from_json(input).unwrap_or_default().with("tool", tool);
        let onto_standard = alias.filter(|alias| alias.standard_name() != tool);
        let input = onto_standard.map_or_else(|| named.clone(), |alias| alias.show(&named));
        let mut paths = Vec::new();
        gather_paths(&input, false, &mut paths);
        // A pattern can lead out of the folder that is searched.
        let pattern = input.get("pattern").as_str().filter(|_| name == "Glob").map(Path::new);
        if let Some(pattern) =
            pattern.filter(|it| it.is_absolute() || it.iter().any(|part| part == ".."))
        {
            paths.push(paths.first().map_or(pattern.to_owned(), |folder| folder.join(pattern)));
        }
        if searches && paths.is_empty() {
            paths.push(".".into());
        }
        Self {
            paths,
            reads: !matches!(name, "Write" | "write_file"),
            writes: !searches && !matches!(name, "Read" | "read_file"),
            searches,
        }
    }

    fn real_paths(&self, workspace: &Path) -> Result<Vec<PathBuf>, String> {
        let real = |path: &PathBuf| {
            real_path(workspace, path).map_err(|error| io_message(&error, &path.display()))
        };
        self.paths.iter().map(real).collect()
    }

    fn needs(&self, authority: &Authority) -> Result<Vec<Need>, String> {
        let mut needs = Vec::new();
        for path in self.real_paths(&authority.workspace)? {
            if self.searches {
                let inside = authority.protected.iter().filter(|place| place.starts_with(&path));
                needs.extend(inside.filter(|place| place.exists()).cloned().map(Need::Read));
            }
            needs.extend(self.reads.then(|| Need::Read(path.clone())));
            needs.extend(self.writes.then_some(Need::Write(path)));
        }
        Ok(needs)
    }
}

impl Authority {
    async fn check_tool_call(&self, call: &Call, tool: &str, input: &Json) -> Result<(), String> {
        let is_of_mod = call.shared().registered().tools.iter().any(|own| own.name == tool);
        if is_of_mod || tool == NEEDS_NO_GRANT {
            return Ok(());
        }
        let files = FileUse::of(call.shared(), tool, input);
        let authority = self.clone();
        let mut needs = call.off_thread(move || files.needs(&authority)).await?;
        needs.insert(0, Need::Tool(tool.to_owned()));
        Ok(self.check_all(call, &needs).await?)
    }

    /// A store needs no grant, but it can have whatever its Mod's grants and options have given.
    fn holders_of_callers_grants(&self, call: &Call) -> Vec<String> {
        let shared = call.shared();
        let is_caller = |planned: &&PlannedMod| planned.name() == call.caller();
        if shared.mods.iter().filter(is_caller).any(|planned| !planned.options.fields().is_empty())
        {
            return Vec::new();
        }
        let holds_all = |name: &&String| {
            let mut lacking = self.grants_of(shared, call.caller());
            lacking.remove(&self.grants_of(shared, name));
            lacking == Grants::default()
        };
        shared.names.iter().filter(holds_all).cloned().collect()
    }

    /// What a Mod must hold in order to see a call. No grant covers an open child.
    async fn needs_to_see(&self, call: &Call) -> Option<Vec<Need>> {
        match call.event.split_once('.')?.0 {
            "fs" => files::needs_of(self, call).await.ok(),
            "env" | "process" => process::needs_to_see(call),
            #[cfg(feature = "http")]
            "http" => super::http::need_of_call(call).map(|need| vec![need]),
            "model" => Some(vec![Need::Model]),
            _ => None,
        }
    }
}

impl GrantKeeper for Authority {
    fn admit<'a>(&'a self, call: &'a Call) -> LocalBoxFuture<'a, Result<(), String>> {
        Box::pin(async move {
            match &*call.event {
                "tool.call" => {
                    let input = ToolRequest::arguments_in(&call.input);
                    self.check_tool_call(call, call.text("tool"), &input).await
                }
                "mcp.call" => {
                    let tool = format!("mcp__{}__{}", call.text("server"), call.text("tool"));
                    self.check_tool_call(call, &tool, &call.input["args"]).await
                }
                _ => Ok(()),
            }
        })
    }

    fn who_may_see<'a>(&'a self, call: &'a Call) -> LocalBoxFuture<'a, Vec<String>> {
        Box::pin(async move {
            let names = &call.shared().names;
            if self.allows_all {
                return names.clone();
            }
            if call.event.starts_with("store.") {
                return self.holders_of_callers_grants(call);
            }
            let Some(needs) = self.needs_to_see(call).await else { return Vec::new() };
            let rulings = self.rule(call, names, &needs).await.unwrap_or_default();
            let holds_all = |rulings: &[Ruling]| rulings.iter().all(|one| *one == Ruling::Granted);
            let holders = names.iter().zip(rulings).filter(|(_, rulings)| holds_all(rulings));
            holders.map(|(name, _)| name.clone()).collect()
        })
    }

    fn check_changed_input(
        &self,
        shared: &SessionShared,
        change: &InputChange<'_>,
    ) -> Result<(), String> {
        let requested = FileUse::of(shared, change.tool, change.requested);
        let changed = FileUse::of(shared, change.tool, change.changed);
        if requested.paths == changed.paths {
            return Ok(());
        }
        let checked = requested.real_paths(&self.workspace).unwrap_or_default();
        for path in changed.real_paths(&self.workspace)? {
            if checked.contains(&path) {
                continue;
            }
            if change.is_from_mod {
                return Err("its Mod's grants were checked for another file".to_owned());
            }
            if self.is_hosts_own(&path) || (changed.writes && self.is_sensitive(&path)) {
                return Err(format!("it now leads to {}, and {OUT_OF_REACH}", path.display()));
            }
        }
        Ok(())
    }
}
