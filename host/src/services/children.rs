//! A child process that is read piece by piece, and whose whole group ends with it.

use std::collections::HashMap;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;
use nix::unistd::Pid;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::group::ProcessGroup;

const MOST_CHILDREN: usize = 64;
/// What a child has left in the background can keep a pipe open.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

/// The process groups of one session that may still be running.
#[derive(Clone)]
pub(super) struct Groups {
    running: Arc<Mutex<HashMap<Pid, (ProcessGroup, OwnedSemaphorePermit)>>>,
    /// Those whose first process has ended by itself. What it has left goes on until the session ends.
    left_behind: Arc<Mutex<Vec<ProcessGroup>>>,
    room: Arc<Semaphore>,
}

impl Default for Groups {
    fn default() -> Self {
        Self {
            running: Arc::default(),
            left_behind: Arc::default(),
            room: Arc::new(Semaphore::new(MOST_CHILDREN)),
        }
    }
}

impl Groups {
    pub fn kill_all(&self) {
        self.room.close();
        self.running.lock().clear();
        self.left_behind.lock().clear();
    }

    fn leave_behind(&self, id: Pid) {
        let mut left = self.left_behind.lock();
        left.extend(self.running.lock().remove(&id).map(|(group, _)| group));
        left.retain(ProcessGroup::is_alive);
        let extra = left.len().saturating_sub(MOST_CHILDREN);
        left.drain(..extra);
    }
}

pub(super) enum Piece {
    Output(&'static str, Vec<u8>),
    Exit(ExitStatus),
}

struct Pipe<R> {
    reader: Option<R>,
    /// The start of a character whose end has not come.
    held: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Pipe<R> {
    /// Gives whole characters, and then `None` once at the end. It never returns after that.
    async fn read(&mut self) -> Option<Vec<u8>> {
        let Some(reader) = &mut self.reader else { return std::future::pending().await };
        self.held.reserve(64 << 10);
        if !matches!(reader.read_buf(&mut self.held).await, Ok(1..)) {
            self.reader = None;
            return Some(std::mem::take(&mut self.held)).filter(|rest| !rest.is_empty());
        }
        let whole = match str::from_utf8(&self.held) {
            Err(error) if error.error_len().is_none() => error.valid_up_to(),
            _ => self.held.len(),
        };
        Some(self.held.drain(..whole).collect()).filter(|bytes: &Vec<u8>| !bytes.is_empty())
    }
}

struct Output {
    process: tokio::process::Child,
    stdout: Pipe<ChildStdout>,
    stderr: Pipe<ChildStderr>,
    /// How it ended, and until when its pipes are still read.
    ended: Option<(ExitStatus, tokio::time::Instant)>,
}

pub(super) struct Child {
    pub id: Pid,
    groups: Groups,
    stdin: tokio::sync::Mutex<Option<ChildStdin>>,
    output: tokio::sync::Mutex<Output>,
}

impl Drop for Child {
    fn drop(&mut self) {
        self.close();
    }
}

pub(super) fn describe_exit(status: ExitStatus) -> Json {
    let signal = status.signal().and_then(|number| Signal::try_from(number).ok());
    json!({ "code": status.code(), "signal": signal.map(Signal::as_str) })
}

impl Child {
    /// It blocks.
    pub fn start(mut command: Command, groups: &Groups) -> io::Result<Self> {
        let room = Arc::clone(&groups.room).try_acquire_owned().map_err(|_| {
            io::Error::other(format!("a session can have at most {MOST_CHILDREN} children at once"))
        })?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut process, group) = ProcessGroup::spawn(&mut command)?;
        let id = Pid::from_raw(process.id().ok_or(io::ErrorKind::NotFound)?.cast_signed());
        groups.running.lock().insert(id, (group, room));
        let stdin = process.stdin.take().into();
        let stdout = Pipe { reader: process.stdout.take(), held: Vec::new() };
        let stderr = Pipe { reader: process.stderr.take(), held: Vec::new() };
        Ok(Self {
            id,
            groups: groups.clone(),
            stdin,
            output: Output { process, stdout, stderr, ended: None }.into(),
        })
    }

    pub fn close(&self) {
        self.groups.running.lock().remove(&self.id);
    }

    pub fn signal(&self, name: &str, is_for_group: bool) -> Result<(), String> {
        let signal: Signal = name.parse().map_err(|_| format!("{name} is not a signal"))?;
        // Once it has been waited for, its id may be another's.
        if let Some((group, _)) = self.groups.running.lock().get(&self.id)
            && let Some(signal) = rustix::process::Signal::from_named_raw(signal as i32)
        {
            group.signal(signal, is_for_group);
        }
        Ok(())
    }

    pub async fn send(&self, bytes: &[u8]) -> io::Result<()> {
        self.stdin.lock().await.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(bytes).await
    }

    pub async fn end_input(&self) {
        self.stdin.lock().await.take();
    }

    pub async fn next_piece(&self) -> io::Result<Piece> {
        let Output { process, stdout, stderr, ended } = &mut *self.output.lock().await;
        loop {
            if let (Some((status, _)), None, None) = (*ended, &stdout.reader, &stderr.reader) {
                return Ok(Piece::Exit(status));
            }
            let given_up = ended.map_or_else(tokio::time::Instant::now, |(_, until)| until);
            let piece = tokio::select! {
                biased;
                bytes = stdout.read() => bytes.map(|bytes| Piece::Output("stdout", bytes)),
                bytes = stderr.read() => bytes.map(|bytes| Piece::Output("stderr", bytes)),
                status = process.wait(), if ended.is_none() => {
                    *ended = Some((status?, tokio::time::Instant::now() + LAST_OUTPUT));
                    self.groups.leave_behind(self.id);
                    None
                }
                () = tokio::time::sleep_until(given_up), if ended.is_some() => ended.map(|(status, _)| Piece::Exit(status)),
            };
            if let Some(piece) = piece {
                return Ok(piece);
            }
        }
    }
}
