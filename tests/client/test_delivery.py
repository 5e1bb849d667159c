"""The shipper against a server, or a proxy, that does not simply say yes."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing

from rollbook.service.record.upload import MAX_LINE_BYTES, MAX_UPLOAD_LINES, omitted_line
from rollbook.service.record.views import BUSY
from support.capture import Agent, noise
from support.transcripts import Transcript
from support.waiting import eventually


def pretend_sent(host, transcript, lines):
    """What a host believes after its server was restored from an older backup."""
    size = sum(len(line) + 1 for line in transcript.lines[:lines])
    with closing(sqlite3.connect(host.rollbook_home / "spool" / "state.db")) as database, database:
        database.execute("UPDATE deliveries SET line = ?, start = ?, sent = ?", (lines, size, size))


def test_only_new_lines_are_sent(gateway, agent, record):
    transcript = Transcript().prompt("hello")
    for number in range(3):
        agent.turn(transcript.reply(f"reply {number}"))
        record.holds(transcript)
    agent.host.run("sync")
    assert b"".join(upload.content for upload in gateway.uploads) == transcript.data


def test_a_server_that_lacks_earlier_lines_gets_them_from_the_file(host, record):
    transcript = Transcript().prompt("one")
    transcript.write(host.claude_dir)
    host.run("backfill")
    transcript.reply("two").prompt("three").reply("four").write(host.claude_dir)
    pretend_sent(host, transcript, 3)
    host.run("backfill")
    assert record.streams(transcript) == [transcript.data]


def test_lines_that_neither_side_has_become_a_gap_and_the_rest_arrives(node, proxy, agent, record):
    transcript = Transcript().prompt("one")
    agent.write(transcript)
    agent.host.run("sync")
    pretend_sent(agent.host, transcript.reply("two"), 2)
    proxy.refuse()
    path = agent.turn(transcript.prompt("three"))
    eventually(lambda: agent.spooled)
    path.unlink()
    proxy.forward()
    agent.host.run("sync")
    assert record.detail(transcript)["counts"]["missing_lines"] == 1
    assert record.raw(transcript, line=2).rstrip() == transcript.lines[2]


def test_a_host_that_lost_its_state_adopts_what_matches_and_replaces_what_does_not(host, record):
    grown, changed = Transcript().prompt("hello"), Transcript().prompt("hello")
    grown.write(host.claude_dir)
    path = changed.write(host.claude_dir)
    host.run("backfill")
    shutil.rmtree(host.rollbook_home / "spool")
    grown.reply("hi").write(host.claude_dir)
    path.write_bytes(other := changed.data.replace(b"hello", b"other"))
    assert host.json("backfill")["new_lines"] == 2
    assert record.streams(grown) == [grown.data]
    assert record.streams(changed) == [changed.data, other]


def test_a_refused_session_or_file_holds_up_no_other_and_is_kept(gateway, host, record):
    refused = Transcript("rb_" + "0123456789abcdef" * 4).prompt("its id looks like a secret")
    partly, fine = Transcript().prompt("hello"), Transcript().prompt("hello")
    bad, good = partly.subagent("a1").prompt("brief"), partly.subagent("a2").prompt("brief")
    for transcript in (refused, partly, bad, good, fine):
        transcript.write(host.claude_dir)
    gateway.intercept = lambda upload: (400, {}) if (bad.session_id, bad.file) in upload.parts else None

    done = host.run("backfill", check=False)
    assert done.returncode == 1
    assert b"looks like a secret" in done.stderr
    assert bad.file in done.stderr.decode()
    assert [record.raw(one) for one in (partly, good, fine)] == [partly.data, good.data, fine.data]
    assert bad.file in host.text("hook", "status")

    gateway.intercept = lambda upload: None
    refused.path(host.claude_dir).unlink()
    host.run("backfill")
    assert record.raw(bad) == bad.data
    assert bad.file not in host.text("hook", "status")


def test_batches_shrink_to_fit_a_proxy_and_a_line_that_cannot_is_named(gateway, host, record):
    many, huge = Transcript(), Transcript().prompt(noise(300_000))
    for seed in range(30):
        many.prompt(noise(20_000, seed))
    many.write(host.claude_dir)
    huge.write(host.claude_dir)
    gateway.intercept = lambda upload: (413, {}) if upload.size > 100_000 else None
    done = host.run("backfill", check=False)
    assert record.raw(many) == many.data
    assert done.returncode == 1
    assert huge.session_id in done.stderr.decode()
    assert b"413" in done.stderr


def test_batches_shrink_to_fit_a_proxy_that_hangs_up_instead(proxy, host, record):
    huge, many = Transcript().prompt(noise(600_000)), Transcript()
    for seed in range(30):
        many.prompt(noise(20_000, seed))
    huge.write(host.claude_dir)
    many.write(host.claude_dir)
    proxy.cut(after=200_000)
    assert huge.session_id in host.run("backfill", check=False).stderr.decode()
    assert record.raw(many) == many.data


def test_the_shipper_waits_as_long_as_the_server_asks(gateway, agent, record):
    gateway.intercept = lambda upload: (429, {"Retry-After": "2"}) if len(gateway.uploads) == 1 else None
    transcript = Transcript().prompt("hello")
    agent.turn(transcript)
    record.holds(transcript)
    assert gateway.uploads[1].at - gateway.uploads[0].at >= 2


def test_a_backfill_outwaits_a_busy_server_however_long_it_asks(gateway, host, record):
    busy = 503, {"Retry-After": "21"}, json.dumps({"type": BUSY, "detail": "Busy."}).encode()
    gateway.intercept = lambda upload: busy if len(gateway.uploads) == 1 else None
    transcript = Transcript().prompt("hello")
    transcript.write(host.claude_dir)
    host.run("backfill")
    assert record.raw(transcript) == transcript.data


def test_live_lines_pass_a_backfill_that_is_stuck(gateway, host, record):
    old, live = Transcript().prompt("history"), Transcript().prompt("hello")
    old.write(host.claude_dir)
    agent, released = Agent(host), threading.Event()
    gateway.intercept = lambda upload: (old.session_id, "main") in upload.parts and released.wait(30) and None
    backfill = threading.Thread(target=host.run, args=["backfill"])
    backfill.start()
    try:
        eventually(lambda: gateway.uploads)
        agent.turn(live)
        record.holds(live, timeout=15)
    finally:
        released.set()
        backfill.join()
    assert record.raw(old) == old.data


def test_a_30_mb_line_arrives_and_a_longer_than_allowed_one_leaves_a_marker(host, record):
    transcript = Transcript().tool("Read", {}, "some words " * (30_000_000 // 11))
    path = transcript.write(host.claude_dir)
    after = Transcript(transcript.session_id).prompt("and on it goes").data
    with path.open("ab") as file:
        file.truncate(len(transcript.data) + MAX_LINE_BYTES + 1)
        file.write(b"\n" + after)
    done = host.run("backfill")
    assert record.raw(transcript) == transcript.data + omitted_line(MAX_LINE_BYTES + 1) + b"\n" + after
    assert b"line 3 of main" in done.stderr
    assert "line 3 of main" in host.json("hook", "status")["warnings"][0]


def test_a_file_of_more_lines_than_an_upload_may_hold_arrives(gateway, host, record):
    transcript = Transcript().prompt("hello")
    transcript.write(host.claude_dir)
    output = transcript.folder(host.claude_dir) / "tool-results" / "yes.txt"
    output.parent.mkdir(parents=True)
    output.write_bytes(b"y\n" * (MAX_UPLOAD_LINES + 1))
    host.run("backfill")
    assert record.raw(transcript, file="tool-results/yes.txt") == output.read_bytes()
    assert len(gateway.uploads) == 2


def test_a_revoked_token_shows_in_status_and_loses_nothing(node, agent, record):
    admin, host = node.client(node.admin_token), agent.host
    issued = admin.post("/api/v1/admin/tokens", json={"user": host.member.name, "host": "laptop"}).json()
    host.login(node.url, issued["token"])
    admin.delete(f"/api/v1/admin/tokens/{issued['id']}")
    transcript = Transcript().prompt("hello")
    path = agent.turn(transcript)

    assert host.run("sync", check=False).returncode == 1
    status = agent.status()
    assert "revoked" in status["last_error"]
    assert status["backlog"] == {"sessions": 1, "bytes": len(transcript.data), "events": 1}
    assert issued["token"] not in str(status)

    path.unlink()
    host.run("login", node.url, "--with-token", input=host.member.token)
    record.holds(transcript)
    eventually(lambda: agent.status()["last_error"] is None)
