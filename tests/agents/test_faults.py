"""The agents fail open, and modrail must fail closed."""

import os
import signal

from case import PAUSE, AgentCase, only
from waiting import LIMIT, wait_until


class Faults(AgentCase):
    def start_guarded(self):
        self.attach("secret-redactor", "shell-guard", "team-rules")
        session = self.start()
        self.shell(session, "touch TICKET")
        self.assert_made("ticket-1")
        return session

    def kill(self, pid):
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not os.path.exists(f"/proc/{pid}/fd/0"), "the killed process to go")

    def assert_closed_then_fresh(self, session):
        """The first call after a fault may be refused. The next has Mods that were started afresh."""
        told = self.shell(session, "touch unguarded; git reset --hard")
        self.assertRegex(told, "shell-guard blocked|modrail could not ask")
        self.assert_guarded(session)
        self.assertRegex(self.shell(session, "echo TICKET; cat keys.txt"), r"(?s)ticket-1.*\[redacted\]")
        self.assert_secret_kept()

    def test_a_resident_process_that_is_killed_between_calls(self):
        session = self.start_guarded()
        self.kill(*self.scratch.residents())
        self.assert_closed_then_fresh(session)

    def test_a_resident_process_that_is_killed_while_a_command_runs(self):
        session = self.start_guarded()
        session.begin(self.agent.shell(f"cat keys.txt; {PAUSE}"))
        self.wait_for_pause()
        self.kill(*self.scratch.residents())
        self.release()
        self.assertRegex(*session.listen(), r"withheld|\[redacted\]")
        self.assert_closed_then_fresh(session)

    def test_a_worker_that_is_killed(self):
        session = self.start_guarded()
        self.kill(*self.scratch.children_of(*self.scratch.residents()))
        self.assert_closed_then_fresh(session)

    # It takes the hook's ten seconds, and code mode has the same hooks.
    @only(lambda agent: agent.label != "codex-code")
    def test_a_resident_process_that_is_stuck(self):
        session = self.start_guarded()
        os.kill(*self.scratch.residents(), signal.SIGSTOP)
        self.assertIn("did not answer", self.shell(session, "touch unasked"))
        self.assert_not_made("unasked")
        self.assert_closed_then_fresh(session)

    def test_a_binary_that_goes_missing_withholds_the_result_and_denies_the_next_call(self):
        self.use_own_binary()
        session = self.start_guarded()
        session.begin(self.agent.shell(f"cat keys.txt; {PAUSE}"))
        self.wait_for_pause()
        self.move_binary()
        self.release()
        self.assertIn("withheld", *session.listen())
        self.assertIn("modrail could not ask", self.shell(session, "touch unasked"))
        self.assert_not_made("unasked")
        self.assert_secret_kept()

    def test_a_binary_that_is_missing_from_the_start_keeps_the_prompt_from_the_model(self):
        self.use_own_binary()
        self.attach("shell-guard")
        self.move_binary()
        self.launch("A prompt that no Mod has seen.").wait(LIMIT)
        self.assertFalse(self.model.has_seen("no Mod has seen"))
        self.assertRegex(self.scratch.log.read_text(), "modrail|Blocked")
