"""A Mod's own tools and commands, in the agents that take them natively."""

from case import AgentCase, only
from waiting import LIMIT
from wire import Call


class Extras(AgentCase):
    @only(lambda agent: agent.is_plugin)
    def test_the_model_can_call_a_mods_tool(self):
        self.attach("shout")
        session = self.start()
        session.listen()
        [tool] = [tool for tool in session.request.tools if tool["name"].endswith("shout")]
        self.assertEqual(tool["parameters"]["properties"], {"words": {"type": "string"}})
        self.assertEqual(session.call(Call(tool["name"], {"words": "quiet words"})), "QUIET WORDS")

    @only(lambda agent: agent.is_plugin)
    def test_the_user_can_run_a_mods_command(self):
        self.attach("shout")
        self.assertEqual(self.launch(*self.agent.slash("yell", "quiet")).wait(LIMIT), 0)
        # A command of opencode is a prompt, so its answer goes to the model.
        self.assertIn("QUIET", "".join(self.model.bodies) if self.agent.name == "opencode" else self.scratch.log.read_text())
