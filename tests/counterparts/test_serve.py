"""`modrail serve`, as programs that were written to the released protocol use it."""

import asyncio
import json
import os
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from raw_client import ModrailError, connect

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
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


def recording(calls, answer=None):
    async def handle(params):
        calls.append(params)
        return answer

    return handle


class Serve(unittest.IsolatedAsyncioTestCase):
    def mod(self, body):
        return write_mod(self.enterContext(tempfile.TemporaryDirectory()), "mod", body)

    async def test_the_sample_mods_redact_and_guard(self):
        mods = [str(EXAMPLES / name) for name in ("secret-redactor", "shell-guard")]
        call = {"session": "a", "id": "1", "tool": "run_shell_command"}
        async with connect(PROGRAM, {"host/run": recording([], {"output": "DB_PASSWORD=hunter2"})}) as server:
            await server.request("session/start", session="a", plugins=mods)
            redacted = await server.request("tool/call", **call, input={"command": "env"})
            guarded = await server.request("tool/call", **call, input={"command": "git push --force"})
        self.assertEqual(redacted["result"], {"output": "DB_PASSWORD=[redacted]"})
        self.assertIn("shell-guard blocked this command", guarded["result"]["error"])

    def test_it_outlives_bad_messages_and_ends_its_sessions(self):
        mod = self.mod("on('session.end', ($, e, next) => ($.ui.log('bye'), next(e)));")
        requests = [
            ("command/list", {}),
            ("initialize", {"protocolVersion": 1}),
            ("session/start", {"session": "a", "plugins": [mod]}),
        ]
        lines = ["{", "[1, 2]", "x" * (65 << 20)]
        lines += [json.dumps({"id": at, "method": name, "params": given}) for at, (name, given) in enumerate(requests)]
        printed = subprocess.check_output([PROGRAM, "serve"], input="\n".join(lines) + "\n", text=True)
        answers = [json.loads(line) for line in printed.splitlines()]
        codes = [answer.get("error", {}).get("code") for answer in answers]
        self.assertEqual(codes, [-32700, -32600, -32700, -32600, None, None, None])
        self.assertEqual([answer["id"] for answer in answers[:3]], [None] * 3)
        self.assertEqual(answers[-1]["params"]["text"], "bye")

    def test_a_request_that_cannot_be_read_is_answered_by_its_id(self):
        line = '{"id": 7, "method": "initialize", "params": ' + "[" * 200 + "]" * 200 + "}"
        answer = json.loads(subprocess.check_output([PROGRAM, "serve"], input=line, text=True))
        self.assertEqual((answer["id"], answer["error"]["code"]), (7, -32700))

    async def test_sessions_are_apart_and_end_in_the_order_of_their_start(self):
        mod = self.mod("""let count = 0;
            on('prompt.submit', () => ({ text: String(++count) }));
            on('session.end', ($, e, next) => ($.ui.log(String(count)), next(e)));""")
        notices = []
        async with connect(PROGRAM, {"notice": recording(notices)}) as server:
            for name, prompts in (("z", 2), ("a", 1), ("m", 3)):
                await server.request("session/start", session=name, plugins=[mod])
                for _ in range(prompts):
                    await server.request("event/raise", session=name, event="prompt.submit", input={"text": ""})
            with self.assertRaisesRegex(ModrailError, "already"):
                await server.request("session/start", session="a")
        self.assertEqual([(told["session"], told["text"]) for told in notices], [("z", "2"), ("a", "1"), ("m", "3")])

    async def test_a_stream_goes_from_the_host_through_a_mod_and_back(self):
        mod = self.mod("""on('turn.step', async function* ($, e, next) {
            for await (const chunk of next(e)) yield { ...chunk, text: chunk.text.toUpperCase() };
        });""")
        chunks = []

        async def serve(call):
            for text in "ab":
                await server.request("stream/send", stream=call["stream"], chunk={"kind": "text", "index": 0, "text": text})
            return {"answer": "ab"}

        async with connect(PROGRAM, {"host/serve": serve, "host/chunk": recording(chunks)}) as server:
            await server.request("session/start", session="a", plugins=[mod], serves=["turn.step"])
            result = await server.request("event/stream", session="a", id="s", event="turn.step", input={})
        self.assertEqual([(given["id"], given["chunk"]["text"]) for given in chunks], [("s", "A"), ("s", "B")])
        self.assertEqual(result, {"answer": "ab"})

    async def test_the_host_shapes_the_profile(self):
        mod = self.mod("""
            on('build.done', async ($, e) => ({ note: await $.build.log({ id: e.id }) }));
            on('tool.call', { tool: 'Bash' }, ($, e) => ({ deny: e.command }));""")
        profile = {
            "events": [
                {"name": "build.done", "input": "{id: number}", "answer": "{note: string}"},
                {"name": "build.log", "input": "{id: number}"},
            ],
            "toolAliases": {"shell": {"name": "Bash", "arguments": {"line": "command"}}},
        }
        async with connect(PROGRAM, {"host/serve": recording([], "green"), "host/run": recording([], {})}) as server:
            await server.request("session/start", session="a", plugins=[mod], profile=profile, serves=["build.log"])
            self.assertTrue(await server.request("event/isHooked", session="a", event="build.done"))
            answer = await server.request("event/raise", session="a", event="build.done", input={"id": 1})
            call = {"session": "a", "id": "1", "tool": "shell", "input": {"line": "ls"}}
            denied = await server.request("tool/call", **call)
            kept = await server.request("tool/call", **call, isNativeOnly=True)
            with self.assertRaisesRegex(ModrailError, "`id` must be a number") as refusal:
                await server.request("event/raise", session="a", event="build.done", input={"id": "1"})
        self.assertEqual(answer, {"note": "green"})
        self.assertEqual((denied["kind"], denied["by"], denied["result"]), ("denied", "mod", {"error": "Denied by mod: ls"}))
        self.assertEqual((kept["kind"], refusal.exception.kind), ("native", "badInput"))

    async def test_the_context_of_a_markdown_command_reaches_its_turn(self):
        mod = self.mod("on('classic.UserPromptExpansion', () => ({ additionalContext: ['Be brief'] }));")
        (Path(mod) / "commands").mkdir()
        (Path(mod) / "commands/review.md").write_text("Review $ARGUMENTS")
        async with connect(PROGRAM, {}) as server:
            await server.request("session/start", session="a", plugins=[mod])
            ran = await server.request("command/run", session="a", name="mod:review", args="it")
            begun = await server.request("turn/begin", session="a", prompt=ran["prompt"])
        self.assertEqual(begun["prompt"], "Review it")
        self.assertIn("Be brief", str(begun["context"]))

    async def test_hooks_hear_a_compaction_that_the_host_serves(self):
        mod = self.mod("""
            on('session.compact', () => ({ skip: 'guarded' }));
            on('prompt.submit', async ($) => ({ text: JSON.stringify(await $.session.compact({})) }));""")
        served = []
        async with connect(PROGRAM, {"host/serve": recording(served, {"skip": "served"})}) as server:
            start = {"plugins": [mod], "serves": ["session.compact"], "capabilities": ["turns", "conversation"]}
            await server.request("session/start", session="a", **start)
            answer = await server.request("event/raise", session="a", event="prompt.submit", input={"text": ""})
        self.assertEqual((json.loads(answer["text"]), served), ({"skip": "guarded"}, []))

    async def test_a_lost_session_is_reported_and_its_name_is_free_again(self):
        notices, mod = asyncio.Queue(), self.mod("")
        async with connect(PROGRAM, {"notice": notices.put}) as server:
            started = await server.request("session/start", session="a", plugins=[mod])
            os.kill(started["workerProcessId"], signal.SIGKILL)
            self.assertEqual((await notices.get())["kind"], "ended")
            self.assertNotEqual((await server.request("session/start", session="a", plugins=[mod]))["id"], started["id"])

    async def test_the_host_checks_approves_runs_and_serves(self):
        mod = self.mod("on('tool.call', async ($, e, next) => next({ ...e, path: await $.session.model() }));")
        asked = []
        handlers = {
            "host/serve": recording(asked, "b"),
            "host/check": recording(asked, {"decision": "ask", "reason": "why not"}),
            "host/approve": recording(asked, True),
            "host/run": recording(asked, {"output": "done", "image": [1]}),
        }
        async with connect(PROGRAM, handlers) as server:
            await server.request("session/start", session="a", plugins=[mod], serves=["session.model"])
            call = {"id": "1", "tool": "t", "input": {"path": "a"}, "hasPermissions": True}
            outcome = await server.request("tool/call", session="a", **call)
            with self.assertRaisesRegex(ModrailError, "no session"):
                await server.request("tool/call", session="b", **call)
        self.assertEqual([call["input"] for call in asked], [{}, *[{"path": "b"}] * 3])
        self.assertEqual(outcome["result"], {"output": "done", "image": [1]})

    async def test_a_misspelt_flag_cannot_skip_the_hosts_check(self):
        async with connect(PROGRAM, {}) as server:
            await server.request("session/start", session="a")
            with self.assertRaisesRegex(ModrailError, "unknown field `hasPermission`"):
                await server.request("tool/call", session="a", id="1", tool="t", input={}, hasPermission=True)

    async def test_an_oversized_answer_fails_its_own_call_alone(self):
        async def run(attempt):
            if attempt["id"] == "large":
                return {"output": "x" * (65 << 20)}
            await large
            return {"output": "done"}

        async with connect(PROGRAM, {"host/run": run}) as server:
            await server.request("session/start", session="a")
            call = {"session": "a", "tool": "t", "input": {}}
            small, large = (asyncio.create_task(server.request("tool/call", id=name, **call)) for name in ("small", "large"))
            self.assertEqual((await small)["result"], {"output": "done"})
            self.assertEqual((await large)["result"], {"error": "a message is longer than 64 MiB"})

    async def test_ending_a_session_cancels_a_call_that_no_hook_hears(self):
        async def run(_):
            await server.request("session/end", session="a")
            await asyncio.Future()

        async with connect(PROGRAM, {"host/run": run}) as server:
            await server.request("session/start", session="a")
            outcome = await server.request("tool/call", session="a", id="1", tool="t", input={})
        self.assertEqual((outcome["kind"], outcome["attempts"][0]["hasRun"]), ("failed", True))

    async def test_a_cancelled_call_cancels_its_attempt(self):
        began, stopped = asyncio.Event(), asyncio.Event()

        async def run(_):
            began.set()
            try:
                await asyncio.Future()
            finally:
                stopped.set()

        async with connect(PROGRAM, {"host/run": run}) as server:
            await server.request("session/start", session="a", plugins=[self.mod("on('tool.call', ($, e, n) => n(e));")])
            call = asyncio.create_task(server.request("tool/call", session="a", id="1", tool="t", input={}))
            await began.wait()
            call.cancel()
            await asyncio.wait_for(stopped.wait(), 30)


if __name__ == "__main__":
    unittest.main()
