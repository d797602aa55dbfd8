//! Lets a test have a chosen allocation find the heap full.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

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
