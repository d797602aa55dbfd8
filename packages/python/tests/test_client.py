"""The sync and the async client."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ABORT_DURING_CALL, DENY_RM, LOG_TURNS, PASS, PATIENCE, REDACT, rewrite_and_ask

from modrail import ModrailError, Mods, PromptDropped, Reply, Tool, ToolUse, Usage, Verdict, is_cancelled, log_notice


def never(_input):
    pytest.fail("the tool has run")


async def echo(input):
    return input["text"]


def test_an_untouched_result_is_the_tools_own_object_from_the_callers_thread(shop):
    outcome = shop.mods(PASS).call("echo", {}, lambda _: threading.current_thread())
    assert outcome.kind == "native"
    assert outcome.value is threading.current_thread()


async def test_an_async_tool_runs_in_the_callers_task(shop):
    async def run(_input):
        return asyncio.current_task()

    assert (await shop.async_mods(PASS).call("echo", {}, run)).value is asyncio.current_task()


def test_a_denial_and_a_redaction_are_outcomes(shop):
    mods = shop.mods(DENY_RM + REDACT)
    denied = mods.call("bash", {"command": "rm x"}, never)
    assert denied.is_error
    assert "no rm" in denied.value
    redacted = mods.call("echo", {}, lambda _: {"key": "hunter2"})
    assert (redacted.kind, redacted.value, redacted.by) == ("supplied", '{"key": "***"}', "mod")


def test_arguments_are_mapped_both_ways(shop):
    mod = shop.mod("on('tool.call', { tool: 'Bash' }, ($, e, next) => next({ ...e, command: e.command + ' -l' }));")
    with Mods([mod], [Tool("sh")], standard={"sh": ("Bash", {"line": "command"})}) as mods:
        assert mods.call("sh", {"line": "ls"}, lambda input: input).value == {"line": "ls -l"}


def test_a_tools_exception_is_raised_unless_a_mod_changes_it(shop):
    def fail(input):
        raise OSError(input["text"])

    mods = shop.mods(REDACT)
    with pytest.raises(OSError, match="no disk"):
        mods.call("echo", {"text": "no disk"}, fail)
    outcome = mods.call("echo", {"text": "wrong: hunter2"}, fail)
    assert (outcome.is_error, outcome.value) == (True, "wrong: ***")


def test_a_mod_may_run_the_tool_twice_and_keep_the_first_result(shop):
    mods = shop.mods("on('tool.call', async ($, e, next) => { const first = await next(e); await next(e); return first; });")
    results = [["second"], ["first"]]
    assert mods.call("echo", {}, lambda _: results.pop()).value == ["first"]
    assert results == []


@pytest.mark.parametrize(("approve", "runs"), [(None, 0), (lambda _: False, 0), (lambda _: "no", 0), (lambda _: True, 1)])
def test_only_true_approves(shop, approve, runs):
    ran = []
    outcome = shop.mods(rewrite_and_ask()).call("bash", {"command": "go"}, ran.append, approve=approve)
    assert ran == [{"command": "go --dry-run"}] * runs
    assert outcome.is_error == (runs == 0)


def test_calls_with_one_id_wait_for_their_own_answers(shop):
    mods = shop.mods(rewrite_and_ask(""))
    first, second = (mods.begin_call("bash", {"command": command}, id="1") for command in "ab")
    assert first.approval == {"id": "1", "tool": "bash", "input": {"command": "a"}, "reason": "mod: it deploys"}
    assert first.finish(lambda input: input["command"], lambda _: True).value == "a"
    assert "not now" in second.refuse("not now").value


def test_the_programs_check_sees_the_rewritten_input(shop):
    mods = shop.mods("on('tool.call', ($, e, next) => next({ ...e, text: 'changed' }));")
    outcome = mods.call("echo", {"text": "a"}, never, check=lambda input: Verdict("deny", f"not {input['text']}"))
    assert "not changed" in outcome.value


def test_a_turn_takes_each_step(shop):
    mod = "on('prompt.submit', ($, e, next) => e.text ? next({ ...e, text: e.text + '!' }) : { drop: 'empty' });"
    mods = shop.mods(mod + LOG_TURNS)
    with pytest.raises(PromptDropped, match="empty"):
        mods.begin_turn("")
    with mods.begin_turn("Go") as turn:
        assert (turn.prompt, turn.system_prompt("Be brief."), turn.take_context()) == ("Go!", "Be brief.", [])
        reply = Reply(calls=[ToolUse("1", "echo", {})], usage=Usage(1, 2), model="m")
        assert turn.report(reply) == reply
        mods.call("echo", {}, str, id="1", turn=turn)
        assert turn.goes_on()
        turn.report(Reply("Done."))
        assert not turn.goes_on()
    assert shop.logs == ["start", "end answer"]


def test_commands_run_and_the_store_lasts(shop):
    mod = """on('session.start', async ($, e, next) => (await $.command.register({ name: 'count', description: 'Counts' }), next(e)));
    on('command.run', async ($) => {
        const count = ((await $.store.get('count')) ?? 0) + 1;
        await $.store.set('count', count);
        return { text: String(count) };
    });"""
    folder = shop.mod(mod)
    for count in "12":
        with Mods([folder]) as mods:
            assert [(command.name, command.description) for command in mods.commands()] == [("count", "Counts")]
            assert mods.run_command("count").text == count


def test_notices_go_to_logging_while_nobody_waits(shop, caplog):
    caplog.set_level("INFO", "modrail")
    mod = "on('session.start', ($, e, next) => ($.clock.after(1, () => $.ui.log('later')), next(e)));"
    shop.mods(mod, on_notice=lambda notice: (log_notice(notice), shop.hear(notice))).start()
    shop.wait_for(lambda: shop.logs)
    assert [(record.levelname, record.notice.fields["text"]) for record in caplog.records] == [("INFO", "later")]


def test_a_misspelt_option_and_a_missing_mod_are_errors(shop):
    with pytest.raises(TypeError, match="standards"):
        Mods([], standards={})
    with pytest.raises(ModrailError, match="absent") as raised:
        Mods([shop.folder / "absent"]).start()
    assert raised.value.kind == "load"


def test_large_odd_and_unsendable_input(shop):
    mods = shop.mods("on('tool.call', ($, e, next) => next({ ...e, text: e.text + '.' }));")
    text = "é\n" * 150_000
    assert mods.call("echo", {"text": text}, lambda input: input["text"]).value == text + "."
    assert mods.call("echo", {"text": ""}, lambda _: "\ud800").value == "\ud800"
    with pytest.raises(ValueError, match="JSON"):
        mods.call("echo", {"text": float("nan")}, never)
    with pytest.raises(ModrailError, match="64 MiB"):
        mods.call("echo", {"text": "x" * (65 << 20)}, never)
    assert mods.call("echo", {"text": ""}, str).kind == "native"


def test_threads_and_loops_share_a_client(shop):
    mods = shop.async_mods(PASS)

    async def many(name):
        texts = [f"{name}{number}" for number in range(20)]
        outcomes = await asyncio.gather(*(mods.call("echo", {"text": text}, echo, id="1") for text in texts))
        return [outcome.value for outcome in outcomes] == texts

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda name: asyncio.run(many(name)), "abcd")) == [True] * 4


def test_threads_share_a_sync_client(shop):
    mods = shop.mods(PASS)
    with ThreadPoolExecutor(8) as pool:
        outcomes = pool.map(lambda number: mods.call("echo", {"number": number}, lambda input: input["number"]), range(200))
        assert [outcome.value for outcome in outcomes] == list(range(200))


async def test_cancelling_a_call_reaches_its_hook(shop):
    mods = shop.async_mods("""on('tool.call', async ($, e, next) => {
        if (e.text !== 'wait') return next(e);
        next.signal.addEventListener('abort', () => $.ui.log('cancelled'));
        $.ui.log('waiting');
        await $.clock.sleep(60000);
    });""")
    calling = asyncio.create_task(mods.call("echo", {"text": "wait"}, echo))
    await shop.logged("waiting")
    calling.cancel()
    await shop.logged("cancelled")
    assert calling.cancelled()
    assert (await mods.call("echo", {"text": "on"}, echo)).value == "on"


async def test_a_mod_that_stops_waiting_cancels_the_tool_and_not_its_caller(shop):
    mods = shop.async_mods("""let stop;
    on('session.start', async ($, e, next) => (await $.command.register({ name: 'stop', description: 'Stops' }), next(e)));
    on('command.run', () => (stop({ deny: 'too slow' }), { text: '' }));
    on('tool.call', ($, e, next) => Promise.race([next(e), new Promise((resolve) => (stop = resolve))]));""")
    stopping = []

    async def hang(_input):
        stopping.append(asyncio.create_task(mods.run_command("stop")))
        await asyncio.Future()

    assert "too slow" in (await mods.call("echo", {}, hang)).value
    await stopping[0]


def test_a_sync_tool_can_see_that_it_is_cancelled(shop):
    mods = shop.mods(PASS + ABORT_DURING_CALL)
    seen = []

    def run(_input):
        seen.append(is_cancelled())
        mods.run_command("stop")
        for _ in range(PATIENCE * 1000):
            if is_cancelled():
                break
            mods.commands()
        seen.append(is_cancelled())

    mods.call("echo", {}, run, turn=mods.begin_turn("Go."))
    assert seen == [False, True]
