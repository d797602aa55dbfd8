//! Writing to standard output and error, so that what is lost shows in the exit status.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::OnceLock;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;

use crate::above_prompt;

/// Why output was first lost.
static LOST: OnceLock<io::Error> = OnceLock::new();

/// Waits for a slow reader, also if another process has made the descriptor non-blocking.
pub fn write_all(target: BorrowedFd<'_>, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(target, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => {
                let mut writable = [PollFd::from_borrowed_fd(target, PollFlags::OUT)];
                rustix::io::retry_on_intr(|| rustix::event::poll(&mut writable, None))?;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

pub fn note_lost(error: io::Error) {
    LOST.get_or_init(|| error);
}

pub fn lost() -> Option<&'static io::Error> {
    LOST.get()
}

pub fn write_out(text: &str) {
    if above_prompt::divert(text) {
        return;
    }
    write_all(rustix::stdio::stdout(), text.as_bytes()).unwrap_or_else(note_lost);
}

pub fn write_error(text: &str) {
    if above_prompt::divert(text) {
        return;
    }
    write_all(rustix::stdio::stderr(), text.as_bytes()).unwrap_or_else(note_lost);
}
