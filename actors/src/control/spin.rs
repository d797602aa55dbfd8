//! Keeps the control thread awake for a moment after it has sent something that will be answered.

use std::cell::Cell;
use std::time::{Duration, Instant};

thread_local! {
    static AWAKE_UNTIL: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub fn stay_awake(spin: Duration) {
    if spin.is_zero() {
        return;
    }
    let was_spinning = AWAKE_UNTIL.replace(Some(Instant::now() + spin)).is_some();
    if was_spinning {
        return;
    }
    tokio::task::spawn_local(async {
        while AWAKE_UNTIL.get().is_some_and(|until| Instant::now() < until) {
            tokio::task::yield_now().await;
            std::thread::yield_now();
        }
        AWAKE_UNTIL.set(None);
    });
}
