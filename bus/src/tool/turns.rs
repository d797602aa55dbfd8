//! Whose hooks may run, among the tool calls of each agent.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::chain::ConversationId;

/// A queue for each agent, whose first conversation has the turn.
#[derive(Debug, Default)]
pub struct Turns {
    lanes: FxHashMap<Arc<str>, VecDeque<ConversationId>>,
}

impl Turns {
    /// Queues a conversation that is not in its lane, and gives the one that has the turn.
    pub fn join(&mut self, lane: &Arc<str>, id: ConversationId) -> ConversationId {
        let queue = self.lanes.entry(Arc::clone(lane)).or_default();
        queue.push_back(id);
        queue[0]
    }

    /// Takes a conversation out of its lane. If it had the turn, gives the one that has it now.
    pub fn leave(&mut self, lane: &str, id: ConversationId) -> Option<ConversationId> {
        let queue = self.lanes.get_mut(lane)?;
        let at = queue.iter().position(|queued| *queued == id)?;
        queue.remove(at);
        let first = queue.front().copied();
        if first.is_none() {
            self.lanes.remove(lane);
        }
        first.filter(|_| at == 0)
    }

    /// Whether any conversation waits behind the one that has the turn.
    pub fn has_waiters(&self, lane: &str) -> bool {
        self.lanes.get(lane).is_some_and(|queue| queue.len() > 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_pass_in_order_and_lanes_are_apart() {
        let mut turns = Turns::default();
        let [main, child] = ["", "child"].map(Arc::<str>::from);
        let [a, b, c, d] = [0, 1, 2, 3].map(ConversationId);
        assert_eq!([a, b, c].map(|id| turns.join(&main, id)), [a; 3]);
        assert_eq!(turns.join(&child, d), d);
        assert_eq!(turns.leave(&main, b), None);
        assert_eq!(turns.leave(&main, a), Some(c));
        assert!(!turns.has_waiters(&main));
    }
}
