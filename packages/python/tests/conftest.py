import asyncio
import inspect
import os

import pytest
from support import PATIENCE, Workshop

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
os.environ["LANGSMITH_TRACING"] = "false"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("MODRAIL_HOME", str(tmp_path / "home"))
    workshop = Workshop(tmp_path)
    yield workshop
    workshop.close()


def pytest_pyfunc_call(pyfuncitem):
    """Runs an async test in a loop of its own."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters}
    asyncio.run(asyncio.wait_for(pyfuncitem.obj(**arguments), 2 * PATIENCE))
    return True
