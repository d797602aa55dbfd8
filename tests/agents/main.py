"""Tests `modrail attach` in real coding agents, against a scripted model, in a network namespace that has only loopback.

$MODRAIL names the binary. The agents are installed from npm into target/agents, unless $MODRAIL_AGENTS names a folder
that has their commands in bin/, and Node in node/bin/.
"""

import argparse
import os
import sys
import unittest
from pathlib import Path

import install
import offline
from agents import AGENTS

DEFAULT = ["codex", "pi"]


def cases_in(suite):
    for item in suite:
        yield from cases_in(item) if isinstance(item, unittest.TestSuite) else [item]


def suite_for(agent, patterns):
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{pattern}*" for pattern in patterns] or None
    found = list(cases_in(loader.discover(str(Path(__file__).parent))))
    if loader.errors:
        sys.exit("\n".join(loader.errors))
    return unittest.TestSuite(case for case in found if case.bind(agent))


def main():
    parser = argparse.ArgumentParser(prog="tests/agents/run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="AGENT", help=f"one of {', '.join(AGENTS)} (default: {' '.join(DEFAULT)})")
    parser.add_argument("-k", action="append", default=[], metavar="TEXT", help="run only the tests with this in their name")
    args = parser.parse_args()
    names = args.names or DEFAULT
    if unknown := set(names) - set(AGENTS):
        parser.error(f"there is no agent {', '.join(sorted(unknown))}")
    if not Path(os.environ.get("MODRAIL", "")).is_file():
        parser.error("$MODRAIL must name the modrail binary")
    agents = [agent for label, agent in AGENTS.items() if label in names or agent.name in names]

    install.provide(agents)
    offline.enter()
    # Ctrl-C lets the running test end its processes.
    unittest.installHandler()
    results = {}
    for agent in agents:
        results[agent.label] = unittest.TextTestRunner(verbosity=2).run(suite_for(agent, args.k))
        if results[agent.label].shouldStop:
            return 130
    for label, result in results.items():
        print(f"{label}: {result.testsRun} tests, {len(result.failures) + len(result.errors)} failures")
    has_run = any(result.testsRun for result in results.values())
    return 0 if has_run and all(result.wasSuccessful() for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
