"""A LangGraph tool call through the Mods, with `interrupt` for their questions."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as make_tool
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph._internal._constants import CONFIG_KEY_SCRATCHPAD
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command, Interrupt, interrupt

from ._call import text_of
from ._notices import logger
from ._runs import AgentRun, was_shown
from ._values import Approval, Input, Json, Tool

M = TypeVar("M", bound=BaseMessage)

_MEDIA = ("image", "image_url", "audio", "video", "file")


def approve(pause: Interrupt) -> dict[str, Any]:
    """The value for `Command(resume=...)` that lets a Mod's question pass. It holds only for the input that was shown."""
    return {pause.id: {"shown": pause.value, "refusal": None}}


def refuse(pause: Interrupt, reason: str = "It was not approved.") -> dict[str, Any]:
    """The value for `Command(resume=...)` that refuses the call. The model reads `reason`."""
    return {pause.id: {"shown": pause.value, "refusal": reason}}


def declared(tools: Sequence[BaseTool | Callable[..., Any]]) -> list[Tool]:
    # A dict stands for a tool that the provider runs.
    own = [tool if isinstance(tool, BaseTool) else make_tool(tool) for tool in tools if not isinstance(tool, dict)]
    return [Tool(tool.name, tool.description, convert_to_openai_function(tool).get("parameters")) for tool in own]


def with_text(message: M, text: str) -> M:
    """The message with another text. Its other blocks, such as images, stay."""
    if isinstance(message.content, str):
        return message.model_copy(update={"content": text})
    is_text = [isinstance(block, str) or block.get("type") == "text" for block in message.content]
    blocks = [block for block, replaced in zip(message.content, is_text, strict=True) if not replaced]
    blocks.insert(is_text.index(True) if any(is_text) else len(blocks), {"type": "text", "text": text})
    return message.model_copy(update={"content": blocks})


def _map_answers(result: Any, call_id: str, change: Callable[[ToolMessage], ToolMessage]) -> Any:
    """Changes the messages that answer a call. A tool may return them in a list, or in a `Command`'s update."""
    if isinstance(result, ToolMessage):
        return change(result) if result.tool_call_id == call_id else result
    if isinstance(result, Command):
        return replace(result, update=_map_answers(result.update, call_id, change))
    if isinstance(result, list):
        return [_map_answers(item, call_id, change) for item in result]
    if isinstance(result, dict):
        if result.get("tool_call_id") == call_id and "content" in result:
            return change(ToolMessage(result["content"], tool_call_id=call_id))
        return {key: _map_answers(value, call_id, change) for key, value in result.items()}
    return result


def _answers_in(result: Any, call_id: str) -> list[ToolMessage]:
    found: list[ToolMessage] = []

    def note(message: ToolMessage) -> ToolMessage:
        found.append(message)
        return message

    _map_answers(result, call_id, note)
    return found


def _text_in(message: ToolMessage) -> str:
    """A block that is neither text nor media, such as a search result, may hold text as well."""
    if isinstance(message.content, str):
        return message.content
    shown = [block for block in message.content if isinstance(block, str) or block.get("type") not in _MEDIA]
    return "\n".join(block if isinstance(block, str) else block.get("text") or text_of(block) for block in shown)


def _take_resumes(request: ToolCallRequest) -> list[Json]:
    """The person's answers about this call, so far.

    `interrupt` hands out answers by position. That is no proof of what was approved, since the calls of one node race for
    the positions, and in another process the Mods may ask something else or nothing.
    """
    scratchpad = request.runtime.config.get("configurable", {}).get(CONFIG_KEY_SCRATCHPAD)
    resumes = [
        resume
        for resume in (scratchpad.resume if scratchpad else ())
        if isinstance(resume, dict) and isinstance(resume.get("shown"), dict)
        if (resume["shown"].get("id"), resume["shown"].get("tool")) == (request.tool_call["id"], request.tool_call["name"])
    ]
    for _ in resumes:
        # A tool's own `interrupt` must get the answers that come after these.
        with suppress(GraphInterrupt):
            interrupt(None)
    return resumes


async def call_tool(run: AgentRun, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
    call = request.tool_call
    call_id = call["id"] or ""
    resumes = _take_resumes(request)

    def message(text: str, is_error: bool) -> ToolMessage:
        return ToolMessage(text, tool_call_id=call_id, name=call["name"], status="error" if is_error else "success")

    async def ask(approval: Approval) -> bool:
        while not any(was_shown(approval, resume["shown"]) for resume in resumes):
            if not isinstance(interrupt(approval), dict):
                logger.warning("Resume a Mod's question with modrail.langchain.approve or refuse. It is asked again.")
        return True

    async def run_tool(input: Input) -> Any:
        # The tool validates its input.
        return await handler(request if input is call["args"] else request.override(tool_call={**call, "args": input}))

    def describe(result: Any) -> Json:
        answers = _answers_in(result, call_id)
        is_error = any(answer.status == "error" for answer in answers)
        return {"error" if is_error else "output": "\n".join(map(_text_in, answers))}

    if resumes and resumes[-1]["refusal"] is not None:
        return message(await run.refuse(call_id, resumes[-1]["refusal"]), is_error=True)
    outcome = await run.call(call_id, call["name"], call["args"], run_tool, ask, describe, (GraphBubbleUp,))
    if outcome.kind == "native":
        return outcome.value
    changed = message(outcome.value, outcome.is_error)
    if outcome.kind != "supplied" or not _answers_in(outcome.original, call_id):
        return changed
    update = {"content": changed.content, "status": changed.status}
    return _map_answers(outcome.original, call_id, lambda answer: answer.model_copy(update=update))
