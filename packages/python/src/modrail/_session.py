"""The async client."""

from __future__ import annotations

import asyncio
import threading
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ._call import Approve, AsyncCall, Check, Run
from ._channel import Channel
from ._errors import PromptDropped, ServerEnded
from ._options import AGENT_LOOP, Options, Plugins, check_options, session_config
from ._turn import AsyncTurn
from ._values import Command, CommandOutput, Input, Json, Outcome, Tool

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class AsyncMods:
    """A session of Mods, in a server that starts at the first use. Any number of tasks, loops and threads may share it.

    `plugins` are folders, outermost first. `capabilities` says which steps the program takes, so that a warning can name
    each hook that would never fire. The default is all that this class offers.
    """

    def __init__(
        self,
        plugins: Plugins,
        tools: Sequence[Tool | str] = (),
        *,
        capabilities: Sequence[str] = (*AGENT_LOOP, "commands"),
        **options: Unpack[Options],
    ) -> None:
        check_options(plugins, options)
        self._plugins = plugins
        self._tools = [Tool(tool) if isinstance(tool, str) else tool for tool in tools]
        self._capabilities = capabilities
        self._options = options
        self._launching = threading.Lock()
        self._channel: Channel | None = None
        self._has_started = False
        self._is_closed = False

    def _launch(self, more_tools: Sequence[Tool] = ()) -> Channel:
        """An adapter learns of its tools only when the agent first runs."""
        with self._launching:
            if self._channel is None:
                if self._is_closed:
                    raise ServerEnded("This modrail client has been closed.")
                tools = list({tool.name: tool for tool in (*self._tools, *more_tools)}.values())
                self._channel = Channel(session_config(self._plugins, tools, self._capabilities, self._options), self._options)
                self._tools = tools
                # This also runs when the interpreter exits.
                weakref.finalize(self, self._channel.connection.close)
            return self._channel

    async def _open(self) -> Channel:
        channel = self._channel or self._launch()
        if not self._has_started:
            await channel.started()
            self._has_started = True
        return channel

    def _close(self) -> None:
        self._is_closed = True
        if self._channel:
            self._channel.connection.close()

    @property
    def process_id(self) -> int | None:
        """The server's, once it has been started."""
        return self._channel.connection.process.pid if self._channel else None

    async def start(self) -> None:
        """Loads the Mods now, so that a fault in them or in the options shows here."""
        await self._open()

    async def close(self) -> None:
        """Ends the session, and waits for the server to exit."""
        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def request(self, method: str, **params: Json) -> Json:
        """Sends any request of the protocol about this session, such as `event/raise`."""
        return await (await self._open()).request(method, params)

    async def begin_call(
        self, tool: str, input: Input, *, id: str | None = None, turn: AsyncTurn | None = None, check: Check | None = None
    ) -> AsyncCall:
        """Takes a call up to its approval or its run. `check` gives the agent's own verdict on each input."""
        call = AsyncCall(await self._open(), tool, input, id, check)
        await call._begin(turn.id if turn else None)
        return call

    async def call(
        self,
        tool: str,
        input: Input,
        run: Run,
        *,
        approve: Approve | None = None,
        id: str | None = None,
        turn: AsyncTurn | None = None,
        check: Check | None = None,
    ) -> Outcome:
        """Takes a call through the Mods: `begin_call`, and then `finish`."""
        call = await self.begin_call(tool, input, id=id, turn=turn, check=check)
        return await call.finish(run, approve)

    async def begin_turn(self, prompt: str, *, is_new_conversation: bool = False) -> AsyncTurn:
        """Shows the Mods a prompt. Raises `PromptDropped` if one of them keeps it from the model."""
        return await self._begin_turn({"prompt": prompt, "isNewConversation": is_new_conversation})

    async def resume_turn(self) -> AsyncTurn:
        """Begins a turn with no new prompt, as when another process has paused the run."""
        return await self._begin_turn({"prompt": "", "isResumed": True})

    async def _begin_turn(self, params: Json) -> AsyncTurn:
        channel = await self._open()
        begun = await channel.request("turn/begin", params)
        if "dropped" in begun:
            raise PromptDropped(begun["dropped"])
        return AsyncTurn(channel, begun)

    async def tools(self) -> list[Tool]:
        """The tools to offer the model now, with the Mods' own, as the hooks describe them."""
        offered = await self.request("tool/offered")
        return [Tool(tool["name"], tool["description"], tool["inputSchema"], tool["plugin"]) for tool in offered]

    async def commands(self) -> list[Command]:
        listed = await self.request("command/list")
        return [Command(one["name"], one.get("plugin"), one["description"], one.get("argumentHint")) for one in listed]

    async def run_command(self, name: str, args: str = "") -> CommandOutput:
        output = await self.request("command/run", name=name, args=args)
        return CommandOutput(output["text"], output.get("prompt"), output.get("exitCode"))
