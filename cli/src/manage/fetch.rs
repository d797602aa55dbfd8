//! Getting the files of a plugin or a marketplace. Nothing of theirs is run.

use std::io::{BufRead, BufReader, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use modrail::home::Origin;
use tempfile::TempDir;

use super::args::SourceArgs;
use crate::{output, stdio};

pub struct Fetched {
    pub folder: PathBuf,
    /// With the commit, if it is a repository.
    pub origin: Origin,
    _checkout: Option<TempDir>,
}

pub fn is_git_url(source: &str) -> bool {
    let is_like_scp = source.split_once(':').is_some_and(|(host, _)| host.contains('@'));
    !Path::new(source).exists() && (source.contains("://") || is_like_scp)
}

pub fn origin_of(args: SourceArgs) -> anyhow::Result<Origin> {
    let SourceArgs { source, reference, subfolder } = args;
    if is_git_url(&source) {
        return Ok(Origin {
            location: source,
            is_git: true,
            reference,
            subfolder,
            ..Origin::default()
        });
    }
    ensure!(
        reference.is_none() && subfolder.is_none(),
        "--ref and --subfolder are for a git URL, which {source} is not; a local repository is file://PATH"
    );
    let folder = Path::new(&source).canonicalize();
    let folder = folder
        .with_context(|| format!("{source} is no git URL, and no folder that can be opened"))?;
    Ok(Origin { location: folder.to_string_lossy().into_owned(), ..Origin::default() })
}

/// An origin for a person to read. A URL's password or token is left out.
pub fn describe(origin: &Origin) -> String {
    let mut text = match reqwest::Url::parse(&origin.location) {
        Ok(mut url) if url.scheme().starts_with("http") => {
            let _ = url.set_password(None).and(url.set_username(""));
            url.to_string()
        }
        _ if origin.is_imported => format!("Claude Code's {}", origin.location),
        _ => origin.location.clone(),
    };
    let parts = [
        ("folder", &origin.subfolder),
        ("ref", &origin.reference),
        ("commit", &origin.commit),
        ("marketplace", &origin.marketplace),
    ];
    for (name, value) in parts {
        text.extend(value.as_ref().map(|value| format!(", {name} {value}")));
    }
    text
}

/// Gives what git printed. Its progress is shown as text, since some of it is the server's.
fn git(folder: &Path, arguments: &[&str]) -> anyhow::Result<String> {
    let mut command = Command::new("git");
    command.current_dir(folder).args([
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "core.fsmonitor=false",
    ]);
    command.args(arguments).env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
    for of_another_repository in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(of_another_repository);
    }
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.context("git cannot be started; install it")?;
    let mut last = String::new();
    let pieces =
        child.stderr.take().into_iter().flat_map(|errors| BufReader::new(errors).split(b'\r'));
    for piece in pieces.map_while(Result::ok) {
        last = String::from_utf8_lossy(&piece).into_owned();
        if std::io::stderr().is_terminal() && last.contains('%') {
            stdio::write_error(&format!(
                "{}\x1b[K\r",
                output::inert(last.lines().last().unwrap_or_default())
            ));
        }
    }
    let finished = child.wait_with_output()?;
    ensure!(finished.status.success(), "{}", last.trim());
    Ok(String::from_utf8_lossy(&finished.stdout).trim().to_owned())
}

/// Gives the commit.
fn check_out(origin: &Origin, folder: &Path) -> anyhow::Result<String> {
    let reference = origin.reference.as_deref().unwrap_or("HEAD");
    git(folder, &["init", "--quiet", "--template="])?;
    // The repository's own attributes could start one of the user's filters.
    std::fs::create_dir_all(folder.join(".git/info"))?;
    std::fs::write(folder.join(".git/info/attributes"), "* -filter\n")?;
    git(
        folder,
        &["fetch", "--progress", "--depth=1", "--no-tags", "--", &origin.location, reference],
    )
    .map_err(|error| {
        let may_be_short_id =
            reference.len() < 40 && reference.bytes().all(|digit| digit.is_ascii_hexdigit());
        if may_be_short_id {
            anyhow::anyhow!("{error}; for a commit, give its whole id")
        } else {
            error
        }
    })?;
    git(folder, &["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;
    git(folder, &["rev-parse", "HEAD"])
}

pub fn fetch(origin: &Origin) -> anyhow::Result<Fetched> {
    let mut origin = Origin { commit: None, ..origin.clone() };
    let checkout = origin.is_git.then(tempfile::tempdir).transpose()?;
    let place = describe(&origin);
    if let Some(folder) = &checkout {
        output::aside(&format!("Fetching {place}"));
        origin.commit = Some(
            check_out(&origin, folder.path())
                .with_context(|| format!("{place} cannot be fetched"))?,
        );
    }
    let mut location = origin.location.clone();
    // Claude Code keeps each version in a folder of its own.
    if origin.is_imported {
        let installed = super::claude_code::installed_plugins()?.remove(&location);
        location = installed.with_context(|| format!("{place} has been uninstalled"))?;
    }
    let top = checkout.as_ref().map_or(Path::new(&location), TempDir::path);
    let missing = || format!("there is no such folder as {place}");
    let folder = top
        .join(origin.subfolder.as_deref().unwrap_or("."))
        .canonicalize()
        .with_context(missing)?;
    ensure!(folder.starts_with(top.canonicalize()?), "{place} leads out of its source");
    Ok(Fetched { folder, origin, _checkout: checkout })
}
