"""Times the hook process of `modrail attach` beside an empty Node script, and the sample guards through it.

$MODRAIL names the binary. No agent runs: this sends the events that Codex would.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

BINARY = os.path.abspath(os.environ.get("MODRAIL", "target/release/modrail"))
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
LOG_LINE = "2026-03-05 14:07:09 INFO request 4711 of src/main.rs passed in 12 ms, https://example.com/a?b=1\n"


def seconds(argv: list[str], event: bytes = b"") -> tuple[float, bytes]:
    began = time.perf_counter()
    # `subprocess.run` would write the event 4 KiB at a time, which no agent does.
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        with process.stdin:
            process.stdin.write(event)
        answer = process.stdout.read()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, argv)
    return time.perf_counter() - began, answer


def median_ms(rounds: int, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(rounds)) * 1e3


def write_passing_mod(folder: Path) -> Path:
    files = {
        ".claude-plugin/plugin.json": json.dumps({"name": folder.name}),
        "hooks/hooks.json": '{"modules": ["./register.js"]}',
        "hooks/register.js": "export const register = (on) => on('tool.call', ($, e, next) => next(e));",
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


class Attached:
    def __init__(self, top: Path, mods: list[Path]) -> None:
        top.mkdir()
        folders = [f"--plugin-dir={mod}" for mod in mods]
        variables = {**os.environ, "MODRAIL_HOME": str(top / "home")}
        attach = [BINARY, "attach", "codex", "--project", *folders]
        subprocess.run(attach, cwd=top, env=variables, check=True, capture_output=True)
        self.top, self.session = top, str(uuid.uuid4())
        self.record = str(next((top / "home/attachments").iterdir()))

    def hook(self, moment: str, **fields: object) -> tuple[float, bytes]:
        event = json.dumps({"session_id": self.session, "cwd": str(self.top), **fields}).encode()
        taken, answer = seconds([BINARY, "hook", moment, self.record], event)
        if b"could not ask" in answer:
            raise RuntimeError(answer.decode())
        return taken, answer

    def call(self, output: str) -> tuple[float, float]:
        """The seconds of the hook before a command, and of the hook after it."""
        call = {"tool_name": "Bash", "tool_use_id": str(uuid.uuid4()), "tool_input": {"command": "cat log"}}
        before, _ = self.hook("before-tool", **call)
        after, answer = self.hook("after-tool", **call, tool_response=output)
        if "hunter2" in output and (b"hunter2" in answer or b"[redacted]" not in answer):
            raise RuntimeError("the secret was not redacted")
        return before, after

    def first_call(self) -> float:
        self.hook("end")
        self.session = str(uuid.uuid4())
        return self.call("")[0]


def log_of(size: int) -> str:
    return (LOG_LINE * (size // len(LOG_LINE) + 1))[:size]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder)
        (top / "empty.js").touch()
        passing = Attached(top / "passing", [write_passing_mod(top / f"m{number}") for number in range(8)])
        node = median_ms(31, lambda: seconds(["node", str(top / "empty.js")])[0])
        rows = {"an empty Node script": node, "the first call of a session": median_ms(15, passing.first_call)}
        rows["before a call"] = median_ms(101, lambda: passing.call("")[0])
        for size in (200, 1_000_000):
            output = log_of(size)
            rows[f"after a call, {size} B"] = median_ms(51, lambda output=output: passing.call(output)[1])  # type: ignore[misc]
        passing.hook("end")
        for name, taken in rows.items():
            print(f"{name:32} {taken:7.2f} ms  {taken / node:5.2f} of Node")
        guarded = Attached(top / "guarded", [EXAMPLES / "shell-guard", EXAMPLES / "secret-redactor"])
        for size in (2_000, 200_000, 2_000_000):
            output = log_of(size) + "\nDB_PASSWORD=hunter2"
            taken = median_ms(11, lambda output=output: sum(guarded.call(output)))  # type: ignore[misc]
            print(f"both hooks, the sample guards, {size} B: {taken:.1f} ms")
        guarded.hook("end")


if __name__ == "__main__":
    main()
