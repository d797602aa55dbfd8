//! The subcommands for a Mod's author.

mod init;
mod report;
mod test;
mod types;
mod validate;

use std::path::Path;

use anyhow::Context;

pub use self::init::{Template, init};
pub use self::test::test;
pub use self::types::types;
pub use self::validate::validate;

/// Writes a file, and makes its folder.
fn write_file(path: &Path, content: &str) -> anyhow::Result<()> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let written = folder.and_then(|()| std::fs::write(path, content));
    written.with_context(|| format!("{} cannot be written", path.display()))
}
