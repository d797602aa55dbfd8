"""Runs the examples of `book/src/python.md`, section by section."""

import asyncio
import re

import pytest
import rig_langchain
import rig_openai_agents
import rig_pydantic_ai
from langchain_core.messages import AIMessage
from rig import Rig
from support import REPOSITORY

from modrail import Reply, ToolUse

SECTIONS = {
    section.partition("\n")[0]: re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    for section in (REPOSITORY / "book/src/python.md").read_text().split("\n## ")
}
MODELS = {"LangChain": rig_langchain, "pydantic-ai": rig_pydantic_ai, "OpenAI Agents SDK": rig_openai_agents}
REDACTED = "env printed DB_PASSWORD=[redacted]"


@pytest.fixture
def names(shop, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    defined = {}
    run_section("Name your tools", defined)
    return defined


def run_section(title, names):
    for example in SECTIONS[title]:
        exec(example, names)  # noqa: S102 - the examples are what is tested


def test_no_example_is_left_out():
    assert {title for title, examples in SECTIONS.items() if examples} == {"Name your tools", "A loop of your own", *MODELS}


@pytest.mark.parametrize("title", MODELS)
def test_an_adapters_examples_guard_redact_and_ask(shop, names, title, capsys, caplog):
    ask = (
        "on('tool.check', ($, e, next) => e.input.command === 'env' ? { decision: 'ask', reason: 'it shows secrets' } : next(e));"
    )
    rig = Rig([[("1", "run_shell", {"command": "git push --force"})], [("2", "run_shell", {"command": "env"})], "done"])
    names["plugins"].append(shop.mod(ask))
    names["model"] = MODELS[title].scripted_model(rig.next_step)
    run_section(title, names)
    assert "shell-guard blocked" in rig.results["1"]
    assert rig.results["2"] == REDACTED
    assert capsys.readouterr().out == "mod: it shows secrets {'command': 'env'}\n"
    assert caplog.text == ""
    if title == "LangChain":
        call = {"id": "3", "name": "run_shell", "args": {"command": "git push --force"}}
        assert (
            "shell-guard blocked" in names["graph"].invoke({"messages": [AIMessage("", tool_calls=[call])]})["messages"][-1].text
        )


def test_the_clients_examples_redact(names, capsys):
    run_section("A loop of your own", names)
    assert capsys.readouterr().out == f"{REDACTED}\n"
    replies = [Reply(calls=[ToolUse("1", "run_shell", {"command": "env"})]), Reply("Done.")]

    async def ask_model(_system, _history, _tools):
        return replies.pop(0)

    [prompt, _, outcome, answer] = asyncio.run(names["take_turn"]("Go.", ask_model))
    assert (prompt, outcome.value, answer.text) == ("Go.", REDACTED, "Done.")
