import json

from agents import Agent, RunState, Usage, function_tool
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from rig import INSTRUCTIONS, USAGE, Request, Result, Rig

from modrail.openai_agents import ModsRunner


def scripted_model(next_step):
    def respond(call):
        step = next_step(
            Request(
                call.system_instructions or "",
                [item["content"] for item in call.input if item.get("role") == "user"],
                {item["call_id"]: item["output"] for item in call.input if item.get("type") == "function_call_output"},
                {tool.name: getattr(tool, "description", "") for tool in call.tools},
            )
        )
        usage = Usage(requests=1, input_tokens=USAGE["input"], output_tokens=USAGE["output"])
        usage.input_tokens_details.cached_tokens = USAGE["cached"]
        if isinstance(step, str):
            return ModelStep([assistant_message(step, item_id=step)], usage)
        return ModelStep([function_call(name, args, call_id=id) for id, name, args in step], usage)

    return ScriptedModel([ModelStep.respond(respond)] * 10)


class OpenAIAgents(Rig):
    def __init__(self, plugins, script, more_tools=(), **options):
        super().__init__(script)
        model = scripted_model(self.next_step)
        inner = Agent("inner", model=model, tools=[function_tool(self.bash())])
        tools = [function_tool(function, strict_mode=False) for function in self.functions()]
        tools += [inner.as_tool("delegate", "Asks another agent."), *more_tools]
        self.agent = Agent("outer", instructions=INSTRUCTIONS, model=model, tools=tools)
        self.adapter = ModsRunner(plugins, self.agent, **options)

    async def invoke(self, input, **more):
        return await self.adapter.run(input, **more)

    async def _result_of(self, input, **more):
        self.last = await self.invoke(input, **more)
        if not self.last.interruptions:
            return Result(self.last.final_output)
        pauses = self.adapter.pauses(self.last)
        shown = [{key: value for key, value in pause.items() if key != "run"} for pause in pauses]
        return Result(None, shown, (self.last.to_state().to_string(), json.dumps(pauses)))

    async def run(self, prompt="Go."):
        return await self._result_of(prompt)

    async def resume(self, saved, is_approved):
        state = await RunState.from_string(self.agent, saved[0])
        for item in state.get_interruptions():
            (state.approve if is_approved else state.reject)(item)
        return await self._result_of(state, shown=json.loads(saved[1]))


class OpenAIAgentsStreamed(OpenAIAgents):
    async def invoke(self, input, **more):
        result = await self.adapter.run_streamed(input, **more)
        events = [event.data async for event in result.stream_events() if event.type == "raw_response_event"]
        self.streamed = [event.delta for event in events if event.type == "response.output_text.delta"]
        return result
