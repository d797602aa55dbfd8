"""The server's process: how it is found, and how it ends."""

import os
import select
import signal
import subprocess
import sys

import pytest
from support import PASS, PATIENCE

import modrail
from modrail import ModrailError, Mods, ServerEnded


def test_a_server_that_dies_during_a_run_withholds_the_result(shop):
    mods = shop.mods(PASS)
    with pytest.raises(ServerEnded, match="status -9"):
        mods.call("echo", {}, lambda _: os.kill(mods.process_id, signal.SIGKILL))
    with pytest.raises(ServerEnded, match="no more tools are run"):
        mods.call("echo", {}, lambda _: pytest.fail("the tool has run"))


def test_closing_ends_the_session_and_the_process(shop):
    with shop.mods("on('session.end', ($, e, next) => ($.ui.log('bye'), next(e)));") as mods:
        process = mods.process_id
    assert shop.logs == ["bye"]
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)
    with pytest.raises(ServerEnded, match="closed"):
        mods.tools()


def test_a_forgotten_client_ends_its_server(shop):
    mods = Mods([shop.mod(PASS)])
    mods.start()
    process = mods.process_id
    del mods
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_nothing_outlives_its_parent_even_if_a_fork_does(shop, ending):
    program = f"""if True:
        import os, sys, modrail
        mods = modrail.Mods([{shop.mod(PASS)!r}])
        mods.start()
        if os.fork() == 0:
            os.close(2)
            try:
                mods.tools()
            except modrail.ServerEnded as error:
                print(error, flush=True)
            sys.stdin.read()
            os._exit(0)
        {ending}"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-W", "ignore", "-c", program], **pipes) as parent:
        assert b"before a fork" in parent.stdout.readline()
        # The server inherits this pipe, which therefore closes only when it has exited.
        assert select.select([parent.stderr], [], [], PATIENCE)[0]
        assert parent.stderr.read() == b""


@pytest.mark.parametrize(("binary", "fault"), [("absent", "could not be started"), ("false", "status 1"), ("echo", "be read")])
def test_a_wrong_binary_is_a_clear_error(binary, fault):
    with pytest.raises(ModrailError, match=fault):
        Mods([], binary=binary).start()


def test_the_binary_is_the_command_of_this_environment():
    assert modrail.find_binary().samefile(os.path.join(sys.prefix, "bin", "modrail"))


@pytest.mark.parametrize("scheme", ["--target", "--prefix"])
def test_the_binary_is_found_in_other_installations_with_no_dependencies(tmp_path, scheme):
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--ignore-installed"]
    subprocess.run([*install, scheme, tmp_path, os.environ["MODRAIL_WHEEL"]], check=True)
    [marker] = tmp_path.rglob("modrail/py.typed")
    program = [sys.executable, "-S", "-c", "import modrail; print(modrail.find_binary(), end='')"]
    assert subprocess.check_output(program, cwd=marker.parent.parent, text=True) == str(tmp_path.resolve() / "bin" / "modrail")
