//! Stops guest code that has overrun its slice or been cancelled.
//!
//! QuickJS's interrupt is an exception, and several built-ins swallow it. So stopping also takes
//! the guest's stack away, which makes every further call fail, and refuses large allocations, which
//! ends most native loops that never ask whether to stop. What survives both is killed from outside.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;
use std::time::Duration;

use modrail_bus::chain::ConversationId;
use modrail_bus::{ModIndex, Time};
use rquickjs::allocator::{Allocator, RustAllocator};
use rquickjs::qjs;

use crate::worker::world::World;

/// Without room to build it, the interrupt would be a catchable `null`, or abort the process.
const ROOM_TO_UNWIND: usize = 1 << 20;
/// Larger than QuickJS's arenas, from which it builds the errors that unwind a guest.
const LARGE_ALLOCATION: usize = 8 << 10;
/// What a manual clock charges for each 10,000 steps of a long computation.
const MANUAL_TIME_PER_POLL: Duration = Duration::from_millis(50);

/// Why a slice was stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Overran,
    Cancelled,
}

#[derive(Debug, Clone, Copy)]
struct Slice {
    deadline: Time,
    conversation: Option<ConversationId>,
}

pub struct Watch {
    world: Rc<World>,
    plugin: ModIndex,
    runtime: Cell<*mut qjs::JSRuntime>,
    slice: Cell<Option<Slice>>,
    has_polled: Cell<bool>,
    stop: Cell<Option<Stop>>,
}

impl Watch {
    pub fn new(world: Rc<World>, plugin: ModIndex) -> Self {
        Self {
            world,
            plugin,
            runtime: Cell::new(null_mut()),
            slice: Cell::default(),
            has_polled: Cell::default(),
            stop: Cell::default(),
        }
    }

    pub(super) fn allocator(self: &Rc<Self>) -> impl Allocator + use<> {
        Watched(Rc::clone(self))
    }

    /// # Safety
    ///
    /// This watch must outlive `runtime`, and have slices only while it is alive.
    pub(super) unsafe fn attach(self: &Rc<Self>, runtime: *mut qjs::JSRuntime) {
        unsafe extern "C" fn poll(_: *mut qjs::JSContext, watch: *mut c_void) -> c_int {
            // SAFETY: `attach` passed a watch that outlives the runtime.
            unsafe { &*watch.cast::<Watch>() }.poll().into()
        }
        self.runtime.set(runtime);
        // SAFETY: by this function's contract.
        unsafe {
            qjs::JS_SetInterruptHandler(runtime, Some(poll), Rc::as_ptr(self).cast_mut().cast())
        }
    }

    pub fn begin(&self, deadline: Time, conversation: Option<ConversationId>) {
        self.world.pulse.begin_slice(self.plugin, conversation);
        let deadline = self.world.deadline.get().map_or(deadline, |last| last.min(deadline));
        self.slice.set(Some(Slice { deadline, conversation }));
        self.has_polled.set(false);
        // SAFETY: slices happen only while the runtime is alive.
        unsafe { qjs::JS_UpdateStackTop(self.runtime.get()) }
    }

    pub fn stop(&self) -> Option<Stop> {
        self.stop.get()
    }

    pub fn end(&self) -> Option<Stop> {
        self.slice.set(None);
        self.world.pulse.end_slice();
        let limits = &self.world.profile.limits;
        self.stop.take().inspect(|_| self.set_limits(limits.stack, limits.memory))
    }

    fn set_limits(&self, stack: usize, memory: usize) {
        // SAFETY: slices happen only while the runtime is alive. Each call sets one field, so they
        // are safe from inside its allocator and its interrupt handler.
        unsafe {
            qjs::JS_SetMaxStackSize(self.runtime.get(), stack as qjs::size_t);
            qjs::JS_SetMemoryLimit(self.runtime.get(), memory as qjs::size_t);
        }
    }

    fn poll(&self) -> bool {
        let World { pulse, clock, .. } = &*self.world;
        pulse.note_poll();
        // The first poll of a slice may come after a single step.
        if self.has_polled.replace(true) && clock.is_manual() && self.stop().is_none() {
            clock.advance_to(clock.now() + MANUAL_TIME_PER_POLL);
        }
        self.must_stop()
    }

    /// Looks at the time and the pulse, and stops the slice if either says so.
    pub fn must_stop(&self) -> bool {
        let (Some(slice), None) = (self.slice.get(), self.stop()) else {
            return self.stop().is_some();
        };
        let World { pulse, clock, profile, .. } = &*self.world;
        if pulse.is_closed() || slice.conversation.is_some_and(|id| pulse.is_cancelled(id)) {
            self.stop.set(Some(Stop::Cancelled));
        } else if clock.now() >= slice.deadline {
            self.stop.set(Some(Stop::Overran));
        } else {
            return false;
        }
        self.set_limits(1, profile.limits.memory + ROOM_TO_UNWIND);
        true
    }
}

struct Watched(Rc<Watch>);

impl Watched {
    fn refuses(&self, size: usize) -> bool {
        size >= LARGE_ALLOCATION && self.0.must_stop()
    }
}

// SAFETY: every call goes to `RustAllocator`, or fails with a null pointer and changes nothing.
unsafe impl Allocator for Watched {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        if self.refuses(size) { null_mut() } else { RustAllocator.alloc(size) }
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        if self.refuses(count.saturating_mul(size)) {
            null_mut()
        } else {
            RustAllocator.calloc(count, size)
        }
    }

    unsafe fn dealloc(&mut self, pointer: *mut u8) {
        // SAFETY: the pointer came from `RustAllocator`.
        unsafe { RustAllocator.dealloc(pointer) }
    }

    unsafe fn realloc(&mut self, pointer: *mut u8, size: usize) -> *mut u8 {
        if self.refuses(size) {
            return null_mut();
        }
        // SAFETY: the pointer came from `RustAllocator`.
        unsafe { RustAllocator.realloc(pointer, size) }
    }

    unsafe fn usable_size(pointer: *mut u8) -> usize {
        // SAFETY: the pointer came from `RustAllocator`.
        unsafe { RustAllocator::usable_size(pointer) }
    }
}
