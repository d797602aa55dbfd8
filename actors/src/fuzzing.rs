use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use actix::{AsyncContext, Context};
use modrail_bus::profile::Profile;

use crate::control::supervisor::Supervisor;
use crate::control::{Addresses, HostSide, Shared};
use crate::link::frame::{self, Decoder};
use crate::link::{FromWorker, Setup, SharedPulse};

static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static FULL_AT: AtomicU64 = AtomicU64::new(u64::MAX);

/// Has the allocation with this number, counted from now on over all worker threads, find its heap
/// full. Gives how many there have been since the last call.
pub fn fill_heap_at(allocation: u64) -> u64 {
    FULL_AT.store(allocation, Relaxed);
    ALLOCATIONS.swap(0, Relaxed)
}

pub(crate) fn is_heap_to_be_full() -> bool {
    ALLOCATIONS.fetch_add(1, Relaxed) == FULL_AT.load(Relaxed)
}

/// Has a supervisor read `bytes` as if a worker with two Mods had sent them.
pub fn hear_from_worker(bytes: &[u8]) {
    let setup = Setup { has_manual_clock: true, ..Setup::new(Profile::core()) };
    let Ok(mut shared) = Shared::new(&setup, SharedPulse::default(), HostSide::default()) else {
        return;
    };
    shared.names = vec!["a".to_owned(), "b".to_owned()];
    let addresses = Addresses {
        supervisor: Context::new().address(),
        scheduler: Context::new().address(),
        registry: Context::new().address(),
        clock: Context::new().address(),
    };
    let mut supervisor =
        Supervisor::new(Arc::new(shared), addresses, None, tokio::sync::oneshot::channel().0);
    let mut decoder = Decoder::new(frame::longest_frame(&setup.profile.limits));
    for piece in bytes.chunks(61) {
        decoder.buffer().extend(piece);
        loop {
            match decoder
                .decode::<FromWorker>()
                .map(|message| message.map(|message| supervisor.hear(message)))
            {
                Ok(None) => break,
                Ok(Some(Ok(()))) => {}
                Ok(Some(Err(_))) | Err(_) => return,
            }
        }
    }
}
