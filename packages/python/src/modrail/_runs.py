"""What the adapters share: a framework's run as a turn, and its calls across a pause."""

import json
import threading
import uuid
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ._call import Approve, AsyncCall, Describe, Pauses, Run, enclosing_call, text_of
from ._errors import TurnStopped
from ._notices import logger
from ._session import AsyncMods
from ._turn import AsyncTurn
from ._values import Approval, Input, Outcome, Reply, Tool

T = TypeVar("T")

# Nobody says when a paused run is given up. Past this many, the oldest is aborted, and is checked afresh if it resumes.
_MOST_RUNS = 1024


def was_shown(approval: Approval, shown: Any) -> bool:
    """Whether a person who saw `shown` has seen this very call. As JSON, `1` and `true` differ."""
    return isinstance(shown, dict) and all(
        json.dumps(shown.get(key), sort_keys=True) == json.dumps(value, sort_keys=True)
        for key, value in approval.items()
        if key != "reason"
    )


@dataclass(frozen=True)
class Offer:
    """How the Mods change the list of tools."""

    added: list[Tool]
    withheld: set[str]
    descriptions: dict[str, str]


class AgentRun:
    """A run of an agent. One that is used as a tool has no turn, and its calls have an `agentId`."""

    def __init__(self, mods: AsyncMods, key: str, turn: AsyncTurn | None, *, needs_turn: bool = False) -> None:
        self._mods = mods
        self.key = key
        self.turn = turn
        self._parked: dict[str, AsyncCall] = {}
        self._has_open_calls = False
        self._needs_turn = needs_turn
        self._context: list[str] = []

    @property
    def is_idle(self) -> bool:
        return not self._parked

    async def begin_call(self, id: str, tool: str, input: Input) -> AsyncCall:
        """Takes up the call if it is parked here, so that no hook runs twice. Otherwise it is checked afresh."""
        if call := self._parked.get(id):
            if (call.tool, call.requested) == (tool, input) and await call._refresh():
                return call
            call.cancel()
        turn = self.turn if self.turn and not self.turn.is_over else None
        call = self._parked[id] = await self._mods.begin_call(tool, input, id=id, turn=turn)
        return call

    async def call(
        self, id: str, tool: str, input: Input, run: Run, approve: Approve, describe: Describe, pauses: Pauses
    ) -> Outcome:
        """The outcome's value is text unless it is native. Its context is in that text, or comes with the next request."""
        call = await self.begin_call(id, tool, input)
        try:
            outcome = await call.finish(run, approve, describe=describe, pauses=pauses)
        finally:
            if call.is_over:
                self._parked.pop(id, None)
        if outcome.kind == "native":
            if self.turn or not outcome.context:
                self._context += outcome.context
                return outcome
            [text] = describe(outcome.value).values()
            outcome = replace(outcome, kind="supplied", value=text, original=outcome.value)
        return replace(outcome, value="\n\n".join([text_of(outcome.value), *outcome.context]))

    async def refuse(self, id: str, reason: str) -> str:
        """Tells the hooks of a parked call that a person has refused it. Gives what the model should read."""
        call = self._parked.pop(id, None)
        if call is None or call.is_over or not await call._refresh():
            return reason
        return text_of((await call.refuse(reason)).value)

    async def _refuse_parked(self) -> None:
        """A framework answers a rejected call by itself, and tells no adapter."""
        for id in list(self._parked):
            await self.refuse(id, "It was not approved.")

    async def _renew_turn(self) -> None:
        if self._needs_turn:
            self._needs_turn = False
            self.turn = await self._mods.resume_turn()

    async def _close_batch(self, turn: AsyncTurn) -> None:
        if self._has_open_calls:
            self._has_open_calls = False
            await turn.goes_on()

    async def before_request(self) -> list[str]:
        """Gives what the Mods have added for the model. Raises `TurnStopped` if it must not be asked."""
        await self._refuse_parked()
        await self._renew_turn()
        if self.turn is None:
            return []
        await self._close_batch(self.turn)
        if self.turn.is_over:
            raise TurnStopped
        context = [*self._context, *await self.turn.take_context()]
        self._context = []
        if self.turn.must_stop:
            await self.turn.goes_on()
            raise TurnStopped
        return context

    async def system_prompt(self, instructions: str) -> str:
        await self._renew_turn()
        return await self.turn.system_prompt(instructions) if self.turn else instructions

    async def unless_aborted(self, work: Callable[[], Awaitable[T]]) -> T:
        return await (self.turn.unless_aborted(work) if self.turn else work())

    async def report(self, reply: Reply) -> Reply:
        if self.turn is None or self.turn.is_over:
            return reply
        left = await self.turn.report(reply)
        self._has_open_calls = bool(left.calls)
        return left

    async def is_held(self) -> bool:
        """Ends the turn, unless a `Stop` hook wants the model to be asked again."""
        await self._refuse_parked()
        if self.turn is None:
            return False
        await self._close_batch(self.turn)
        is_held = await self.turn.goes_on()
        # A framework may still go on, as for a message that was queued meanwhile.
        self._needs_turn = not is_held
        return is_held

    async def finish(self) -> None:
        """Ends the turn of a run that cannot go on."""
        if await self.is_held() and self.turn:
            logger.warning("A Stop hook wants the model to go on, but the run has its final output already.")
            await self.turn.finish()

    def abandon(self, error: BaseException | None) -> None:
        """Fails the turn for an exception, and aborts it otherwise."""
        if self.turn:
            self.turn._leave(error)
        else:
            for call in list(self._parked.values()):
                call.cancel()


