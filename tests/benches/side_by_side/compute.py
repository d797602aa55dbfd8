#!/usr/bin/env python3
"""Times the jobs in jobs.js on modrail and on Claude Code, which must give the same answers."""

import argparse
import os
import re
import shutil
import statistics
import tempfile
from pathlib import Path

import workloads
from run import Run, prepare

ROUNDS = 40
REPEATS = 5


def answer(run: Run, arguments: str) -> tuple[str, float]:
    text, took = run.send(f"/job {arguments}")
    found = re.search(r"<(.*)>", text)
    if not found:
        raise RuntimeError(f"{arguments}: {text}")
    return found[1], took


def microseconds(runs: list[Run], job: str) -> list[float]:
    """What one round takes on each host, less the time of a command that does nothing."""
    busy, idle = ([[answer(run, f"{job} {rounds}") for run in runs] for _ in range(REPEATS)] for rounds in (ROUNDS, 0))
    if len({result for repeat in busy for result, _ in repeat}) > 1:
        raise RuntimeError(f"{job}: the hosts disagree")
    return [
        (min(repeat[host][1] for repeat in busy) - min(repeat[host][1] for repeat in idle)) / ROUNDS * 1e6
        for host in range(len(runs))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modrail", default="target/release/modrail", help="its program")
    parser.add_argument("--claude", required=True, help="Claude Code's program")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        mod = workloads.write_mod(scratch, "jobs", {"register.js": Path(__file__).with_name("jobs.js").read_text()})
        programs = {"modrail": args.modrail, "claude": args.claude}
        ours, peer = (prepare(name, os.path.abspath(shutil.which(path) or path), [mod], scratch) for name, path in programs.items())
        leads = []
        with Run(ours) as own_run, Run(peer) as peer_run:
            for job in answer(own_run, "list 0")[0].split(","):
                own, other = microseconds([own_run, peer_run], job)
                leads.append(other / own)
                print(f"| {job} | {own:,.0f} | {other:,.0f} | {other / own:.2f} |", flush=True)
        print(f"| Geometric mean | | | {statistics.geometric_mean(leads):.2f} |")


if __name__ == "__main__":
    main()
