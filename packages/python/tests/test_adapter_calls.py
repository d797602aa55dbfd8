"""Tool calls, which behave alike in every framework."""

import asyncio
import datetime
import os
import signal

import pytest
from kinds import each_async_way, each_framework, each_way
from rig import caller
from support import ABORT_DURING_CALL, DENY_RM, LOG_ENDS, LOG_TURNS, PASS, PATIENCE, REDACT

from modrail import ModrailError, ServerEnded, TurnStopped, log_notice


@each_way
async def test_a_guard_stops_one_call_and_not_the_other(shop, kind):
    rig = shop.rig(kind, DENY_RM, [[("1", "bash", {"command": "rm x"}), ("2", "bash", {"command": "ls"})], "done"])
    assert (await rig.run()).answer == "done"
    assert rig.ran == ["ls"]
    assert "no rm" in rig.results["1"]
    assert rig.results["2"] == "ran ls"
    assert shop.warnings == []


@each_way
async def test_parallel_calls_run_at_once_and_are_redacted(shop, kind):
    rig = shop.rig(kind, REDACT, [[(name, "meet", {"name": name}) for name in "abc"], [("4", "account", {})], "done"])
    await rig.run()
    assert "***" in rig.results.pop("4")
    assert rig.results == {name: f"{name} has ***" for name in "abc"}


@each_framework
async def test_a_rewrite_is_validated(shop, kind):
    mod = "on('tool.call', ($, e, next) => next({ ...e, day: e.offset ? 'soon' : '2027-01-05' }));"
    calls = [("1", "weekday", {"day": "2027-01-04"}), ("2", "weekday", {"day": "2027-01-04", "offset": 1})]
    rig = shop.rig(kind, mod, [calls, "done"])
    await rig.run()
    assert rig.ran == [datetime.date(2027, 1, 5)]
    assert rig.results["1"] == "Tuesday"
    assert "error" in rig.results["2"].lower()


@each_way
async def test_an_agent_used_as_a_tool_is_guarded_and_has_no_turn(shop, kind):
    agents = "on('tool.call', { tool: /./ }, ($, e, next) => ($.ui.log(`${e.tool} ${e.agentId}`), next(e)));"
    script = [[("1", "delegate", {"input": "Clean."})], [("2", "bash", {"command": "rm x"})], "it is hunter2", "done"]
    rig = shop.rig(kind, DENY_RM + REDACT + LOG_TURNS + agents, script)
    assert (await rig.run()).answer == "done"
    assert rig.ran == []
    assert "no rm" in rig.requests[2].results["2"]
    assert rig.results == {"1": "it is ***"}
    assert shop.logs == ["start", "delegate undefined", "Bash 1", "end answer"]


@each_way
async def test_mods_add_withhold_and_describe_tools(shop, kind):
    mod = """on('session.start', async ($, e, next) => {
        await $.tool.register({ name: 'shout', description: 'Shouts', inputSchema: { properties: { words: { type: 'string' } } } });
        return next(e);
    });
    on('tool.call', { tool: 'mcp__mod__shout' }, ($, e) => ({ result: e.words.toUpperCase() }));
    on('tool.offer', { tool: 'hang' }, () => ({ isOffered: false }));
    on('tool.describe', { tool: 'Bash' }, () => ({ description: 'Careful.' }));"""
    rig = shop.rig(kind, mod, [[("1", "mcp__mod__shout", {"words": "hi"})], "done"])
    await rig.run()
    offered = rig.requests[0].tools
    assert (offered["mcp__mod__shout"], offered["bash"], offered["weekday"]) == ("Shouts", "Careful.", "Names a day.")
    assert "hang" not in offered
    assert rig.results == {"1": "HI"}


@each_way
async def test_a_tool_has_the_callers_context(shop, kind):
    rig = shop.rig(kind, PASS, [[("1", "whoami", {})], "done"])
    caller.set("Ada")
    await rig.run()
    assert rig.results == {"1": "Ada"}


@each_framework
async def test_context_for_an_untouched_result_reaches_the_model_and_stays(shop, kind):
    mod = "on('classic.PostToolUse', { tool_name: 'Bash' }, () => ({ additionalContext: ['Mind the gap.'] }));"
    rig = shop.rig(kind, mod, [[("1", "bash", {"command": "ls"})], [("2", "whoami", {})], "done"])
    await rig.run()
    assert [sum("Mind the gap." in said for said in request.said) for request in rig.requests] == [0, 1, 1]
    assert rig.results["1"] == "ran ls"


@each_framework
async def test_an_unmapped_shell_is_a_warning(shop, kind, caplog):
    await shop.rig(kind, DENY_RM, ["done"], standard={}, on_notice=log_notice).run()
    [warning] = [record for record in caplog.records if record.name == "modrail"]
    assert warning.levelname == "WARNING"
    assert "will never run" in warning.message


@each_framework
@pytest.mark.parametrize(("standard", "fault"), [({"bsh": "Bash"}, "bsh"), ({"weekday": "Bash"}, "needs `command`")])
async def test_a_wrong_mapping_stops_the_run(shop, kind, standard, fault):
    rig = shop.rig(kind, DENY_RM, ["done"], standard=standard)
    with pytest.raises(ModrailError, match=fault):
        await rig.run()
    assert rig.requests == []


@each_framework
async def test_a_hook_that_never_fires_is_named(shop, kind):
    await shop.rig(kind, "on('session.compact', ($, e, next) => next(e));", ["done"]).run()
    assert [notice.fields["hooks"] for notice in shop.notices] == [["session.compact"]]


@each_way
async def test_a_dead_server_runs_nothing(shop, kind):
    rig = shop.rig(kind, PASS, [[("1", "bash", {"command": "ls"})], "done"])

    class KillingScript(list):
        def pop(self, at):
            os.kill(rig.adapter.mods.process_id, signal.SIGKILL)
            return super().pop(at)

    rig.script = KillingScript(rig.script)
    with pytest.raises(ServerEnded, match="status -9"):
        await rig.run()
    assert rig.ran == []


@each_async_way
async def test_cancelling_a_run_stops_its_tool_and_aborts_its_turn(shop, kind):
    rig = shop.rig(kind, PASS + LOG_TURNS, [[("1", "hang", {})], "again"])
    running = asyncio.create_task(rig.run())
    assert await asyncio.to_thread(rig.is_hanging.wait, PATIENCE)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert await asyncio.to_thread(rig.was_cancelled.wait, PATIENCE)
    await shop.logged("end aborted")
    assert (await rig.run()).answer == "again"


@each_framework
async def test_a_mod_that_aborts_the_turn_stops_its_tool(shop, kind):
    rig = shop.rig(kind, PASS + LOG_ENDS + ABORT_DURING_CALL, [[("1", "hang", {})]])
    running = asyncio.create_task(rig.run())
    assert await asyncio.to_thread(rig.is_hanging.wait, PATIENCE)
    await rig.adapter.mods.run_command("stop")
    try:
        ending = (await running).answer
    except TurnStopped as stopped:
        ending = str(stopped)
    assert ending == "A Mod has ended the turn."
    assert rig.was_cancelled.is_set()
    await shop.logged("end aborted")
