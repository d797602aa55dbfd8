"""A Mod's `ask`, through each framework's own pause and resume."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from kinds import each_framework, each_way
from rig_langchain import LangChain, LangChainSync
from rig_openai_agents import OpenAIAgents
from support import LOG_TURNS, PASS, rewrite_and_ask

DEPLOY = [("1", "bash", {"command": "deploy"})]
QUESTION = {"id": "1", "tool": "bash", "input": {"command": "deploy --dry-run"}, "reason": "mod: it deploys"}
LOG_PROMPTS = "on('prompt.submit', ($, e, next) => ($.ui.log('prompt'), next(e)));"


@each_way
async def test_an_approved_call_runs_no_hook_twice(shop, kind):
    rig = shop.rig(kind, rewrite_and_ask() + LOG_TURNS + LOG_PROMPTS, [[*DEPLOY, ("2", "whoami", {})], "done"])
    paused = await rig.run()
    assert (paused.pauses, rig.ran) == ([QUESTION], [])
    assert (await rig.resume(paused.saved, True)).answer == "done"
    assert rig.results == {"1": "ran deploy --dry-run", "2": "nobody"}
    assert shop.logs == ["prompt", "start", "before", "check", "after", "end answer"]


@each_way
async def test_a_refused_call_does_not_run_and_its_hooks_end(shop, kind):
    rig = shop.rig(kind, rewrite_and_ask() + LOG_TURNS, [DEPLOY, "done"])
    assert (await rig.resume((await rig.run()).saved, False)).answer == "done"
    assert rig.ran == []
    assert shop.logs == ["start", "before", "check", "after", "end answer"]


@each_framework
async def test_parallel_calls_are_asked_about_together(shop, kind):
    rig = shop.rig(kind, rewrite_and_ask(""), [[(name, "bash", {"command": name}) for name in "ab"], "done"])
    paused = await rig.run()
    assert sorted(pause["id"] for pause in paused.pauses) == ["a", "b"]
    await rig.resume(paused.saved, True)
    assert sorted(rig.ran) == ["a", "b"]
    assert shop.logs.count("check") == 2


@each_framework
async def test_another_process_checks_the_call_afresh(shop, kind):
    mod = rewrite_and_ask() + LOG_PROMPTS
    paused = await shop.rig(kind, mod, [DEPLOY]).run()
    printed = subprocess.check_output(  # noqa: ASYNC221 - nothing else runs meanwhile
        [sys.executable, "-c", "import rig; rig.resume_from_standard_input()"],
        input=pickle.dumps((kind, [shop.mod(mod)], paused.saved)),
        cwd=Path(__file__).parent,
    )
    assert pickle.loads(printed) == ("done", ["deploy --dry-run"], ["before", "check", "after"])


@each_framework
async def test_an_approval_does_not_hold_for_another_input(shop, kind):
    paused = await shop.rig(kind, rewrite_and_ask(), [DEPLOY]).run()
    later = shop.rig(kind, rewrite_and_ask(" --force"), ["done"])
    resumed = await later.resume(paused.saved, True)
    assert later.ran == []
    if kind is OpenAIAgents:
        # The SDK cannot pause a call that it holds for approved.
        assert "needs approval" in later.results["1"]
    else:
        assert resumed.pauses == [{**QUESTION, "input": {"command": "deploy --force"}}]
        await later.resume(resumed.saved, True)
        assert later.ran == ["deploy --force"]


@each_framework
async def test_a_refusal_holds_where_no_mod_asks_any_more(shop, kind):
    paused = await shop.rig(kind, rewrite_and_ask(), [DEPLOY]).run()
    later = shop.rig(kind, PASS, ["done"])
    assert (await later.resume(paused.saved, False)).answer == "done"
    assert later.ran == []


@each_framework
async def test_an_approval_does_not_pass_a_guard_that_now_denies(shop, kind):
    paused = await shop.rig(kind, rewrite_and_ask(), [DEPLOY]).run()
    later = shop.rig(kind, "on('tool.check', () => ({ decision: 'deny', reason: 'frozen' }));", ["done"])
    await later.resume(paused.saved, True)
    assert later.ran == []
    assert "frozen" in later.results["1"]


@pytest.mark.parametrize("kind", [LangChain, LangChainSync, OpenAIAgents])
async def test_a_question_in_an_agent_used_as_a_tool_pauses_the_outer_run(shop, kind):
    outer = "on('tool.call', { tool: 'delegate' }, ($, e, next) => ($.ui.log('delegate'), next(e)));"
    rig = shop.rig(kind, rewrite_and_ask() + outer, [[("0", "delegate", {"input": "Deploy."})], DEPLOY, "deployed", "done"])
    paused = await rig.run()
    assert paused.pauses == [QUESTION]
    assert (await rig.resume(paused.saved, True)).answer == "done"
    assert (rig.ran, rig.results) == (["deploy --dry-run"], {"0": "deployed"})
    assert shop.logs == ["delegate", "before", "check", "after"]


@each_framework
async def test_calls_that_resume_elsewhere_share_one_turn(shop, kind):
    paused = await shop.rig(kind, rewrite_and_ask(""), [[(name, "bash", {"command": name}) for name in "ab"]]).run()
    later = shop.rig(kind, rewrite_and_ask("") + LOG_TURNS, ["done"])
    await later.resume(paused.saved, True)
    assert sorted(later.ran) == ["a", "b"]
    assert [log for log in shop.logs if log.startswith(("start", "end"))] == ["start", "end answer"]
