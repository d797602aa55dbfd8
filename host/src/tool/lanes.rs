//! Lanes: the calls of one agent take turns, in the order in which they came.
//!
//! A lane is a semaphore and not the scheduler's state, so that a call which no hook can hear takes
//! its turn without a message.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A call's turn in its lane. Whoever parks the call takes it away, so that the next can begin.
pub type LanePlace = Arc<Mutex<Option<OwnedSemaphorePermit>>>;

pub struct Lanes {
    main: Arc<Semaphore>,
    /// A child agent is often itself a tool, so behind its parent it would wait for ever.
    children: Mutex<HashMap<String, Weak<Semaphore>>>,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { main: Arc::new(Semaphore::new(1)), children: Mutex::default() }
    }
}

impl Lanes {
    pub fn of(&self, agent: Option<&str>) -> Arc<Semaphore> {
        let Some(agent) = agent else { return Arc::clone(&self.main) };
        let mut children = self.children.lock();
        children.get(agent).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lane = Arc::new(Semaphore::new(1));
            children.retain(|_, lane| lane.strong_count() > 0);
            children.insert(agent.to_owned(), Arc::downgrade(&lane));
            lane
        })
    }
}
