//! Reading lines of a bounded length.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::event::{PollFd, PollFlags, Timespec};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader, ReadBuf};
use tokio::net::unix::pipe;

/// How much is kept of each end of a line that is too long.
const KEPT_END: usize = 1 << 10;

pub enum Line {
    /// Without a byte order mark, or white space at its ends.
    Whole(Vec<u8>),
    /// Its two ends. The rest has been skipped.
    TooLong(Vec<u8>),
}

/// A descriptor that is read on the task's own thread, since waking another takes longer than a pass
/// through several Mods. It stays blocking, as other processes may share it.
pub struct Source {
    descriptor: OwnedFd,
    /// It only tells when to look. A regular file has none, and is always ready.
    readiness: Option<pipe::Receiver>,
}

impl Source {
    pub fn open(descriptor: impl AsFd) -> io::Result<BufReader<Self>> {
        let copy = || descriptor.as_fd().try_clone_to_owned();
        let readiness = pipe::Receiver::from_owned_fd_unchecked(copy()?).ok();
        Ok(BufReader::with_capacity(64 << 10, Self { descriptor: copy()?, readiness }))
    }

    /// Fails with `WouldBlock` unless a read would return at once.
    fn check_ready(&self) -> io::Result<()> {
        let mut readable = [PollFd::new(&self.descriptor, PollFlags::IN)];
        let poll = || rustix::event::poll(&mut readable, Some(&Timespec::default()));
        match rustix::io::retry_on_intr(poll)? {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            _ => Ok(()),
        }
    }
}

impl AsyncRead for Source {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        while let Some(readiness) = &self.readiness {
            ready!(readiness.poll_read_ready(context))?;
            match readiness.try_io(|| self.check_ready()) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Poll::Ready(Err(error)),
                Ok(()) => break,
            }
        }
        let read = || rustix::io::read(&self.descriptor, buffer.initialize_unfilled());
        let length = rustix::io::retry_on_intr(read)?;
        buffer.advance(length);
        Poll::Ready(Ok(()))
    }
}

/// The next line, or `None` at the end of the source.
pub async fn read(source: &mut BufReader<Source>, longest: usize) -> io::Result<Option<Line>> {
    let mut bytes = Vec::new();
    let length = source.take(longest as u64).read_until(b'\n', &mut bytes).await?;
    if length == 0 {
        return Ok(None);
    }
    if length < longest || bytes.ends_with(b"\n") {
        bytes.truncate(bytes.trim_ascii_end().len());
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii_start();
        bytes.drain(..bytes.len() - text.len());
        return Ok(Some(Line::Whole(bytes)));
    }
    loop {
        let has_ended = source.take(1 << 20).read_until(b'\n', &mut bytes).await? == 0
            || bytes.ends_with(b"\n");
        bytes.drain(KEPT_END..bytes.len().saturating_sub(KEPT_END).max(KEPT_END));
        if has_ended {
            return Ok(Some(Line::TooLong(bytes)));
        }
    }
}
