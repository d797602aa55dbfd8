"""The requests and replies of an OpenAI agent's run, as the steps of a turn."""

import inspect
from typing import Any

from agents import Agent, ModelResponse, RunContextWrapper, RunHooks
from agents.run_config import CallModelData, CallModelInputFilter, ModelInputData
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

from ._errors import ModrailError
from ._openai_tools import parse_arguments
from ._runs import AgentRun
from ._values import Reply, ToolUse, Usage


def _is_text(block: Any) -> bool:
    return bool(block.get("type") == "input_text")


def prompt_in(input: str | list[Any]) -> str | None:
    """The text of the last item, if that is the user's."""
    if isinstance(input, str):
        return input
    if not input or input[-1].get("role") != "user":
        return None
    content = input[-1]["content"]
    return content if isinstance(content, str) else "\n".join(block["text"] for block in content if _is_text(block))


def with_prompt(input: str | list[Any], prompt: str) -> str | list[Any]:
    if isinstance(input, str):
        return prompt
    content = input[-1]["content"]
    if isinstance(content, str):
        return [*input[:-1], {**input[-1], "content": prompt}]
    blocks = [{"type": "input_text", "text": prompt}, *(block for block in content if not _is_text(block))]
    return [*input[:-1], {**input[-1], "content": blocks}]


def _model_name(model: object) -> str | None:
    name = getattr(model, "model", model)
    return name if isinstance(name, str) else None


def _usage_of(response: ModelResponse) -> Usage:
    told = response.usage
    written = getattr(told.input_tokens_details, "cache_write_tokens", None) or 0
    return Usage.of_totals(told.input_tokens, told.output_tokens, told.input_tokens_details.cached_tokens or 0, written)


class TurnHooks(RunHooks[Any]):
    """Takes the steps of a turn, and passes each event on to the program's own hooks."""

    def __init__(self, run: AgentRun, own: RunHooks[Any] | None, model: object, is_kept_by_provider: bool) -> None:
        self._is_kept_by_provider = is_kept_by_provider
        self._run = run
        self._own = own or RunHooks[Any]()
        self._model = model
        # The SDK keeps nothing that a filter adds, so each request gets it again, at the place where it first stood.
        self._context: list[tuple[int, str]] = []
        for name in ("on_agent_start", "on_handoff", "on_llm_start", "on_tool_start", "on_tool_end"):
            setattr(self, name, getattr(self._own, name))

    async def before_request(self, request: ModelInputData) -> ModelInputData:
        items = list(request.input)
        if self._is_kept_by_provider:
            self._context = []
        self._context += [(len(items), text) for text in await self._run.before_request()]
        for place, text in reversed(self._context):
            items.insert(place, {"role": "user", "content": text})
        return ModelInputData(items, await self._run.system_prompt(request.instructions or "") or None)

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        messages = [item for item in response.output if isinstance(item, ResponseOutputMessage)]
        texts = [part for message in messages for part in message.content if isinstance(part, ResponseOutputText)]
        calls = [item for item in response.output if isinstance(item, ResponseFunctionToolCall)]
        reply = Reply(
            "".join(part.text for part in texts),
            [ToolUse(call.call_id, call.name, parse_arguments(call.arguments) or {}) for call in calls],
            _usage_of(response),
            _model_name(self._model or agent.model),
        )
        left = await self._run.report(reply)
        if left.calls != reply.calls:
            raise ModrailError("A hook on turn.step has changed the model's calls, which this SDK has taken already.")
        if left.text != reply.text:
            for part in texts:
                part.text = left.text if part is texts[-1] else ""
        is_answer = all(item.type in ("message", "reasoning") for item in response.output) and response.end_turn is not False
        if messages and is_answer and await self._run.is_held():
            response.end_turn = False
        await self._own.on_llm_end(context, agent, response)

    async def on_agent_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        await self._run.finish()
        await self._own.on_agent_end(context, agent, output)


async def filtered(own: CallModelInputFilter | None, data: CallModelData[Any]) -> ModelInputData:
    """The request as the program's own filter leaves it."""
    request = own(data) if own else data.model_data
    return await request if inspect.isawaitable(request) else request
