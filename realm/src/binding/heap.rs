//! A realm's allocator, which holds it to its heap limit.
//!
//! QuickJS does not survive every failed allocation: `Function.prototype.bind`, for one, then frees
//! a pointer that it never set. So a small allocation succeeds even past the limit, out of a reserve,
//! and the slice is stopped instead. Only a large one, as of a buffer or a long string, is refused.

use std::ptr::null_mut;
use std::rc::Rc;

use rquickjs::allocator::{Allocator, RustAllocator};

use super::Watch;

/// What guest code can still allocate between passing the limit and being stopped.
pub(super) const RESERVE: usize = 16 << 20;
/// From this size on, an allocation past the limit is refused.
const LARGE: usize = 64 << 10;
/// From this size on, an allocation looks at whether the slice must stop.
const WATCHED: usize = 8 << 10;

pub(super) struct Heap(pub Rc<Watch>);

impl Heap {
    /// Whether a block may have `size` bytes, of which `added` are new.
    fn admits(&self, size: usize, added: usize) -> bool {
        let watch = &self.0;
        if added > 0 && watch.would_pass_heap_limit(added) {
            if size >= LARGE {
                return false;
            }
            watch.stop_for_memory();
        }
        // This ends most of the native loops that never ask whether to stop.
        size < WATCHED || !watch.must_stop() || watch.spares(size)
    }

    /// # Safety
    ///
    /// `block` must be null, or have come from `RustAllocator`.
    unsafe fn counted(&self, block: *mut u8, freed: usize) -> *mut u8 {
        if !block.is_null() {
            // SAFETY: by this function's contract.
            let size = unsafe { RustAllocator::usable_size(block) };
            self.0.heap_used.update(|used| used + size - freed);
        }
        block
    }
}

// SAFETY: every call goes to `RustAllocator`, or fails with a null pointer and changes nothing.
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        if !self.admits(size, size) {
            return null_mut();
        }
        // SAFETY: the block is from `RustAllocator`.
        unsafe { self.counted(RustAllocator.alloc(size), 0) }
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let total = count.saturating_mul(size);
        if !self.admits(total, total) {
            return null_mut();
        }
        // SAFETY: the block is from `RustAllocator`.
        unsafe { self.counted(RustAllocator.calloc(count, size), 0) }
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the block came from `RustAllocator`.
        unsafe {
            let size = RustAllocator::usable_size(block);
            self.0.heap_used.update(|used| used - size);
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        // SAFETY: the block came from `RustAllocator`, and so does the new one.
        unsafe {
            let old_size = RustAllocator::usable_size(block);
            if !self.admits(size, size.saturating_sub(old_size)) {
                return null_mut();
            }
            self.counted(RustAllocator.realloc(block, size), old_size)
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the block came from `RustAllocator`.
        unsafe { RustAllocator::usable_size(block) }
    }
}
