//! Which program a `run` grant means, and the variables that would make it run another.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::places::search_path;

/// Programs take code, or the place of code or of their settings, from variables that begin so.
const LOADING_PREFIXES: &str = "BASH BUN_ BUNDLE_ CARGO_ DOTNET_ CORECLR_ DYLD_ GCONV_ GEM_ GIT_ \
    GLIBC_ GTK_ JAVA JDK_ LD_ LESS LUA MAKE NODE_ NPM_CONFIG_ OPENSSL_ PERL PHP PIP_ PYTEST_ PYTHON \
    QT_ R_ RUBY RUST SSH_ TCL UV_ VIM XDG_ YARN_ _JAVA";
/// Or from those whose last word ends so.
const LOADING_SUFFIXES: &str = "ARGS ASKPASS BIN BROWSER CMD COMMAND CONF CONFIG DIR DIRS EDITOR \
    EXE EXEC EXECUTABLE FILE FLAGS HELPER HOME HOOK HOOKS INIT LIB LIBRARY LIBS LOADER MODULE MODULES \
    OPT OPTIONS OPTS PAGER PATH PLUGIN PLUGINS PREFIX PRELOAD PROGRAM RC ROOT RSH SCRIPT SHELL SSH \
    STARTUP TOOLCHAIN VISUAL WRAPPER";
const LOADING_NAMES: &str = "AR AS CC CPP CXX ENV FC GOENV IFS LD PS4 VIRTUAL_ENV";
/// These fit a rule above, but hold only a name, a time or a switch.
const HARMLESS: &str = "AWS_PROFILE GIT_AUTHOR_DATE GIT_AUTHOR_EMAIL GIT_AUTHOR_NAME \
    GIT_COMMITTER_DATE GIT_COMMITTER_EMAIL GIT_COMMITTER_NAME GIT_OPTIONAL_LOCKS GIT_TERMINAL_PROMPT \
    NODE_ENV NODE_NO_WARNINGS PYTHONDONTWRITEBYTECODE PYTHONIOENCODING PYTHONUNBUFFERED PYTHONUTF8 \
    RUST_BACKTRACE RUST_LOG";

/// Whether a variable's value can choose code for a program to load or start.
pub(super) fn loads_code(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let any = |list: &str, fits: &dyn Fn(&str) -> bool| list.split_whitespace().any(fits);
    // A name with `=` in it would set another variable, and a shell reads some others as functions.
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let fits_rule = any(LOADING_PREFIXES, &|prefix| name.starts_with(prefix))
        || any(LOADING_SUFFIXES, &|suffix| name.ends_with(suffix))
        || any(LOADING_NAMES, &|whole| name == whole);
    !is_plain || (fits_rule && !any(HARMLESS, &|whole| name == whole))
}

/// Whether every child gets the host's value of a variable, since programs expect it.
pub(super) fn is_ordinary(name: &OsStr) -> bool {
    const ORDINARY: [&str; 9] =
        ["HOME", "LANG", "LANGUAGE", "LOGNAME", "TERM", "TMPDIR", "TZ", "USER", "XDG_CONFIG_HOME"];
    name.to_str().is_some_and(|name| ORDINARY.contains(&name) || name.starts_with("LC_"))
}

/// A repository's hooks are code that the grant of `git` has not named.
pub(super) fn turn_off_git_hooks(variables: &mut BTreeMap<OsString, OsString>) {
    let count = variables.get(OsStr::new("GIT_CONFIG_COUNT"));
    let count: u16 = count.and_then(|count| count.to_str()?.parse().ok()).unwrap_or(0);
    variables.insert(format!("GIT_CONFIG_KEY_{count}").into(), "core.hooksPath".into());
    variables.insert(format!("GIT_CONFIG_VALUE_{count}").into(), "/dev/null".into());
    variables.insert("GIT_CONFIG_COUNT".into(), (u32::from(count) + 1).to_string().into());
}

/// A child's `PATH`. An empty one would mean the current folder.
pub(super) fn path_for_child() -> OsString {
    let joined = std::env::join_paths(search_path()).ok().filter(|path| !path.is_empty());
    joined.unwrap_or_else(|| "/dev/null".into())
}

/// The file that the host's own `PATH` gives. A path starts at the workspace, as it does in a grant.
pub(super) fn find(program: &str, workspace: &Path) -> io::Result<PathBuf> {
    if program.contains('/') {
        return Ok(workspace.join(program));
    }
    let is_program = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let mut candidates = search_path().into_iter().map(|folder| folder.join(program));
    candidates
        .find(is_program)
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is not on PATH"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_that_choose_code_are_told_from_those_that_hold_data() {
        let loading = "PATH HOME LD_PRELOAD BASH_ENV ENV NODE_OPTIONS PYTHONPATH PERL5OPT RUBYOPT \
            GIT_SSH_COMMAND GIT_CONFIG_COUNT GH_PAGER npm_config_script_shell ZDOTDIR KUBECONFIG A=B";
        for name in loading.split_whitespace() {
            assert!(loads_code(name), "{name}");
        }
        for name in ["CI", "LANG", "NO_COLOR", "GITHUB_TOKEN", "GIT_AUTHOR_NAME", "TZ", "API_URL"] {
            assert!(!loads_code(name), "{name}");
        }
    }
}
