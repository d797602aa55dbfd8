//! A plugin's commands and skills that are written in Markdown. Each is a prompt.

use std::path::{Path, PathBuf};

use modrail_compiler::Plugin;
use serde_json::{Map, Value as Json};
use walkdir::WalkDir;

const LARGEST_FILE: u64 = 256 << 10;
const MOST_IN_PLUGIN: usize = 512;

pub(super) struct MarkdownCommand {
    /// `plugin:name`.
    pub name: String,
    pub plugin: String,
    pub path: PathBuf,
    /// The fields of its front matter that are one line each.
    pub front_matter: Map<String, Json>,
    body: String,
}

impl MarkdownCommand {
    fn read(plugin: &Plugin, name: &str, path: &Path) -> Option<Self> {
        path.metadata().ok().filter(|file| file.len() <= LARGEST_FILE)?;
        let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).replace("\r\n", "\n");
        let text = text.trim_start_matches('\u{feff}');
        let parts = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---"));
        let (head, body) = parts.unwrap_or(("", text));
        let fields = head
            .lines()
            .filter(|line| !line.starts_with([' ', '#']))
            .filter_map(|line| line.split_once(':'));
        let field = |(key, value): (&str, &str)| {
            (key.to_owned(), value.trim().trim_matches(['"', '\'']).into())
        };
        Some(Self {
            name: format!("{}:{name}", plugin.name()),
            plugin: plugin.name().to_owned(),
            path: path.to_owned(),
            front_matter: fields.map(field).collect(),
            body: body.trim().replace("${CLAUDE_PLUGIN_ROOT}", &plugin.root().to_string_lossy()),
        })
    }

    /// `commands/NAME.md` and `skills/NAME/SKILL.md`. Links are not followed, since they could
    /// draw any of the user's files into a request.
    pub fn all_of(plugin: &Plugin) -> Vec<Self> {
        let files = |folder: &str| {
            let walk =
                WalkDir::new(plugin.root().join(folder)).follow_root_links(false).max_depth(3);
            let entries = walk.sort_by_file_name().into_iter().flatten();
            entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
        };
        let commands = files("commands").filter_map(|path| {
            let inside = path.strip_prefix(plugin.root().join("commands")).ok()?.to_str()?;
            Self::read(plugin, &inside.strip_suffix(".md")?.replace('/', ":"), &path)
        });
        let skills = files("skills")
            .filter(|path| path.ends_with("SKILL.md"))
            .filter_map(|path| Self::read(plugin, path.parent()?.file_name()?.to_str()?, &path));
        commands.chain(skills).take(MOST_IN_PLUGIN).collect()
    }

    pub fn field(&self, key: &str) -> Option<String> {
        self.front_matter.get(key)?.as_str().map(str::to_owned)
    }

    pub fn prompt(&self, args: &str) -> String {
        if self.body.contains("$ARGUMENTS") || args.is_empty() {
            self.body.replace("$ARGUMENTS", args)
        } else {
            format!("{}\n\nARGUMENTS: {args}", self.body)
        }
    }
}
