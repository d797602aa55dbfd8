//! `modrail init`.

use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::json;

use crate::output;

pub fn init(dir: &Path) -> anyhow::Result<()> {
    let is_empty = dir.read_dir().map_or(!dir.exists(), |mut entries| entries.next().is_none());
    ensure!(is_empty, "{} already has something in it; name a new or empty folder", dir.display());
    std::fs::create_dir_all(dir).with_context(|| format!("{} cannot be made", dir.display()))?;
    let folder = dir.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let words: Vec<_> =
        folder.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = Some(words.join("-"))
        .filter(|name| (1..=128).contains(&name.len()))
        .unwrap_or("my-mod".to_owned());
    let manifest = json!({ "name": name, "version": "0.1.0", "description": "Greets someone" });
    let files = [
        (".claude-plugin/plugin.json", &*format!("{manifest:#}\n")),
        ("hooks/hooks.json", "{ \"modules\": [\"./register.ts\"] }\n"),
        ("hooks/register.ts", include_str!("template/hooks/register.ts")),
        ("tests/greet.test.ts", include_str!("template/tests/greet.test.ts")),
    ];
    for (path, content) in files {
        let path = dir.join(path);
        let written = path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, content));
        written.with_context(|| format!("{} cannot be written", path.display()))?;
    }
    let folder = dir.to_string_lossy();
    let quoted = shlex::try_quote(&folder)?;
    output::say(&format!("Wrote the Mod {name}. Next: modrail test {quoted}"));
    Ok(())
}
