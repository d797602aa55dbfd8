"""The tools of an OpenAI agent, wrapped so that their calls go through the Mods."""

import copy
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agents import FunctionTool, ItemHelpers, RunContextWrapper
from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result
from agents.tool import _DEFAULT_FAILURE_HANDLED_ATTR
from agents.tool_context import ToolContext
from agents.util._approvals import evaluate_function_tool_approval
from openai.types.responses import ResponseFunctionToolCall

from ._notices import logger
from ._runs import AgentRun, was_shown
from ._values import Approval, Input, Json, Tool


class Questions:
    """The Mods' questions in one run of the SDK, its nested agents included. The SDK's own pause has no room for them."""

    def __init__(self, shown: list[Approval]) -> None:
        self.shown = shown
        self.asked: list[Approval] = []


class _NestedPause(Exception):
    """An agent that is used as a tool waits for an approval. It says so by returning."""

    def __init__(self, returned: Any) -> None:
        self.returned = returned


def parse_arguments(arguments: str) -> Input | None:
    with suppress(ValueError):
        parsed = json.loads(arguments.strip() or "{}")
        if isinstance(parsed, dict):
            return parsed
    return None


def declared(tool: FunctionTool) -> Tool:
    return Tool(tool.name, tool.description, tool.params_json_schema)


def of_mod(tool: Tool) -> FunctionTool:
    async def answered_by_mod(_context: ToolContext[Any], _arguments: str) -> str:
        raise RuntimeError("a Mod's tool was called past the runner")

    return FunctionTool(tool.name, tool.description, tool.input_schema or {}, answered_by_mod, strict_json_schema=False)


def _text_for_model(tool: FunctionTool, result: Any) -> str:
    call = ResponseFunctionToolCall(type="function_call", call_id="", name=tool.name, arguments="")
    output = ItemHelpers.tool_call_output_item(
        call, result, output_json_schema=tool.output_json_schema, output_type_adapter=tool._output_type_adapter
    )["output"]
    return output if isinstance(output, str) else "\n".join(item["text"] for item in output if item["type"] == "input_text")


def _is_nested_pause(context: ToolContext[Any]) -> bool:
    if context.tool_call is None:
        return False
    nested = peek_agent_tool_run_result(context.tool_call, scope_id=get_agent_tool_state_scope(context))
    return bool(getattr(nested, "interruptions", None))


def guarded(
    tool: FunctionTool, find_run: Callable[[str], tuple[AgentRun, Questions]], release: Callable[[AgentRun], None]
) -> FunctionTool:
    """A call begins in `needs_approval`, the SDK's one place to pause, and stays parked until `on_invoke_tool`."""

    async def needs_approval(context: RunContextWrapper[Any], requested: Input, call_id: str) -> bool:
        run, questions = find_run(call_id)
        call = await run.begin_call(call_id, tool.name, requested)
        if call.approval:
            questions.asked.append(call.approval)
            return True
        if call.is_over or tool.needs_approval is False:
            return False
        own = await evaluate_function_tool_approval(tool, context, json.dumps(call.input), call_id)
        if own.outcome != "invoke" and call.input != requested:
            reason = "The tool needs approval, and a Mod has changed its input."
            questions.asked.append(Approval(id=call_id, tool=tool.name, input=call.input, reason=reason))
        return own.outcome != "invoke"

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        def failure(text: str) -> str:
            # This mark spares the text the tool's output schema.
            setattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, True)
            return text

        requested = parse_arguments(arguments)
        if requested is None:
            return failure("The arguments must be a JSON object.")
        run, questions = find_run(context.tool_call_id)

        async def ask(approval: Approval) -> bool:
            if any(was_shown(approval, shown) for shown in questions.shown):
                return True
            logger.warning("A call of %s is refused, since its input is in no approval that `shown` holds.", tool.name)
            return False

        async def run_tool(input: Input) -> Any:
            setattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, False)
            context.tool_arguments = arguments if input == requested else json.dumps(input)
            # The tool validates its input.
            returned = await tool.on_invoke_tool(context, context.tool_arguments)
            if _is_nested_pause(context):
                raise _NestedPause(returned)
            return returned

        def describe(result: Any) -> Json:
            if getattr(context, _DEFAULT_FAILURE_HANDLED_ATTR, False):
                return {"error": str(result)}
            return {"output": _text_for_model(tool, result)}

        try:
            outcome = await run.call(context.tool_call_id, tool.name, requested, run_tool, ask, describe, (_NestedPause,))
        except _NestedPause as pause:
            return pause.returned
        finally:
            release(run)
        if outcome.is_error:
            return failure(outcome.value)
        if outcome.kind != "native" and tool.output_json_schema and parse_arguments(outcome.value) is None:
            return failure(outcome.value)
        return outcome.value

    wrapped = copy.copy(tool)
    wrapped.needs_approval = needs_approval
    wrapped.on_invoke_tool = invoke
    return wrapped
