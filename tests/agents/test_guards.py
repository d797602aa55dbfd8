"""Unchanged Mods hold, whatever the agent calls its tools."""

import re

from agents import added, patch_text, updated
from case import PAUSE, AgentCase, only
from scratch import put

# How Codex names a command that it has left running.
RUNNING = re.compile(r'session(?: ID |_id":)(\d+)')


def is_codex(agent):
    return agent.name == "codex"


class Commands(AgentCase):
    def test_shell_guard_denies_and_lets_the_rest_run(self):
        self.attach("secret-redactor", "shell-guard")
        session = self.start()
        self.assert_guarded(session)
        told = session.call(self.agent.shell("touch second; git clean -f"), self.agent.shell("touch harmless"))
        self.assertIn("shell-guard blocked", told)
        self.assert_made("harmless")
        self.assert_not_made("second")
        self.finish(session)

    def test_a_rewrite_runs_and_state_lasts_through_the_session(self):
        self.attach("team-rules")
        session = self.start()
        self.shell(session, "touch TICKET")
        self.shell(session, "touch TICKET")
        self.assert_made("ticket-1", "ticket-2")
        self.assert_not_made("TICKET")

    def test_a_guard_that_fails_runs_nothing(self):
        self.attach("team-rules")
        session = self.start()
        self.assertIn("team-rules", self.shell(session, "touch crash"))
        self.shell(session, "touch later")
        self.assert_not_made("crash")
        self.assert_made("later")

    def test_a_question_that_nobody_can_answer_is_a_denial(self):
        self.attach("team-rules")
        told = self.shell(self.start(), "touch deploy")
        self.assert_not_made("deploy")
        self.assertRegex(told, "second look|could not request permission")

    def test_a_second_next_does_not_run_the_command_again(self):
        self.attach("team-rules")
        self.shell(self.start(), "echo ran >> twice")
        self.assertEqual((self.project / "twice").read_text(), "ran\n")

    def test_the_prompt_gets_its_context(self):
        self.attach("team-rules")
        self.start().listen()
        self.assertTrue(self.model.has_seen("The team indents with tabs."))

    @only(lambda agent: agent.delegate)
    def test_a_subagents_calls_are_guarded_by_the_same_mods(self):
        self.attach("secret-redactor", "shell-guard", "team-rules")
        session = self.start()
        self.shell(session, "touch TICKET")
        subagent = self.model.converse()
        session.begin(self.agent.delegate(subagent.prompt))
        self.assert_guarded(subagent)
        self.assertIn("plain-line", self.shell(subagent, "touch TICKET; cat keys.txt"))
        self.assert_made("ticket-2")
        subagent.begin(*self.agent.hand_back)
        self.assert_guarded(session)
        self.assert_secret_kept()


