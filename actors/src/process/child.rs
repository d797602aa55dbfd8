//! The life of a worker process.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use serde::de::DeserializeOwned;

use super::{VERSION, WRONG_VERSION, lockdown, page};
use crate::link::frame::{self, Decoder};
use crate::link::{FromWorker, Setup, ToWorker};
use crate::worker::{self, Disconnected, Port};

/// Gives the exit code.
pub fn main(mut arguments: impl Iterator<Item = OsString>) -> i32 {
    if arguments.next().is_none_or(|version| version != VERSION) {
        return WRONG_VERSION;
    }
    let parent = arguments.next().and_then(|id| id.to_str()?.parse().ok());
    i32::from(serve(parent.unwrap_or(0), arguments.next()).is_err())
}

fn serve(parent: i32, time_zone: Option<OsString>) -> io::Result<()> {
    lockdown::detach(parent, time_zone.as_deref())?;
    lockdown::keep_freed_memory();
    lockdown::share_one_heap();
    let status = page::map(&File::from(io::stdout().as_fd().try_clone_to_owned()?))?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut port = ProcessPort { socket, decoder: Decoder::new(usize::MAX), outgoing: Vec::new() };
    let setup: Setup = loop {
        if let Some(setup) = port.read(None)? {
            break setup;
        }
    };
    lockdown::cap_memory(&setup)?;
    // The main thread's stack is only as large as the host's `ulimit -s`.
    let thread = std::thread::Builder::new().stack_size(worker::STACK_SIZE);
    thread
        .spawn(move || worker::run(setup, status, &mut port))?
        .join()
        .map_err(|_| io::Error::other("the worker panicked"))
}

struct ProcessPort {
    socket: UnixStream,
    decoder: Decoder,
    outgoing: Vec<u8>,
}

impl ProcessPort {
    /// Reads at most once, so it may give nothing although bytes have come.
    fn read<T: DeserializeOwned>(&mut self, patience: Option<Duration>) -> io::Result<Option<T>> {
        if let Some(message) = self.decoder.decode()? {
            return Ok(Some(message));
        }
        if let Some(patience) = patience.and_then(|patience| Timespec::try_from(patience).ok()) {
            let mut readable = [PollFd::new(&self.socket, PollFlags::IN)];
            if rustix::io::retry_on_intr(|| rustix::event::poll(&mut readable, Some(&patience)))?
                == 0
            {
                return Ok(None);
            }
        }
        let buffer = self.decoder.buffer();
        match rustix::io::retry_on_intr(|| {
            rustix::io::read(&self.socket, rustix::buffer::spare_capacity(buffer))
        })? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => self.decoder.decode(),
        }
    }
}

impl Port for ProcessPort {
    fn receive(&mut self, patience: Option<Duration>) -> Result<Option<ToWorker>, Disconnected> {
        self.read(patience).map_err(|_| Disconnected)
    }

    fn send(&mut self, messages: Vec<FromWorker>) -> Result<(), Disconnected> {
        self.outgoing.clear();
        self.outgoing.shrink_to(1 << 20);
        let encoded =
            messages.iter().try_for_each(|message| frame::encode(message, &mut self.outgoing));
        encoded.and_then(|()| self.socket.write_all(&self.outgoing)).map_err(|_| Disconnected)
    }

    fn confine(&mut self, _: &Setup) -> Result<(), String> {
        lockdown::filter_system_calls()
    }
}
