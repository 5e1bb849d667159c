from datetime import UTC, datetime, timedelta
from hashlib import sha256

from support.erasing import (
    backdate_arrival,
    backdate_settings,
    call,
    finished,
    forget,
    new_word,
    stores_holding,
)
from support.inspection import Inspector
from support.node import Node
from support.transcripts import Transcript
from support.uploads import read, record, send, session, settle, upload
from support.waiting import eventually


def listed(client):
    return {session["id"] for session in read(client, "sessions")["sessions"]}


def only_an_event(client, word, at=None, **setting):
    event = {"id": "e1", "action": "tool_use", "at": (at or datetime.now(UTC)).isoformat(), "tool": word}
    upload(client, session(id := Transcript().session_id, events=[event], setting=setting))
    settle(client)
    return id


def test_a_session_goes_with_its_files_and_stays_gone_and_its_forks_are_named(host, client, inspector):
    word, team = new_word(), host.member.team
    transcript = Transcript().prompt("begin").reply("shared with the fork")
    fork = transcript.fork().prompt("go on")
    transcript.prompt(word)
    for each in (transcript, fork, transcript.subagent().prompt(word)):
        each.write(host.claude_dir)
    host.run("backfill", "--wait")
    send(client, transcript.session_id, word.encode(), file="tool-results/a.txt")
    inspector.s3.put_object(
        Bucket=inspector.bucket,
        Key=next(
            key
            for key in inspector.blob_keys(team)
            if read(client, f"sessions/{transcript.session_id}")["key"] in key
        )
        + "-orphan",
        Body=b"",
    )

    assert host.run("forget", transcript.session_id, check=False).returncode == 1
    said = host.run("forget", transcript.session_id[:8], "--yes")

    assert fork.session_id in said.stderr.decode()
    assert listed(client) == {fork.session_id}
    finished(client)
    assert (stores_holding(inspector, team, word), len(inspector.blob_keys(team))) == ([], 1)
    transcript.reply(f"still running {word}").write(host.claude_dir)
    host.run("backfill", "--wait")
    assert (stores_holding(inspector, team, word), listed(client)) == ([], {fork.session_id})


def test_many_are_chosen_by_user_project_or_host(node, host, client, admin):
    colleague = node.new_member(host.member.team, host="tower")
    other = node.client(colleague.token)
    record(
        client, mine := Transcript(cwd="/work/shop").prompt("mine"), Transcript(cwd="/work/blog").prompt("b")
    )
    record(other, theirs := Transcript(cwd="/work/shop").prompt("theirs"))
    record(other, private := Transcript(cwd="/work/diary").prompt("personal"), visibility="private")

    assert host.run("forget", "--yes", check=False).returncode == 2
    assert host.run("forget", "--user", "", "--yes", check=False).returncode == 2
    assert b"Ask the owner" in host.run("forget", theirs.session_id, "--yes", check=False).stderr
    assert b"no such session" in host.run("forget", private.session_id, "--yes", check=False).stderr
    dry = admin.json("forget", "--host", "TOWER", "--dry-run")
    assert (len(dry["targets"]), [each["id"] for each in dry["sessions"]]) == (2, [theirs.session_id])
    assert len(listed(other)) == 4
    assert "erasure.preview" in admin.text("admin", "audit")

    assert host.json("forget", "--project", "blog", "--yes")["erasures"][0]["sessions"] == 1
    assert "diary" not in admin.text("forget", "--user", colleague.name, "--yes")

    assert listed(other) == {mine.session_id}


def test_a_session_with_events_but_no_lines_is_unlisted_and_erasable(host, client, inspector):
    word, team = new_word(), host.member.team
    id = only_an_event(client, word, root="/work/shop")
    assert (listed(client), len(call(client, "redactions/preview", text=word)["targets"])) == (set(), 1)
    for choice in ({"session": id}, {"user": host.member.name}, {"host": "laptop"}):
        assert len(call(client, "erasures/preview", **choice)["targets"]) == 1

    forget(client, project="shop")

    finished(client)
    assert stores_holding(inspector, team, word) == []


def test_a_name_that_two_projects_share_is_refused(host, client):
    for owner in ("acme", "other"):
        record(client, Transcript().prompt("hi"), setting={"remote": f"https://example.com/{owner}/shop.git"})

    refused = host.run("forget", "--project", "shop", "--yes", check=False)

    assert (b"example.com/acme/shop" in refused.stderr, len(listed(client))) == (True, 2)


def test_retention_erases_idle_sessions_a_day_after_it_is_set(stores, tmp_path):
    long_ago = datetime.now(UTC) - timedelta(days=40)
    with Node(stores, tmp_path) as node:
        inspector, clients, recent = Inspector(node), {}, Transcript().prompt("recent")
        old, arriving = (Transcript(start=long_ago).prompt("old") for _ in range(2))
        members = settled, just_set, keeping = [node.new_member(role="admin") for _ in range(3)]
        for member in members:
            clients[member] = node.client(member.token)
            record(clients[member], old, recent)
        record(clients[settled], arriving)
        lineless = only_an_event(clients[settled], "Bash", long_ago)
        for member in (settled, just_set):
            clients[member].patch(f"/api/v1/teams/{member.team}", json={"retention_days": 30})
        node.stop()
        backdate_settings(inspector, settled.team)
        for member in members:
            backdate_arrival(inspector, member.team, old.session_id, recent.session_id, lineless)

        node.start()

        eventually(lambda: listed(clients[settled]) == {recent.session_id, arriving.session_id})
        assert [(o["kind"], o["sessions"]) for o in finished(clients[settled])] == [("retention", 2)]
        assert len(listed(clients[just_set])) == len(listed(clients[keeping])) == 2


def test_passages_that_an_earlier_release_indexed_go_too(host, client, inspector):
    team = host.member.team
    record(client, transcript := Transcript().prompt(word := new_word()))
    [chunk], [passage] = inspector.history(team, "chunk"), inspector.passages(team)
    earlier = passage | {"chunk": sha256(chunk["_id"].encode()).hexdigest()[:24]}
    inspector.meilisearch.post(f"/indexes/{inspector.namespace}_{team}/documents", json=[earlier])
    eventually(lambda: inspector.passages(team) == [earlier])

    forget(client, session=transcript.session_id)
    finished(client)

    assert not stores_holding(inspector, team, word)
