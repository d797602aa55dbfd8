"""Prompts, replies and turn events, which behave alike in every framework."""

import json

import pytest
from kinds import each_framework, each_stream, each_way
from rig import INSTRUCTIONS
from rig_pydantic_ai import PydanticAIStreamed
from support import LOG_TURNS

from modrail import PromptDropped

LIST = [("1", "bash", {"command": "ls"})]


@each_way
async def test_mods_shape_the_prompt_and_the_system_prompt_once(shop, kind):
    mod = """on('prompt.submit', ($, e, next) => ($.ui.log('prompt'), next({ ...e, text: e.text.toUpperCase(), context: ['It rains.'] })));
    on('prompt.compose', async ($, e, next) => {
        $.ui.log('compose');
        return { sections: [...(await next(e)).sections, { id: 'tone', text: 'Be kind.' }] };
    });"""
    rig = shop.rig(kind, mod, [LIST, "done"])
    await rig.run("hello")
    assert shop.logs == ["prompt", "compose"]
    assert len(rig.requests) == 2
    for request in rig.requests:
        assert request.system == f"{INSTRUCTIONS}\n\nBe kind."
        [prompt, context] = request.said
        assert prompt == "HELLO"
        assert "It rains." in context


@each_way
async def test_the_turn_ends_with_its_answer_and_usage(shop, kind):
    rig = shop.rig(kind, "on('turn.complete', ($, e, next) => ($.ui.log(JSON.stringify(e)), next(e)));", [LIST, "done"])
    await rig.run()
    [end] = map(json.loads, shop.logs)
    counts = [end["usage"][key] for key in ("input_tokens", "output_tokens", "cache_read_input_tokens")]
    assert (end["reason"], end["answer"]) == ("answer", "done")
    if kind is PydanticAIStreamed:
        # This fake model estimates the usage of a stream.
        assert counts == [rig.last.usage.input_tokens, rig.last.usage.output_tokens, 0]
    else:
        assert counts == [12, 6, 8]


@each_stream
async def test_the_reply_still_streams(shop, kind):
    rig = shop.rig(kind, LOG_TURNS, [LIST, "done"])
    await rig.run()
    assert "".join(rig.streamed) == "done"
    assert shop.logs == ["start", "end answer"]


@each_way
async def test_a_mod_changes_the_answer(shop, kind):
    mod = """on('turn.step', async function* ($, e, next) {
        for await (const chunk of next(e)) yield chunk.kind === 'text' ? { ...chunk, text: chunk.text.toUpperCase() } : chunk;
    });"""
    rig = shop.rig(kind, mod, [LIST, "done"])
    assert (await rig.run()).answer == "DONE"
    assert rig.ran == ["ls"]


@each_way
async def test_a_stop_hook_has_the_model_asked_again(shop, kind):
    mod = "on('classic.Stop', ($, e) => e.stop_hook_active ? {} : { block: 'Run the tests.' });"
    rig = shop.rig(kind, mod + LOG_TURNS, ["early", "done"])
    assert (await rig.run()).answer == "done"
    assert "Run the tests." in rig.requests[1].said[-1]
    assert shop.logs == ["start", "end answer"]


@each_framework
async def test_a_dropped_prompt_never_reaches_the_model(shop, kind):
    rig = shop.rig(kind, "on('prompt.submit', ($, e, next) => e.text === 'secret' ? { drop: 'not that' } : next(e));", ["done"])
    try:
        told = (await rig.run("secret")).answer
    except PromptDropped as dropped:
        told = str(dropped)
    assert told == "mod dropped the prompt: not that"
    await rig.run("hello")
    assert [request.said for request in rig.requests] == [["hello"]]


@each_way
async def test_a_failed_request_fails_the_turn(shop, kind):
    rig = shop.rig(kind, LOG_TURNS, [OSError("no model"), "done"])
    with pytest.raises(OSError, match="no model"):
        await rig.run()
    await shop.logged("end error")
    assert (await rig.run()).answer == "done"
