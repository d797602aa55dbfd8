"""What only pydantic-ai has."""

import asyncio

import pytest
from pydantic_ai import Agent, DeferredToolResults, ModelRetry, Tool, ToolApproved, ToolReturn
from pydantic_ai.models.function import FunctionModel
from rig import Rig
from rig_pydantic_ai import PydanticAI, scripted_model
from support import ABORT_DURING_CALL, DENY_RM, LOG_TURNS, PASS, REDACT, rewrite_and_ask

from modrail import TurnStopped
from modrail.pydantic_ai import ModsCapability

DEPLOY = [("1", "bash", {"command": "deploy"})]
HOLD_ONCE = "on('classic.Stop', ($, e) => e.stop_hook_active ? {} : { block: 'Run the tests.' });"


async def test_an_untouched_result_is_the_tools_own_object(shop):
    own = {"numbers": (1, 2)}
    rig = shop.rig(PydanticAI, PASS, [[("1", "make", {})], "done"], more_tools=[Tool(lambda: own, name="make")])
    await rig.run()
    assert rig.last.all_messages()[2].parts[0].content is own


async def test_a_retry_and_a_tool_returns_content_are_redacted(shop):
    def retry(text: str) -> str:
        raise ModelRetry(text)

    def rich() -> ToolReturn:
        return ToolReturn("fine", content="it is hunter2", metadata=7)

    calls = [("1", "retry", {"text": "not hunter2"}), ("2", "retry", {"text": "again"}), ("3", "rich", {})]
    rig = shop.rig(PydanticAI, REDACT, [calls, "done"], more_tools=[retry, rich])
    await rig.run()
    assert b"it is hunter2" not in rig.last.all_messages_json()
    assert "not ***" in rig.results["1"]
    assert "again" in rig.results["2"]
    assert rig.results["3"] == "fine\n\nit is ***"


async def test_arguments_that_the_approver_overrides_are_checked_afresh(shop):
    mod = "on('tool.check', ($, e) => ({ decision: e.input.command === 'deploy' ? 'ask' : 'deny', reason: 'no' }));"
    rig = shop.rig(PydanticAI, mod, [DEPLOY, "done"])
    await rig.run()
    results = DeferredToolResults(approvals={"1": ToolApproved(override_args={"command": "rm x"})})
    result = await rig.agent.run(message_history=rig.last.all_messages(), deferred_tool_results=results)
    assert (result.output, rig.ran) == ("done", [])


async def test_a_tools_own_approval_does_not_answer_a_mods_question(shop):
    careful = Tool(lambda command: command, name="careful", requires_approval=True)
    script = [[("1", "careful", {"command": "go"})], "done"]
    rig = shop.rig(PydanticAI, rewrite_and_ask(), script, more_tools=[careful], standard={"careful": "Bash"})
    paused = await rig.resume((await rig.run()).saved, True)
    assert paused.pauses[0]["input"] == {"command": "go --dry-run"}
    await rig.resume(paused.saved, True)
    assert rig.results == {"1": "go --dry-run"}


async def test_the_history_keeps_the_prompt_as_the_mods_left_it(shop):
    rig = shop.rig(PydanticAI, "on('prompt.submit', ($, e, next) => next({ ...e, text: e.text + '!' }));", ["one", "two"])
    await rig.run("a")
    await rig.agent.run("b", message_history=rig.last.all_messages())
    assert rig.requests[1].said == ["a!", "b!"]


async def test_run_stream_has_a_turn_that_no_stop_hook_can_hold(shop, caplog):
    rig = shop.rig(PydanticAI, DENY_RM + LOG_TURNS + HOLD_ONCE, [[("1", "bash", {"command": "rm x"})], "done"])
    async with rig.agent.run_stream("Go.") as result:
        assert "".join([piece async for piece in result.stream_text(delta=True, debounce_by=None)]) == "done"
    assert (rig.ran, shop.logs) == ([], ["start", "end answer"])
    assert "Stop hook" in caplog.text


def test_run_sync_works_with_a_tool_that_only_a_later_agent_has(shop):
    rig = Rig(["hello", [("1", "bash", {"command": "rm x"})], "done"])
    mods = ModsCapability([shop.mod(DENY_RM)], [rig.bash()], standard={"bash": "Bash"})
    shop.keep(mods.close)
    model = scripted_model(rig.next_step)
    Agent(model, capabilities=[mods]).run_sync("Hello.")
    Agent(model, tools=[rig.bash()], capabilities=[mods]).run_sync("Go.")
    assert "no rm" in rig.results["1"]


async def test_a_mod_that_aborts_the_turn_cancels_the_models_request(shop):
    mods = ModsCapability([shop.mod(ABORT_DURING_CALL)], on_notice=shop.hear)
    shop.keep(mods.close)
    stopping = []

    async def hang(_messages, _info):
        stopping.append(asyncio.create_task(mods.mods.run_command("stop")))
        await asyncio.Future()

    with pytest.raises(TurnStopped):
        await Agent(FunctionModel(hang), capabilities=[mods]).run("Go.")
    await stopping[0]
