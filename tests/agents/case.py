"""What each test starts from: one agent, set up in a scratch home, with a model to talk to."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

import codex_trust
from install import CHECKOUT
from model import Model
from scratch import Scratch, put
from waiting import LIMIT, wait_until

# The example key of the AWS documentation, in two parts so that no scanner reports it.
SECRET = "AKIA" + "IOSFODNN7EXAMPLE"
# A command that keeps running until the test calls `release`.
PAUSE = "touch paused; until test -e released; do sleep 0.05; done"


def only(applies):
    """Leaves a test out for the agents that lack what it is about."""

    def mark(test):
        test.applies = applies
        return test

    return mark


class AgentCase(unittest.TestCase):
    def bind(self, agent):
        """Tells whether this test is for that agent."""
        self.agent = agent
        return getattr(getattr(self, self._testMethodName), "applies", bool)(agent)

    def __str__(self):
        return f"{self.agent.label}: {self.id()}"

    def setUp(self):
        self.model = Model()
        self.addCleanup(self.model.close)
        self.scratch = Scratch(self.agent.environment(self.model.url))
        self.addCleanup(self.scratch.close)
        self.project = self.scratch.project
        self.hooks = self.scratch.home / self.agent.hooks
        self.binary = Path(os.environ["MODRAIL"]).resolve()
        for path, content in self.agent.settings(self.model.url, self.project).items():
            put(self.scratch.home / path, content)
        put(self.project / "keys.txt", f"plain-line\n{SECRET}\n")
        subprocess.run(["git", "init", "--quiet"], cwd=self.project, env=self.scratch.environment, check=True)

    def _callTestMethod(self, method):
        try:
            method()
        except Exception as error:
            error.add_note(f"The agent printed:\n{self.scratch.log.read_text(errors='replace')[-1500:]}")
            raise

    def modrail(self, *arguments, status=0):
        child = self.scratch.spawn([self.binary, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        output, _ = child.communicate(timeout=LIMIT)
        self.assertEqual(child.returncode, status, output)
        return output

    def mod_folder(self, name):
        """A sample Mod, or one that is made of a file in mods/."""
        source = Path(__file__).parent / "mods" / f"{name}.js"
        if not source.exists():
            return CHECKOUT / "examples" / name
        folder = self.scratch.root / "mods" / name
        put(folder / ".claude-plugin/plugin.json", {"name": name})
        put(folder / "hooks/hooks.json", {"modules": ["./register.js"]})
        put(folder / "hooks/register.js", source.read_text())
        return folder

    def attach(self, *mods, flags=(), is_trusted=True):
        folders = [f"--plugin-dir={self.mod_folder(name)}" for name in mods]
        output = self.modrail("attach", self.agent.name, *flags, *folders)
        if is_trusted and self.agent.name == "codex":
            codex_trust.accept_hooks(self.scratch)
        return output

    def use_own_binary(self):
        """From here on modrail runs from a path that the test may move."""
        own = self.scratch.root / "modrail"
        try:
            os.link(self.binary, own)
        except OSError:
            shutil.copy(self.binary, own)
        self.binary = own

    def move_binary(self):
        self.binary = self.binary.rename(self.binary.with_name("moved"))

    def launch(self, *arguments):
        *flags, prompt = arguments
        return self.scratch.spawn([*self.agent.command.split(), *flags, *self.agent.prompt_flag, prompt])

    def start(self, *flags):
        """Starts a session of the agent. Gives the model's side of it, which has the agent as `process`."""
        session = self.model.converse()
        session.process = self.launch(*flags, session.prompt)
        session.is_gone = lambda: session.process.poll() is not None
        return session

    def finish(self, session):
        session.begin()
        self.assertEqual(session.process.wait(LIMIT), 0)

    def shell(self, session, command):
        return session.call(self.agent.shell(command))

    def wait_for_pause(self):
        wait_until((self.project / "paused").exists, "the command to start")

    def release(self):
        (self.project / "released").touch()

    def assert_made(self, *names):
        for name in names:
            self.assertTrue((self.project / name).exists(), f"{name} was not made")

    def assert_not_made(self, *names):
        for name in names:
            self.assertFalse((self.project / name).exists(), f"{name} was made")

    def assert_secret_kept(self):
        self.assertFalse(self.model.has_seen(SECRET), "the secret reached the model")

    def assert_guarded(self, session):
        """For a session with shell-guard."""
        self.assertIn("shell-guard blocked", self.shell(session, "touch unguarded; git reset --hard"))
        self.assert_not_made("unguarded")

    def assert_unguarded(self, session):
        self.shell(session, "touch unguarded; git reset --hard")
        self.assert_made("unguarded")
        (self.project / "unguarded").unlink()
