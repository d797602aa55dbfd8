//! `modrail hook`: the short-lived process that hands one event to the resident one.

use std::fs::{DirBuilder, File};
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::attachment::{agent_of, fingerprint};
use super::event::{Moment, Outcome};
use crate::stdio;

/// What the agent is told to wait. Past it, an agent would go on as if there were no hook.
pub const AGENTS_TIMEOUT: Duration = Duration::from_secs(90);
/// It leaves the Mods their 60 s, and the answer still comes well before the agent gives up.
const OWN_TIMEOUT: Duration = Duration::from_secs(70);
/// A resident process that is alive greets at once, whatever its Mods are doing.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
pub const LONGEST_EVENT: u64 = 64 << 20;

/// What every agent says of the session.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Origin {
    #[serde(alias = "session_id")]
    session_id: String,
    /// Copilot gives a subagent a session of its own, and this is the one that started it.
    parent_agent_id: Option<String>,
}

/// It is not under `TMPDIR`, which agents change, nor under the home, whose path may be too long.
pub fn sockets_folder() -> PathBuf {
    format!("/tmp/modrail-{}", rustix::process::geteuid().as_raw()).into()
}

fn private_folder() -> anyhow::Result<PathBuf> {
    let folder = sockets_folder();
    let _ = DirBuilder::new().mode(0o700).create(&folder);
    let found = folder
        .symlink_metadata()
        .with_context(|| format!("{} cannot be made", folder.display()))?;
    let is_private = found.is_dir()
        && found.uid() == rustix::process::geteuid().as_raw()
        && found.mode() & 0o077 == 0;
    ensure!(is_private, "{} is not a folder that only you can open; remove it", folder.display());
    Ok(folder)
}

/// Whoever makes or removes a socket holds this.
pub fn lock_sockets() -> std::io::Result<File> {
    let lock = File::create(sockets_folder().join("lock"))?;
    lock.lock().map(|()| lock)
}

/// The nearest ancestor that is no shell. Only Linux tells.
fn agent_process() -> Option<i32> {
    let mut process = rustix::process::getppid()?.as_raw_pid();
    loop {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        if !["sh", "bash", "dash", "zsh", "fish", "ksh", "ash"].contains(&field("Name:")?) {
            return Some(process);
        }
        process = field("PPid:")?.parse().ok()?;
    }
}

/// The socket is made here and handed over, so the connection need not wait for the process.
fn start_resident(socket: &Path, record: &Path) -> anyhow::Result<UnixStream> {
    let _lock = lock_sockets()?;
    if let Ok(stream) = UnixStream::connect(socket) {
        return Ok(stream);
    }
    let _ = std::fs::remove_file(socket);
    let listener = UnixListener::bind(socket)?;
    let stream = UnixStream::connect(socket)?;
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("resident").arg(record).process_group(0);
    command.args(agent_process().map(|process| process.to_string()));
    command.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(stream)
}

fn relay(moment: Moment, record: &Path) -> anyhow::Result<Vec<u8>> {
    let mut event = Vec::new();
    std::io::stdin().take(LONGEST_EVENT).read_to_end(&mut event)?;
    let origin: Origin = serde_json::from_slice(&event)
        .or_else(|_| serde_json::from_value(crate::rpc::parse_leniently(&event)?))
        .context("the agent's event cannot be read")?;
    let session = origin.parent_agent_id.unwrap_or(origin.session_id);
    let socket = private_folder()?
        .join(fingerprint(&[record.as_os_str().as_encoded_bytes(), session.as_bytes()]));
    let mut stream = match UnixStream::connect(&socket) {
        Ok(stream) => stream,
        Err(_) if moment == Moment::End => return Ok(b"{}".to_vec()),
        Err(_) => {
            start_resident(&socket, record).context("the resident process cannot be started")?
        }
    };
    let mut exchange = || {
        stream.set_read_timeout(Some(GREETING_TIMEOUT))?;
        stream.read_exact(&mut [0])?;
        stream.set_write_timeout(Some(GREETING_TIMEOUT))?;
        stream.write_all(format!("{}\n", moment.name()).as_bytes())?;
        stream.write_all(&event)?;
        stream.shutdown(Shutdown::Write)?;
        stream.set_read_timeout(Some(OWN_TIMEOUT))?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        if answer.ends_with(b"\n") {
            Ok(answer)
        } else {
            Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof))
        }
    };
    // Without its socket, the next event gets a fresh process.
    exchange()
        .inspect_err(|_| drop(std::fs::remove_file(&socket)))
        .context("the resident process did not answer")
}

pub fn hook(moment: &str, record: &Path) -> anyhow::Result<()> {
    let moment: Moment = serde_json::from_value(moment.into())?;
    let agent = agent_of(record)?;
    let answer = relay(moment, record).unwrap_or_else(|error| {
        (agent.write)(moment, &Outcome::failure(moment, &format!("{error:#}")))
            .to_string()
            .into_bytes()
    });
    Ok(stdio::write_all(rustix::stdio::stdout(), &answer)?)
}
