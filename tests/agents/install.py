"""The pinned agents, and the Node that they run on, from npm."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
GIVEN = os.environ.get("MODRAIL_AGENTS")
PREFIX = Path(GIVEN or CHECKOUT / "target/agents").resolve()
PATH = os.pathsep.join([str(PREFIX / "bin"), str(PREFIX / "node/bin"), "/usr/local/bin", "/usr/bin", "/bin"])
NODE_VERSION = "26.15.1"


def fetch(package, command, link):
    """Installs a package in a folder of its own, unless it is there, and links its command."""
    folder = PREFIX / command
    stamp = folder / "installed"
    if stamp.exists() and stamp.read_text() == package:
        return
    print(f"Installing {package}", file=sys.stderr)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    path = os.pathsep.join([str(PREFIX / "node/bin"), os.environ["PATH"]])
    npm = ["npm", "install", "--loglevel=error", "--no-audit", "--no-fund", "--prefix", str(folder), package]
    subprocess.run(npm, env={**os.environ, "PATH": path}, check=True)
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(os.path.relpath(folder / "node_modules/.bin" / command, link.parent))
    stamp.write_text(package)


def provide(agents):
    if not GIVEN:
        processor = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
        fetch(f"node-linux-{processor}@{NODE_VERSION}", "node", PREFIX / "node/bin/node")
        for agent in agents:
            fetch(agent.package, agent.name, PREFIX / "bin" / agent.name)
    for command in ["node/bin/node", *(f"bin/{agent.name}" for agent in agents)]:
        if not (PREFIX / command).exists():
            sys.exit(f"{PREFIX / command} is missing")
