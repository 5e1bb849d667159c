"""Every person runs `rollbook backfill`, two at a time."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.scale import yardstick
from benchmarks.scale.pages import queries_of
from benchmarks.scale.processes import megabytes
from support.uploads import read


def send_all(host):
    sent = host.json("backfill", timeout=None)
    assert sent["sent_bytes"] >= sent["bytes"] * 0.99, "An earlier run sent this. Use another --keep."
    return sent


def run(rig, history, report):
    size = history.size / 1e6
    hosts = [rig.host(person, history) for person in history.people]
    meter = rig.meter()
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(send_all, hosts))
    acknowledged = size / meter.seconds
    report.note(meter)
    rig.settle()
    searchable = size / meter.seconds
    report.note(
        "CPU-seconds for each GB: "
        + ", ".join(f"{name} {used / size * 1000:.0f}" for name, used in meter.used.items())
    )
    report.figure("Masked and acknowledged", acknowledged, "MB/s")
    report.figure("Searchable", searchable, "MB/s")
    report.figure("The API's peak memory", megabytes(rig.node.pid), "MB")
    client = rig.client(history.people[0])
    report.figure(
        "Sessions that are not listed", history.sessions - read(client, "stats")["sessions"], most=0
    )
    return acknowledged, searchable


def compare(rig, history, report, rates):
    sessions = read(rig.client(history.people[0]), "sessions", limit=1000)["sessions"]
    theirs = yardstick.measure(history, rig.directory / "agentsview", queries_of(sessions))
    report.figure("agentsview: sync", theirs.rate, "MB/s")
    report.figure("agentsview: disk for each transcript byte", theirs.disk)
    report.figure("agentsview: list, p95", theirs.list_ms, "ms")
    report.figure("agentsview: search, p95", theirs.search_ms, "ms")
    if rates:
        report.figure("Acknowledged, as a share of its rate", rates[0] / theirs.rate, least=0.8)
        report.figure("Searchable, as a share of its rate", rates[1] / theirs.rate, least=0.6)
