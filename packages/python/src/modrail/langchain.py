"""Mods in a LangChain agent, or in a LangGraph `ToolNode`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage, SystemMessage
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from typing_extensions import NotRequired

from ._blocking import as_async, block_on
from ._errors import PromptDropped, TurnStopped
from ._langchain_calls import approve, call_tool, declared, refuse, with_text
from ._options import AGENT_LOOP, Options, Plugins
from ._runs import AgentRun, Runs
from ._session import AsyncMods
from ._values import Reply, Tool, ToolUse, Usage

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["ModsMiddleware", "ModsToolNode", "approve", "refuse"]

Tools = Sequence[BaseTool | Callable[..., Any]]
Update = dict[str, Any] | None


class ModsState(AgentState[Any]):
    modrail_run: NotRequired[Annotated[str, PrivateStateAttr]]


def _answered_by_mod(**_input: Any) -> str:
    raise RuntimeError("a Mod's tool was called past the middleware")


def _offered(tool: Tool) -> BaseTool:
    return StructuredTool(
        name=tool.name, description=tool.description, args_schema=tool.input_schema or {}, func=_answered_by_mod
    )


def _reply_of(message: AIMessage) -> Reply:
    usage = None
    if told := message.usage_metadata:
        cached = told.get("input_token_details", {})
        usage = Usage.of_totals(
            told["input_tokens"], told["output_tokens"], cached.get("cache_read") or 0, cached.get("cache_creation") or 0
        )
    calls = [ToolUse(call["id"] or "", call["name"], call["args"]) for call in message.tool_calls]
    return Reply(str(message.text), calls, usage, message.response_metadata.get("model_name"))


async def _report(run: AgentRun, message: BaseMessage) -> BaseMessage:
    if not isinstance(message, AIMessage):
        return message
    reply = _reply_of(message)
    left = await run.report(reply)
    if left.calls != reply.calls:
        calls = [{"type": "tool_call", "id": call.id, "name": call.name, "args": call.input} for call in left.calls]
        message = message.model_copy(update={"tool_calls": calls})
    return with_text(message, left.text) if left.text != reply.text else message


def _with_system_prompt(message: SystemMessage | None, composed: str) -> SystemMessage | None:
    if message is None:
        return SystemMessage(composed) if composed else None
    if composed == message.text:
        return message
    if isinstance(message.content, list) and composed.startswith(message.text):
        # The blocks may have marks for the provider's cache.
        added = {"type": "text", "text": composed[len(message.text) :]}
        return message.model_copy(update={"content": [*message.content, added]})
    return with_text(message, composed)


class ModsMiddleware(AgentMiddleware[ModsState, Any, Any]):
    """Takes an agent's prompts, replies and tool calls through Mods. It serves `invoke`, `stream` and their async forms.

    `tools` are those of every agent that has this middleware. The Mods' guards are checked against them at the start.
    """

    state_schema = ModsState

    def __init__(self, plugins: Plugins, tools: Tools, **options: Unpack[Options]) -> None:
        self.mods = AsyncMods(plugins, declared(tools), capabilities=AGENT_LOOP, **options)
        self._runs = Runs(self.mods)

    def close(self) -> None:
        """Ends the session now, and not when the program exits."""
        self.mods._close()

    @hook_config(can_jump_to=["end"])
    async def abefore_agent(self, state: ModsState, runtime: Any) -> Update:
        if given_up := self._runs.find(state.get("modrail_run")):
            self._runs.forget(given_up)
        last = state["messages"][-1] if state["messages"] else None
        if not isinstance(last, HumanMessage):
            return {"modrail_run": (await self._runs.begin(None)).key}
        try:
            run = await self._runs.begin(str(last.text), is_new_conversation="modrail_run" not in state)
        except PromptDropped as dropped:
            # An exception would leave the prompt in the thread, where the model would read it in the next turn.
            return {"messages": [RemoveMessage(last.id or ""), AIMessage(str(dropped))], "jump_to": "end"}
        if run.turn and run.turn.prompt != last.text:
            return {"modrail_run": run.key, "messages": [with_text(last, run.turn.prompt)]}
        return {"modrail_run": run.key}

    @hook_config(can_jump_to=["end"])
    async def abefore_model(self, state: ModsState, runtime: Any) -> Update:
        run = await self._runs.resume(state.get("modrail_run"))
        try:
            context = await run.before_request()
        except TurnStopped as stopped:
            return {"messages": [AIMessage(str(stopped))], "jump_to": "end"}
        return {"messages": [HumanMessage(text) for text in context]} if context else None

    async def _with_offer(self, tools: Sequence[BaseTool | dict[str, Any]]) -> list[BaseTool | dict[str, Any]]:
        offer = await self._runs.offer()
        offered: list[BaseTool | dict[str, Any]] = []
        for tool in tools:
            if isinstance(tool, dict):
                offered.append(tool)
            elif tool.name in offer.descriptions:
                offered.append(tool.model_copy(update={"description": offer.descriptions[tool.name]}))
            elif tool.name not in offer.withheld:
                offered.append(tool)
        return [*offered, *map(_offered, offer.added)]

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        state: dict[str, Any] = dict(request.state)
        run = await self._runs.resume(state.get("modrail_run"))
        try:
            system = request.system_message
            system = _with_system_prompt(system, await run.system_prompt(str(system.text) if system else ""))
            offered = request.override(system_message=system, tools=await self._with_offer(request.tools))
            response = await run.unless_aborted(lambda: handler(offered))
            return ModelResponse([await _report(run, message) for message in response.result], response.structured_response)
        except TurnStopped as stopped:
            self._runs.forget(run)
            return ModelResponse([AIMessage(str(stopped))])
        except GraphBubbleUp:
            raise
        except BaseException as error:
            self._runs.forget(run, error)
            raise

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
        run = self._runs.resume_for_call(request.state.get("modrail_run"))
        try:
            return await call_tool(run, request, handler)
        except GraphBubbleUp:
            raise
        except BaseException as error:
            # No hook of LangChain hears of a failed run. Ending the turn would cancel the calls beside this one.
            if run.is_idle or not isinstance(error, Exception):
                self._runs.forget(run, error)
            raise

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: ModsState, runtime: Any) -> Update:
        if run := self._runs.find(state.get("modrail_run")):
            if await run.is_held():
                return {"jump_to": "model"}
            self._runs.forget(run)
        return None

    @hook_config(can_jump_to=["end"])
    def before_agent(self, state: ModsState, runtime: Any) -> Update:
        return block_on(self.abefore_agent(state, runtime))

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: ModsState, runtime: Any) -> Update:
        return block_on(self.abefore_model(state, runtime))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return block_on(self.awrap_model_call(request, as_async(handler)))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return block_on(self.awrap_tool_call(request, as_async(handler)))

    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: ModsState, runtime: Any) -> Update:
        return block_on(self.aafter_agent(state, runtime))


class ModsToolNode(ToolNode):
    """A `ToolNode` whose calls go through Mods, for a graph of your own. It sees no prompts and no replies."""

    def __init__(self, plugins: Plugins, tools: Tools, *, messages_key: str = "messages", **options: Unpack[Options]) -> None:
        super().__init__(tools, messages_key=messages_key, wrap_tool_call=self._call_sync, awrap_tool_call=self._call)
        self.mods = AsyncMods(plugins, declared(tools), capabilities=["toolCalls"], **options)
        self._runs = Runs(self.mods)

    def close(self) -> None:
        """Ends the session now, and not when the program exits."""
        self.mods._close()

    async def _call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]) -> Any:
        # The namespace holds the id of the graph's task, which is the same after a pause.
        task = request.runtime.config.get("configurable", {}).get("checkpoint_ns")
        run = self._runs.without_turn(f"{task}/{request.tool_call['id']}")
        try:
            return await call_tool(run, request, handler)
        finally:
            if run.is_idle:
                self._runs.forget(run)

    def _call_sync(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return block_on(self._call(request, as_async(handler)))
