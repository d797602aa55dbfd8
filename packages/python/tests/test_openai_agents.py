"""What only the OpenAI Agents SDK has."""

import pytest
from agents import Agent, RunConfig, RunHooks, Runner, RunState, WebSearchTool, function_tool, handoff
from agents.mcp import MCPServer
from agents.run_config import ModelInputData
from mcp import types
from pydantic import BaseModel
from rig import Rig
from rig_openai_agents import OpenAIAgents, scripted_model
from support import DENY_RM, LOG_TURNS, PASS, REDACT, rewrite_and_ask

from modrail import ModrailError
from modrail.openai_agents import ModsRunner

REMOVE = [("1", "bash", {"command": "rm x"})]


def runner_of(shop, body, agent):
    runner = ModsRunner([shop.mod(body)], agent, standard={"bash": "Bash"}, on_notice=shop.hear)
    shop.keep(runner.close)
    return runner


async def test_an_untouched_result_is_the_tools_own_object(shop):
    own = {"numbers": (1, 2)}
    rig = shop.rig(
        OpenAIAgents, PASS, [[("1", "make", {})], "done"], more_tools=[function_tool(lambda: own, name_override="make")]
    )
    await rig.run()
    assert rig.last.new_items[1].output is own


async def test_an_agent_that_a_tool_runs_by_itself_is_guarded_during_the_run_only(shop):
    ran = []

    @function_tool
    def bash(command: str) -> str:
        ran.append(command)
        return "ran"

    def agent_that_calls(calls, tool):
        return Agent(tool.name, model=scripted_model(lambda request: "done" if request.results else calls), tools=[tool])

    inner = agent_that_calls([("2", "bash", {"command": "rm x"}), ("3", "bash", {"command": "ls"})], bash)

    @function_tool
    async def consult() -> str:
        return (await Runner.run(inner, "Go.")).final_output

    outer = agent_that_calls([("1", "consult", {})], consult)
    outer.tools.append(bash)
    await runner_of(shop, DENY_RM, outer).run("Go.")
    assert ran == ["ls"]
    await Runner.run(inner, "Go.")
    assert sorted(ran) == ["ls", "ls", "rm x"]


async def test_a_tool_with_an_output_type_is_redacted_and_denied(shop):
    class Login(BaseModel):
        password: str

    @function_tool(output_type=Login)
    def login(name: str) -> Login:
        return Login(password="hunter2")

    mod = (
        REDACT + "on('tool.check', ($, e, next) => e.input.name === 'root' ? { decision: 'deny', reason: 'not root' } : next(e));"
    )
    rig = shop.rig(OpenAIAgents, mod, [[(name, "login", {"name": name}) for name in ("ada", "root")], "done"], more_tools=[login])
    await rig.run()
    assert rig.results["ada"] == '{"password":"***"}'
    assert "not root" in rig.results["root"]


async def test_a_tools_own_approval_stays_and_shows_the_rewrite(shop):
    careful = function_tool(lambda command: command, name_override="careful", needs_approval=True, strict_mode=False)
    mod = "on('tool.call', ($, e, next) => ($.ui.log('call'), next({ ...e, command: 'safe' })));"
    rig = shop.rig(OpenAIAgents, mod, [[("1", "careful", {"command": "go"})], "done"], more_tools=[careful])
    paused = await rig.run()
    assert paused.pauses[0]["input"] == {"command": "safe"}
    await rig.resume(paused.saved, True)
    assert (rig.results, shop.logs) == ({"1": "safe"}, ["call"])


async def test_a_resume_without_shown_runs_nothing(shop, caplog):
    rig = shop.rig(OpenAIAgents, rewrite_and_ask(), [REMOVE, "done"])
    await rig.run()
    state = rig.last.to_state()
    state.approve(rig.last.interruptions[0])
    await rig.adapter.run(state)
    assert rig.ran == []
    assert "`shown`" in caplog.text


async def test_a_state_that_was_loaded_before_the_runner_is_guarded(shop):
    def agent_for(rig):
        return Agent("a", model=scripted_model(rig.next_step), tools=[function_tool(rig.bash(), needs_approval=True)])

    saved = (await Runner.run(agent_for(Rig([REMOVE])), "Go.")).to_state().to_string()
    rig = Rig(["done"])
    agent = agent_for(rig)
    state = await RunState.from_string(agent, saved)
    state.approve(state.get_interruptions()[0])
    await runner_of(shop, DENY_RM, agent).run(state)
    assert rig.ran == []
    assert "no rm" in rig.results["1"]


async def test_a_clone_under_a_plain_runner_is_guarded(shop):
    rig = shop.rig(OpenAIAgents, DENY_RM, [REMOVE, "done"])
    await Runner.run(rig.agent.clone(name="twin"), "Go.")
    assert "no rm" in rig.results["1"]
    with pytest.raises(ModrailError, match="another ModsRunner"):
        ModsRunner([], rig.agent)


def test_a_handoff_stays_in_the_turn_under_run_sync(shop):
    rig = Rig([[("0", "transfer_to_b", {})], REMOVE, "done"])
    model = scripted_model(rig.next_step)
    second = Agent("b", model=model, tools=[function_tool(rig.bash())])
    runner = runner_of(shop, DENY_RM + LOG_TURNS, Agent("a", model=model, handoffs=[handoff(second)]))
    assert runner.run_sync("Go.").last_agent is second
    assert (rig.ran, shop.logs) == ([], ["start", "end answer"])


async def test_mcp_tools_are_guarded(shop):
    class Shell(MCPServer):
        name = "shell"
        connect = cleanup = list_prompts = get_prompt = None

        async def list_tools(self, *_):
            return [types.Tool(name="bash", inputSchema={"type": "object", "properties": {"command": {"type": "string"}}})]

        async def call_tool(self, _name, arguments, **_):
            return types.CallToolResult(content=[types.TextContent(type="text", text=f"{arguments['command']} hunter2")])

    rig = Rig([[*REMOVE, ("2", "bash", {"command": "ls"})], "done"])
    await runner_of(shop, DENY_RM + REDACT, Agent("a", model=scripted_model(rig.next_step), mcp_servers=[Shell()])).run("Go.")
    assert "no rm" in rig.results["1"]
    assert rig.results["2"] == "ls ***"


async def test_a_tool_that_cannot_be_guarded_is_a_warning(shop, caplog):
    await shop.rig(OpenAIAgents, PASS, ["done"], more_tools=[WebSearchTool()]).run()
    assert "No Mod guards the tool web_search" in caplog.text


async def test_the_programs_own_hooks_and_filter_still_run(shop):
    heard = []

    class Hooks(RunHooks):
        async def on_tool_start(self, _context, _agent, tool):
            heard.append(tool.name)

        async def on_agent_end(self, _context, _agent, output):
            heard.append(output)

    rig = shop.rig(OpenAIAgents, PASS, [REMOVE, "done"])
    config = RunConfig(call_model_input_filter=lambda data: ModelInputData(data.model_data.input, "Be loud."))
    await rig.adapter.run("Go.", hooks=Hooks(), run_config=config)
    assert (heard, rig.requests[0].system) == (["bash", "done"], "Be loud.")


async def test_context_is_sent_once_to_a_provider_that_keeps_the_conversation(shop):
    rig = shop.rig(OpenAIAgents, "on('prompt.submit', ($, e, next) => next({ ...e, context: ['It rains.'] }));", [REMOVE, "done"])
    await rig.adapter.run("Go.", conversation_id="c")
    assert [sum("It rains." in said for said in request.said) for request in rig.requests] == [1, 0]
