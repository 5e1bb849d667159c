"""Measures a node that holds a large team's history. It exits with 1 if a target is missed."""

import argparse
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.scale import backfill, footprint, loads, reading
from benchmarks.scale.history import History
from benchmarks.scale.report import Report
from benchmarks.scale.rig import Rig
from support.environment import isolated

PARTS = ("backfill", "agentsview", "disk", "reading", "idle", "live", "peer", "mixed", "memory", "overload")
_AT_EVERY_SIZE = ("idle", "live")


def arguments():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    add = parser.add_argument
    add("--sessions", type=int, nargs="+", default=[1000, 10_000], metavar="N", help="the histories' sizes")
    add("--from", dest="source", type=Path, metavar="PROJECTS", help="multiply these Claude Code transcripts")
    add("--minutes", type=float, default=10, help="how long each live load lasts")
    add("--only", nargs="+", choices=PARTS, default=PARTS, metavar="PART", help=", ".join(PARTS))
    add("--keep", type=Path, metavar="DIR", help="work here, going on from what an earlier run left")
    return parser.parse_args()


def main():
    asked, report = arguments(), Report()
    with ExitStack() as stack:
        directory = (asked.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).absolute()
        environment = isolated(directory)
        os.environ.clear()
        os.environ.update(environment)
        smallest = None
        for size in sorted(asked.sessions):
            place = directory / (f"{size}-copied" if asked.source else str(size))
            history = History(place / "history", size).make(asked.source)
            with Rig(place / "node") as rig:
                waits = measure_archive(rig, history, report, asked, smallest)
                smallest = smallest or waits
                measure_loads(rig, history, report, asked)
    print("\nMissed:", *report.missed or ["nothing"], sep="\n  ")
    return bool(report.missed)


def measure_archive(rig, history, report, asked, smallest):
    name, rates = f"{history.sessions:,} sessions", None
    print(f"\n== {name}, {history.size / 1e6:,.0f} MB, {len(history.people)} people, {os.cpu_count()} cores")
    if "backfill" in asked.only:
        report.heading(f"Backfill of {name}")
        rates = backfill.run(rig, history, report)
    if "agentsview" in asked.only:
        backfill.compare(rig, history, report, rates)
    if "disk" in asked.only:
        footprint.disk(rig, history, report)
    if "reading" in asked.only:
        report.heading(f"Reading {name}")
        return reading.run(rig, history, report, smallest)
    return None


def measure_loads(rig, history, report, asked):
    parts = {
        "idle": ("Idle", lambda: footprint.idle(rig, report)),
        "live": ("Live", lambda: loads.alone(rig, history, report, asked.minutes)),
        "peer": ("Live, with a linked peer", lambda: loads.with_a_peer(rig, history, report, asked.minutes)),
        "mixed": (
            "Live, beside a backfill",
            lambda: loads.beside_a_backfill(rig, history, report, asked.minutes, asked.source),
        ),
        "memory": ("Memory", lambda: footprint.memory(rig, report)),
        "overload": ("Past the limits", lambda: footprint.overload(rig, report)),
    }
    for name, (heading, measure) in parts.items():
        if name in asked.only and (name in _AT_EVERY_SIZE or history.sessions == min(asked.sessions)):
            report.heading(f"{heading}, at {history.sessions:,} sessions")
            measure()


if __name__ == "__main__":
    sys.exit(main())
