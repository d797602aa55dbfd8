"""What the frameworks' test agents share. Each has the same tools, and a model that follows a script.

A step of a script is an answer, a list of calls as `(id, tool, input)`, or an exception.
"""

import asyncio
import datetime
import pickle
import sys
import threading
from contextvars import ContextVar
from dataclasses import dataclass, field

from support import PATIENCE

INSTRUCTIONS = "Be brief."
USAGE = {"input": 10, "output": 3, "cached": 4}
caller = ContextVar("caller", default="nobody")


@dataclass
class Request:
    """What the model was sent."""

    system: str
    said: list
    results: dict
    tools: dict


@dataclass
class Result:
    answer: str | None
    pauses: list = field(default_factory=list)
    saved: object = None
    """What a program would store to resume the run."""


class Rig:
    def __init__(self, script):
        self.script = list(script)
        self.requests = []
        self.ran = []
        self.is_hanging = threading.Event()
        self.was_cancelled = threading.Event()
        self._meeting = threading.Barrier(3)

    def next_step(self, request):
        self.requests.append(request)
        step = self.script.pop(0)
        if isinstance(step, Exception):
            raise step
        return step

    @property
    def results(self):
        return self.requests[-1].results

    def bash(self):
        def bash(command: str) -> str:
            """Runs a command."""
            self.ran.append(command)
            return f"ran {command}"

        return bash

    def functions(self):
        def meet(name: str) -> str:
            """Returns only if three calls run at once."""
            self._meeting.wait(PATIENCE)
            return f"{name} has hunter2"

        def weekday(day: datetime.date, offset: int = 0) -> str:
            """Names a day."""
            self.ran.append(day)
            return day.strftime("%A")

        def account() -> dict:
            """Gives an object."""
            return {"password": "hunter2"}

        def whoami() -> str:
            """Reads the caller's context."""
            return caller.get()

        async def hang() -> str:
            """Never returns."""
            self.is_hanging.set()
            try:
                return await asyncio.Future()
            except asyncio.CancelledError:
                self.was_cancelled.set()
                raise

        return [self.bash(), meet, weekday, account, whoami, hang]


def resume_from_standard_input():
    kind, plugins, saved = pickle.load(sys.stdin.buffer)
    logs = []
    rig = kind(plugins, ["done"], standard={"bash": "Bash"}, on_notice=lambda notice: logs.append(notice.fields.get("text")))
    result = asyncio.run(rig.resume(saved, True))
    pickle.dump((result.answer, rig.ran, logs), sys.stdout.buffer)
