"""A Mod's own tools, commands and logs, in the agents that take them."""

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

    # The others print nothing of a hook's messages in a headless run.
    @only(lambda agent: agent.name in ("gemini", "pi"))
    def test_a_log_reaches_the_user_and_not_the_model(self):
        self.attach("chatty")
        session = self.start()
        self.shell(session, "true")
        self.finish(session)
        self.assertIn("saw a command", self.scratch.log.read_text())
        self.assertFalse(self.model.has_seen("saw a command"))
