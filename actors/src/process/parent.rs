//! The parent's hold on a worker process.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::rc::{Rc, Weak};

use modrail_realm::SharedStatus;
use serde::Serialize;
use tokio::net::UnixStream;
use tokio_util::task::AbortOnDropHandle;

use super::{VERSION, WORKER_FLAG, WRONG_VERSION, page, was_asked_to_be_worker};
use crate::link::frame::{self, Decoder};
use crate::link::{FromWorker, Setup};

/// Dropping it kills the process.
struct OwnedChild(Option<Child>);

/// A worker process that has been told nothing yet.
pub struct Spawned {
    child: OwnedChild,
    socket: std::os::unix::net::UnixStream,
    status: SharedStatus,
}

/// Dropping it kills the process.
pub struct WorkerProcess {
    child: Rc<RefCell<OwnedChild>>,
    socket: Rc<UnixStream>,
    unsent: Rc<RefCell<VecDeque<u8>>>,
    /// Runs only while the socket is full.
    writer: Option<AbortOnDropHandle<()>>,
}

pub struct Reader {
    child: Weak<RefCell<OwnedChild>>,
    socket: Rc<UnixStream>,
    decoder: Decoder,
}

fn this_program() -> io::Result<PathBuf> {
    // Its own path gives the worker its name in `ps`. Once an upgrade has replaced the file, Linux
    // reports a path that does not exist, and the link still leads to the running program.
    let path = std::env::current_exe()?;
    Ok(if path.exists() { path } else { "/proc/self/exe".into() })
}

impl Spawned {
    /// On Linux, the child dies when the calling thread ends.
    pub fn start(program: Option<&Path>) -> io::Result<Self> {
        if was_asked_to_be_worker() {
            return Err(io::Error::other("this process was itself started as a worker"));
        }
        let program = program.map_or_else(this_program, std::path::absolute)?;
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let page = page::create()?;
        let status = page::map(&page)?;
        let child = Command::new(&program)
            .arg0("modrail-worker")
            .args([WORKER_FLAG, VERSION, &std::process::id().to_string()])
            .args(std::env::var_os("TZ"))
            .env_clear()
            .envs(LIBRARY_PATHS.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            // Its own group, so that Ctrl-C at the host's terminal does not reach it.
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(page)
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| io::Error::other(format!("{}: {error}", program.display())))?;
        Ok(Self { child: OwnedChild(Some(child)), socket: ours, status })
    }
}

impl WorkerProcess {
    /// Must be called on the control thread.
    pub fn set_up(spawned: Spawned, setup: &Setup) -> io::Result<(Self, SharedStatus, Reader)> {
        let socket = Rc::new(UnixStream::from_std(spawned.socket)?);
        let child = Rc::new(RefCell::new(spawned.child));
        let reader = Reader {
            child: Rc::downgrade(&child),
            socket: Rc::clone(&socket),
            decoder: Decoder::new(frame::longest_frame(&setup.profile.limits)),
        };
        let mut process = Self { child, socket, unsent: Rc::default(), writer: None };
        process.send(setup)?;
        Ok((process, spawned.status, reader))
    }

    pub fn id(&self) -> Option<u32> {
        self.child.borrow().0.as_ref().map(Child::id)
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(256);
        frame::encode(message, &mut bytes)?;
        let mut unsent = self.unsent.borrow_mut();
        if !unsent.is_empty() {
            unsent.extend(bytes);
            return Ok(());
        }
        // Not `try_write`, which would wait for the reactor's first word on a new socket.
        let written = rustix::net::send(&*self.socket, &bytes, NO_SIGPIPE).unwrap_or(0);
        if written < bytes.len() {
            unsent.extend(&bytes[written..]);
            let writer = tokio::task::spawn_local(write_out(
                Rc::clone(&self.socket),
                Rc::clone(&self.unsent),
            ));
            self.writer = Some(AbortOnDropHandle::new(writer));
        }
        Ok(())
    }
}

/// The worker is the host's own program, which may need these to start.
const LIBRARY_PATHS: [&str; 3] =
    ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"];

/// A host need not have set SIGPIPE aside. Elsewhere the standard library sets a socket option.
#[cfg(target_os = "linux")]
const NO_SIGPIPE: rustix::net::SendFlags = rustix::net::SendFlags::NOSIGNAL;
#[cfg(not(target_os = "linux"))]
const NO_SIGPIPE: rustix::net::SendFlags = rustix::net::SendFlags::empty();

async fn write_out(socket: Rc<UnixStream>, unsent: Rc<RefCell<VecDeque<u8>>>) {
    while !unsent.borrow().is_empty() {
        let write = || Ok(rustix::net::send(&*socket, unsent.borrow().as_slices().0, NO_SIGPIPE)?);
        // After an error the process is gone, which the reader reports.
        let Ok(written) = socket.async_io(tokio::io::Interest::WRITABLE, write).await else {
            return;
        };
        unsent.borrow_mut().drain(..written);
    }
}

impl Drop for OwnedChild {
    fn drop(&mut self) {
        let Some(mut child) = self.0.take() else { return };
        let _ = child.kill();
        // Freeing a large heap takes a while, and other sessions share the control thread.
        let reaper = std::thread::Builder::new().name("modrail-reaper".into()).stack_size(64 << 10);
        let _ = reaper.spawn(move || child.wait());
    }
}

impl Reader {
    /// Call this once the link has closed.
    pub async fn how_it_ended(&self) -> String {
        let child = self.child.upgrade().and_then(|child| child.borrow_mut().0.take());
        let wait = || child.map(|mut child| child.kill().and_then(|()| child.wait()));
        match tokio::task::spawn_blocking(wait).await {
            Ok(Some(Ok(status))) if status.code() == Some(WRONG_VERSION) => {
                format!("its program is not modrail {VERSION}")
            }
            Ok(Some(Ok(status))) => status.to_string(),
            _ => "its exit status is unknown".to_owned(),
        }
    }

    /// The messages that have come, or `None` once the link has closed.
    pub async fn next_batch(&mut self) -> io::Result<Option<Vec<FromWorker>>> {
        loop {
            let batch = std::iter::from_fn(|| self.decoder.decode().transpose())
                .collect::<io::Result<Vec<_>>>()?;
            if !batch.is_empty() {
                return Ok(Some(batch));
            }
            self.socket.readable().await?;
            match self.socket.try_read_buf(self.decoder.buffer()) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Ok(0) | Err(_) => return Ok(None),
                Ok(_) => {}
            }
        }
    }
}
