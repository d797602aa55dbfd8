//! Plays a script again and again, each time with another allocation finding the heap full.
//!
//! The transcripts are not compared, since a hook fails in most runs. The test is that the worker,
//! which is a thread of this process, neither crashes nor panics.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::thread;

use libtest_mimic::Failed;
use modrail::Isolation;
use modrail_realm::fuzzing::fill_heap_at;

use crate::player;
use crate::script::Block;

/// Tries up to `most_points` allocations, evenly spread over those that the script makes.
pub fn sweep(blocks: &[Block], most_points: u64) -> Result<(), Failed> {
    static ENGINE_PANICS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    // The player panics when an order has nothing to act on, as after a failed hook.
    let player_thread = thread::current().id();
    panic::set_hook(Box::new(move |panic| {
        if thread::current().id() != player_thread {
            ENGINE_PANICS.lock().unwrap().push(panic.to_string());
        }
    }));
    let play_with_full_heap_at = |point| {
        fill_heap_at(point);
        let _ = panic::catch_unwind(AssertUnwindSafe(|| player::play(blocks, Isolation::Thread)));
        fill_heap_at(u64::MAX)
    };
    let allocations = play_with_full_heap_at(u64::MAX);
    let step = allocations.div_ceil(most_points).max(1);
    let mut points = 0;
    for point in (step / 2..allocations).step_by(usize::try_from(step)?) {
        play_with_full_heap_at(point);
        points += 1;
        if let Some(panic) = ENGINE_PANICS.lock().unwrap().pop() {
            return Err(format!("with a full heap at allocation {point}: {panic}").into());
        }
    }
    print!("{points} of {allocations} allocations: ");
    Ok(())
}
