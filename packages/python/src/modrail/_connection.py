"""The server's process, and JSON-RPC on its pipes.

Whoever waits for an answer reads the pipe, be it a thread or an event loop, and passes on what is meant for others. So
a request costs no hop between threads, and one connection serves any number of threads and loops.
"""

import asyncio
import fcntl
import itertools
import json
import os
import select
import subprocess
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import Context

from ._blocking import is_blocking
from ._encoding import line_of
from ._errors import ModrailError, ServerEnded
from ._notices import logger
from ._values import Json

_PIPE_BYTES = 1 << 20
# A larger buffer would be mapped and unmapped for each read.
_READ_BYTES = 1 << 16
# How often the pipe is read while nobody waits for an answer.
_IDLE_SECONDS = 0.05
# The server gives open requests 5 s, and then its Mods hear of the end.
_CLOSING_SECONDS = 15


class Request:
    """A request that has been sent. Any number of threads and tasks may wait for it."""

    def __init__(self, number: int, on_answer: Callable[[], None] | None) -> None:
        self._on_answer = on_answer
        self.number = number
        self.answer: Json = None
        self.wakers: list[Callable[[], None]] = []

    def settle(self, answer: Json) -> None:
        if self._on_answer:
            self._on_answer()
        self.answer = answer
        for wake in self.wakers:
            wake()

    def result(self) -> Json:
        error = self.answer.get("error")
        if error is None:
            return self.answer["result"]
        kind = (error.get("data") or {}).get("kind", "other")
        raise ServerEnded(error["message"]) if kind == "ended" else ModrailError(error["message"], kind)


class _Sleeper:
    """Lets a thread sleep until the server writes, or until another thread has read its answer."""

    def __init__(self, output: int) -> None:
        self._heard, self._rung = os.pipe()
        for end in (self._heard, self._rung):
            os.set_blocking(end, False)
            weakref.finalize(self, os.close, end).atexit = False
        self._thread = threading.get_ident()
        self._poll = select.poll()
        self._poll.register(output, select.POLLIN)
        self._poll.register(self._heard, select.POLLIN)

    def sleep(self, milliseconds: int | None = None) -> None:
        for ready, _ in self._poll.poll(milliseconds):
            if ready == self._heard:
                os.read(self._heard, _READ_BYTES)

    def wake(self) -> None:
        if threading.get_ident() != self._thread:
            os.write(self._rung, b".")


