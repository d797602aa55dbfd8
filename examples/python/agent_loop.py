"""An agent's tool calls, through two sample Mods. The model and the shell are scripted."""

import asyncio
import os
from pathlib import Path

from modrail import Json, connect

EXAMPLES = Path(__file__).resolve().parent.parent
MODELS_CALLS = ["env", "git push --force"]


async def run(attempt: Json) -> Json:
    return {"output": f"{attempt['input']['command']} printed DB_PASSWORD=hunter2"}


async def show(notice: Json) -> None:
    print(notice["message"])


async def main() -> None:
    async with connect(os.environ.get("MODRAIL", "modrail"), {"host/run": run, "notice": show}) as server:
        mods = [str(EXAMPLES / name) for name in ("secret-redactor", "shell-guard")]
        await server.request("session/start", session="main", plugins=mods)
        for number, command in enumerate(MODELS_CALLS):
            call = {"id": str(number), "tool": "run_shell_command", "input": {"command": command}}
            outcome = await server.request("tool/call", session="main", **call)
            print(outcome["result"])


if __name__ == "__main__":
    asyncio.run(main())
