//! `modrail init`.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::json;

use super::types::write_types;
use super::write_file;
use crate::output;

/// What a new Mod starts as.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Template {
    /// A slash command
    Command,
    /// A hook that denies some tool calls
    Guard,
    /// A line that is drawn above the prompt
    Drawing,
}

/// Each file is a name and its content.
struct Sources {
    description: &'static str,
    entry: (&'static str, &'static str),
    test: (&'static str, &'static str),
}

impl Template {
    fn sources(self) -> Sources {
        match self {
            Self::Command => Sources {
                description: "Greets someone",
                entry: ("register.ts", include_str!("template/command/hooks/register.ts")),
                test: ("greet.test.ts", include_str!("template/command/tests/greet.test.ts")),
            },
            Self::Guard => Sources {
                description: "Denies Write and Edit on .env files",
                entry: ("register.ts", include_str!("template/guard/hooks/register.ts")),
                test: ("guard.test.ts", include_str!("template/guard/tests/guard.test.ts")),
            },
            Self::Drawing => Sources {
                description: "Counts tool calls above the prompt",
                entry: ("register.tsx", include_str!("template/drawing/hooks/register.tsx")),
                test: ("drawing.test.ts", include_str!("template/drawing/tests/drawing.test.ts")),
            },
        }
    }
}

pub fn init(dir: &Path, template: Template) -> anyhow::Result<()> {
    let is_empty = dir.read_dir().map_or(!dir.exists(), |mut entries| entries.next().is_none());
    ensure!(is_empty, "{} already has something in it; name a new or empty folder", dir.display());
    std::fs::create_dir_all(dir).with_context(|| format!("{} cannot be made", dir.display()))?;
    let folder = dir.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let words: Vec<_> =
        folder.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = Some(words.join("-"))
        .filter(|name| (1..=128).contains(&name.len()))
        .unwrap_or("my-mod".to_owned());
    let Sources { description, entry, test } = template.sources();
    let manifest = json!({ "name": name, "version": "0.1.0", "description": description });
    write_file(&dir.join(".claude-plugin/plugin.json"), &format!("{manifest:#}\n"))?;
    let modules = format!("{{ \"modules\": [\"./{}\"] }}\n", entry.0);
    write_file(&dir.join("hooks/hooks.json"), &modules)?;
    write_file(&dir.join("hooks").join(entry.0), entry.1)?;
    write_file(&dir.join("tests").join(test.0), test.1)?;
    write_types(dir)?;
    let folder = dir.to_string_lossy();
    let quoted = shlex::try_quote(&folder)?;
    output::say(&format!("Wrote the Mod {name}. Next: modrail test {quoted}"));
    Ok(())
}
