"""The sync client. Each method blocks on the async one of the same name, which has its documentation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ._blocking import as_async, block_on
from ._call import AsyncCall, Describe, Pauses, describe_as_text
from ._options import AGENT_LOOP, Options, Plugins
from ._session import AsyncMods
from ._turn import AsyncTurn
from ._values import Approval, Command, CommandOutput, Input, Json, Outcome, Reply, Tool, Verdict

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Call:
    """The sync form of `AsyncCall`."""

    def __init__(self, call: AsyncCall) -> None:
        self._call = call

    @property
    def input(self) -> Input:
        return self._call.input

    @property
    def approval(self) -> Approval | None:
        return self._call.approval

    def finish(
        self,
        run: Callable[[Input], Any],
        approve: Callable[[Approval], bool] | None = None,
        *,
        describe: Describe = describe_as_text,
        pauses: Pauses = (),
    ) -> Outcome:
        return block_on(
            self._call.finish(as_async(run), as_async(approve) if approve else None, describe=describe, pauses=pauses)
        )

    def refuse(self, reason: str) -> Outcome:
        return block_on(self._call.refuse(reason))

    def cancel(self) -> None:
        self._call.cancel()


class Turn:
    """The sync form of `AsyncTurn`."""

    def __init__(self, turn: AsyncTurn) -> None:
        self._turn = turn
        self.id = turn.id
        self.prompt = turn.prompt

    @property
    def is_over(self) -> bool:
        return self._turn.is_over

    @property
    def must_stop(self) -> bool:
        return self._turn.must_stop

    def system_prompt(self, instructions: str) -> str:
        return block_on(self._turn.system_prompt(instructions))

    def take_context(self) -> list[str]:
        return block_on(self._turn.take_context())

    def report(self, reply: Reply) -> Reply:
        return block_on(self._turn.report(reply))

    def goes_on(self) -> bool:
        return block_on(self._turn.goes_on())

    def finish(self) -> None:
        block_on(self._turn.finish())

    def abort(self) -> None:
        self._turn.abort()

    def fail(self, message: str) -> None:
        self._turn.fail(message)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._turn._leave(error)


class Mods:
    """The sync form of `AsyncMods`. It needs no event loop, and callbacks run on the caller's thread."""

    def __init__(
        self,
        plugins: Plugins,
        tools: Sequence[Tool | str] = (),
        *,
        capabilities: Sequence[str] = (*AGENT_LOOP, "commands"),
        **options: Unpack[Options],
    ) -> None:
        self._mods = AsyncMods(plugins, tools, capabilities=capabilities, **options)

    @property
    def process_id(self) -> int | None:
        return self._mods.process_id

    def start(self) -> None:
        block_on(self._mods.start())

    def close(self) -> None:
        self._mods._close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def request(self, method: str, **params: Json) -> Json:
        return block_on(self._mods.request(method, **params))

    def begin_call(
        self,
        tool: str,
        input: Input,
        *,
        id: str | None = None,
        turn: Turn | None = None,
        check: Callable[[Input], Verdict] | None = None,
    ) -> Call:
        own_check = as_async(check) if check else None
        return Call(block_on(self._mods.begin_call(tool, input, id=id, turn=turn._turn if turn else None, check=own_check)))

    def call(
        self,
        tool: str,
        input: Input,
        run: Callable[[Input], Any],
        *,
        approve: Callable[[Approval], bool] | None = None,
        id: str | None = None,
        turn: Turn | None = None,
        check: Callable[[Input], Verdict] | None = None,
    ) -> Outcome:
        return self.begin_call(tool, input, id=id, turn=turn, check=check).finish(run, approve)

    def begin_turn(self, prompt: str, *, is_new_conversation: bool = False) -> Turn:
        return Turn(block_on(self._mods.begin_turn(prompt, is_new_conversation=is_new_conversation)))

    def resume_turn(self) -> Turn:
        return Turn(block_on(self._mods.resume_turn()))

    def tools(self) -> list[Tool]:
        return block_on(self._mods.tools())

    def commands(self) -> list[Command]:
        return block_on(self._mods.commands())

    def run_command(self, name: str, args: str = "") -> CommandOutput:
        return block_on(self._mods.run_command(name, args))