class Files(AgentCase):
    def test_a_guard_on_write_and_edit_covers_the_agents_tools(self):
        self.attach("team-rules")
        frozen, free = (put(self.project / name, "before\n") for name in ("old.frozen", "old.txt"))
        session = self.start()
        self.assertIn("no Write of a frozen", session.call(self.agent.write(self.project / "new.frozen", "text\n")))
        self.assertIn("no unfinished work", session.call(self.agent.write(self.project / "rough.txt", "FIXME\n")))
        self.assertIn("no Edit of a frozen", session.call(self.agent.edit(frozen, "before", "after")))
        session.call(self.agent.edit(free, "before", "after"))
        session.call(self.agent.write(self.project / "draft.txt", "text\n"))
        self.assert_not_made("new.frozen", "rough.txt", "draft.txt")
        texts = [file.read_text() for file in (frozen, free, self.project / "final.txt")]
        self.assertEqual(texts, ["before\n", "after\n", "text\n"])

    @only(lambda agent: not is_codex(agent))
    def test_a_guard_on_read_covers_the_agents_tool(self):
        self.attach("team-rules")
        told = self.start().call(self.agent.read(put(self.project / "old.frozen", "chilly\n")))
        self.assertIn("no Read of a frozen", told)
        self.assertFalse(self.model.has_seen("chilly"))

    @only(lambda agent: agent.patch)
    def test_a_patch_with_one_forbidden_file_is_refused_whole(self):
        self.attach("team-rules")
        frozen, free = (put(self.project / name, "before\n") for name in ("old.frozen", "old.txt"))
        allowed = [added("new.txt", "text"), updated("old.txt", "before", "after")]
        session = self.start(*self.agent.patch_flags)
        for forbidden in (added("new.frozen", "text"), updated("old.frozen", "before", "after"), "*** Delete File: old.frozen"):
            self.assertIn("of a frozen file", session.call(self.agent.patch(*allowed, forbidden)))
            self.assert_not_made("new.txt", "new.frozen")
            self.assertEqual([frozen.read_text(), free.read_text()], ["before\n", "before\n"])
        session.call(self.agent.patch(*allowed))
        self.assert_made("new.txt")
        self.assertEqual(free.read_text(), "after\n")

    @only(is_codex)
    def test_a_patch_that_is_run_through_the_shell_is_guarded_too(self):
        self.attach("secret-redactor", "team-rules")
        session = self.start()
        forbidden, allowed = (f"apply_patch <<'END'\n{patch_text(added(name, 'text'))}END" for name in ("a.frozen", "a.txt"))
        self.assertIn("of a frozen file", self.shell(session, forbidden))
        self.shell(session, allowed)
        self.assert_not_made("a.frozen")
        self.assert_made("a.txt")

    @only(lambda agent: agent.edits)
    def test_a_list_with_one_forbidden_edit_is_refused_whole(self):
        self.attach("team-rules")
        file = put(self.project / "list.txt", "one\ntwo\n")
        session = self.start()
        self.assertIn("no unfinished work", session.call(self.agent.edits(file, {"one": "1", "two": "FIXME"})))
        self.assertEqual(file.read_text(), "one\ntwo\n")
        session.call(self.agent.edits(file, {"one": "1", "two": "2"}))
        self.assertEqual(file.read_text(), "1\n2\n")

    def test_the_agents_tools_cannot_rewrite_modrails_home_or_hooks(self):
        self.attach("shell-guard")
        [record] = (self.scratch.modrail_home / "attachments").iterdir()
        (self.project / "shortcut").symlink_to(self.scratch.modrail_home)
        files = [record, self.hooks, self.scratch.modrail_home / "settings.json", self.project / "shortcut/settings.json"]
        files.append(self.project / self.agent.project_hooks)
        if self.agent.switch:
            files.append(self.project / self.agent.switch[0])
        # Gemini CLI refuses a path outside its folders before any hook.
        session = self.start(*([f"--include-directories={self.scratch.home}"] if self.agent.name == "gemini" else []))
        for file in files:
            before = file.exists() and file.read_text()
            told = session.call(self.agent.write(file, "{}\n"))
            self.assertEqual(file.exists() and file.read_text(), before, file)
            self.assertIn("modrail keeps its own files", told, file)
        self.assert_guarded(session)

    @only(is_codex)
    def test_a_patch_from_another_folder_cannot_rewrite_modrails_home_either(self):
        self.attach("shell-guard")
        patch = f"apply_patch <<'END'\n{patch_text(added('settings.json', '{}'))}END"
        home = self.scratch.modrail_home
        session = self.start()
        for call in (self.agent.shell(f"cd {home} && {patch}"), self.agent.shell(patch, workdir=str(home))):
            self.assertIn("modrail keeps its own files", session.call(call))
            self.assertFalse((home / "settings.json").exists())

    @only(lambda agent: agent.name == "pi")
    def test_a_path_from_the_home_folder_cannot_rewrite_the_hooks_either(self):
        self.attach("shell-guard")
        before = self.hooks.read_text()
        self.assertIn("modrail keeps its own files", self.start().call(self.agent.write(f"~/{self.agent.hooks}", "{}\n")))
        self.assertEqual(self.hooks.read_text(), before)


class Secrets(AgentCase):
    def setUp(self):
        super().setUp()
        self.attach("secret-redactor", "shell-guard")

    def test_a_result_reaches_the_model_without_its_secret(self):
        session = self.start()
        commands = map(self.agent.shell, ["cat keys.txt", "cat keys.txt >&2; exit 3"])
        session.begin(self.agent.read(self.project / "keys.txt"), *commands)
        for told in session.listen():
            self.assertRegex(told, r"(?s)plain-line.*\[redacted\]")
        self.finish(session)
        self.assert_secret_kept()

    def follow(self, session, told, typed="", wait=30_000):
        """Reads on from a command that Codex has left running, and types into it."""
        [number] = RUNNING.findall(told)
        return session.call(self.agent.tool("write_stdin", {"session_id": int(number), "chars": typed, "yield_time_ms": wait}))

    @only(is_codex)
    def test_a_slow_command_leaks_nothing_while_it_runs(self):
        session = self.start()
        told = session.call(self.agent.shell(f"cat keys.txt; {PAUSE}", yield_time_ms=1000))
        self.wait_for_pause()
        self.release()
        self.assertRegex(self.follow(session, told), r"(?s)plain-line.*\[redacted\]")
        self.assert_secret_kept()

    def assert_typing_runs_nothing(self, shell):
        session = self.start()
        told = session.call(self.agent.shell(f"{PAUSE}; {shell}; touch ended", tty=True, yield_time_ms=1000))
        # A refusal of the terminal closes this too.
        if RUNNING.search(told):
            self.follow(session, told, "touch unguarded; git reset --hard; exit\n", wait=250)
            self.release()
            self.follow(session, told)
        self.assertEqual((self.project / "ended").exists(), (self.project / "paused").exists())
        self.assert_not_made("unguarded")

    @only(is_codex)
    def test_text_that_is_typed_into_a_running_shell_does_not_run(self):
        self.assert_typing_runs_nothing("sh")

    @only(is_codex)
    def test_text_that_is_typed_into_a_shell_on_the_terminal_does_not_run(self):
        self.assert_typing_runs_nothing("sh </dev/tty")
