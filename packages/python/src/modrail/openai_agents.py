"""Mods in an agent of the OpenAI Agents SDK."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import agents
from agents import Agent, FunctionTool, Handoff, RunConfig, RunContextWrapper, Runner, RunResult, RunResultStreaming, RunState
from agents.run_config import CallModelData, ModelInputData

from ._blocking import block_on
from ._errors import ModrailError
from ._notices import logger
from ._openai_tools import Questions, declared, guarded, of_mod, parse_arguments
from ._openai_turn import TurnHooks, filtered, prompt_in, with_prompt
from ._options import AGENT_LOOP, Options, Plugins
from ._runs import AgentRun, Runs
from ._session import AsyncMods
from ._values import Approval, Tool

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["ModsRunner", "Pause"]

RunInput = str | list[agents.TResponseInputItem] | RunState[Any]


class Pause(Approval):
    """What to show for one of a result's `interruptions`. `run` lets the resumed run find its parked calls."""

    run: str


@dataclasses.dataclass
class _Running:
    run: AgentRun
    questions: Questions
    input: RunInput
    arguments: dict[str, Any]


def _agents_behind(agent: Agent[Any]) -> list[Agent[Any]]:
    """Those that it uses as tools, or hands off to."""
    found: list[object] = [tool._agent_instance for tool in agent.tools if isinstance(tool, FunctionTool)]
    for target in agent.handoffs:
        found.append((target._agent_ref and target._agent_ref()) if isinstance(target, Handoff) else target)
    return [other for other in found if isinstance(other, Agent)]


_runner_in_charge: ContextVar[ModsRunner | None] = ContextVar("modrail_runner", default=None)
_plain_get_all_tools = Agent.get_all_tools


async def _get_all_tools(self: Agent[Any], run_context: RunContextWrapper[Any]) -> list[agents.Tool]:
    """An agent that a guarded tool runs by itself is in no list that could be searched beforehand."""
    own = await _plain_get_all_tools(self, run_context)
    runner = _runner_in_charge.get()
    return own if runner is None or hasattr(self, "_modrail_runner") else await runner._offered(own, run_context)


Agent.get_all_tools = _get_all_tools  # type: ignore[method-assign, assignment]


