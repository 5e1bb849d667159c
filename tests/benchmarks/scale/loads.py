"""The live load: alone, beside a backfill, and with a linked peer."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.scale import backfill, footprint
from benchmarks.scale.history import History, sessions_in
from benchmarks.scale.live import Load
from benchmarks.scale.rig import Rig
from support.waiting import eventually


def alone(rig, history, report, minutes):
    before = footprint.compacted(rig)
    load, meter = Load(rig, history), rig.meter()
    load.run(lambda: meter.seconds > minutes * 60)
    report.note(meter)
    load.tell(report, acknowledged=250, searchable=5)
    report.figure("Sessions that lost a byte", load.lost(rig.node), most=0)
    footprint.tell_disk(report, footprint.compacted(rig) - before, load.size)


def beside_a_backfill(rig, history, report, minutes, source):
    backlog = History(rig.directory.with_name("backlog"), sessions_in(10**9, source), seed="backlog")
    host = rig.host("newcomer", backlog.make(source, only_for="newcomer"))
    load, meter = Load(rig, history), rig.meter()
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(lambda: backfill.send_all(host) and meter.seconds)
        load.run(lambda: sending.done() or meter.seconds > minutes * 60)
        report.note(meter)
    report.figure(
        f"The backfill of {backlog.size / 1e9:.1f} GB", backlog.size / 1e6 / sending.result(), "MB/s"
    )
    load.tell(report, acknowledged=1000)
    report.figure("Sessions that lost a byte", load.lost(rig.node), most=0)
    rig.settle()


def with_a_peer(rig, history, report, minutes):
    with Rig(rig.directory.with_name("peer")) as peer:
        began = time.perf_counter()
        code = rig.node.call("POST", "invites", url=rig.node.url)["code"]
        link = peer.node.call("POST", "peers", code=code)["id"]
        _until_in_step(peer, link)
        report.figure("The peer has copied and indexed everything after", time.perf_counter() - began, "s")
        load, meter, peers_meter = Load(rig, history), rig.meter(), peer.meter()
        load.run(lambda: meter.seconds > minutes * 60)
        report.note(meter)
        report.note(f"The peer. {peers_meter}")
        load.tell(report)
        began = time.perf_counter()
        _until_in_step(peer, link)
        report.figure("The peer is in step again after", time.perf_counter() - began, "s")
        report.figure(
            "Sessions that lost a byte, on either node", load.lost(rig.node) + load.lost(peer.node), most=0
        )
        peer.node.call("DELETE", f"peers/{link}")


def _until_in_step(peer, link):
    eventually(lambda: peer.node.peers()[link]["state"] == "in-sync", timeout=7200)
    peer.settle()
