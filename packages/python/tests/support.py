"""Mods for a test, and what they log."""

import asyncio
import json
import threading
from pathlib import Path

from modrail import AsyncMods, Mods, Tool

REPOSITORY = Path(__file__).resolve().parents[3]
# Only a test that fails waits this long.
PATIENCE = 30

BASH = Tool("bash", "Runs a command.", {"type": "object", "properties": {"command": {"type": "string"}}})
PASS = "on('tool.call', ($, e, next) => next(e));"
DENY_RM = "on('tool.check', { tool: 'Bash' }, ($, e, next) => e.input.command.startsWith('rm') ? { decision: 'deny', reason: 'no rm' } : next(e));"
REDACT = """on('tool.call', async ($, e, next) => {
    const answer = await next(e);
    const text = JSON.stringify(answer.result);
    return text?.includes('hunter2') ? { result: JSON.parse(text.replaceAll('hunter2', '***')) } : answer;
});"""
ABORT_DURING_CALL = """let turnId;
on('turn.start', ($, e, next) => (turnId = e.turnId, next(e)));
on('session.start', async ($, e, next) => (await $.command.register({ name: 'stop', description: 'Stops' }), next(e)));
on('command.run', async ($) => (await $.turn.abort({ turnId }), { text: 'stopped' }));"""
LOG_ENDS = "on('turn.complete', ($, e, next) => ($.ui.log('end ' + e.reason), next(e)));"
LOG_TURNS = "on('turn.start', ($, e, next) => ($.ui.log('start'), next(e)));" + LOG_ENDS


def rewrite_and_ask(suffix=" --dry-run"):
    return f"""on('tool.call', {{ tool: 'Bash' }}, async ($, e, next) => {{
        $.ui.log('before');
        const answer = await next({{ ...e, command: e.command + '{suffix}' }});
        $.ui.log('after');
        return answer;
    }});
    on('tool.check', {{ tool: 'Bash' }}, ($) => ($.ui.log('check'), {{ decision: 'ask', reason: 'it deploys' }}));"""


class Workshop:
    def __init__(self, folder):
        self.folder = folder
        self.notices = []
        self._heard = threading.Condition()
        self._clients = []

    def mod(self, body):
        folder = self.folder / f"mod{len(list(self.folder.glob('mod*')))}"
        files = {
            ".claude-plugin/plugin.json": json.dumps({"name": "mod"}),
            "hooks/hooks.json": '{"modules": ["./register.js"]}',
            "hooks/register.js": f"export function register(on) {{ {body} }}",
        }
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return str(folder)

    def hear(self, notice):
        with self._heard:
            self.notices.append(notice)
            self._heard.notify_all()

    @property
    def logs(self):
        return [notice.fields["text"] for notice in self.notices if notice.kind == "log"]

    @property
    def warnings(self):
        return [notice.message for notice in self.notices if notice.kind != "log"]

    def wait_for(self, is_done):
        with self._heard:
            assert self._heard.wait_for(is_done, PATIENCE), self.notices

    async def logged(self, text):
        await asyncio.to_thread(self.wait_for, lambda: text in self.logs)

    def keep(self, close):
        self._clients.append(close)

    def _options(self, options):
        return {"standard": {"bash": "Bash"}, "on_notice": self.hear, **options}

    def mods(self, body, **options):
        client = Mods([self.mod(body)], [BASH, "echo"], **self._options(options))
        self.keep(client.close)
        return client

    def async_mods(self, body, **options):
        client = AsyncMods([self.mod(body)], [BASH, "echo"], **self._options(options))
        self.keep(lambda: asyncio.run(client.close()))
        return client

    def rig(self, kind, body, script, **options):
        rig = kind([self.mod(body)], script, **self._options(options))
        self.keep(rig.adapter.close)
        return rig

    def close(self):
        for close in self._clients:
            close()
