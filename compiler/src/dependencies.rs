//! Which plugins a Mod needs, and the order that follows.

use nodejs_semver::Range;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::plugin::{INLINE, Plugin};
use crate::text;

#[derive(Debug, Deserialize)]
struct Dependency {
    name: String,
    marketplace: Option<String>,
    version: Option<String>,
}

impl Dependency {
    fn read(declared: &Json) -> Result<Self, String> {
        let mut dependency = match declared {
            Json::String(name) => Self { name: name.clone(), marketplace: None, version: None },
            _ => text::typed(declared)?,
        };
        if let Some((name, marketplace)) = dependency.name.clone().split_once('@') {
            dependency.name = name.to_owned();
            dependency.marketplace.get_or_insert_with(|| marketplace.to_owned());
        }
        Ok(dependency)
    }

    /// The index of the one plugin that satisfies this dependency of `consumer`.
    fn find(&self, consumer: &Plugin, plugins: &[Plugin]) -> Result<usize, String> {
        let wanted = self.marketplace.as_deref().unwrap_or(&consumer.marketplace);
        let needs = format!("{} depends on {}", consumer.name(), self.name);
        let range = self.version.as_deref().map(|text| {
            parse_range(text).ok_or_else(|| {
                format!("{needs} at {text:?}, which is not an npm version range such as \"^1.2.0\"")
            })
        });
        let range = range.transpose()?;
        let named_in = |marketplace: &str| -> Vec<usize> {
            let is_it = |at: &usize| {
                plugins[*at].name() == self.name && plugins[*at].marketplace == marketplace
            };
            (0..plugins.len()).filter(is_it).collect()
        };
        let inline = named_in(INLINE);
        let is_override = wanted != INLINE && !inline.is_empty();
        let at = match if is_override { inline } else { named_in(wanted) }[..] {
            [at] => at,
            [] => {
                return Err(format!(
                    "{needs}@{wanted}, which is not installed and enabled; add it"
                ));
            }
            _ => {
                return Err(format!(
                    "{needs}, which is ambiguous: several plugins have that name; keep one"
                ));
            }
        };
        let version = plugins[at].version();
        match range.filter(|_| !is_override) {
            Some(range) if !version.is_some_and(|version| satisfies(version, &range)) => {
                Err(format!(
                    "{needs} at {}, but its version is {}; install a version in that range",
                    self.version.as_deref().unwrap_or_default(),
                    version.unwrap_or("not given"),
                ))
            }
            _ => Ok(at),
        }
    }
}

/// The library passes over words that it cannot read, where npm refuses the whole range.
fn parse_range(text: &str) -> Option<Range> {
    let words = text.split("||").flat_map(str::split_whitespace);
    let mut versions = words.filter(|word| !word.chars().all(|c| "<>=~^-".contains(c)));
    versions.all(|word| Range::parse(word).is_ok()).then(|| Range::parse(text).ok())?
}

fn satisfies(version: &str, range: &Range) -> bool {
    let version = semver::Version::parse(version.trim().trim_start_matches('v'));
    let in_range = |version: semver::Version| {
        nodejs_semver::Version::parse(version.to_string())
            .is_ok_and(|version| range.satisfies(&version))
    };
    version.is_ok_and(in_range)
}

/// What one Mod needs, as indices into the list of plugins.
#[derive(Debug, Default)]
pub(crate) struct Needs {
    pub direct: Vec<usize>,
    pub all: Vec<usize>,
}

/// Follows the dependencies of one Mod. Plugins that it does not reach are never looked at.
pub(crate) fn needs_of(at: usize, plugins: &[Plugin]) -> Result<Needs, String> {
    let mut all = Vec::new();
    let direct = follow(&mut vec![at], plugins, &mut all)?;
    Ok(Needs { direct, all })
}

fn follow(
    path: &mut Vec<usize>,
    plugins: &[Plugin],
    done: &mut Vec<usize>,
) -> Result<Vec<usize>, String> {
    let consumer = &plugins[path[path.len() - 1]];
    let unreadable = |why| format!("`dependencies` in the manifest of {}: {why}", consumer.name());
    let declared: Option<Vec<Json>> =
        text::typed(&consumer.manifest.dependencies).map_err(unreadable)?;
    let mut direct = Vec::new();
    for declared in declared.unwrap_or_default() {
        let provider = Dependency::read(&declared).map_err(unreadable)?.find(consumer, plugins)?;
        if let Some(start) = path.iter().position(|at| *at == provider) {
            let names: Vec<_> =
                path[start..].iter().chain([&provider]).map(|at| plugins[*at].name()).collect();
            return Err(format!(
                "its dependencies form a cycle, {}; remove one of them",
                names.join(" -> ")
            ));
        }
        if !done.contains(&provider) {
            path.push(provider);
            follow(path, plugins, done)?;
            path.pop();
            done.push(provider);
        }
        direct.push(provider);
    }
    Ok(direct)
}

/// Puts consumers before their direct providers, and otherwise keeps the given order.
pub(crate) fn order<T>(mut mods: Vec<T>, consumes: impl Fn(&T, &T) -> bool) -> Vec<T> {
    let mut ordered = Vec::with_capacity(mods.len());
    while let Some(at) =
        mods.iter().position(|free| !mods.iter().any(|other| consumes(other, free)))
    {
        ordered.push(mods.remove(at));
    }
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_npms() {
        let fits = |range| parse_range(range).map(|range| satisfies("1.2.3", &range));
        for range in
            ["1.2.3", "v1.2.3", "1.2", "1.x", "*", "", ">= 1.2.0 < 2", "1 - 1.2.3", "^0.9 || ~1.2"]
        {
            assert_eq!(fits(range), Some(true), "{range}");
        }
        for range in ["1.2.0", "1.1", "^2", "1.0.0 - 1.2.2"] {
            assert_eq!(fits(range), Some(false), "{range}");
        }
        for range in ["latest", "1.2.3 please", "^1 || newest"] {
            assert_eq!(fits(range), None, "{range}");
        }
    }
}
