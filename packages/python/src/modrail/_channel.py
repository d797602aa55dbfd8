"""One session on a server of its own."""

import itertools
import os
import threading
import weakref
from collections.abc import Callable

from ._binary import find_binary
from ._connection import Connection
from ._notices import log_notice
from ._options import Options
from ._values import Json, Notice
from ._withdrawal import Withdrawal

_SESSION = "main"


class Channel:
    """Starts the session without waiting for it."""

    def __init__(self, config: Json, options: Options) -> None:
        command = [os.fspath(options.get("binary") or find_binary()), "serve"]
        if "isolation" in options:
            command += ["--isolation", options["isolation"]]
        self._on_notice = options.get("on_notice", log_notice)
        self._calls: dict[str, Withdrawal] = {}
        self.turns: weakref.WeakValueDictionary[str, Withdrawal] = weakref.WeakValueDictionary()
        self._naming = threading.Lock()
        self._numbers = itertools.count(1)
        self.connection = Connection(command, self._hear)
        self._greeting = self.connection.send("initialize", {"protocolVersion": 1})
        self._start = self.connection.send("session/start", {**config, "session": _SESSION})

    async def started(self) -> None:
        await self.connection.wait(self._greeting)
        await self.connection.wait(self._start)
        try:
            self._greeting.result()
            self._start.result()
        except Exception as error:
            self.connection.end(str(error))
            raise

    async def request(self, method: str, params: Json, on_answer: Callable[[], None] | None = None) -> Json:
        return await self.connection.request(method, {"session": _SESSION, **params}, on_answer)

    def post(self, method: str, params: Json) -> None:
        """Sends a request whose answer nobody waits for, as when the caller has been cancelled."""
        self.connection.send(method, {"session": _SESSION, **params})

    def claim_call_id(self, wanted: str | None, withdrawal: Withdrawal) -> str:
        """The server parks a call by its id, and the models of two conversations may choose the same one."""
        with self._naming:
            claimed = wanted
            while not claimed or claimed in self._calls:
                claimed = f"{wanted or 'call'}-{next(self._numbers)}"
            self._calls[claimed] = withdrawal
        return claimed

    def release_call_id(self, claimed: str) -> None:
        del self._calls[claimed]

    def _hear(self, method: str, params: Json) -> None:
        if method == "call/cancelled":
            if call := self._calls.get(params["id"]):
                call.announce()
        elif method == "turn/aborted":
            if turn := self.turns.get(params["turn"]):
                turn.announce()
        elif method == "notice":
            if params["kind"] == "ended":
                self.connection.end(f"The Mods' session has ended, so no more tools are run: {params['message']}")
            self._on_notice(Notice(params["kind"], params["message"], params))