class Connection:
    def __init__(self, command: Sequence[str], on_notification: Callable[[str, Json], None]) -> None:
        try:
            # In its own session it is spared a Ctrl-C that the program survives. It ends when its input closes.
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True
            )
        except OSError as error:
            raise ModrailError(f"{command[0]} could not be started: {error}") from error
        assert self.process.stdin and self.process.stdout
        self._input = self.process.stdin
        self._output = self.process.stdout.fileno()
        os.set_blocking(self._output, False)
        for pipe in (self._input.fileno(), self._output):
            # Only Linux can widen a pipe. A large message then crosses in one write.
            with suppress(AttributeError, OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._on_notification = on_notification
        self._numbers = itertools.count(1)
        self._requests: dict[int, Request] = {}
        self._writing = threading.RLock()
        self._is_line_cut = False
        self._reading = threading.RLock()
        self._unread = bytearray()
        self._has_output = True
        self._why_ended: str | None = None
        self._of_thread = threading.local()
        self._loops: weakref.WeakSet[asyncio.AbstractEventLoop] = weakref.WeakSet()
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="modrail", daemon=True)
        self._watcher.start()
        _connections.add(self)

    def send(self, method: str, params: Json, on_answer: Callable[[], None] | None = None) -> Request:
        """`on_answer` is called when the answer is read, and so in order with the notifications."""
        request = Request(next(self._numbers), on_answer)
        line = line_of({"jsonrpc": "2.0", "id": request.number, "method": method, "params": params})
        self._requests[request.number] = request
        if self._why_ended is None:
            self._write(line)
        else:
            self.end(self._why_ended)
        return request

    async def request(self, method: str, params: Json, on_answer: Callable[[], None] | None = None) -> Json:
        request = self.send(method, params, on_answer)
        try:
            await self.wait(request)
        except BaseException:
            self._write(line_of({"jsonrpc": "2.0", "method": "cancel", "params": {"requestId": request.number}}))
            raise
        return request.result()

    async def wait(self, request: Request) -> None:
        if request.answer is not None:
            return
        if is_blocking.get():
            self._wait_in_thread(request)
        else:
            await self._wait_in_loop(request)

    def _wait_in_thread(self, request: Request) -> None:
        sleeper = getattr(self._of_thread, "sleeper", None)
        if sleeper is None:
            sleeper = self._of_thread.sleeper = _Sleeper(self._output)
        request.wakers.append(sleeper.wake)
        while request.answer is None:
            sleeper.sleep()
            self._read()

    async def _wait_in_loop(self, request: Request) -> None:
        loop = asyncio.get_running_loop()
        thread = threading.get_ident()
        answered = loop.create_future()

        def wake() -> None:
            if threading.get_ident() != thread:
                # The loop may have been closed since.
                with suppress(RuntimeError):
                    loop.call_soon_threadsafe(wake)
            elif not answered.done():
                answered.set_result(None)

        request.wakers.append(wake)
        if request.answer is not None:
            return
        if loop not in self._loops:
            self._loops.add(loop)
            # The reader stays, which spares each request two system calls. It must not keep this caller's context alive.
            Context().run(loop.add_reader, self._output, self._read_in_loop)
        await answered

    def _read_in_loop(self) -> None:
        self._read()
        if not self._has_output:
            asyncio.get_running_loop().remove_reader(self._output)

    def _write(self, line: bytes) -> None:
        # If the pipe is closed, the end of the server's output fails every request.
        with self._writing, suppress(BrokenPipeError, ValueError):
            pipe = self._input.fileno()
            if self._is_line_cut:
                os.write(pipe, b"\n")
            self._is_line_cut = True
            written = os.write(pipe, line)
            while written < len(line):
                written += os.write(pipe, memoryview(line)[written:])
            self._is_line_cut = False

    def _read(self) -> bool:
        """Passes on the messages that have come. Says whether there may be more."""
        with self._reading:
            try:
                data = os.read(self._output, _READ_BYTES)
            except BlockingIOError:
                return False
            if not data:
                self._has_output = False
                self.end(self._why_ended or self._describe_exit())
                return False
            try:
                self._unread += data
                if b"\n" in data:
                    *lines, self._unread = self._unread.split(b"\n")
                    for line in lines:
                        self._deliver(json.loads(line))
            except BaseException as error:
                # An answer may be lost, and somebody would wait for it for ever.
                self.end(f"The output of modrail serve could not be read: {error!r}")
                if not isinstance(error, Exception):
                    raise
            return True

    def _describe_exit(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        return f"modrail serve has ended with status {self.process.returncode}, so no more tools are run."

    def _deliver(self, message: Json) -> None:
        if "method" not in message:
            if request := self._requests.pop(message["id"], None):
                request.settle(message)
        elif "id" in message:
            error = {"code": -32601, "message": f"this client does not serve {message['method']}"}
            self._write(line_of({"jsonrpc": "2.0", "id": message["id"], "error": error}))
        else:
            try:
                self._on_notification(message["method"], message["params"])
            except Exception:  # noqa: BLE001 - other requests depend on this reader
                logger.exception("on_notice has failed")

    def end(self, why: str) -> None:
        """Fails every request, now and from now on, and lets the server go."""
        self._why_ended = self._why_ended or why
        for number in list(self._requests):
            if request := self._requests.pop(number, None):
                request.settle({"error": {"message": self._why_ended, "data": {"kind": "ended"}}})
        self._closing.set()

    def close(self) -> None:
        """Waits until the server has ended its session and exited."""
        self.end("This modrail client has been closed.")
        if threading.current_thread() is not self._watcher:
            self._watcher.join()

    def _watch(self) -> None:
        while not self._closing.wait(_IDLE_SECONDS):
            while self._read():
                pass
        deadline = time.monotonic() + _CLOSING_SECONDS
        sleeper = _Sleeper(self._output)
        while self._has_output and time.monotonic() < deadline:
            # A writer may be stuck until more is read.
            if self._writing.acquire(blocking=False):
                self._input.close()
                self._writing.release()
            sleeper.sleep(100)
            self._read()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(max(0, deadline - time.monotonic()))
        self.process.kill()
        self.process.wait()
        with self._writing:
            self._input.close()

    def __del__(self) -> None:
        # Until now, a loop or a thread may still have been watching it.
        if hasattr(self, "process") and self.process.stdout:
            self.process.stdout.close()

    def _disown(self) -> None:
        """A forked child must neither take its parent's answers nor keep the server alive."""
        self._input.close()
        self._writing = threading.RLock()
        self._closing = threading.Event()
        self._requests = {}
        self._why_ended = "This modrail client was started before a fork. Make a new one in this process."


_connections: weakref.WeakSet[Connection] = weakref.WeakSet()


def _disown_all() -> None:
    for connection in _connections:
        connection._disown()


os.register_at_fork(after_in_child=_disown_all)
