"""The time that 8 Mods which pass a call on add to a Python tool that echoes, and that the two sample guards take.

It uses the package in this checkout, and the program that `MODRAIL` names.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "packages" / "python" / "src"), str(ROOT / "tests" / "counterparts")]
from modrail import AsyncMods, Mods, Tool
from test_serve import PROGRAM, write_mod

SIZES = {"200 B": 200, "200 KiB": 200 << 10}
STRETCHES = 10
CALLS = 201
LOG_LINE = "2026-03-05 14:07:09 INFO request 4711 of src/main.rs passed in 12 ms, https://example.com/a?b=1\n"


def echo(arguments):
    return arguments["text"]


async def async_echo(arguments):
    return arguments["text"]


async def median_ms(call, arguments):
    """The lowest median of several stretches, since the machine may be shared."""
    assert await call(arguments) is arguments["text"]
    medians = []
    for _ in range(STRETCHES):
        times = []
        for _ in range(CALLS):
            began = time.perf_counter()
            await call(arguments)
            times.append(time.perf_counter() - began)
        medians.append(statistics.median(times))
    return min(medians) * 1e3


async def report(client, call):
    for name, size in SIZES.items():
        arguments = {"text": "x" * size}
        added = await median_ms(call, arguments) - await median_ms(async_echo, arguments)
        print(f"{client} client, {name}: 8 Mods add {added:.3f} ms")


def report_sample_guards():
    plugins = [ROOT / "examples" / name for name in ("shell-guard", "secret-redactor")]
    shell = Tool("shell", "Runs a command", {"type": "object", "properties": {"command": {"type": "string"}}})
    with Mods(plugins, [shell], standard={"shell": "Bash"}, binary=PROGRAM) as mods:
        for size in (2_000, 200_000, 2_000_000):
            output, times = LOG_LINE * (size // len(LOG_LINE)) + "DB_PASSWORD=hunter2", []
            for _ in range(101):
                began = time.perf_counter()
                outcome = mods.call("shell", {"command": "cat log"}, lambda _, output=output: output)
                times.append(time.perf_counter() - began)
                assert outcome.value.endswith("[redacted]")
            print(f"the sample guards, {size} B: {statistics.median(times) * 1e3:.2f} ms")


async def main(root):
    plugins = [write_mod(root, f"m{at}", "on('tool.call', ($, e, next) => next(e));") for at in range(8)]

    async def call_sync(arguments):
        return sync_mods.call("echo", arguments, echo).value

    async def call_async(arguments):
        return (await async_mods.call("echo", arguments, async_echo)).value

    with Mods(plugins, ["echo"], binary=PROGRAM) as sync_mods:
        await report("sync", call_sync)
    async with AsyncMods(plugins, ["echo"], binary=PROGRAM) as async_mods:
        await report("async", call_async)


with tempfile.TemporaryDirectory() as folder:
    os.environ["MODRAIL_HOME"] = str(Path(folder) / "home")
    asyncio.run(main(folder))
    report_sample_guards()
