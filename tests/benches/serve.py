"""A Python tool that echoes, called directly and through `modrail serve` with 8 Mods that pass the call on."""

import asyncio
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "counterparts"))
from test_serve import PROGRAM, connect, write_mod


async def echo(attempt):
    return {"output": attempt["input"]["text"]}


async def median_ms(call):
    """The lowest median of ten stretches, since the machine may be shared."""
    times = []
    for _ in range(10 * 201):
        began = time.perf_counter()
        await call()
        times.append(time.perf_counter() - began)
    return min(statistics.median(times[at : at + 201]) for at in range(0, len(times), 201)) * 1e3


async def main(root):
    mods = [write_mod(root, f"m{at}", "on('tool.call', ($, e, next) => next(e));") for at in range(8)]
    async with connect(PROGRAM, {"host/run": echo}) as server:
        await server.request("session/start", session="a", plugins=mods)
        for size in (200, 200 << 10):
            call = {"session": "a", "id": "1", "tool": "echo", "input": {"text": "x" * size}}
            assert (await server.request("tool/call", **call))["result"] == await echo(call)
            direct = await median_ms(partial(echo, call))
            through = await median_ms(partial(server.request, "tool/call", **call))
            print(f"{size} B: directly {direct:.3f} ms, through 8 Mods {through:.3f} ms")


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))
