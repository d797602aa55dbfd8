//! A plugin's commands, skills and types of subagent that are written in Markdown.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use modrail_compiler::Plugin;
use serde_json::{Map, Value as Json};
use walkdir::WalkDir;

use super::Mods;

const LARGEST_FILE: u64 = 256 << 10;
const MOST_IN_PLUGIN: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Command,
    Skill,
    Agent,
}

pub(super) struct MarkdownFile {
    pub kind: Kind,
    /// `plugin:name`.
    pub name: String,
    pub plugin: String,
    pub path: PathBuf,
    pub front_matter: Map<String, Json>,
    pub body: String,
}

/// A value without the comment that may follow it, and without its quotes.
fn bare(text: &str) -> &str {
    let text = text.trim();
    let quote = text.chars().next().filter(|first| ['"', '\''].contains(first));
    let closed = quote.and_then(|quote| text[1..].find(quote)).unwrap_or(0) + quote.iter().len();
    let end = if text.starts_with('#') { Some(0) } else { text[closed..].find(" #") };
    text[..end.map_or(text.len(), |end| closed + end)].trim().trim_matches(['"', '\''])
}

/// One field's value, from what follows its colon and the lines beneath.
fn field_value(rest: &str, lines: &[&str]) -> Json {
    let uncommented = lines.iter().filter(|line| !line.starts_with('#'));
    let items: Option<Vec<_>> =
        uncommented.clone().map(|line| line.strip_prefix("- ").map(bare)).collect();
    match (&*bare(rest).to_lowercase(), items) {
        (flag @ ("true" | "false"), _) => (flag == "true").into(),
        ("", Some(items)) if !items.is_empty() => items.into(),
        (style @ (">" | "|" | ">-" | "|-"), _) => {
            let text = lines.join(if style.starts_with('>') { " " } else { "\n" });
            if style.ends_with('-') { text } else { text + "\n" }.into()
        }
        _ => {
            let pieces: Vec<_> =
                [&rest].into_iter().chain(uncommented).map(|line| bare(line)).collect();
            pieces.join(" ").trim().into()
        }
    }
}

/// Published front matter is often not valid YAML, as in `argument-hint: [a] [b]`, and Claude Code
/// takes it all the same. So this reads only fields of text, flags and lists, and refuses nothing.
fn front_matter(head: &str) -> Map<String, Json> {
    let lines: Vec<_> = head.lines().filter(|line| !line.starts_with('#')).collect();
    let fields = lines.chunk_by(|_, next| next.is_empty() || next.starts_with([' ', '\t', '-']));
    let field = |lines: &[&str]| {
        let (key, rest) = lines[0].split_once(':')?;
        let more: Vec<_> =
            lines[1..].iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
        Some((key.trim().to_owned(), field_value(rest.trim(), &more)))
    };
    fields.filter_map(field).collect()
}

/// The files in or at a place of the plugin. Links are not followed, since they could draw any of
/// the user's files into a request.
fn files_at(plugin: &Plugin, place: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let (root, path) = (plugin.root(), plugin.root().join(place));
    let real = root.canonicalize().ok().zip(path.canonicalize().ok());
    let is_inside = real.is_some_and(|(root, path)| path.starts_with(root));
    let walk = WalkDir::new(path).follow_root_links(false).max_depth(3).sort_by_file_name();
    let entries = is_inside.then_some(walk).into_iter().flatten().flatten();
    let files =
        entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md"))
}

