"""Two linked nodes, each with its own stores. Run: python -m pytest tests/benchmarks/replication.py -s"""

import os
import random
import statistics
import time
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.capture import copy_corpus, say, seconds_until
from support.host import Host
from support.mesh import Mesh
from support.stores import running_stores
from support.transcripts import Transcript
from support.uploads import read, send, settle
from support.waiting import eventually

LINES = 20
CATCH_UP_BYTES = 200e6
IDLE_SECONDS = 10


class Pair:
    def __init__(self, mesh, directory):
        self.mesh = mesh
        self.sites = self.inviter, self.joiner = [
            mesh.site(name, mesh.enter_context(running_stores(directory / f"{name}-stores")))
            for name in ("inviter", "joiner")
        ]
        self.member = self.inviter.new_member()
        self.clients = {site: site.client(self.member.token) for site in self.sites}
        self.directions = [self.sites, self.sites[::-1]]
        self.unlinked_cpu = idle_cpu(self.sites)
        self.link = mesh.link(*self.sites)
        eventually(lambda: self.get(self.joiner, "sessions").is_success)
        self.link.until("in-sync")

    def get(self, site, path):
        return self.clients[site].get(f"/api/v1/{path}")

    def write(self, site, transcript):
        first = len(transcript.lines)
        line = transcript.prompt(f"line {first}").lines[-1] + b"\n"
        assert send(self.clients[site], transcript.session_id, line, first_line=first)["new_lines"] == 1
        return transcript

    def lists(self, site, transcript):
        answer = self.get(site, f"sessions/{transcript.session_id}/entries")
        return answer.is_success and len(answer.json()["entries"]) == len(transcript.lines)

    def holds(self, site, transcript):
        return self.get(site, f"sessions/{transcript.session_id}/raw").content == transcript.data


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pair")
    with Mesh(None, directory) as mesh:
        yield Pair(mesh, directory)


def idle_cpu(sites):
    """Percent of one core, by site and program."""
    servers = {
        f"{site.label} {server.name}": server for site in sites for server in (site, site.stores.couchdb)
    }

    def used(server):
        fields = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    time.sleep(3)
    before = {name: used(server) for name, server in servers.items()}
    time.sleep(IDLE_SECONDS)
    return {name: 100 * (used(server) - before[name]) / IDLE_SECONDS for name, server in servers.items()}


def test_idle_cpu(pair):
    for name, percent in idle_cpu(pair.sites).items():
        say(f"idle, {name}: {percent:.1f}% of a core, {pair.unlinked_cpu[name]:.1f}% before the link")
    assert pair.link.state() == "in-sync"


def test_from_acknowledged_to_readable_on_the_other_node(pair):
    worst = 0
    for source, target in pair.directions:
        listed, raw = [], []
        for number in range(LINES):
            if number % 5 == 0:
                transcript = Transcript()
            time.sleep(random.uniform(0, 0.3))
            pair.write(source, transcript)
            began = time.perf_counter()
            listed.append(seconds_until(began, lambda t=transcript, site=target: pair.lists(site, t)))
            raw.append(seconds_until(began, lambda t=transcript, site=target: pair.holds(site, t)))
        for name, times in (("listed", listed), ("raw", raw)):
            median, p95 = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]
            say(f"{source.label} to {target.label}, {name}: median {median:.2f} s, p95 {p95:.2f} s")
            worst = max(worst, p95)
    assert worst <= 1


@pytest.mark.parametrize(("outage", "seconds"), [("killed", 0), ("silent", 125)])
def test_noticing_an_outage_and_healing_after_it(pair, outage, seconds):
    link = pair.link
    link.until("in-sync")
    began = time.perf_counter()
    # The link is idle. A silent peer is the slower to notice, and is noticed on both sides.
    pair.inviter.kill() if outage == "killed" else link.wire.hang()
    watching, noticed = [site for site in pair.sites if site.pid], {}
    while len(noticed) < len(watching) and time.perf_counter() - began < 60:
        time.sleep(0.2)
        for site in watching:
            if site not in noticed and link.state(site) == "unreachable":
                noticed[site] = time.perf_counter() - began
                say(f"a {outage} peer is reported by the {site.label} after {noticed[site]:.1f} s")
    waiting = [(target, pair.write(source, Transcript())) for source, target in pair.directions if source.pid]
    time.sleep(max(0, seconds - (time.perf_counter() - began)))
    pair.inviter.start() if outage == "killed" else link.wire.forward()
    returned = time.perf_counter()
    healed = seconds_until(returned, lambda: all(pair.holds(*one) for one in waiting))
    say(f"after {returned - began:.0f} s with a {outage} peer, the link heals in {healed:.1f} s")
    assert len(noticed) == len(watching)
    assert max(healed, *noticed.values()) <= 15


def test_a_new_node_catches_up(pair, tmp_path):
    """The joiner leaves, and comes back with none of a team's history."""
    source, target = pair.sites
    target.call("DELETE", f"peers/{pair.link.id}")
    team, size = source.new_team(), 0
    while size < CATCH_UP_BYTES:
        member = source.new_member(team)
        with closing(Host(tmp_path / member.name)) as host:
            host.login(source.url, member.token)
            size += copy_corpus(host)
            host.run("backfill")
    there, here = (site.client(member.token) for site in pair.sites)
    eventually(lambda: settle(there) or True, timeout=200)
    documents = source.inspector.history(team)
    blobs = sum(document["type"] == "chunk" for document in documents)

    def count(database):
        return target.inspector.couchdb.get(target.inspector.path(database)).json().get("doc_count")

    def progress():
        return here.get("/api/v1/progress", params={"wait": 0}).json()

    # Straight to the peer: the test's proxy would be the slowest part.
    code = source.call("POST", "invites", url=source.url)["code"]
    began = time.perf_counter()
    target.call("POST", "peers", code=code)
    stages = {
        "documents": lambda: (count(f"team_{team}") or 0) >= len(documents),
        "blobs": lambda: not count(f"wants_{team}") and len(target.inspector.blob_keys(team)) >= blobs,
        "listed": lambda: progress().get("listed"),
        "searchable": lambda: progress().get("searchable"),
    }
    rates = {}
    for name, reached in stages.items():
        while not reached():
            time.sleep(0.2)
        seconds = time.perf_counter() - began
        rates[name] = size / 1e6 / seconds
        say(f"{size / 1e6:.0f} MB, {len(documents)} docs, {name}: {seconds:.1f} s, {rates[name]:.1f} MB/s")
    assert read(here, "stats") == read(there, "stats")
    assert rates["blobs"] >= 20
