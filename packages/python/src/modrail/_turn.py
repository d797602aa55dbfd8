"""A turn: from a prompt to the model's last reply."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from ._channel import Channel
from ._errors import ModrailError, TurnStopped
from ._values import Json, Reply, ToolUse
from ._withdrawal import Withdrawal, Withdrawn

T = TypeVar("T")


class AsyncTurn:
    """For each request: `system_prompt` and `take_context`, ask the model, `report` its reply, make its calls, `goes_on`.

    Leaving it as a context manager before its end aborts it, or fails it if there is an exception.
    """

    def __init__(self, channel: Channel, begun: Json) -> None:
        self._channel = channel
        self._context: list[str] = begun["context"]
        self.id: str = begun["turn"]
        self.prompt: str = begun["prompt"]
        """The prompt as the Mods have left it."""
        self._withdrawal = channel.turns[self.id] = Withdrawal()
        self.is_over = False
        self.must_stop = False
        """Whether a Mod wanted the turn to end, when the context was last taken."""

    async def _request(self, method: str, **params: Json) -> Json:
        try:
            return await self._channel.request(method, {"turn": self.id, **params})
        except ModrailError as error:
            if error.kind == "cancelled":
                raise TurnStopped from error
            raise

    async def unless_aborted(self, work: Callable[[], Awaitable[T]]) -> T:
        """Waits for some work, such as the model's. If a Mod aborts the turn, it is cancelled, and `TurnStopped` is raised."""
        try:
            return await self._withdrawal.race(work)
        except Withdrawn:
            raise TurnStopped from None

    async def system_prompt(self, instructions: str) -> str:
        """What the Mods make of the agent's instructions."""
        composed: str = await self._request("turn/systemPrompt", instructions=instructions)
        return composed

    async def take_context(self) -> list[str]:
        """What the Mods have added for the model since this was last asked. Send it as the user's."""
        answer = await self._request("turn/context")
        self.must_stop = answer["mustStop"]
        taken = [*self._context, *answer["context"]]
        self._context = []
        return taken

    async def report(self, reply: Reply) -> Reply:
        """Shows the Mods a reply, and gives it as they have left it."""
        usage = reply.usage and {
            "inputTokens": reply.usage.input_tokens,
            "outputTokens": reply.usage.output_tokens,
            "cacheReadTokens": reply.usage.cache_read_tokens,
            "cacheWriteTokens": reply.usage.cache_write_tokens,
        }
        told = {"text": reply.text, "calls": [vars(call) for call in reply.calls], "usage": usage}
        left = await self._request("turn/reply", reply=told, model=reply.model)
        return replace(reply, text=left["text"], calls=[ToolUse(**call) for call in left["calls"]])

    async def goes_on(self) -> bool:
        """Ends the turn unless the model must be asked again, for its calls or for a `Stop` hook."""
        if not self.is_over:
            answer = await self._request("turn/goesOn")
            self._context += answer["context"]
            self.is_over = not answer["goesOn"]
        return not self.is_over

    async def finish(self) -> None:
        """Ends the turn as answered, whatever a `Stop` hook would say."""
        if not self.is_over:
            self.is_over = True
            await self._request("turn/finish")

    def abort(self) -> None:
        """Ends the turn, and cancels its calls. It does not wait, so a cancelled task can call it."""
        self._end("turn/abort", {})

    def fail(self, message: str) -> None:
        """Ends the turn because the model gave no reply. It does not wait."""
        self._end("turn/fail", {"message": message})

    def _end(self, method: str, params: Json) -> None:
        if not self.is_over:
            self.is_over = True
            self._channel.post(method, {"turn": self.id, **params})

    def _leave(self, error: BaseException | None) -> None:
        if isinstance(error, Exception) and not isinstance(error, TurnStopped):
            self.fail(str(error) or repr(error))
        else:
            self.abort()

    async def __aenter__(self) -> "AsyncTurn":  # noqa: PYI034 - `Self` needs Python 3.11
        return self

    async def __aexit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._leave(error)
