//! Lines on their way to the other side. Sending one never blocks, and senders wait for room.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::pipe::PIPE_BUF;
use tokio::sync::Notify;

use crate::stdio;

const MOST_UNWRITTEN: usize = 32 << 20;

struct Shared {
    target: OwnedFd,
    unwritten: AtomicUsize,
    is_broken: AtomicBool,
    changed: Notify,
    on_failure: fn(io::Error),
}

impl Shared {
    fn write(&self, line: &[u8]) {
        if !self.is_broken.load(Acquire)
            && let Err(error) = stdio::write_all(self.target.as_fd(), line)
        {
            (self.on_failure)(error);
            self.is_broken.store(true, Release);
            self.changed.notify_waiters();
        }
    }

    /// Whether a short line can be written without waiting, and without passing an earlier one.
    fn is_ready(&self) -> bool {
        let mut writable = [PollFd::new(&self.target, PollFlags::OUT)];
        self.unwritten.load(Acquire) == 0
            && rustix::event::poll(&mut writable, Some(&Timespec::default())) == Ok(1)
    }
}

/// Its descriptor closes once it has been dropped, and all its lines have been written.
pub struct Outbox {
    shared: Arc<Shared>,
    queue: mpsc::Sender<Vec<u8>>,
}

impl Outbox {
    pub fn new(target: OwnedFd, on_failure: fn(io::Error)) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            target,
            unwritten: AtomicUsize::new(0),
            is_broken: AtomicBool::new(false),
            changed: Notify::new(),
            on_failure,
        });
        let (queue, lines) = mpsc::channel::<Vec<u8>>();
        let writer = Arc::clone(&shared);
        std::thread::Builder::new().name("modrail-writer".into()).spawn(move || {
            for line in lines {
                writer.write(&line);
                writer.unwritten.fetch_sub(line.len(), Release);
                writer.changed.notify_waiters();
            }
        })?;
        Ok(Self { shared, queue })
    }

    pub fn standard_output() -> io::Result<Self> {
        Self::new(rustix::stdio::stdout().try_clone_to_owned()?, stdio::note_lost)
    }

    pub fn send(&self, line: Vec<u8>) {
        // Waking the writer would take longer than the write.
        if line.len() <= PIPE_BUF && self.shared.is_ready() {
            return self.shared.write(&line);
        }
        self.shared.unwritten.fetch_add(line.len(), Release);
        let _ = self.queue.send(line);
    }

    fn until(&self, has_happened: fn(&Shared) -> bool) -> impl Future<Output = ()> + use<> {
        let shared = Arc::clone(&self.shared);
        async move {
            while !has_happened(&shared) {
                let changed = shared.changed.notified();
                if !has_happened(&shared) {
                    changed.await;
                }
            }
        }
    }

    pub fn room(&self) -> impl Future<Output = ()> + use<> {
        self.until(|shared| shared.unwritten.load(Acquire) < MOST_UNWRITTEN)
    }

    pub fn flushed(&self) -> impl Future<Output = ()> + use<> {
        self.until(|shared| shared.unwritten.load(Acquire) == 0)
    }

    pub fn broken(&self) -> impl Future<Output = ()> + use<> {
        self.until(|shared| shared.is_broken.load(Acquire))
    }
}
