//! The places where writing a file amounts to running code: Mods, and what starts programs.

use std::path::{Path, PathBuf};

use modrail_compiler::{Plugin, Settings};
use walkdir::WalkDir;

use super::paths::real_path;

/// Files and folders from which git, an agent, an editor or a shell starts programs, at any depth.
const STARTS_PROGRAMS: &str = ".git .githooks .gitconfig .husky .config/git .config/fish \
    .claude .claude.json .codex .copilot .cursor .gemini .opencode .pi .qwen .config/opencode \
    .mcp.json opencode.json opencode.jsonc .github/hooks .github/copilot .github/workflows \
    .vscode .envrc .bashrc .bash_profile .bash_login .profile .zshrc .zshenv .zprofile .ssh \
    .bash_aliases .bash_logout .zlogin .zlogout .pre-commit-config.yaml lefthook.yml .lefthook.yml \
    .windsurf .kiro .roo .clinerules .zed .idea .devcontainer .config/systemd .config/autostart";

/// Some file systems ignore case.
fn ends_with(path: &Path, names: &str) -> bool {
    let mut parts = path.iter().rev();
    names.rsplit('/').all(|name| parts.next().is_some_and(|part| part.eq_ignore_ascii_case(name)))
}

/// The folders in which the host looks for a program. A relative one is left out, since it would
/// depend on where a Mod has its child run.
pub(super) fn search_path() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

fn without_comment(value: &str) -> &str {
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split(['#', ';']).next().map(str::trim_end),
    }
    .unwrap_or(value)
}

/// The files of the workspace that the hooks in an agent's settings name.
fn named_by_hooks(workspace: &Path) -> Vec<PathBuf> {
    const SETTINGS: &str = ".claude/settings.json .claude/settings.local.json .codex/hooks.json \
        .gemini/settings.json .qwen/settings.json .cursor/hooks.json .mcp.json";
    let texts = SETTINGS
        .split_whitespace()
        .filter_map(|file| Settings::read_file(&workspace.join(file)).ok()?);
    let mut named = Vec::new();
    for settings in texts {
        let text =
            ["hooks", "mcpServers", "statusLine"].map(|key| settings[key].to_string()).join(" ");
        for word in text.split(|c: char| c.is_whitespace() || "\"'\\,;[]".contains(c)) {
            // Such as `$CLAUDE_PROJECT_DIR/check.sh`, also with the variable in quotes.
            let inside = word
                .strip_prefix('$')
                .and_then(|rest| rest.split_once('/'))
                .map_or(word, |(_, rest)| rest);
            let spellings = [inside, inside.trim_start_matches('/')];
            named.extend(
                spellings.iter().filter_map(|path| real_path(workspace, path.as_ref()).ok()),
            );
        }
    }
    named.retain(|path| path.is_file());
    named
}

/// The value in the first line of a file that begins with `key`, as a path from `folder`.
fn path_named_in(file: &Path, key: &str, folder: &Path) -> Option<PathBuf> {
    let text = std::fs::read_to_string(Some(file).filter(|file| file.is_file())?).ok()?;
    let value = text.lines().find_map(|line| {
        let (name, value) = line.split_once([':', '='])?;
        name.trim().eq_ignore_ascii_case(key).then(|| without_comment(value.trim()))
    })?;
    real_path(folder, value.as_ref()).ok()
}

/// Where the workspace's own such places lead, if that is elsewhere.
fn targets_in(workspace: &Path) -> Vec<PathBuf> {
    let named_git = workspace.join(".git");
    let git = path_named_in(&named_git, "gitdir", workspace).unwrap_or(named_git);
    let hooks = path_named_in(&git.join("config"), "hooksPath", workspace);
    let places = STARTS_PROGRAMS.split_whitespace().map(|name| workspace.join(name));
    let links = places.chain([git.join("hooks")]).flat_map(|place| {
        // The rest of a repository is large, and starts nothing.
        let depth = if place.ends_with(".git") { 1 } else { 4 };
        WalkDir::new(place).max_depth(depth).into_iter().flatten()
    });
    let targets = links.filter(|entry| entry.path_is_symlink());
    targets
        .filter_map(|link| link.path().canonicalize().ok())
        .chain([git])
        .chain(hooks)
        .chain(named_by_hooks(workspace))
        .collect()
}

/// What the disk says about the places around some paths, read once for all of them.
pub(super) struct Places {
    /// Those that start programs under another name than the usual.
    targets: Vec<PathBuf>,
    search_path: Vec<PathBuf>,
    /// Each plugin's folder. One that cannot be opened is all code, for all that is known.
    plugins: Vec<(PathBuf, Option<Plugin>)>,
}

impl Places {
    pub fn around<'a>(workspace: &Path, paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut folders: Vec<_> = paths.into_iter().flat_map(Path::ancestors).collect();
        folders.sort_unstable();
        folders.dedup();
        let is_repository = |folder: &&&Path| **folder != workspace && folder.join(".git").exists();
        let repositories = folders.iter().filter(is_repository).copied();
        let targets = repositories.chain([workspace]).flat_map(targets_in).collect();
        folders.retain(|folder| Plugin::MANIFESTS.iter().any(|file| folder.join(file).exists()));
        let real = |folder: &PathBuf| real_path(workspace, folder).ok();
        Self {
            targets,
            search_path: search_path().iter().filter_map(real).collect(),
            plugins: folders.into_iter().map(|at| (at.to_owned(), Plugin::open(at).ok())).collect(),
        }
    }

    /// Whether a real path is a Mod's manifest or source, or would become one.
    pub fn is_code_of_mod(&self, path: &Path) -> bool {
        let is_loaded_by = |(folder, plugin): &(PathBuf, Option<Plugin>)| {
            let inside = path.strip_prefix(folder);
            inside
                .is_ok_and(|inside| plugin.as_ref().is_none_or(|plugin| plugin.could_load(inside)))
        };
        path.iter().any(|part| part.eq_ignore_ascii_case(".claude-plugin"))
            || Plugin::MANIFESTS.iter().any(|manifest| ends_with(path, manifest))
            || self.plugins.iter().any(is_loaded_by)
    }

    /// The innermost place that starts programs, and that a real path is at or in.
    pub fn program_start<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let is_searched = |place: &Path| {
            (place == path || Some(place) == path.parent())
                && self.search_path.iter().any(|folder| folder == place)
        };
        path.ancestors().find(|place| {
            STARTS_PROGRAMS.split_whitespace().any(|names| ends_with(place, names))
                || self.targets.iter().any(|target| target == place)
                || is_searched(place)
        })
    }

    /// Whether a link or a folder put at this path could stand in for such a place further down.
    pub fn leads_to_program_start(&self, path: &Path) -> bool {
        let mut parents =
            STARTS_PROGRAMS.split_whitespace().filter_map(|names| names.split_once('/'));
        parents.any(|(parent, _)| ends_with(path, parent))
            || self.targets.iter().chain(&self.search_path).any(|place| place.starts_with(path))
    }
}
