//! `read_file`, `write_file` and `edit`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use modrail::ToolResponse;
use modrail::home::save_atomically;
use schemars::JsonSchema;
use serde::Deserialize;

const LARGEST_EDITED_FILE: u64 = 16 << 20;

/// Reads a text file, or some of its lines.
#[derive(Deserialize, JsonSchema)]
pub struct ReadFile {
    /// The file. A relative path starts at the workspace.
    pub file_path: PathBuf,
    /// How many lines to skip.
    offset: Option<usize>,
    /// How many lines to read at most.
    limit: Option<usize>,
}

/// Creates a file, or replaces all of its content.
#[derive(Deserialize, JsonSchema)]
pub struct WriteFile {
    /// The file. A relative path starts at the workspace.
    pub file_path: PathBuf,
    /// The new content.
    pub content: String,
}

/// Replaces exact text in a file.
#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    /// The file. A relative path starts at the workspace.
    pub file_path: PathBuf,
    /// The text to replace, which must occur once. Leave it empty to create a file.
    pub old_string: String,
    /// The text to put in its place.
    pub new_string: String,
    /// Replace every occurrence.
    #[serde(default)]
    pub replace_all: bool,
}

/// A pipe or a device could block for ever.
fn open_regular(path: &Path) -> io::Result<File> {
    if path.metadata()?.is_file() {
        File::open(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

impl ReadFile {
    /// With `is_whole`, `offset` counts from 1 and the result has the form of Claude Code's.
    pub fn run(self, capture: usize, is_whole: bool) -> io::Result<ToolResponse> {
        let mut file = BufReader::new(open_regular(&self.file_path)?);
        let mut line = 0;
        let skipped = self.offset.unwrap_or(0).saturating_sub(is_whole.into());
        while line < skipped && file.skip_until(b'\n')? > 0 {
            line += 1;
        }
        let (mut within, mut bytes) = (file.take(capture as u64), Vec::new());
        let start_line = line + 1;
        let end = line.saturating_add(self.limit.unwrap_or(usize::MAX));
        while line < end && within.read_until(b'\n', &mut bytes)? > 0 {
            line += 1;
        }
        let text = String::from_utf8_lossy(&bytes);
        let is_full = within.limit() == 0;
        let mut rest = within.into_inner().take(LARGEST_EDITED_FILE);
        let is_cut = is_full && !rest.fill_buf()?.is_empty();
        let later_lines = rest.bytes().filter(|byte| matches!(byte, Ok(b'\n'))).count();
        let total_lines = start_line + text.matches('\n').count() + later_lines;
        let text = if is_cut {
            format!(
                "{text}\n[cut short in line {line}; use offset for later lines, or the shell for the rest of this one]"
            )
        } else if is_whole && line == end {
            text.strip_suffix('\n').unwrap_or(&text).to_owned()
        } else {
            text.into_owned()
        };
        Ok(if is_whole {
            ToolResponse::read(&self.file_path, &text, start_line, total_lines)
        } else {
            text.into()
        })
    }
}

impl WriteFile {
    pub fn run(self, is_whole: bool) -> io::Result<ToolResponse> {
        let Self { file_path, content } = self;
        let old = open_regular(&file_path).ok();
        let before =
            old.map(|file| io::read_to_string(file.take(LARGEST_EDITED_FILE)).unwrap_or_default());
        save_atomically(&file_path, content.as_bytes())?;
        Ok(if is_whole {
            ToolResponse::wrote(&file_path, before.as_deref(), &content)
        } else {
            format!("Wrote {} bytes to {}.", content.len(), file_path.display()).into()
        })
    }
}

impl Edit {
    pub fn run(self, is_whole: bool) -> io::Result<ToolResponse> {
        let Self { file_path, mut old_string, mut new_string, replace_all } = self;
        if old_string.is_empty() {
            if file_path.exists() {
                return Err(io::Error::other("it exists, so old_string cannot be empty"));
            }
            let edited =
                ToolResponse::edited(&file_path, ["", &new_string], ["", &new_string], false);
            let wrote = WriteFile { file_path, content: new_string }.run(false)?;
            return Ok(if is_whole { edited } else { wrote });
        }
        let file = open_regular(&file_path)?;
        if file.metadata()?.len() > LARGEST_EDITED_FILE {
            return Err(io::Error::other("it is larger than 16 MiB"));
        }
        let content = io::read_to_string(file)?;
        // A model writes LF whatever the file has.
        if content.contains("\r\n")
            && content.matches("\r\n").count() == content.matches('\n').count()
        {
            [old_string, new_string] = [old_string, new_string]
                .map(|text| text.replace("\r\n", "\n").replace('\n', "\r\n"));
        }
        match content.matches(&old_string).count() {
            0 => Err(io::Error::other("old_string is not in it")),
            count if count > 1 && !replace_all => Err(io::Error::other(format!(
                "old_string is in it {count} times; add context, or set replace_all"
            ))),
            count => {
                let after = content.replace(&old_string, &new_string);
                save_atomically(&file_path, after.as_bytes())?;
                Ok(if is_whole {
                    ToolResponse::edited(
                        &file_path,
                        [&content, &after],
                        [&old_string, &new_string],
                        replace_all,
                    )
                } else {
                    format!("Replaced {count} of old_string in {}.", file_path.display()).into()
                })
            }
        }
    }
}
