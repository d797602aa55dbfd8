"""`attach`, `detach` and `doctor`. What they say is compared with what the agent then does."""

import json

import codex_trust
from case import AgentCase, only
from scratch import put


def is_codex(agent):
    return agent.label == "codex"


class Attaching(AgentCase):
    def write_own_hook(self):
        """Gives the agent's file a hook of the user's, an odd layout, and a comment where the agent allows one."""
        hook = {"type": "command", "command": "touch own-hook-ran"}
        entries = {
            "codex": {"hooks": {"PreToolUse": [{"hooks": [hook]}]}},
            "gemini": {"hooks": {"BeforeTool": [{"hooks": [hook]}]}},
            "copilot": {"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": hook["command"]}]}},
        }
        present = json.loads(self.hooks.read_text()) if self.hooks.exists() else {}
        text = json.dumps(present | entries[self.agent.name], indent="\t")
        put(self.hooks, text.replace("{", "{\n\t// The user's own.", 1) if self.agent.name == "gemini" else text)

    def test_a_second_attach_changes_nothing(self):
        def files():
            found = [self.hooks, *(self.scratch.modrail_home / "attachments").iterdir()]
            return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in found}

        self.assertIn("shell-guard", self.attach("shell-guard", is_trusted=False))
        before = files()
        self.assertIn("up to date", self.attach("shell-guard", is_trusted=False))
        self.assertEqual(files(), before)

    @only(lambda agent: not agent.is_plugin)
    def test_comments_outlast_attach_and_detach(self):
        text = '// Above.\n{\n  /* Inside. */\n  "hooks": {\n    "Other": [] // Beside.\n  }\n}\n'
        put(self.hooks, text)
        for _ in range(2):
            self.attach("shell-guard", is_trusted=False)
            for comment in ("// Above.", "/* Inside. */", "// Beside."):
                self.assertEqual(self.hooks.read_text().count(comment), 1)
        self.modrail("detach", self.agent.name)
        self.assertEqual(self.hooks.read_text(), text)

    @only(lambda agent: not agent.is_plugin)
    def test_the_users_own_hook_runs_beside_modrails_and_outlasts_it(self):
        self.write_own_hook()
        before = self.hooks.read_bytes()
        self.attach("shell-guard")
        session = self.start()
        self.shell(session, "true")
        self.assert_made("own-hook-ran")
        self.assert_guarded(session)
        self.finish(session)
        self.modrail("detach", self.agent.name)
        self.assertEqual(self.hooks.read_bytes(), before)

    def test_detach_restores_the_file_and_the_guard_is_off(self):
        before = self.hooks.exists() and self.hooks.read_bytes()
        self.attach("shell-guard")
        self.modrail("detach", self.agent.name)
        self.assertEqual(self.hooks.exists() and self.hooks.read_bytes(), before)
        self.assert_unguarded(self.start())
        self.assertEqual(self.scratch.residents(), [])
        self.assertIn("not attached", self.modrail("detach", self.agent.name, status=1))

    @only(is_codex)
    def test_codex_has_no_warning_about_the_hooks(self):
        self.attach("shell-guard")
        self.finish(self.start())
        self.assertNotIn(str(self.hooks), self.scratch.log.read_text())

    def test_a_mod_that_is_attached_for_both_the_user_and_the_project_runs_once(self):
        self.attach("team-rules", is_trusted=False)
        self.attach("team-rules", flags=["--project"])
        self.start().listen()
        self.assertEqual(max(body.count("The team indents with tabs.") for body in self.model.bodies), 1)

    def test_attach_names_the_hooks_that_cannot_fire(self):
        self.assertRegex(self.attach("chatty", is_trusted=False), r"chatty.*ui\.render")

    def test_a_project_can_be_attached_alone(self):
        before = self.hooks.exists() and self.hooks.read_bytes()
        self.attach("shell-guard", flags=["--project"])
        self.assertEqual(self.hooks.exists() and self.hooks.read_bytes(), before)
        self.assertIn("Mods run (shell-guard)", self.modrail("doctor"))
        session = self.start()
        self.assert_guarded(session)
        self.finish(session)
        self.modrail("detach", self.agent.name, "--project")
        self.assert_not_made(self.agent.project_hooks)


class Doctor(AgentCase):
    def assert_complains(self, words):
        report = self.modrail("doctor", status=1)
        self.assertIn("Mods do not run", report)
        self.assertIn(words, report)

    def test_a_healthy_agent(self):
        self.assertIn(f"run `modrail attach {self.agent.name}`", self.modrail("doctor"))
        self.attach("shell-guard")
        self.assertIn("Mods run (shell-guard)", self.modrail("doctor"))
        self.assert_guarded(self.start())

    @only(is_codex)
    def test_hooks_that_are_not_trusted(self):
        config = self.scratch.home / ".codex/config.toml"
        before = config.read_text()
        self.assertIn("until you trust them", self.attach("shell-guard", is_trusted=False))
        self.assertEqual(config.read_text(), before)
        self.assert_complains("not trusted")
        self.assert_unguarded(self.start())

    @only(is_codex)
    def test_hooks_that_have_changed_since_they_were_trusted(self):
        self.use_own_binary()
        self.attach("shell-guard")
        self.move_binary()
        self.attach("shell-guard", is_trusted=False)
        self.assert_unguarded(self.start())
        self.assert_complains("trust")
        codex_trust.accept_hooks(self.scratch)
        self.assertIn("Mods run", self.modrail("doctor"))

    @only(is_codex)
    def test_a_project_that_codex_does_not_trust(self):
        self.attach("shell-guard", flags=["--project"])
        config = self.scratch.home / ".codex/config.toml"
        config.write_text(config.read_text().replace('"trusted"', '"untrusted"'))
        self.start().listen()
        self.assertEqual(self.scratch.residents(), [])
        self.assert_complains("trust")

    @only(lambda agent: agent.name in ("gemini", "copilot", "pi"))
    def test_a_folder_that_is_not_trusted(self):
        for path, content in self.agent.settings(self.model.url, self.scratch.root / "elsewhere").items():
            put(self.scratch.home / path, content)
        self.attach("shell-guard", flags=["--project"])
        self.assert_complains("not trusted")

    @only(lambda agent: agent.switch)
    def test_hooks_that_a_project_switches_off(self):
        self.attach("shell-guard")
        path, text = self.agent.switch
        put(self.project / path, text)
        self.assert_complains(f"{self.project / path} switches")
        self.assert_unguarded(self.start())

    def test_a_moved_binary(self):
        self.use_own_binary()
        self.attach("shell-guard")
        former = self.binary
        self.move_binary()
        self.assert_complains(f"{former} has gone")
        self.attach("shell-guard")
        self.assertIn("Mods run", self.modrail("doctor"))
        self.assert_guarded(self.start())

    def test_a_missing_grant(self):
        self.attach("journal")
        self.assertIn("pluginConfigs.journal.grants", self.modrail("doctor"))
