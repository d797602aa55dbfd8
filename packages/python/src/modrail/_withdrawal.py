"""A cancellation that comes from the server, and stops one wait but not the task that waits."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from ._blocking import is_blocking

T = TypeVar("T")


class Withdrawn(Exception):
    def __str__(self) -> str:
        return "It was cancelled."


class Withdrawal:
    def __init__(self) -> None:
        self.has_come = False
        self._interrupt: Callable[[], object] | None = None

    def clear(self) -> None:
        self.has_come = False

    def announce(self) -> None:
        """Any thread may call this."""
        self.has_come = True
        if interrupt := self._interrupt:
            # The loop may have been closed since.
            with suppress(RuntimeError):
                interrupt()

    async def race(self, work: Callable[[], Awaitable[T]]) -> T:
        """Does the work in the caller's own task, or raises `Withdrawn`. Sync work cannot be stopped once it has begun."""
        task = None if is_blocking.get() else asyncio.current_task()
        is_running = True
        has_interrupted = False

        def interrupt() -> None:
            nonlocal has_interrupted
            if task and is_running and not has_interrupted:
                has_interrupted = task.cancel()

        if task:
            self._interrupt = lambda: task.get_loop().call_soon_threadsafe(interrupt)
        try:
            if self.has_come:
                raise Withdrawn
            return await work()
        except asyncio.CancelledError:
            # The program may have cancelled the task as well.
            if task and has_interrupted and (sys.version_info < (3, 11) or task.cancelling() == 1):
                raise Withdrawn from None
            raise
        finally:
            is_running = False
            self._interrupt = None
            if sys.version_info >= (3, 11) and task and has_interrupted:
                task.uncancel()
