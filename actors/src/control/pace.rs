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
use super::clock::{Order, Timed};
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
pub(super) struct Pace {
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

impl Pace {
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

fn pause_or_resume(timed: Timed, is_paused: bool) -> Order {
    if is_paused { Order::Pause(timed) } else { Order::Resume(timed) }
}

impl Supervisor {
    fn pace(&mut self, id: ConversationId) -> Option<&mut Pace> {
        self.conversations.get_mut(&id).map(|conversation| &mut conversation.pace)
    }

    /// Notes that the worker waits for the reply to `ask`.
    pub(super) fn begin_wait(&mut self, ask: Id, wait: Wait) {
        let id = ask.conversation();
        let Some(count) = self.pace(id).and_then(|pace| pace.count_of(wait)) else { return };
        *count += 1;
        self.waits.insert(ask, wait);
        if wait == Wait::Tool
            && self.pace(id).is_some_and(|pace| pace.position == Position::HasTurn)
        {
            self.leave_lane(id);
        }
        self.update_deadlines(id);
    }

    pub(super) fn end_wait(&mut self, ask: Id) -> Option<Wait> {
        let wait = self.waits.remove(&ask)?;
        *self.pace(ask.conversation())?.count_of(wait)? -= 1;
        self.update_deadlines(ask.conversation());
        Some(wait)
    }

    /// Sends a message that lets hooks run, as soon as its conversation has the turn.
    pub(super) fn send_in_turn(&mut self, id: ConversationId, message: ToWorker) {
        let Some(conversation) = self.conversations.get_mut(&id) else { return self.send(message) };
        let pace = &mut conversation.pace;
        let Some(lane) = pace.lane.clone().filter(|_| pace.position != Position::HasTurn) else {
            return self.send(message);
        };
        pace.held_back.push(message);
        if pace.position == Position::Queued {
            return;
        }
        pace.position = Position::Queued;
        match self.turns.join(&lane, id) {
            first if first == id => self.give_turn(id),
            first => {
                self.update_deadlines(id);
                self.update_deadlines(first);
            }
        }
    }

    fn give_turn(&mut self, id: ConversationId) {
        let Some(pace) = self.pace(id) else { return };
        pace.position = Position::HasTurn;
        for message in std::mem::take(&mut pace.held_back) {
            self.send(message);
        }
        self.update_deadlines(id);
    }

    /// Gives up the turn, or the place in the queue for it.
    pub(super) fn leave_lane(&mut self, id: ConversationId) {
        let Some(pace) = self.pace(id).filter(|pace| pace.position != Position::Outside) else {
            return;
        };
        let is_unopened = pace.is_unopened();
        let held_back = std::mem::take(&mut pace.held_back);
        let had_limit = pace.is_turn_paused.take().is_some();
        let lane = pace.lane.clone().unwrap_or_default();
        pace.position = Position::Outside;
        if had_limit {
            self.addresses.clock.do_send(Order::Clear(Timed::Turn(id)));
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
        let pace = &mut conversation.pace;
        let waits_for_host = pace.is_waiting() || pace.position == Position::Queued;
        let is_root_paused = waits_for_host
            && matches!(conversation.limit, Limit::Root)
            && !profile.rules.root_limit_counts_host_time;
        if std::mem::replace(&mut pace.is_root_paused, is_root_paused) != is_root_paused {
            clock.do_send(pause_or_resume(Timed::Conversation(id), is_root_paused));
        }

        let keeps_others_waiting = pace.position == Position::HasTurn
            && pace.lane.as_ref().is_some_and(|lane| self.turns.has_waiters(lane));
        if keeps_others_waiting && pace.is_turn_paused.is_none() {
            let deadline = self.shared.clock.now().saturating_add(profile.limits.turn);
            clock.do_send(Order::Set(Timed::Turn(id), deadline));
            pace.is_turn_paused = Some(false);
        }
        let is_turn_paused = pace.service_waits > 0;
        if pace.is_turn_paused == Some(!is_turn_paused) {
            pace.is_turn_paused = Some(is_turn_paused);
            clock.do_send(pause_or_resume(Timed::Turn(id), is_turn_paused));
        }
    }
}
