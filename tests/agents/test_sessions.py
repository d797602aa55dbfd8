"""The resident process: one for each session, for as long as the session lasts."""

import os
import signal
import stat
from pathlib import Path

from case import PAUSE, AgentCase
from scratch import put
from waiting import LIMIT, wait_until


class Sessions(AgentCase):
    def attach_journal(self, *others):
        put(self.scratch.modrail_home / "settings.json", {"pluginConfigs": {"journal": {"grants": {"write": ["."]}}}})
        self.attach("journal", *others)

    def journal(self):
        return (self.project / "journal.txt").read_text().splitlines()

    def wait_for_residents_to_end(self):
        wait_until(lambda: not self.scratch.residents(), "the resident process to end", limit=20)

    def test_mods_hear_the_whole_session_and_their_process_ends_with_it(self):
        self.attach_journal()
        self.assertEqual(self.scratch.residents(), [])
        session = self.start()
        self.shell(session, "true")
        self.assertEqual(len(self.scratch.residents()), 1)
        self.finish(session)
        self.wait_for_residents_to_end()
        events = ["session.start", "prompt.submit", "turn.start", "tool.call Bash", "turn.complete answer", "session.end"]
        self.assertEqual(self.journal(), events)

    def test_only_the_user_can_open_the_socket(self):
        self.attach("shell-guard")
        self.start().listen()
        [resident] = self.scratch.residents()
        inode = str(Path(f"/proc/{resident}/fd/0").stat().st_ino)
        sockets = [line.split() for line in Path(f"/proc/{resident}/net/unix").read_text().splitlines()]
        [path] = [Path(fields[7]) for fields in sockets if fields[6] == inode]
        folder = path.parent.stat()
        self.assertEqual((folder.st_uid, stat.S_IMODE(folder.st_mode)), (os.geteuid(), 0o700))

    def test_two_sessions_at_once_keep_separate_state(self):
        self.attach("team-rules")
        sessions = {}
        for name in ("first", "second"):
            sessions[name] = self.start()
            sessions[name].listen()
        for name in ("first", "second", "first"):
            self.shell(sessions[name], f"echo TICKET >> {name}")
        self.assertEqual(len(self.scratch.residents()), 2)
        self.finish(sessions["first"])
        self.shell(sessions["second"], "echo TICKET >> second")
        for name in sessions:
            self.assertEqual((self.project / name).read_text(), "ticket-1\nticket-2\n")

    def test_an_interrupt_aborts_the_turn_and_leaks_nothing(self):
        self.attach_journal("secret-redactor", "shell-guard")
        session = self.start()
        session.begin(self.agent.shell(f"cat keys.txt; {PAUSE}"))
        self.wait_for_pause()
        os.killpg(session.process.pid, signal.SIGINT)
        session.process.wait(LIMIT)
        self.wait_for_residents_to_end()
        self.assertEqual(self.journal()[-2:], ["turn.complete aborted", "session.end"])
        self.assert_guarded(self.start())
        self.assert_secret_kept()
