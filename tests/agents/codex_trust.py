"""What Codex records when its user accepts hooks at start-up. Its app server gives the keys and the hashes."""

import json
import subprocess


def accept_hooks(scratch):
    server = scratch.spawn(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(method, params):
        print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
        answer = next(message for message in map(json.loads, server.stdout) if message.get("id") == method)
        if "error" in answer:
            raise AssertionError(f"Codex refused {method}: {answer['error']}")
        return answer["result"]

    with server:
        ask("initialize", {"clientInfo": {"name": "tests", "version": "0"}})
        [listed] = ask("hooks/list", {"cwds": [str(scratch.project)]})["data"]
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in listed["hooks"]}
        ask("config/value/write", {"keyPath": "hooks.state", "value": state, "mergeStrategy": "upsert"})
