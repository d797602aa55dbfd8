"""Runs the async client without an event loop, so that its logic is written once.

Under `block_on`, a wait for the server blocks the thread, and so the coroutine never suspends.
"""

from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar
from typing import Any, TypeVar

A = TypeVar("A")
T = TypeVar("T")

is_blocking: ContextVar[bool] = ContextVar("modrail_is_blocking", default=False)


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    token = is_blocking.set(True)
    try:
        coroutine.send(None)
    except StopIteration as returned:
        result: T = returned.value
        return result
    finally:
        is_blocking.reset(token)
    coroutine.close()
    raise RuntimeError("the sync client was made to wait for an event loop")


def as_async(callback: Callable[[A], T]) -> Callable[[A], Awaitable[T]]:
    async def call(argument: A) -> T:
        # The callback may start a loop of its own, and use an async client there.
        token = is_blocking.set(False)
        try:
            return callback(argument)
        finally:
            is_blocking.reset(token)

    return call
