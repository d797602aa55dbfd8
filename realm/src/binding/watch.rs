//! Stops guest code that has overrun its slice, filled its heap or been cancelled.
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
use rquickjs::qjs;

use super::heap::RESERVE;
use crate::WorkerShared;

/// Without room to build it, the interrupt would be a catchable `null`, or abort the process.
const ROOM_TO_UNWIND: usize = 1 << 20;
/// What the built-in that is running may still allocate in large blocks, once its slice is stopped.
const ROOM_TO_FINISH: usize = 128 << 10;
/// What a manual clock charges for each 10,000 steps of a long computation.
const MANUAL_TIME_PER_POLL: Duration = Duration::from_millis(50);

/// QuickJS polls after this many steps, of guest code or of a regular expression.
const STEPS_PER_POLL: usize = 10_000;

/// Why a slice was stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Overran,
    OutOfMemory,
    Cancelled,
}

#[derive(Debug, Clone, Copy)]
struct Slice {
    deadline: Time,
    conversation: Option<ConversationId>,
}

pub struct Watch {
    shared: Rc<WorkerShared>,
    plugin: ModIndex,
    runtime: Cell<*mut qjs::JSRuntime>,
    slice: Cell<Option<Slice>>,
    has_polled: Cell<bool>,
    /// The polls that the work of [`Watch::within`] may still pass.
    polls_left: Cell<Option<usize>>,
    stop: Cell<Option<Stop>>,
    room_to_finish: Cell<usize>,
    pub(super) heap_used: Cell<usize>,
}

/// Memory outside QuickJS that counts against the heap limit until this is dropped.
pub struct Charge {
    watch: Rc<Watch>,
    bytes: usize,
}

impl Charge {
    pub fn new(watch: &Rc<Watch>, bytes: usize) -> Self {
        let mut charge = Self { watch: Rc::clone(watch), bytes: 0 };
        charge.set(bytes);
        charge
    }

    pub fn set(&mut self, bytes: usize) {
        self.watch.heap_used.update(|used| used + bytes - self.bytes);
        self.bytes = bytes;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl Watch {
    /// The bytes that the heap can still take.
    pub fn room(&self) -> usize {
        self.shared.profile.limits.memory.saturating_sub(self.heap_used.get())
    }

    pub fn new(shared: Rc<WorkerShared>, plugin: ModIndex) -> Self {
        Self {
            shared,
            plugin,
            runtime: Cell::new(null_mut()),
            slice: Cell::default(),
            has_polled: Cell::default(),
            polls_left: Cell::default(),
            stop: Cell::default(),
            room_to_finish: Cell::default(),
            heap_used: Cell::default(),
        }
    }

    /// The part of the heap limit that is in use.
    pub fn heap_share(&self) -> f64 {
        self.heap_used.get() as f64 / self.shared.profile.limits.memory as f64
    }

    pub(super) fn would_pass_heap_limit(&self, added: usize) -> bool {
        #[cfg(feature = "fuzzing")]
        if self.slice.get().is_some() && crate::fuzzing::is_heap_to_be_full() {
            return true;
        }
        self.heap_used.get().saturating_add(added) > self.shared.profile.limits.memory
    }

    pub(super) fn stop_for_memory(&self) {
        if self.slice.get().is_some() && self.stop().is_none() {
            self.stop_because(Stop::OutOfMemory);
        }
    }

    /// Whether a stopped slice may still have a block of this size.
    pub(super) fn spares(&self, size: usize) -> bool {
        let left = self.room_to_finish.get().checked_sub(size);
        self.room_to_finish.set(left.unwrap_or(0));
        left.is_some()
    }

    fn collect_garbage(&self) {
        // SAFETY: slices happen only while the runtime is alive, and no guest code is running.
        unsafe { qjs::JS_RunGC(self.runtime.get()) }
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
        self.set_limits(self.shared.profile.limits.stack, 0);
        // SAFETY: by this function's contract.
        unsafe {
            qjs::JS_SetInterruptHandler(runtime, Some(poll), Rc::as_ptr(self).cast_mut().cast())
        }
    }

    pub fn begin(&self, deadline: Time, conversation: Option<ConversationId>) {
        self.shared.status.begin_slice(self.plugin, conversation);
        let deadline = self.shared.deadline.get().map_or(deadline, |last| last.min(deadline));
        self.slice.set(Some(Slice { deadline, conversation }));
        self.has_polled.set(false);
        // SAFETY: slices happen only while the runtime is alive.
        unsafe { qjs::JS_UpdateStackTop(self.runtime.get()) };
        // Each stopped slice can keep a little of the reserve, which must never run out.
        if self.heap_used.get() > self.shared.profile.limits.memory.saturating_add(RESERVE / 2) {
            self.stop_because(Stop::OutOfMemory);
        }
    }

    pub fn stop(&self) -> Option<Stop> {
        self.stop.get()
    }

    pub fn end(&self) -> Option<Stop> {
        self.slice.set(None);
        self.shared.status.end_slice();
        let stop = self.stop.take()?;
        self.set_limits(self.shared.profile.limits.stack, 0);
        if stop == Stop::OutOfMemory {
            self.collect_garbage();
        }
        Some(stop)
    }

    fn stop_because(&self, stop: Stop) {
        self.stop.set(Some(stop));
        self.room_to_finish.set(ROOM_TO_FINISH);
        self.set_limits(1, ROOM_TO_UNWIND);
    }

    /// QuickJS's own limit is the end of the reserve, and `more_memory` beyond that.
    fn set_limits(&self, stack: usize, more_memory: usize) {
        let memory = self.shared.profile.limits.memory.saturating_add(RESERVE + more_memory);
        // SAFETY: slices happen only while the runtime is alive. Each call sets one field, so they
        // are safe from inside its allocator and its interrupt handler.
        unsafe {
            qjs::JS_SetMaxStackSize(self.runtime.get(), stack as qjs::size_t);
            qjs::JS_SetMemoryLimit(self.runtime.get(), memory as qjs::size_t);
        }
    }

    fn poll(&self) -> bool {
        let WorkerShared { status, clock, .. } = &*self.shared;
        status.note_poll();
        // The first poll of a slice may come after a single step.
        if self.has_polled.replace(true) && clock.is_manual() && self.stop().is_none() {
            clock.advance_to(clock.now() + MANUAL_TIME_PER_POLL);
        }
        if self.must_stop() {
            return true;
        }
        let left = self.polls_left.get();
        self.polls_left.set(left.and_then(|left| left.checked_sub(1)));
        left == Some(0)
    }

    /// Interrupts `work` after about so many steps, without stopping the slice, and then gives
    /// `None`. It must run no guest code.
    pub fn within<T>(&self, steps: usize, work: impl FnOnce() -> T) -> Option<T> {
        self.polls_left.set(Some(steps / STEPS_PER_POLL));
        let result = work();
        self.polls_left.take().map(|_| result)
    }

    /// Looks at the time and for a cancellation, and stops the slice if either says so.
    pub fn must_stop(&self) -> bool {
        let (Some(slice), None) = (self.slice.get(), self.stop()) else {
            return self.stop().is_some();
        };
        let WorkerShared { status, clock, .. } = &*self.shared;
        if status.is_closed() || slice.conversation.is_some_and(|id| status.is_cancelled(id)) {
            self.stop_because(Stop::Cancelled);
        } else if clock.now() >= slice.deadline {
            self.stop_because(Stop::Overran);
        }
        self.stop().is_some()
    }
}
