"""A home folder and a project for one test, and the processes that run in them."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import install
import offline
from waiting import wait_until


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")
    return path


class Scratch:
    def __init__(self, variables):
        self.root = Path(tempfile.mkdtemp(prefix="modrail-agents-")).resolve()
        self.home, self.project, temporary = folders = [self.root / name for name in ("home", "project", "tmp")]
        for folder in folders:
            folder.mkdir()
        self.modrail_home = self.home / "modrail"
        self.log = self.root / "log"
        self.log.touch()
        own = {"HOME": self.home, "MODRAIL_HOME": self.modrail_home, "TMPDIR": temporary, "PATH": install.PATH}
        self.environment = variables | {name: str(value) for name, value in own.items()}
        self._children = []

    def spawn(self, command, **options):
        offline.require()
        with self.log.open("a") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | options
            child = subprocess.Popen(command, cwd=self.project, env=self.environment, start_new_session=True, **options)
        self._children.append(child)
        return child

    def processes(self):
        """The arguments of each live process that has this scratch home, by its id. Some have left their parents."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_of_suite = (entry / "ns/net").samefile("/proc/self/ns/net")
                if is_of_suite and f"HOME={self.home}".encode() in (entry / "environ").read_bytes().split(b"\0"):
                    found[int(entry.name)] = (entry / "cmdline").read_text(errors="replace").split("\0")
        return found

    def residents(self):
        return [pid for pid, arguments in self.processes().items() if arguments[1:2] == ["resident"]]

    @staticmethod
    def children_of(pid):
        found = []
        for file in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if f"\nPPid:\t{pid}\n" in file.read_text():
                    found.append(int(file.parent.name))
        return found

    def close(self):
        def has_ended_all():
            left = self.processes()
            for pid in left:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not left

        # A resident process that is asked to end removes its socket.
        for pid in self.residents():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
                os.kill(pid, signal.SIGCONT)
        with suppress(AssertionError):
            wait_until(lambda: not self.residents(), "the resident processes to end", limit=5)
        for child in self._children:
            with suppress(ProcessLookupError):
                if child.poll() is None:
                    os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        wait_until(has_ended_all, "the test's processes to end")
        shutil.rmtree(self.root, ignore_errors=True)