class ModsRunner:
    """Runs an agent as `Runner` does, with its prompts, replies and tool calls going through Mods.

    The agent is changed in place, and so are those that it uses as tools or hands off to. Their function tools and MCP
    tools stay guarded in a clone, and under a plain `Runner`.
    """

    def __init__(self, plugins: Plugins, agent: Agent[Any], **options: Unpack[Options]) -> None:
        self.mods = AsyncMods(plugins, capabilities=AGENT_LOOP, **options)
        self.agent = agent
        self._runs = Runs(self.mods)
        self._agents: list[Agent[Any]] = []
        self._running: ContextVar[_Running | None] = ContextVar("modrail_run", default=None)
        self._unguarded: set[str] = set()
        self.attach(agent)

    def close(self) -> None:
        """Ends the session now, and not when the program exits."""
        self.mods._close()

    def attach(self, agent: Agent[Any]) -> None:
        """Guards the tools of a further agent, wherever it runs."""
        owner = getattr(agent, "_modrail_runner", None)
        if owner is self:
            return
        if owner is not None:
            raise ModrailError(f"The agent {agent.name} has another ModsRunner already.")
        own_class = type(agent)

        async def get_all_tools(attached: Agent[Any], run_context: RunContextWrapper[Any]) -> list[agents.Tool]:
            for other in _agents_behind(attached):
                self.attach(other)
            return await self._offered(await own_class.get_all_tools(attached, run_context), run_context)

        # The SDK has no middleware. `as_tool` holds on to the agent itself, so a copy would not do.
        agent.__class__ = type(own_class.__name__, (own_class,), {"get_all_tools": get_all_tools, "_modrail_runner": self})
        if self.mods.process_id is None:
            self._agents.append(agent)
        for other in _agents_behind(agent):
            self.attach(other)

    async def _launch(self, context: RunContextWrapper[Any]) -> None:
        if self.mods.process_id is None:
            tools: list[Tool] = []
            for agent in self._agents:
                own = [*agent.tools, *await agent.get_mcp_tools(context)]
                tools += [declared(tool) for tool in own if isinstance(tool, FunctionTool)]
            self._runs.launch(tools)

    async def _offered(self, own: list[agents.Tool], context: RunContextWrapper[Any]) -> list[agents.Tool]:
        await self._launch(context)
        offer = await self._runs.offer()
        offered: list[agents.Tool] = []
        for tool in [*own, *map(of_mod, offer.added)]:
            if not isinstance(tool, FunctionTool):
                if tool.name not in self._unguarded:
                    self._unguarded.add(tool.name)
                    logger.warning("No Mod guards the tool %s, since it is not a function tool.", tool.name)
                offered.append(tool)
            elif tool.name not in offer.withheld:
                wrapped = guarded(tool, self._find_run, self._release)
                wrapped.description = offer.descriptions.get(tool.name, tool.description)
                offered.append(wrapped)
        return offered

    def _find_run(self, call_id: str) -> tuple[AgentRun, Questions]:
        running = self._running.get()
        if running is None:
            return self._runs.without_turn(call_id), Questions([])
        return self._runs.without_turn(call_id) if self._runs.is_nested else running.run, running.questions

    def _release(self, run: AgentRun) -> None:
        if run.turn is None and run.is_idle:
            self._runs.forget(run)

    async def _begin(self, input: RunInput, shown: Sequence[Pause], arguments: dict[str, Any]) -> _Running:
        await self._launch(RunContextWrapper(arguments.get("context")))
        if isinstance(input, RunState):
            run = await self._runs.resume(shown[0]["run"] if shown else None)
        else:
            prompt = prompt_in(input)
            # The SDK's history never holds what the Mods add, so each run needs all of it.
            run = await self._runs.begin(prompt, is_new_conversation=True)
            if run.turn and prompt is not None and run.turn.prompt != prompt:
                input = with_prompt(input, run.turn.prompt)
        config = arguments.get("run_config") or RunConfig()
        config = RunConfig(**config) if isinstance(config, dict) else config
        is_kept_by_provider = any(map(arguments.get, ("conversation_id", "previous_response_id", "auto_previous_response_id")))
        hooks = TurnHooks(run, arguments.get("hooks"), config.model, is_kept_by_provider)

        async def before_request(data: CallModelData[Any]) -> ModelInputData:
            if getattr(data.agent, "_modrail_runner", None) is not self:
                raise ModrailError(f"No Mod guards the agent {data.agent.name}. Give it to `ModsRunner.attach`.")
            request = await filtered(config.call_model_input_filter, data)
            # An agent that is used as a tool inherits this filter.
            return request if self._runs.is_nested else await hooks.before_request(request)

        more = {"hooks": hooks, "run_config": dataclasses.replace(config, call_model_input_filter=before_request)}
        return _Running(run, Questions(list(shown)), input, {**arguments, **more})

    @contextmanager
    def _entered(self, running: _Running) -> Iterator[None]:
        token, runner_token = self._running.set(running), _runner_in_charge.set(self)
        try:
            yield
        except BaseException as error:
            self._runs.forget(running.run, error)
            raise
        finally:
            self._running.reset(token)
            _runner_in_charge.reset(runner_token)

    def _end(self, running: _Running, result: RunResult | RunResultStreaming) -> None:
        vars(result)["_modrail"] = running
        if not result.interruptions:
            self._runs.forget(running.run)

    async def run(self, input: RunInput, *, shown: Sequence[Pause] = (), **arguments: Any) -> RunResult:
        """Takes the keyword arguments of `Runner.run`. With a `RunState`, `shown` is what `pauses` gave for it."""
        running = await self._begin(input, shown, arguments)
        with self._entered(running):
            result = await running.run.unless_aborted(lambda: Runner.run(self.agent, running.input, **running.arguments))
        self._end(running, result)
        return result

    def run_sync(self, input: RunInput, *, shown: Sequence[Pause] = (), **arguments: Any) -> RunResult:
        running = block_on(self._begin(input, shown, arguments))
        with self._entered(running):
            result = Runner.run_sync(self.agent, running.input, **running.arguments)
        self._end(running, result)
        return result

    async def run_streamed(self, input: RunInput, *, shown: Sequence[Pause] = (), **arguments: Any) -> RunResultStreaming:
        """Unlike the SDK's, it is awaited, since the Mods hear the prompt first."""
        running = await self._begin(input, shown, arguments)
        with self._entered(running):
            result = Runner.run_streamed(self.agent, running.input, **running.arguments)

        def end(task: asyncio.Task[Any]) -> None:
            if task.cancelled() or task.exception():
                self._runs.forget(running.run, None if task.cancelled() else task.exception())
            else:
                self._end(running, result)

        vars(result)["_modrail"] = running
        assert result.run_loop_task
        result.run_loop_task.add_done_callback(end)
        return result

    def pauses(self, result: RunResult | RunResultStreaming) -> list[Pause]:
        """The reason and the input that would run, for each of `result.interruptions` in turn. They are plain JSON."""
        running: _Running = vars(result)["_modrail"]
        known = {(one["id"], one["tool"]): one for one in (*running.questions.shown, *running.questions.asked)}
        pauses = []
        for item in result.interruptions:
            input = parse_arguments(item.arguments or "") or {}
            own = Approval(id=item.call_id or "", tool=item.name or "", input=input, reason="The tool needs approval.")
            one = known.get((own["id"], own["tool"]), own)
            pauses.append(Pause(id=one["id"], tool=one["tool"], input=one["input"], reason=one["reason"], run=running.run.key))
        return pauses
