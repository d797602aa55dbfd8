import asyncio
import json

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from rig import INSTRUCTIONS, USAGE, Request, Result, Rig

from modrail.langchain import ModsMiddleware, approve, refuse

THREAD = {"configurable": {"thread_id": "1"}}


def scripted_model(next_step):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            return self.bind(offered={tool.name: tool.description for tool in tools})

        def _reply(self, messages, offered):
            step = next_step(
                Request(
                    "".join(message.text for message in messages if message.type == "system"),
                    [message.text for message in messages if message.type == "human"],
                    {message.tool_call_id: message.text for message in messages if message.type == "tool"},
                    offered,
                )
            )
            usage = {"input_tokens": USAGE["input"], "output_tokens": USAGE["output"], "total_tokens": 0}
            usage["input_token_details"] = {"cache_read": USAGE["cached"]}
            if isinstance(step, str):
                return AIMessage(step, usage_metadata=usage)
            return AIMessage(
                "", tool_calls=[{"id": id, "name": name, "args": args} for id, name, args in step], usage_metadata=usage
            )

        def _generate(self, messages, stop=None, run_manager=None, offered=None, **_):
            return ChatResult(generations=[ChatGeneration(message=self._reply(messages, offered))])

        def _stream(self, messages, stop=None, run_manager=None, offered=None, **_):
            reply = self._reply(messages, offered)
            for letter in reply.text:
                yield ChatGenerationChunk(message=AIMessageChunk(letter))
            calls = [{**call, "args": json.dumps(call["args"]), "index": at} for at, call in enumerate(reply.tool_calls)]
            yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=calls, usage_metadata=reply.usage_metadata))

    return Model(messages=iter(()))


class LangChain(Rig):
    def __init__(self, plugins, script, more_tools=(), **options):
        super().__init__(script)
        model = scripted_model(self.next_step)
        tools = [*self.functions(), self.delegate(), *more_tools]
        self.adapter = ModsMiddleware(plugins, tools, **options)
        self.inner = create_agent(model, [self.bash()], middleware=[self.adapter])
        self.saver = InMemorySaver()
        self.agent = create_agent(model, tools, system_prompt=INSTRUCTIONS, middleware=[self.adapter], checkpointer=self.saver)

    def delegate(self):
        async def delegate(input: str) -> str:
            """Asks another agent."""
            return (await self.inner.ainvoke({"messages": [input]}))["messages"][-1].text

        return delegate

    async def invoke(self, input):
        await self.agent.ainvoke(input, THREAD)

    async def _result_of(self, input):
        await self.invoke(input)
        state = self.agent.get_state(THREAD)
        self.messages = state.values["messages"]
        if not state.interrupts:
            return Result(self.messages[-1].text)
        stored = dict(self.saver.storage["1"]), dict(self.saver.writes), dict(self.saver.blobs)
        return Result(None, [pause.value for pause in state.interrupts], (stored, state.interrupts))

    async def run(self, prompt="Go."):
        return await self._result_of({"messages": [prompt]})

    async def resume(self, saved, is_approved):
        stored, pauses = saved
        for held, given in zip((self.saver.storage["1"], self.saver.writes, self.saver.blobs), stored):
            held.update(given)
        answers = {id: answer for pause in pauses for id, answer in (approve if is_approved else refuse)(pause).items()}
        return await self._result_of(Command(resume=answers))


class LangChainStreamed(LangChain):
    async def invoke(self, input):
        events = [event async for event in self.agent.astream(input, THREAD, stream_mode="messages")]
        self.streamed = [message.text for message, _ in events if isinstance(message, AIMessageChunk) and message.text]


class LangChainSync(LangChain):
    def delegate(self):
        def delegate(input: str) -> str:
            """Asks another agent."""
            return self.inner.invoke({"messages": [input]})["messages"][-1].text

        return delegate

    async def invoke(self, input):
        await asyncio.to_thread(self.agent.invoke, input, THREAD)
