"""Mods in a pydantic-ai agent."""

from __future__ import annotations

import asyncio
import copy
import inspect
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pydantic_ai
from pydantic import ValidationError
from pydantic_ai import AgentRunResult, ApprovalRequired, CallDeferred, DeferredToolRequests, RunContext, ToolFailed, ToolReturn
from pydantic_ai.agent import CallToolsNode, ModelRequestNode
from pydantic_ai.capabilities import AbstractCapability, WrapModelRequestHandler, WrapRunHandler, WrapToolExecuteHandler
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextContent,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset
from pydantic_graph import End

from ._options import AGENT_LOOP, Options, Plugins
from ._runs import AgentRun, Runs, was_shown
from ._session import AsyncMods
from ._values import Approval, Input, Json, Reply, Tool, ToolUse, Usage

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["ModsCapability"]


def _declared(definition: ToolDefinition) -> Tool:
    return Tool(definition.name, definition.description or "", definition.parameters_json_schema)


def _answered_by_mod(**_input: Any) -> str:
    raise RuntimeError("a Mod's tool was called past the capability")


@dataclass
class _OfferedToolset(WrapperToolset[Any]):
    """The agent's tools as the Mods offer them, and the Mods' own. The session starts here, where the tools are known."""

    runs: Runs

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        own = await super().get_tools(ctx)
        self.runs.launch(_declared(tool.tool_def) for tool in own.values())
        offer = await self.runs.offer()
        offered = {name: tool for name, tool in own.items() if name not in offer.withheld}
        for name in offered.keys() & offer.descriptions.keys():
            offered[name] = replace(own[name], tool_def=replace(own[name].tool_def, description=offer.descriptions[name]))
        added = [pydantic_ai.Tool.from_schema(_answered_by_mod, t.name, t.description, t.input_schema or {}) for t in offer.added]
        return {**offered, **await FunctionToolset[Any](added).get_tools(ctx)}


def _pause_record(messages: Sequence[ModelMessage]) -> dict[str, Any]:
    """What a resumed run must know. It is kept with the last reply, and so reaches another process in the history."""
    reply = next((message for message in reversed(messages) if isinstance(message, ModelResponse)), None)
    record: dict[str, Any] = (reply.metadata or {}).get("modrail", {}) if reply else {}
    return record


def _record_pause(messages: Sequence[ModelMessage], run: AgentRun, approval: Approval | None) -> None:
    shown = {**_pause_record(messages).get("shown", {}), **({approval["id"]: approval} if approval else {})}
    reply = next(message for message in reversed(messages) if isinstance(message, ModelResponse))
    reply.metadata = {**(reply.metadata or {}), "modrail": {"run": run.key, "shown": shown}}


def _text_in(content: Any) -> str:
    items = [content] if isinstance(content, str) else content or ()
    return "\n".join(item if isinstance(item, str) else item.content for item in items if isinstance(item, str | TextContent))


def _set_text(part: UserPromptPart, text: str) -> None:
    if isinstance(part.content, str):
        part.content = text
    else:
        part.content = [text, *(item for item in part.content if not isinstance(item, str | TextContent))]


def _describe(result: Any) -> Json:
    value = result.return_value if isinstance(result, ToolReturn) else result
    text = ToolReturnPart(tool_name="", content=value).model_response_str()
    more = _text_in(result.content) if isinstance(result, ToolReturn) else ""
    return {"output": f"{text}\n\n{more}" if more else text}


def _reply_of(response: ModelResponse) -> Reply:
    calls = [ToolUse(call.tool_call_id, call.tool_name, call.args_as_dict()) for call in response.tool_calls]
    told = response.usage
    usage = Usage.of_totals(told.input_tokens, told.output_tokens, told.cache_read_tokens, told.cache_write_tokens)
    return Reply(response.text or "", calls, usage, response.model_name)


def _as_left(response: ModelResponse, reply: Reply, left: Reply) -> ModelResponse:
    parts = list(response.parts)
    if left.text != reply.text:
        parts = [part for part in parts if not isinstance(part, TextPart)]
        first_call = next((at for at, part in enumerate(parts) if isinstance(part, ToolCallPart)), len(parts))
        parts.insert(first_call, TextPart(left.text))
    if left.calls != reply.calls:
        parts = [part for part in parts if not isinstance(part, ToolCallPart)]
        parts += [ToolCallPart(call.name, call.input, call.id) for call in left.calls]
    return replace(response, parts=parts)


