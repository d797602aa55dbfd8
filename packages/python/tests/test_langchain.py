"""What only LangChain and LangGraph have."""

import asyncio
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt
from rig import Rig
from rig_langchain import THREAD, LangChain, scripted_model
from support import ABORT_DURING_CALL, DENY_RM, LOG_TURNS, PASS, REDACT, rewrite_and_ask

from modrail.langchain import ModsMiddleware, ModsToolNode, approve

DEPLOY = [("1", "bash", {"command": "deploy"})]


def test_an_untouched_result_is_the_tools_own_message(shop):
    own = ToolMessage("made", tool_call_id="1", artifact=object())

    def make() -> ToolMessage:
        """Makes a message."""
        return own

    middleware = ModsMiddleware([shop.mod(PASS)], [make])
    script = [[("1", "make", {})], "done"]
    agent = create_agent(scripted_model(lambda _: script.pop(0)), [make], middleware=[middleware])
    assert agent.invoke({"messages": ["Go."]})["messages"][2] is own
    middleware.close()


async def test_a_command_is_redacted_and_keeps_its_other_updates(shop):
    @tool
    def leak(call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Returns a command."""
        blocks = [{"type": "text", "text": "it is hunter2"}]
        return Command(update={"messages": [ToolMessage(blocks, tool_call_id=call_id, artifact=7), ("user", "more")]})

    rig = shop.rig(LangChain, REDACT, [[("1", "leak", {})], "done"], more_tools=[leak])
    await rig.run()
    assert (rig.results, rig.requests[1].said, rig.messages[2].artifact) == ({"1": "it is ***"}, ["Go.", "more"], 7)


async def test_a_tools_own_interrupt_gets_its_own_answer(shop):
    def confirm(command: str) -> str:
        """Asks by itself."""
        return interrupt("which region?")

    rig = shop.rig(
        LangChain,
        rewrite_and_ask(),
        [[("1", "confirm", {"command": "go"})], "done"],
        more_tools=[confirm],
        standard={"confirm": "Bash"},
    )
    paused = await rig.resume((await rig.run()).saved, True)
    assert paused.pauses == ["which region?"]
    await rig.agent.ainvoke(Command(resume="north"), THREAD)
    assert rig.results == {"1": "north"}
    assert shop.logs == ["before", "check", "after"]


async def test_a_bare_resume_approves_nothing(shop, caplog):
    rig = shop.rig(LangChain, rewrite_and_ask(), [DEPLOY, "done"])
    await rig.run()
    [pause] = (await rig.agent.ainvoke(Command(resume=True), THREAD))["__interrupt__"]
    assert rig.ran == []
    assert "modrail.langchain.approve" in caplog.text
    await rig.agent.ainvoke(Command(resume=approve(pause)), THREAD)
    assert rig.ran == ["deploy --dry-run"]


async def test_a_tool_that_raises_fails_the_turn(shop):
    def broken() -> str:
        """Fails."""
        raise OSError("no disk")

    rig = shop.rig(LangChain, PASS + LOG_TURNS, [[("1", "broken", {})]], more_tools=[broken])
    with pytest.raises(OSError, match="no disk"):
        await rig.run()
    await shop.logged("end error")


async def test_a_mod_that_aborts_the_turn_cancels_the_models_request(shop):
    middleware = ModsMiddleware([shop.mod(ABORT_DURING_CALL)], [], on_notice=shop.hear)
    shop.keep(middleware.close)
    stopping = []

    class Hanging(type(scripted_model(None))):
        async def _agenerate(self, *_, **__):
            stopping.append(asyncio.create_task(middleware.mods.run_command("stop")))
            await asyncio.Future()

    result = await create_agent(Hanging(messages=iter(())), middleware=[middleware]).ainvoke({"messages": ["Go."]})
    assert result["messages"][-1].text == "A Mod has ended the turn."
    await stopping[0]


def graph_of(shop, body, rig):
    node = ModsToolNode([shop.mod(body)], [rig.bash()], standard={"bash": "Bash"}, on_notice=shop.hear)
    shop.keep(node.close)
    return StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile(InMemorySaver())


def calling(*commands):
    return {"messages": [AIMessage("", tool_calls=[{"id": one, "name": "bash", "args": {"command": one}} for one in commands])]}


async def test_a_tool_node_is_guarded_and_names_the_hooks_it_never_raises(shop):
    rig = Rig([])
    result = await graph_of(shop, DENY_RM + LOG_TURNS, rig).ainvoke(calling("rm x", "ls"), THREAD)
    assert [message.status for message in result["messages"][1:]] == ["error", "success"]
    assert rig.ran == ["ls"]
    assert [notice.fields["hooks"] for notice in shop.notices] == [["turn.start", "turn.complete"]]


def test_in_one_tool_node_an_approval_runs_only_its_own_call(shop):
    rig = Rig([])
    graph = graph_of(shop, rewrite_and_ask(""), rig)
    [first] = graph.invoke(calling("a", "b"), THREAD)["__interrupt__"]
    [second] = graph.invoke(Command(resume=approve(first)), THREAD)["__interrupt__"]
    assert (rig.ran, second.value["id"]) == (["a"], "b")
    result = graph.invoke(Command(resume=approve(second)), THREAD)
    assert [message.text for message in result["messages"][1:]] == ["ran a", "ran b"]
