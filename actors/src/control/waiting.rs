//! What each conversation is waiting for, and the two things that follow from it: whether its root
//! limit is running, and whether it has the turn among the tool calls of its agent.
//!
//! A conversation takes the turn when it opens, gives it up while it waits for a tool, and takes it
//! again to get that tool's result. The message that needs the turn is held back until then.

use std::sync::Arc;

use modrail_bus::catalogue::Wait;
use modrail_bus::chain::{ConversationId, Id, Root};
use modrail_bus::profile::{Profile, ToolLane};

use super::Limit;
use super::clock::{ClockOrder, Timed};
use super::supervisor::Supervisor;
use crate::link::ToWorker;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Position {
    #[default]
    Outside,
    Queued,
    HasTurn,
}

#[derive(Default)]
pub(super) struct Waiting {
    /// The agent whose tool call it is, if it takes turns.
    lane: Option<Arc<str>>,
    position: Position,
    held_back: Vec<ToWorker>,
    service_waits: usize,
    tool_waits: usize,
    is_root_paused: bool,
    /// Once another call waits for its turn: whether the limit on that turn is paused.
    is_turn_paused: Option<bool>,
}

impl Waiting {
    pub fn of(root: &Root, profile: &Profile) -> Self {
        let row = &profile.catalogue[root.event];
        let takes_turns = profile.rules.tool_lane == ToolLane::Hooks && row.is_about_tool;
        let agent = root.input.get("agentId").as_str().or(root.input.get("agent_id").as_str());
        Self { lane: takes_turns.then(|| agent.unwrap_or_default().into()), ..Self::default() }
    }

    /// Whether the worker has yet to hear of the conversation.
    pub fn is_unopened(&self) -> bool {
        matches!(self.held_back.first(), Some(ToWorker::Open(..)))
    }

    pub fn is_waiting(&self) -> bool {
        self.service_waits + self.tool_waits > 0
    }

    fn count_of(&mut self, wait: Wait) -> Option<&mut usize> {
        match wait {
            Wait::Sleep => None,
            Wait::Tool => Some(&mut self.tool_waits),
            _ => Some(&mut self.service_waits),
        }
    }
}

fn pause_or_resume(timed: Timed, is_paused: bool) -> ClockOrder {
    if is_paused { ClockOrder::Pause(timed) } else { ClockOrder::Resume(timed) }
}

impl Supervisor {
    fn waiting(&mut self, id: ConversationId) -> Option<&mut Waiting> {
        self.conversations.get_mut(&id).map(|conversation| &mut conversation.waiting)
    }

    /// Notes that the worker waits for the reply to `ask`.
    pub(super) fn begin_wait(&mut self, ask: Id, wait: Wait) {
        let id = ask.conversation();
        let Some(count) = self.waiting(id).and_then(|waiting| waiting.count_of(wait)) else {
            return;
        };
        *count += 1;
        self.waits.insert(ask, wait);
        if wait == Wait::Tool
            && self.waiting(id).is_some_and(|waiting| waiting.position == Position::HasTurn)
        {
            self.leave_lane(id);
        }
        self.update_deadlines(id);
    }

    pub(super) fn end_wait(&mut self, ask: Id) -> Option<Wait> {
        let wait = self.waits.remove(&ask)?;
        *self.waiting(ask.conversation())?.count_of(wait)? -= 1;
        self.update_deadlines(ask.conversation());
        Some(wait)
    }

    /// Sends a message that lets hooks run, as soon as its conversation has the turn.
    pub(super) fn send_in_turn(&mut self, id: ConversationId, message: ToWorker) {
        let Some(conversation) = self.conversations.get_mut(&id) else { return self.send(message) };
        let waiting = &mut conversation.waiting;
        let Some(lane) = waiting.lane.clone().filter(|_| waiting.position != Position::HasTurn)
        else {
            return self.send(message);
        };
        waiting.held_back.push(message);
        if waiting.position == Position::Queued {
            return;
        }
        waiting.position = Position::Queued;
        match self.turns.join(&lane, id) {
            first if first == id => self.give_turn(id),
            first => {
                self.update_deadlines(id);
                self.update_deadlines(first);
            }
        }
    }

    fn give_turn(&mut self, id: ConversationId) {
        let Some(waiting) = self.waiting(id) else { return };
        waiting.position = Position::HasTurn;
        for message in std::mem::take(&mut waiting.held_back) {
            self.send(message);
        }
        self.update_deadlines(id);
    }

    /// Gives up the turn, or the place in the queue for it.
    pub(super) fn leave_lane(&mut self, id: ConversationId) {
        let Some(waiting) =
            self.waiting(id).filter(|waiting| waiting.position != Position::Outside)
        else {
            return;
        };
        let is_unopened = waiting.is_unopened();
        let held_back = std::mem::take(&mut waiting.held_back);
        let had_limit = waiting.is_turn_paused.take().is_some();
        let lane = waiting.lane.clone().unwrap_or_default();
        waiting.position = Position::Outside;
        if had_limit {
            self.addresses.clock.do_send(ClockOrder::Clear(Timed::Turn(id)));
        }
        // A call of `$` can outlive its conversation, and still needs its reply.
        for reply in held_back.into_iter().filter(|_| !is_unopened) {
            self.send(reply);
        }
        if let Some(next) = self.turns.leave(&lane, id) {
            self.give_turn(next);
        }
    }

    /// Tells the clock of any change in which of a conversation's limits are running.
    fn update_deadlines(&mut self, id: ConversationId) {
        let Some(conversation) = self.conversations.get_mut(&id) else { return };
        let (profile, clock) = (&self.shared.profile, &self.addresses.clock);
        let waiting = &mut conversation.waiting;
        let waits_for_host = waiting.is_waiting() || waiting.position == Position::Queued;
        let is_root_paused = waits_for_host
            && matches!(conversation.limit, Limit::Root)
            && !profile.rules.root_limit_counts_host_time;
        if std::mem::replace(&mut waiting.is_root_paused, is_root_paused) != is_root_paused {
            clock.do_send(pause_or_resume(Timed::Conversation(id), is_root_paused));
        }

        let keeps_others_waiting = waiting.position == Position::HasTurn
            && waiting.lane.as_ref().is_some_and(|lane| self.turns.has_waiters(lane));
        if keeps_others_waiting && waiting.is_turn_paused.is_none() {
            let deadline = self.shared.clock.now().saturating_add(profile.limits.turn);
            clock.do_send(ClockOrder::Set(Timed::Turn(id), deadline));
            waiting.is_turn_paused = Some(false);
        }
        let is_turn_paused = waiting.service_waits > 0;
        if waiting.is_turn_paused == Some(!is_turn_paused) {
            waiting.is_turn_paused = Some(is_turn_paused);
            clock.do_send(pause_or_resume(Timed::Turn(id), is_turn_paused));
        }
    }
}
