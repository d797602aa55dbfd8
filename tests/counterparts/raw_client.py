"""A client of `modrail serve` as it was written for protocol 1. It shares nothing with the Python package."""

import asyncio
import itertools
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

Json = Any
Handler = Callable[[Json], Awaitable[Json]]
LONGEST_MESSAGE = 64 << 20
ENDED = {"message": "the server has ended", "data": {"kind": "ended"}}


class ModrailError(Exception):
    """The server has answered a request with an error."""

    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.kind: str | None = error.get("data", {}).get("kind")


class Client:
    """Sends requests, and answers the server's own with `handlers`, by method."""

    def __init__(self, output: asyncio.StreamWriter, handlers: Mapping[str, Handler]) -> None:
        self._output = output
        self._handlers = handlers
        self._ids = itertools.count(1)
        self._has_ended = False
        self._asked: dict[int, asyncio.Future[Json]] = {}
        self._answering: dict[str, asyncio.Task[None]] = {}

    def _send(self, **message: Json) -> None:
        self._output.write(json.dumps({"jsonrpc": "2.0", **message}, allow_nan=False).encode() + b"\n")

    async def request(self, method: str, **params: Json) -> Json:
        """Cancelling the task cancels the request."""
        if self._has_ended:
            raise ModrailError(ENDED)
        number = next(self._ids)
        answer = self._asked[number] = asyncio.get_running_loop().create_future()
        try:
            self._send(id=number, method=method, params=params)
            return await answer
        except asyncio.CancelledError:
            self._send(method="cancel", params={"requestId": number})
            raise
        finally:
            del self._asked[number]

    async def _answer(self, message: Json) -> None:
        try:
            result = await self._handlers[message["method"]](message["params"])
            self._send(id=message["id"], result=result)
        except Exception as error:  # noqa: BLE001 - the server must get an answer, whatever failed
            self._send(id=message["id"], error={"code": -32000, "message": repr(error)})
        finally:
            del self._answering[message["id"]]

    async def listen(self, lines: asyncio.StreamReader) -> None:
        async for line in lines:
            message = json.loads(line)
            method = message.get("method")
            if method == "cancel":
                if task := self._answering.get(message["params"]["requestId"]):
                    task.cancel()
            elif method == "notice":
                if show := self._handlers.get(method):
                    await show(message["params"])
            elif method:
                self._answering[message["id"]] = asyncio.create_task(self._answer(message))
            elif (answer := self._asked.get(message["id"])) and not answer.done():
                if "error" in message:
                    answer.set_exception(ModrailError(message["error"]))
                else:
                    answer.set_result(message["result"])
        self._has_ended = True
        for answer in self._asked.values():
            if not answer.done():
                answer.set_exception(ModrailError(ENDED))


@asynccontextmanager
async def connect(program: str, handlers: Mapping[str, Handler]) -> AsyncIterator[Client]:
    """Starts the server. On the way out, it ends every session."""
    pipe = asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec(program, "serve", stdin=pipe, stdout=pipe, limit=LONGEST_MESSAGE)
    assert server.stdin and server.stdout
    client = Client(server.stdin, handlers)
    listening = asyncio.create_task(client.listen(server.stdout))
    try:
        await client.request("initialize", protocolVersion=1)
        yield client
    finally:
        server.stdin.close()
        await listening
        await server.wait()