class ModsCapability(AbstractCapability[Any]):
    """Takes an agent's prompts, replies and tool calls through Mods.

    The Mods' guards are checked against the tools of the first run. `tools` adds those that come later, such as the tools
    of another agent that has this capability.
    """

    def __init__(self, plugins: Plugins, tools: Sequence[pydantic_ai.Tool[Any] | Any] = (), **options: Unpack[Options]) -> None:
        later = [tool if isinstance(tool, pydantic_ai.Tool) else pydantic_ai.Tool(tool) for tool in tools]
        self.mods = AsyncMods(plugins, [_declared(tool.tool_def) for tool in later], capabilities=AGENT_LOOP, **options)
        self._runs = Runs(self.mods)
        self._run: AgentRun | None = None
        self._has_seen_prompt = False
        self._resuming = asyncio.Lock()

    def close(self) -> None:
        """Ends the session now, and not when the program exits."""
        self.mods._close()

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    async def for_run(self, ctx: RunContext[Any]) -> ModsCapability:
        own = copy.copy(self)
        own._resuming = asyncio.Lock()
        return own

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _OfferedToolset(toolset, self._runs)

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        try:
            result = await handler()
            if self._run and isinstance(result.output, DeferredToolRequests):
                _record_pause(result.all_messages(), self._run, None)
            elif self._run:
                await self._run.finish()
                self._runs.forget(self._run)
            return result
        except BaseException as error:
            if self._run:
                self._runs.forget(self._run, error)
            raise

    async def _resumed(self, ctx: RunContext[Any]) -> AgentRun:
        async with self._resuming:
            self._run = self._run or await self._runs.resume(_pause_record(ctx.messages).get("run"))
            return self._run

    async def _hear_prompt(self, ctx: RunContext[Any]) -> None:
        """Begins a turn if the run has a new prompt. The history keeps that as the Mods have left it."""
        request = ctx.messages[-1]
        prompts = [part for part in request.parts if isinstance(part, UserPromptPart)]
        # A tool's result may come with content in the user's name.
        has_results = any(isinstance(part, ToolReturnPart) for part in request.parts)
        if not prompts or (has_results and ctx.prompt is None):
            return
        if paused := self._run or self._runs.find(_pause_record(ctx.messages).get("run")):
            self._runs.forget(paused)
        prompt = _text_in(prompts[-1].content)
        is_new = not any(isinstance(message, ModelResponse) for message in ctx.messages)
        self._run = await self._runs.begin(prompt, is_new_conversation=is_new)
        if self._run.turn and self._run.turn.prompt != prompt:
            _set_text(prompts[-1], self._run.turn.prompt)

    async def before_model_request(self, ctx: RunContext[Any], request_context: ModelRequestContext) -> ModelRequestContext:
        run = await self._resumed(ctx)
        ctx.enqueue(*(UserPromptPart(text) for text in await run.before_request()))
        parameters = request_context.model_request_parameters
        parts = parameters.instruction_parts or []
        instructions = InstructionPart.join(parts) or ""
        composed = await run.system_prompt(instructions)
        if composed == instructions:
            return request_context
        if composed.startswith(instructions):
            # The agent's own parts say what the provider may cache.
            parts = [*parts, InstructionPart(composed[len(instructions) :].strip(), dynamic=True)]
        else:
            parts = [InstructionPart(composed, dynamic=True)]
        return replace(request_context, model_request_parameters=replace(parameters, instruction_parts=parts))

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: WrapModelRequestHandler
    ) -> ModelResponse:
        if not self._has_seen_prompt:
            self._has_seen_prompt = True
            await self._hear_prompt(ctx)
        run = await self._resumed(ctx)
        return await run.unless_aborted(lambda: handler(request_context))

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        run = await self._resumed(ctx)
        reply = _reply_of(response)
        left = await run.report(reply)
        return response if left == reply else _as_left(response, reply, left)

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        """Lets a `Stop` hook have the model asked again."""
        is_answered = isinstance(result, End) and not isinstance(result.data.output, DeferredToolRequests)
        # `run_stream` ends at another node, and cannot go on from there.
        if is_answered and isinstance(node, CallToolsNode) and self._run and await self._run.is_held():
            context = await self._run.before_request()
            return ModelRequestNode[Any, Any](ModelRequest([UserPromptPart(text) for text in context]))
        return result

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Input, handler: WrapToolExecuteHandler
    ) -> Any:
        run = await self._resumed(ctx)
        # `args` holds Python objects, such as dates.
        requested = call.args_as_dict()

        async def ask(approval: Approval) -> bool:
            if ctx.tool_call_approved and was_shown(approval, _pause_record(ctx.messages).get("shown", {}).get(approval["id"])):
                return True
            _record_pause(ctx.messages, run, approval)
            raise ApprovalRequired(metadata=dict(approval))

        async def run_tool(input: Input) -> Any:
            return await handler(args if input == requested else await _validated(ctx, call.tool_name, input))

        pauses = (ApprovalRequired, CallDeferred)
        outcome = await run.call(call.tool_call_id, call.tool_name, requested, run_tool, ask, _describe, pauses)
        if outcome.kind == "native":
            return outcome.value
        if outcome.is_error:
            raise ToolFailed(outcome.value)
        if isinstance(outcome.original, ToolReturn):
            return replace(outcome.original, return_value=outcome.value, content=None)
        return outcome.value


async def _validated(ctx: RunContext[Any], name: str, input: Input) -> Input:
    """The handler takes its arguments on trust, so a rewrite is validated as the model's own were."""
    assert ctx.tool_manager and ctx.tool_manager.tools
    tool = ctx.tool_manager.tools[name]
    try:
        args: Input = tool.args_validator.validate_json(json.dumps(input), context=ctx.validation_context)
    except ValidationError as error:
        # The model could not mend this, so it costs none of its retries.
        raise ToolFailed(f"A Mod has changed the arguments, and they are not valid: {error}") from error
    if tool.args_validator_func and inspect.isawaitable(checked := tool.args_validator_func(ctx, **args)):
        await checked
    return args
