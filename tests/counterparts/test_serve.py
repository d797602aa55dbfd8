"""`modrail serve`, through the example Python client. With `--bench`, it times a call instead."""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "python"
sys.path.insert(0, str(EXAMPLE))
from modrail import ModrailError, connect

PROGRAM = os.environ["MODRAIL"]


def write_mod(root, name, body):
    files = {
        ".claude-plugin/plugin.json": json.dumps({"name": name}),
        "hooks/hooks.json": '{"modules": ["./register.js"]}',
        "hooks/register.js": f"export function register(on) {{ {body} }}",
    }
    for path, text in files.items():
        (Path(root) / name / path).parent.mkdir(parents=True, exist_ok=True)
        (Path(root) / name / path).write_text(text)
    return str(Path(root) / name)


class Serve(unittest.IsolatedAsyncioTestCase):
    def mod(self, body):
        return write_mod(self.enterContext(tempfile.TemporaryDirectory()), "mod", body)

    def test_the_example_is_redacted_and_guarded(self):
        printed = subprocess.check_output([sys.executable, EXAMPLE / "agent_loop.py"], text=True)
        self.assertIn("DB_PASSWORD=[redacted]", printed)
        self.assertIn("shell-guard blocked this command", printed)

    def test_it_outlives_bad_messages_and_ends_its_sessions(self):
        mod = self.mod("on('session.end', ($, e, next) => ($.ui.log('bye'), next(e)));")
        requests = [
            ("command/list", {}),
            ("initialize", {"protocolVersion": 1}),
            ("session/start", {"session": "a", "pluginDirs": [mod]}),
        ]
        lines = ["{", "[]", "x" * (65 << 20)]
        lines += [json.dumps({"id": at, "method": name, "params": given}) for at, (name, given) in enumerate(requests)]
        printed = subprocess.check_output([PROGRAM, "serve"], input="\n".join(lines) + "\n", text=True)
        answers = [json.loads(line) for line in printed.splitlines()]
        codes = [answer.get("error", {}).get("code") for answer in answers]
        self.assertEqual(codes, [-32700, -32600, -32700, -32600, None, None, None])
        self.assertEqual(answers[-1]["params"]["text"], "bye")

    async def test_the_host_checks_approves_runs_and_serves(self):
        mod = self.mod("on('tool.call', async ($, e, next) => next({ ...e, path: await $.session.model() }));")
        asked = []

        def answering(answer):
            async def handle(params):
                asked.append(params["input"])
                return answer

            return handle

        handlers = {
            "host/serve": answering("b"),
            "host/check": answering({"decision": "ask", "reason": "why not"}),
            "host/approve": answering(True),
            "host/run": answering({"output": "done", "image": [1]}),
        }
        async with connect(PROGRAM, handlers) as server:
            await server.request("session/start", session="a", pluginDirs=[mod], serves=["session.model"])
            call = {"id": "1", "tool": "t", "input": {"path": "a"}, "hasPermissions": True}
            outcome = await server.request("tool/call", session="a", **call)
            with self.assertRaisesRegex(ModrailError, "no session"):
                await server.request("tool/call", session="b", **call)
        self.assertEqual(asked, [{}, *[{"path": "b"}] * 3])
        self.assertEqual(outcome["result"], {"output": "done", "image": [1]})

    async def test_a_cancelled_call_cancels_its_attempt(self):
        began, stopped = asyncio.Event(), asyncio.Event()

        async def run(_):
            began.set()
            try:
                await asyncio.Future()
            finally:
                stopped.set()

        async with connect(PROGRAM, {"host/run": run}) as server:
            await server.request("session/start", session="a", pluginDirs=[self.mod("on('tool.call', ($, e, n) => n(e));")])
            call = asyncio.create_task(server.request("tool/call", session="a", id="1", tool="t", input={}))
            await began.wait()
            call.cancel()
            await asyncio.wait_for(stopped.wait(), 30)


async def bench(root):
    async def run(attempt):
        return {"output": attempt["input"]["text"]}

    mods = [write_mod(root, f"m{at}", "on('tool.call', ($, e, next) => next(e));") for at in range(8)]
    async with connect(PROGRAM, {"host/run": run}) as server:
        await server.request("session/start", session="a", pluginDirs=mods)
        for size in (200, 200 << 10):
            times = []
            for _ in range(300):
                began = time.perf_counter()
                await server.request("tool/call", session="a", id="1", tool="t", input={"text": "x" * size})
                times.append(time.perf_counter() - began)
            print(f"{size} B: {statistics.median(times) * 1e3:.2f} ms through 8 Mods")


if __name__ == "__main__":
    if "--bench" in sys.argv:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(bench(folder))
    else:
        unittest.main()
