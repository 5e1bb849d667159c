"""How long one reader waits, on a node that does nothing else."""

import statistics
import time

from benchmarks.scale.pages import Pages
from benchmarks.scale.processes import megabytes
from benchmarks.scale.report import p95

# The target in ms, how many requests are timed, and whether the size of the archive should not matter.
_MEASURES = {
    "list": (50, 400, True),
    "list_page": (50, 400, True),
    "session_page": (50, 400, True),
    "channel_tail": (50, 400, True),
    "search": (100, 200, False),
    "analytics": (300, 40, False),
}


def run(rig, history, report, smaller=None):
    """Returns each p95. `smaller` is what it returned for a smaller history."""
    rig.node.stop()
    rig.node.start()
    client, figures = rig.client(history.people[0]), {}
    report.figure("The first list after a start", _milliseconds(client, "/api/v1/sessions", {}), "ms")
    pages = Pages(client)
    report.figure("The first analytics page", _milliseconds(client, *pages.analytics()), "ms")
    for name, (target, count, is_flat) in _MEASURES.items():
        times = [_milliseconds(client, *getattr(pages, name)()) for _ in range(count)]
        figures[name], label = p95(times), name.replace("_", " ").capitalize()
        report.figure(
            f"{label}, p95 (median {statistics.median(times):.0f})", figures[name], "ms", most=target
        )
        if smaller and is_flat:
            report.figure(f"{label}, against the smallest history", figures[name] / smaller[name], most=1.5)
    host, times = rig.host(history.people[0]), []
    for _ in range(21):
        began = time.perf_counter()
        host.run("sessions")
        times.append((time.perf_counter() - began) * 1000)
    report.figure("`rollbook sessions`, median", statistics.median(times), "ms", most=300)
    report.figure("The API's memory", megabytes(rig.node.pid, "VmRSS"), "MB")
    return figures


def _milliseconds(client, path, query):
    return client.get(path, params=query).raise_for_status().elapsed.total_seconds() * 1000
