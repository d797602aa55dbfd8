//! The order in which an import's path is tried.

use crate::reader::{self, Reader};

const SUFFIXES: [&str; 6] = [".ts", ".js", ".mjs", ".cjs", ".mts", ".cts"];
const JSX_SUFFIXES: [&str; 2] = [".tsx", ".jsx"];
const SPELLINGS: [(&str, &str); 5] =
    [(".js", ".ts"), (".mjs", ".mts"), (".cjs", ".cts"), (".js", ".tsx"), (".jsx", ".tsx")];

/// Whether a file of this name can be imported.
pub(crate) fn is_module_name(name: &str) -> bool {
    SUFFIXES.iter().chain(&JSX_SUFFIXES).any(|suffix| name.ends_with(suffix))
}

/// The path and source of a module that the engine provides. The realm supplies its contents.
pub(super) fn built_in(specifier: &str) -> Option<(String, String)> {
    let names = match specifier {
        "claude-code" => "atom, derive, memberOf, read, update",
        "claude-code/testing" => "describe, expect, mock, test, tier",
        _ => return None,
    };
    let source = format!(
        "export const {{ {names} }} = globalThis[Symbol.for('modrail.module')]('{specifier}');"
    );
    Some((format!("modrail:{specifier}"), source))
}

pub(super) fn check_relative(specifier: &str) -> Result<(), String> {
    match specifier.split('/').next() {
        Some("." | "..") => Ok(()),
        Some("claude-code") => Err("this profile has only its types; write `import type`".to_owned()),
        _ => Err("a Mod can import only its own files; copy the code in and use a path that starts with ./".to_owned()),
    }
}

pub(super) fn target(from: &str, specifier: &str) -> Result<String, String> {
    reader::join(reader::folder_of(from), specifier)
        .ok_or_else(|| "that is outside the plugin's folder; move the file in".to_owned())
}

/// Whether a path names a module, or a file of declarations, in the plugin at `root`.
pub(crate) fn can_resolve(root: &std::path::Path, from: &str, specifier: &str) -> bool {
    target(from, specifier).is_ok_and(|target| {
        candidates(&target, specifier, true).any(|path| {
            let path = root.join(path);
            path.is_file() || path.with_extension("d.ts").is_file()
        })
    })
}

/// The exact file, then its TypeScript spelling, then each suffix as a file and as an index.
pub(super) fn candidates(
    target: &str,
    specifier: &str,
    has_jsx: bool,
) -> impl Iterator<Item = String> {
    let suffixes = || SUFFIXES.iter().chain(&JSX_SUFFIXES);
    let may_be_file = !matches!(specifier.rsplit('/').next(), Some("" | "." | ".."));
    let exact = (may_be_file && is_module_name(target)).then(|| target.to_owned());
    let respelt: Vec<_> = SPELLINGS
        .iter()
        .filter_map(|(js, ts)| Some(format!("{}{ts}", exact.as_ref()?.strip_suffix(js)?)))
        .collect();
    let suffixed = suffixes().flat_map(move |suffix| {
        let file = may_be_file.then(|| format!("{target}{suffix}"));
        file.into_iter().chain(reader::join(target, &format!("index{suffix}")))
    });
    exact
        .into_iter()
        .chain(respelt)
        .chain(suffixed)
        .filter(move |path| has_jsx || !path.ends_with("sx"))
}

pub(super) fn explain_miss(reader: &Reader, target: &str) -> String {
    let exists = |path: &str| reader.read(path).is_ok_and(|source| source.is_some());
    let is_jsx = |suffix| exists(&format!("{}{suffix}", target.trim_end_matches(suffix)));
    if JSX_SUFFIXES.into_iter().any(is_jsx) {
        "this profile does not compile JSX".to_owned()
    } else if exists(target) {
        format!("{target} is not a module; a module's name ends in one of {}", SUFFIXES.join(" "))
    } else if target.split('/').any(|folder| folder == "node_modules") {
        format!(
            "there is no {target}; installing leaves node_modules out, so bundle the package into the Mod"
        )
    } else {
        format!("there is no {target}; check the path")
    }
}