impl MarkdownFile {
    fn read(plugin: &Plugin, kind: Kind, place: &str, path: &Path) -> Option<Self> {
        let name = match kind {
            Kind::Skill => {
                path.parent().filter(|_| path.ends_with("SKILL.md"))?.file_name()?.as_ref()
            }
            _ if plugin.root().join(place) == path => path.file_name()?.as_ref(),
            _ => path.strip_prefix(plugin.root().join(place)).ok()?,
        };
        let name = Path::to_str(name)?.trim_end_matches(".md").replace('/', ":");
        path.metadata().ok().filter(|file| file.len() <= LARGEST_FILE)?;
        let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).replace("\r\n", "\n");
        let text = text.trim_start_matches('\u{feff}');
        let fenced = text.split_once('\n').filter(|(first, _)| first.trim_end() == "---");
        let parts = fenced.and_then(|(_, rest)| rest.split_once("\n---"));
        let (head, body) = parts.unwrap_or(("", text));
        let front_matter = front_matter(head);
        let given =
            front_matter.get("name").and_then(Json::as_str).filter(|_| kind != Kind::Command);
        Some(Self {
            kind,
            name: format!("{}:{}", plugin.name(), given.unwrap_or(&name)),
            plugin: plugin.name().to_owned(),
            path: path.to_owned(),
            front_matter,
            body: body.trim().replace("${CLAUDE_PLUGIN_ROOT}", &plugin.root().to_string_lossy()),
        })
    }

    /// Those in the folders `commands`, `skills` and `agents`, and at the paths that the manifest
    /// gives under these names.
    fn all_of(plugin: &Plugin) -> Vec<Self> {
        let mut found: Vec<Self> = Vec::new();
        for (kind, key) in
            [(Kind::Command, "commands"), (Kind::Skill, "skills"), (Kind::Agent, "agents")]
        {
            for place in std::iter::once(key).chain(plugin.declared_paths(key)) {
                for path in files_at(plugin, place) {
                    if found.len() < MOST_IN_PLUGIN && found.iter().all(|file| file.path != path) {
                        found.extend(Self::read(plugin, kind, place, &path));
                    }
                }
            }
        }
        found
    }

    pub fn field(&self, key: &str) -> Option<String> {
        Some(self.front_matter.get(key)?.as_str()?.trim().to_owned())
    }

    /// The name without the plugin's, by which a skill goes too.
    pub fn short_name(&self) -> Option<&str> {
        self.name.split_once(':').map(|(_, own)| own).filter(|_| self.kind == Kind::Skill)
    }

    pub fn is_for_user(&self) -> bool {
        self.front_matter.get("user-invocable") != Some(&false.into())
    }

    pub fn description(&self) -> String {
        self.field("description")
            .unwrap_or_else(|| self.body.lines().next().unwrap_or_default().to_owned())
    }

    /// The body with its placeholders filled. What is filled in is not searched again.
    pub fn prompt(&self, args: &str, session_id: &str) -> String {
        let words =
            shlex::split(args).unwrap_or_else(|| args.split_whitespace().map(Into::into).collect());
        let folder = self.path.parent().unwrap_or(&self.path).to_string_lossy();
        let mut prompt = match self.kind {
            Kind::Skill => format!("The files of this skill are in {folder}\n\n"),
            _ => String::new(),
        };
        let mut has_arguments = args.is_empty();
        let mut pieces = self.body.split('$');
        prompt.extend(pieces.next());
        for piece in pieces {
            let indexed = piece.strip_prefix("ARGUMENTS[").and_then(|rest| rest.split_once(']'));
            let numbered = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
            let (number, after) = indexed.unwrap_or(numbered);
            let argument = match number.parse::<usize>() {
                Ok(at) => words.get(at).map(|word| (word.as_str(), after)),
                Err(_) => piece.strip_prefix("ARGUMENTS").map(|rest| (args, rest)),
            };
            has_arguments |= argument.is_some();
            let (value, rest) = (argument.or(indexed.map(|(_, rest)| ("", rest))))
                .or_else(|| Some((&*folder, piece.strip_prefix("{CLAUDE_SKILL_DIR}")?)))
                .or_else(|| Some((session_id, piece.strip_prefix("{CLAUDE_SESSION_ID}")?)))
                .unwrap_or(("$", piece));
            prompt.extend([value, rest]);
        }
        if has_arguments { prompt } else { format!("{prompt}\n\nARGUMENTS: {args}") }
    }
}

impl Mods {
    pub(super) fn markdown_files(&self) -> Vec<Arc<MarkdownFile>> {
        let read = || {
            let is_expanded =
                self.session().shared().profile.catalogue.find("skill.prompt").is_some();
            let plugins = self.shared.plugins.iter().filter(|_| is_expanded);
            plugins.flat_map(MarkdownFile::all_of).map(Arc::new).collect()
        };
        self.shared.markdown_files.lock().get_or_insert_with(read).clone()
    }
}