class Runs:
    """The runs of one session that have not ended, by a key that the framework keeps across a pause."""

    def __init__(self, mods: AsyncMods) -> None:
        self.mods = mods
        self._runs: dict[str, AgentRun] = {}
        self._changing = threading.Lock()

    def launch(self, tools: Iterable[Tool]) -> None:
        """Starts the session with these tools, unless it has been started."""
        if self.mods._channel is None:
            self.mods._launch(list(tools))

    def _enclosing_key(self) -> str | None:
        outer = self.mods._channel and enclosing_call(self.mods._channel)
        return outer._server_id if outer else None

    @property
    def is_nested(self) -> bool:
        """Whether a tool of this session is running here."""
        return self._enclosing_key() is not None

    def _keep(self, run: AgentRun) -> AgentRun:
        with self._changing:
            kept = self._runs.setdefault(run.key, run)
            oldest = self._runs.pop(next(iter(self._runs))) if len(self._runs) > _MOST_RUNS else None
        if kept is not run:
            run.abandon(None)
        if oldest:
            oldest.abandon(None)
        return kept

    async def begin(self, prompt: str | None, key: str | None = None, *, is_new_conversation: bool = False) -> AgentRun:
        """Raises `PromptDropped`."""
        if self.is_nested:
            turn = None
        elif prompt is None:
            turn = await self.mods.resume_turn()
        else:
            turn = await self.mods.begin_turn(prompt, is_new_conversation=is_new_conversation)
        return self._keep(AgentRun(self.mods, key or uuid.uuid4().hex, turn))

    async def resume(self, key: str | None) -> AgentRun:
        """The run that has this key. If another process has begun it, it gets a new turn here."""
        return self.find(key) or await self.begin(None, key)

    def resume_for_call(self, key: str | None) -> AgentRun:
        """As `resume`, but a new turn waits for the next request, since parallel calls would each begin one."""
        return self.find(key) or self._keep(AgentRun(self.mods, key or uuid.uuid4().hex, None, needs_turn=not self.is_nested))

    def find(self, key: str | None) -> AgentRun | None:
        return self._runs.get(key) if key else None

    def without_turn(self, key: str) -> AgentRun:
        """For calls whose run the adapter does not see."""
        key = f"{self._enclosing_key()}/{key}"
        return self.find(key) or self._keep(AgentRun(self.mods, key, None))

    def forget(self, run: AgentRun, error: BaseException | None = None) -> None:
        """Also ends its turn, if that is still running."""
        with self._changing:
            if self._runs.get(run.key) is run:
                del self._runs[run.key]
        run.abandon(error)

    async def offer(self) -> Offer:
        offered = {tool.name: tool for tool in await self.mods.tools()}
        own: Sequence[Tool] = self.mods._tools
        return Offer(
            added=[tool for tool in offered.values() if tool.plugin],
            withheld={tool.name for tool in own if tool.name not in offered},
            descriptions={
                tool.name: offered[tool.name].description
                for tool in own
                if tool.name in offered and offered[tool.name].description != tool.description
            },
        )
