"""What a node takes of the disk, of memory, and of a core when nothing happens."""

import os
import random
import time
from base64 import b64encode
from collections import Counter
from datetime import UTC, datetime, timedelta

from benchmarks.scale.processes import disk_bytes, megabytes
from benchmarks.scale.rig import TEAM
from benchmarks.scale.sessions import Session
from support.capture import Agent
from support.overload import HEADROOM_MB, cap_memory, excesses, flood
from support.transcripts import Transcript
from support.uploads import post, record
from support.waiting import eventually

_IDLE_SECONDS = 60


def disk(rig, history, report):
    report.note("Before the search index is compacted:")
    tell_disk(report, compacted(rig, index=False), history.size)
    began = time.perf_counter()
    taken = compacted(rig)
    report.note(f"After that, which took {time.perf_counter() - began:.0f} s:")
    tell_disk(report, taken, history.size, most=1.2)


def compacted(rig, *, index=True):
    """The bytes that each store takes, after CouchDB's compaction and that of `rollbook up --compact`."""
    rig.settle()
    inspector = rig.node.inspector
    for name in (f"team_{TEAM}", f"catalog_{TEAM}"):
        inspector.couchdb.post(f"{inspector.path(name)}/_compact", json={}).raise_for_status()

    def is_quiet():
        time.sleep(2)
        return not any(
            "compaction" in task["type"] for task in inspector.couchdb.get("/_active_tasks").json()
        )

    eventually(is_quiet, timeout=3600)
    if index:
        rig.node.stop()
        rig.stores.meilisearch.compact()
        rig.node.start()
    return Counter({store.name: disk_bytes(store.directory) for store in rig.stores})


def tell_disk(report, taken, size, most=None):
    report.figure("Disk for each transcript byte", taken.total() / size, most=most)
    report.note(", ".join(f"{store} {used / size:.2f}" for store, used in taken.items()))


def idle(rig, report):
    time.sleep(10)
    meter = rig.meter()
    time.sleep(_IDLE_SECONDS)
    shares = {name: used / meter.seconds * 100 for name, used in meter.used.items() if name in rig.servers}
    report.figure("The node, of a core", sum(shares.values()), "%", most=3)
    report.note(", ".join(f"{name} {share:.1f}%" for name, share in shares.items()))
    report.note(
        "Resident: "
        + ", ".join(f"{name} {megabytes(each.pid, 'VmRSS'):.0f} MB" for name, each in rig.servers.items())
    )


def memory(rig, report):
    """Through the hook and the shipper, and read back. The API starts afresh for each."""
    host = rig.host("dev000")
    agent, client = Agent(host), rig.client("dev000")
    long_line = Transcript().tool("Read", {}, b64encode(os.urandom(22_500_000)).decode())
    for name, transcript, most in (
        ("1 GB transcript", _gigabyte(agent), 400),
        ("30 MB line", long_line, 600),
    ):
        rig.node.stop()
        rig.node.start()
        path = agent.write(transcript)
        shipper = _ship(agent, transcript, client, path.stat().st_size)
        rig.settle()
        with client.stream("GET", f"/api/v1/sessions/{transcript.session_id}/raw") as response:
            assert sum(map(len, response.iter_bytes())) == path.stat().st_size
        client.get(f"/sessions/{transcript.session_id}", params={"at": "end"}).raise_for_status()
        path.unlink()
        report.figure(f"The API's peak with a {name}", megabytes(rig.node.pid), "MB", most=most)
        report.figure(f"The shipper's peak with a {name}", shipper, "MB", most=100)
        began = time.perf_counter()
        agent.fire(transcript, "SessionEnd")
        eventually(lambda: not agent.shipper, timeout=600)
        report.figure("From the session's end until no process is left", time.perf_counter() - began, "s")


def _gigabyte(agent):
    """The real mix, written a piece at a time."""
    dice, whole = random.Random(3), Transcript(start=datetime.now(UTC) - timedelta(days=200))
    with agent.write(whole).open("ab") as file:
        while file.tell() < 10**9:
            piece = Session(dice, "dev000", "shop", "main", whole.now, whole.session_id, leaks=False)
            file.write(piece.grow_to(10**7).main.data)
            whole.now = piece.main.now
    return whole


def _ship(agent, transcript, client, size):
    """Returns the shipper's peak memory."""
    agent.fire(transcript, "Stop", env={"CLAUDE_PID": str(os.getpid())})

    def is_whole():
        time.sleep(1)
        answer = client.get(f"/api/v1/sessions/{transcript.session_id}")
        return answer.is_success and answer.json()["counts"]["bytes"] >= size

    eventually(is_whole, timeout=3600)
    return megabytes(agent.shipper)


def overload(rig, report):
    rig.node.stop()
    rig.node.start()
    client = rig.client("dev000")
    record(client, Transcript().prompt("Warm up."))
    cap_memory(rig.node)
    report.note(f"The API may take {HEADROOM_MB} MB more than it has.")
    for name, (content, status) in excesses().items():
        answer = post(client, content)
        assert answer.status_code == status, answer.text
        report.figure(f"{status} for {name}", answer.elapsed.total_seconds() * 1000, "ms", most=1000)
    answers = flood(rig.node, rig.token("dev000"))
    report.note(f"20 bodies of 60 MiB at once: {dict(Counter(answer.status_code for answer in answers))}")
    assert {answer.status_code for answer in answers} <= {400, 503}
    assert all("Retry-After" in answer.headers for answer in answers if answer.status_code == 503)
    report.figure("The slowest of those answers", max(each.elapsed.total_seconds() for each in answers), "s")
    report.figure("The API's peak memory", megabytes(rig.node.pid), "MB")
