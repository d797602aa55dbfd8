import json

from pydantic_ai import Agent, AgentRunResultEvent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ToolCallPart,
)
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.usage import RequestUsage
from rig import INSTRUCTIONS, USAGE, Request, Result, Rig

from modrail.pydantic_ai import ModsCapability


def scripted_model(next_step):
    def step_for(messages, info):
        parts = [part for message in messages for part in message.parts]
        return next_step(
            Request(
                info.instructions or "",
                [part.content for part in parts if part.part_kind == "user-prompt"],
                {part.tool_call_id: part.model_response_str() for part in parts if part.part_kind == "tool-return"},
                {tool.name: tool.description for tool in info.function_tools},
            )
        )

    async def reply(messages, info):
        step = step_for(messages, info)
        parts = [TextPart(step)] if isinstance(step, str) else [ToolCallPart(name, args, id) for id, name, args in step]
        usage = RequestUsage(input_tokens=USAGE["input"], output_tokens=USAGE["output"], cache_read_tokens=USAGE["cached"])
        return ModelResponse(parts, usage=usage)

    async def stream(messages, info):
        step = step_for(messages, info)
        for at, piece in enumerate(step):
            yield piece if isinstance(step, str) else {at: DeltaToolCall(piece[1], json.dumps(piece[2]), tool_call_id=piece[0])}

    return FunctionModel(reply, stream_function=stream)


class PydanticAI(Rig):
    def __init__(self, plugins, script, more_tools=(), **options):
        super().__init__(script)
        model = scripted_model(self.next_step)
        self.adapter = ModsCapability(plugins, **options)
        inner = Agent(model, tools=[self.bash()], capabilities=[self.adapter])

        async def delegate(input: str) -> str:
            """Asks another agent."""
            return (await inner.run(input)).output

        self.agent = Agent(
            model,
            instructions=INSTRUCTIONS,
            tools=[*self.functions(), delegate, *more_tools],
            output_type=[str, DeferredToolRequests],
            capabilities=[self.adapter],
        )

    async def invoke(self, *arguments, **more):
        return await self.agent.run(*arguments, **more)

    async def _result_of(self, *arguments, **more):
        self.last = await self.invoke(*arguments, **more)
        output = self.last.output
        if isinstance(output, str):
            return Result(output)
        ids = [call.tool_call_id for call in output.approvals]
        return Result(None, [output.metadata.get(id) for id in ids], (self.last.all_messages_json(), ids))

    async def run(self, prompt="Go."):
        return await self._result_of(prompt)

    async def resume(self, saved, is_approved):
        history, ids = saved
        results = DeferredToolResults(approvals=dict.fromkeys(ids, is_approved))
        return await self._result_of(
            message_history=ModelMessagesTypeAdapter.validate_json(history), deferred_tool_results=results
        )


class PydanticAIStreamed(PydanticAI):
    async def invoke(self, *arguments, **more):
        self.streamed = []
        async with self.agent.run_stream_events(*arguments, **more) as events:
            async for event in events:
                if isinstance(event, PartStartEvent) and isinstance(event.part, TextPart):
                    self.streamed.append(event.part.content)
                elif isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):
                    self.streamed.append(event.delta.content_delta)
                elif isinstance(event, AgentRunResultEvent):
                    result = event.result
        return result
