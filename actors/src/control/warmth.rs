//! Keeps the control thread awake for a moment after it has sent something that will be answered.

use std::cell::Cell;
use std::time::Instant;

use crate::link::LINGER;

thread_local! {
    static AWAKE_UNTIL: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub fn stay_awake() {
    if AWAKE_UNTIL.replace(Some(Instant::now() + LINGER)).is_some() {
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
