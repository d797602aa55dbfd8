"""A tool call, which the server parks between each two of its steps. So the tool runs in the caller's own task."""

import json
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import asdict
from typing import Any

from ._channel import Channel
from ._errors import ModrailError, ServerEnded
from ._values import Approval, Input, Json, Outcome, Verdict
from ._withdrawal import Withdrawal, Withdrawn

Run = Callable[[Input], Awaitable[Any]]
Approve = Callable[[Approval], Awaitable[bool]]
Check = Callable[[Input], Awaitable[Verdict]]
Describe = Callable[[Any], Json]
Pauses = tuple[type[BaseException], ...]

# The calls whose tools are running here, outermost first.
_running: ContextVar[tuple["AsyncCall", ...]] = ContextVar("modrail_running", default=())


def is_cancelled() -> bool:
    """Whether the Mods have stopped waiting for the tool that asks. A sync tool cannot be interrupted, so it may poll this."""
    return any(call._withdrawal.has_come for call in _running.get())


def enclosing_call(channel: Channel) -> "AsyncCall | None":
    """The call of this session whose tool is running here, as when an agent is used as a tool."""
    return next((call for call in reversed(_running.get()) if call._channel is channel and not call.is_over), None)


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def describe_as_text(value: Any) -> Json:
    return {"output": text_of(value)}


class AsyncCall:
    """A call that has passed the guards, or has been stopped by them. End it with `finish`, `refuse` or `cancel`."""

    def __init__(self, channel: Channel, tool: str, input: Input, id: str | None, check: Check | None) -> None:
        self._channel = channel
        self._withdrawal = Withdrawal()
        self._server_id = channel.claim_call_id(id, self._withdrawal)
        self.id = id or self._server_id
        self.tool = tool
        self.requested = input
        self.is_over = False
        """Whether the server has let go of the call."""
        self._check = check
        self._step: Json = {"step": "begin"}
        # For each run, what it returned and what it raised.
        self._runs: list[tuple[Any, Exception | None]] = []
        self._inner: list[AsyncCall] = []

    @property
    def input(self) -> Input:
        """The arguments as the Mods have left them."""
        arguments: Input = self._step.get("input", self.requested)
        return arguments

    @property
    def approval(self) -> Approval | None:
        """The question at which the call waits, if it does."""
        if self._step["step"] != "approve":
            return None
        return Approval(id=self.id, tool=self.tool, input=self.input, reason=self._step["reason"])

    async def finish(
        self, run: Run, approve: Approve | None = None, *, describe: Describe = describe_as_text, pauses: Pauses = ()
    ) -> Outcome:
        """Takes the remaining steps. A Mod may have `run` called never, once or several times.

        Without `approve`, a question is refused. `describe` makes `{"output": text}` or `{"error": text}` of a result.
        An exception of the tool is shown to the Mods, and is raised again unless they change it. One of `pauses` leaves
        the call where it is, for another `finish`.
        """
        try:
            while self._step["step"] != "done":
                approval = self.approval
                if approval is None:
                    await self._answer({"result": await self._run(run, describe, pauses)})
                elif approve is not None and await approve(approval) is True:
                    await self._answer("approve")
                else:
                    await self._answer({"refuse": f"It needs approval, which was not given: {approval['reason']}"})
        except pauses:
            raise
        except BaseException:
            self.cancel()
            raise
        return self._outcome()

    async def refuse(self, reason: str) -> Outcome:
        """Ends the call without running the tool. The model should read the outcome's value."""
        while self._step["step"] != "done":
            await self._answer({"refuse": reason})
        return self._outcome()

    def cancel(self) -> None:
        """Gives the call up. Its hooks hear of that."""
        if not self.is_over:
            self._channel.post("call/continue", {"id": self._server_id, "answer": "cancel"})
            self._step = {"step": "done", "kind": "failed", "isError": True, "result": {"error": "It was cancelled."}}
            self._release()

    async def _begin(self, turn: str | None) -> None:
        params = {"tool": self.tool, "input": self.requested, "turn": turn, "hasPermissions": self._check is not None}
        if outer := enclosing_call(self._channel):
            params["agentId"] = outer._server_id
            outer._inner.append(self)
        await self._advance("call/begin", params)

    async def _refresh(self) -> bool:
        """Says whether the call can go on after a pause. It cannot if its turn has ended meanwhile."""
        try:
            if not self.is_over:
                await self._answer("repeat")
        except ServerEnded:
            raise
        except ModrailError:
            return False
        return True

    async def _answer(self, answer: Json) -> None:
        await self._advance("call/continue", {"answer": answer})

    async def _request(self, method: str, params: Json) -> None:
        # A cancellation that comes before the answer was meant for the step before.
        self._step = await self._channel.request(method, {"id": self._server_id, **params}, self._withdrawal.clear)

    async def _advance(self, method: str, params: Json) -> None:
        try:
            await self._request(method, params)
            while self._check is not None and self._step["step"] == "check":
                await self._request("call/continue", {"answer": {"verdict": asdict(await self._check(self.input))}})
        except BaseException:
            self.cancel()
            raise
        if self._step["step"] == "done":
            self._release()

    def _release(self) -> None:
        if self.is_over:
            return
        self.is_over = True
        self._channel.release_call_id(self._server_id)
        for inner in self._inner:
            # Its agent has returned, so nobody will answer.
            if inner.approval:
                inner.cancel()

    async def _run(self, run: Run, describe: Describe, pauses: Pauses) -> Json:
        token = _running.set((*_running.get(), self))
        try:
            value = await self._withdrawal.race(lambda: run(self.input))
        except pauses:
            raise
        except Exception as error:  # noqa: BLE001 - `_outcome` raises it again
            self._runs.append((None, error))
            return {"error": str(error) or repr(error)}
        finally:
            _running.reset(token)
        self._runs.append((value, None))
        return describe(value)

    def _outcome(self) -> Outcome:
        done = self._step
        returned, raised = (None, None) if done.get("run") is None else self._runs[done["run"]]
        context = done.get("context", [])
        if done["kind"] != "native":
            value = done["result"]["error" if done["isError"] else "output"]
            return Outcome(done["kind"], value, done["isError"], done.get("by"), context, returned)
        if isinstance(raised, Withdrawn):
            return Outcome("failed", str(raised), is_error=True, context=context)
        if raised:
            raise raised
        return Outcome("native", returned, done["isError"], None, context)
