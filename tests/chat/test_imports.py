"""`rollbook import` of what other tools and machines recorded."""

import hashlib
import json
import shutil
import zlib
from secrets import token_hex

import pytest
import zstandard

from support.prerequisites import shared
from support.rollouts import Rollout
from support.rooms import Room, moment, rule
from support.transcripts import Transcript
from support.uploads import all_entries, read

SAMPLE = f"""#billing

{rule("Fri, Sep 11 2026")}

 NAME  → @coder  09:00
Add VAT to invoices.
│
│ @coder  09:01
│ One choice first.
│ │ Round where?
│ │ ● Per line — NAME
│ │   Matches the ledger
│ │   note: half up
│ │ ○ On the total
│
│ @coder  09:06
│ VAT added; sent for review.

@coder → @tidy-oak  09:05 · delivered 09:08
Please review invoice.py.
│
│ @tidy-oak  09:11
│ One rounding bug.
│
│ @tidy-oak → @coder  09:10
│ Line 40 rounds twice.
"""


def imported(room, path, *options):
    done = room.run("import", path, "--json", *options)
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def test_the_rimz_sample_reads_as_its_description_says(room):
    assert imported(room, shared("samples", "rimz"))["sessions"] == 3
    there = ("--root", "/home/dev/shop")

    assert room.shown("#billing", *there) == SAMPLE.replace("NAME", "ana")
    assert room.texts("#billing", *there)[7:] == ["CI finished.", "Provider overloaded."]
    assert room.texts("@warm-lens#billing", *there) == ["List every caller of total()."]
    assert room.run("import", shared("samples", "rimz")).stdout == "Nothing new in 3 sessions from RimZ.\n"


def workspace(room, folder, *speakers, log="audit/transcript", week="2026-06-25"):
    (folder / log).mkdir(parents=True, exist_ok=True)
    (folder / "workspace.json").write_text(json.dumps({"layout": 2, "project_root": str(room.root)}))
    (folder / log / f"{week}.jsonl").write_bytes(b"".join(line for each in speakers for line in each.lines))
    return folder


def logged(room, **fields):
    """A session's lines for RimZ's log, which the room does not send itself."""
    return Room(room.host, room.client, room.name).agent(channel="docs", **fields)


def on_docs(speaker):
    speaker.lines = [line.replace(b"{", b'{"channel":"docs",', 1) for line in speaker.lines]
    return speaker


def framed(at, by, *, crc=True, **stage):
    payload = {"team": "crew", "instance": "crew#docs", "by": by, "at": moment(at).isoformat(), **stage}
    event = json.dumps(
        {"method": "signal.emit", "params": {"name": "team.stage", "payload": payload}}
    ).encode()
    return b"%d %b%b\n" % (len(event), b"%08x " % zlib.crc32(event) * crc, event)


def test_a_rimz_home_joins_the_sessions_that_are_held_with_no_doubles_and_brings_its_flips(room, tmp_path):
    native = Transcript(branch="feature", start=moment("10:00")).prompt("Build it.").reply("Built.")
    native.wait(60).prompt("From: @lead\n\nNow test it.").tool("Bash", {"command": "make"}, "").reply(
        "Tested."
    )
    room.record(native.prompt("CI finished.").reply("Noted."))
    agent = (
        logged(room, id=native.session_id, role="coder")
        .prompt("10:00:00", "Build it.")
        .reply("10:00:03", "Built.")
    )
    agent.hears("10:01:02", "@lead", "Now test it.", "m1", written="09:50").reply("10:01:06", "Tested.", "m1")
    agent.woken("10:01:07", "CI finished.", "w1").reply("10:01:08", "Noted.", "w1")
    agent.prompt("12:00", "After its file was lost.").say("12:01", "telepathy", "?").prompt(
        "12:02", '<pasted_content id="1">'
    )
    agent.lines.append(b'{"torn\n\n')
    folder = workspace(room, tmp_path / "ws" / "shop-1a2b", on_docs(agent))
    (folder / "log" / "archive").mkdir(parents=True)
    (folder / "log/archive/events.1.jsonl").write_bytes(framed("09:00", "lead", crc=False, to="Plan"))
    flips = [
        framed("13:00", "coder", to="Done", note="all green", **{"from": "Plan"}),
        framed("13:01", "rimz", to="X"),
    ]
    (folder / "log/events.log.jsonl").write_bytes(b"".join([*flips, flips[0].replace(b"green", b"wrong")]))

    outcome = imported(room, tmp_path)

    assert sorted(outcome["skipped"].values()) == [1] * 5
    assert room.texts() == [
        "",
        "Build it.",
        "Built.",
        "Now test it.",
        "Tested.",
        "CI finished.",
        "Noted.",
        "After its file was lost.",
        "all green",
    ]
    printed = room.shown()
    assert "@lead → @coder  09:50 · delivered 10:01\nNow test it.\n│\n│ @coder  10:01\n│ Tested.\n" in printed
    assert "⇢ Plan → Done  all green" in printed and "Noted" not in printed
    (session,) = read(room.client, "sessions", project=room.name)["sessions"]
    assert (session["counts"]["prompts"], session["counts"]["replies"], session["imported_from"]) == (
        4,
        3,
        None,
    )
    assert [
        hit["session"]
        for hit in read(room.client, "search", q="Built", topic="replies", project=room.name)["hits"]
    ] == [native.session_id]
    assert imported(room, folder)["new_lines"] == 0 and room.shown() == printed


def test_a_rimz_log_can_be_imported_again_after_it_grew_or_was_pruned_in_any_layout_and_spelling(
    room, tmp_path
):
    secret = "ghp_" + token_hex(18)
    old = on_docs(
        logged(room).prompt("10:00", "Yes.").prompt("10:00", "Yes.").reply("10:01", f"Use {secret}")
    )
    new = on_docs(logged(room, id=old.id).prompt("200:00", "Next week."))
    workspace(room, tmp_path, old, log="transcript")
    assert imported(room, tmp_path, "--host", "old-desk")["new_lines"] == 3

    old.lines = [b"\xef\xbb\xbf", *(line.replace(b"\n", b"\r\n\r\n") for line in old.lines)]
    workspace(room, workspace(room, tmp_path, old), new, week="2026-07-02")
    assert imported(room, tmp_path)["new_lines"] == 1
    shutil.rmtree(tmp_path / "transcript")
    (tmp_path / "audit/transcript/2026-06-25.jsonl").unlink()
    imported(room, tmp_path / "audit" / "transcript")

    first, second, masked, last = room.texts()
    assert (first, second, last) == ("Yes.", "Yes.", "Next week.") and masked.startswith("Use [masked:")
    session = read(room.client, f"sessions/{old.id}")
    assert (session["host"], session["origin"]["hostname"], session["partial"]) == (
        "old-desk",
        "anas-laptop",
        True,
    )


def test_the_claude_transcripts_sample_keeps_its_bytes_times_and_hosts_and_marks_what_is_partial(room):
    bundle = shared("samples", "claude-transcripts-bundle")
    missing = json.loads((bundle / "manifest.json").read_text())["missingBlobs"]

    outcome = imported(room, bundle)

    assert (outcome["sessions"], outcome["partial"], outcome["skipped"]) == (3, missing, {})
    sessions = {each["id"]: each for each in read(room.client, "sessions", host="laptop-a")["sessions"]}
    for blob in bundle.glob("blobs/*/transcript.jsonl"):
        session = sessions.pop(blob.parent.name)
        assert read(room.client, f"sessions/{session['key']}/raw") == blob.read_bytes()
        assert (session["partial"], session["status"], session["imported_from"]) == (
            False,
            "ended",
            "claude-transcripts",
        )
    (partial,) = sessions.values()
    assert (partial["partial"], partial["started_at"][:16], partial["counts"]["prompts"]) == (
        True,
        "2026-12-25T20:30",
        2,
    )
    assert "is partial" in (shown := room.run("show", partial["id"]).stdout) and "café fixture ☕" in shown
    assert imported(room, bundle / "manifest.json")["new_lines"] == 0


def bundle_of(folder, documents, blobs, **manifest):
    files = {"docs.ndjson": b"".join(json.dumps(each).encode() + b"\n" for each in documents)}
    files |= {f"blobs/{id}/transcript.jsonl": data for id, data in blobs.items()}
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    checksums = {name: f"sha256:{hashlib.sha256(data).hexdigest()}" for name, data in files.items()}
    (folder / "manifest.json").write_text(json.dumps({"format": 1, "checksums": checksums} | manifest))
    return checksums


def chunk(room, id, start, end, *texts):
    entries = [
        {"role": "user", "timestamp": moment(f"11:{text[0]}").isoformat(), "text": text} for text in texts
    ]
    about = {
        "session_id": id,
        "cwd": str(room.root),
        "hostname": "desk",
        "byte_start": start,
        "byte_end": end,
    }
    return {"_id": f"chunk:{id}:{start}", "type": "chunk", "entries": entries} | about


def test_chunks_with_gaps_overlaps_or_more_than_the_blob_are_kept_and_a_later_transcript_doubles_nothing(
    room, tmp_path
):
    short, lost = Transcript(cwd=str(room.root), start=moment("10:00")).prompt("In the blob."), token_hex(8)
    documents = [
        *(
            chunk(room, lost, *args)
            for args in ((0, 20, "1st", "2nd"), (10, 30, "2nd", "3rd"), (30, 40), (50, 60, "5th"))
        ),
        chunk(room, short.session_id, len(short.data), 9999, "6th, past the blob"),
        chunk(room, "../escape", 0, 1, "7th"),
        {"type": "hologram"},
    ]
    bundle_of(tmp_path, documents, {short.session_id: short.data})

    outcome = imported(room, tmp_path)

    assert (sorted(outcome["partial"]), sum(outcome["skipped"].values())) == (
        sorted([lost, short.session_id]),
        3,
    )
    assert room.texts("@all") == ["In the blob.", "1st", "2nd", "3rd", "5th", "6th, past the blob"]
    assert [entry["kind"] for entry in all_entries(room.client, lost)].count("omitted") == 2
    whole = Transcript(lost, str(room.root), start=moment("11:01"))
    room.record(
        whole.prompt("1st")
        .wait(59)
        .prompt("2nd")
        .wait(59)
        .prompt("3rd")
        .wait(59)
        .prompt("4th")
        .wait(59)
        .prompt("5th")
    )
    assert room.texts(lost) == ["1st", "2nd", "3rd", "4th", "5th"]
    session = read(room.client, f"sessions/{lost}")
    assert (session["partial"], session["counts"]["prompts"]) == (False, 5)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("changed", "does not match its checksum"),
        ("missing", "is missing"),
        ("../outside", "leads out of it"),
        ("absolute", "leads out of it"),
        ("linked", "leads out of it"),
        ("unsummed", "a checksum of docs.ndjson"),
        ("newer", "it has format 2"),
        ("unfinished", "its export did not finish"),
    ],
)
def test_an_unsound_bundle_is_refused_before_anything_is_sent(room, tmp_path, fault, cause):
    first, last, folder = (
        Transcript("a" + token_hex(8)).prompt("One."),
        Transcript().prompt("Two."),
        tmp_path / "bundle",
    )
    blobs = {first.session_id: first.data, "z": last.data}
    checksums, blob, outside = (
        bundle_of(folder, [], blobs),
        folder / "blobs/z/transcript.jsonl",
        tmp_path / "outside",
    )
    outside.write_bytes(last.data)
    if fault in ("../outside", "absolute"):
        name = fault if fault[0] == "." else str(outside)
        bundle_of(folder, [], blobs, checksums=checksums | {name: checksums["blobs/z/transcript.jsonl"]})
    elif fault in ("unsummed", "newer"):
        bundle_of(folder, [], blobs, **({"format": 2} if fault == "newer" else {"checksums": {}}))
    elif fault == "changed":
        blob.write_bytes(last.data.replace(b"\n", b"\r\n"))
    else:
        (folder / "manifest.json" if fault == "unfinished" else blob).unlink()
        if fault == "linked":
            blob.symlink_to(outside)

    done = room.run("import", folder)

    assert done.exit_code == 1 and cause in done.stderr and "Nothing was imported" in done.stderr
    assert read(room.client, "sessions", session=first.session_id)["sessions"] == []


def test_a_folder_from_another_machine_keeps_its_bytes_subagents_and_titles(room, tmp_path):
    secret, project = "ghp_" + token_hex(18), f"git.example/acme/{room.name}"
    session = Transcript(start=moment("10:00")).prompt(f"Use {secret}").reply("Big. " * 2**20)
    helper, loose = session.subagent().prompt("Look."), Transcript(start=moment("11:00")).prompt("Loose.")
    thread = Rollout(start=moment("12:00")).turn("Packed.", "Yes.")
    for each in (session, helper):
        each.write(tmp_path / "backup" / ".claude")
    (tmp_path / f"{loose.session_id}.jsonl").write_bytes(loose.data.removesuffix(b"\n"))
    path = thread.write(tmp_path / "backup" / ".codex")
    path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(thread.data))
    path.unlink()
    (tmp_path / "backup/.codex/session_index.jsonl").write_text(
        json.dumps({"id": thread.id, "thread_name": "Named"})
    )
    (tmp_path / "notes.jsonl").write_text('{"note": "No transcript."}\n')
    (tmp_path / "link.jsonl").symlink_to(tmp_path / "notes.jsonl")
    options = ("--host", "old-desk", "--project", project, "--visibility", "private")

    assert imported(room, tmp_path, "--dry-run")["sessions"] == 3
    assert read(room.client, "sessions", project=project)["sessions"] == []
    outcome = imported(room, tmp_path, *options)

    assert outcome["skipped"] == {"files that are no agent's transcript": 1, "symbolic links": 1}
    named, alone, big = read(room.client, "sessions", project=project, host="old-desk")["sessions"]
    assert (named["title"], big["started_at"], big["counts"]["subagents"]) == (
        "Named",
        "2026-06-28T10:00:00Z",
        1,
    )
    assert {each["visibility"] for each in (named, alone, big)} == {"private"} and secret not in big["title"]
    assert read(room.client, f"sessions/{thread.id}/raw") == thread.data
    assert read(room.client, f"sessions/{session.session_id}/raw").endswith(session.lines[-1] + b"\n")
    assert imported(room, tmp_path, *options)["new_lines"] == 0
    assert imported(room, tmp_path / f"{loose.session_id}.jsonl")["sessions"] == 1


def test_an_import_leaves_out_what_is_off_and_an_empty_folder_is_refused(room, tmp_path):
    refused = room.run("import", tmp_path)
    assert refused.exit_code == 1 and "Nor does it hold transcripts" in refused.stderr

    Transcript(cwd=str(room.root)).prompt("Ruled out.").write(tmp_path)
    room.run("share", "off", "--directory", room.root, "--yes")
    outcome = imported(room, tmp_path, "--team", read(room.client, "me")["teams"].popitem()[0])
    room.run("share", "remove", "--directory", room.root, "--yes")

    assert (outcome["sessions"], outcome["skipped"]) == (0, {"sessions that are off on this machine": 1})


def test_a_bundles_transcripts_are_taken_only_through_the_bundle(room, tmp_path):
    bundle = shutil.copytree(shared("samples", "claude-transcripts-bundle"), tmp_path / "unpacked" / "export")

    for path in (tmp_path, bundle / "blobs", next(bundle.glob("blobs/*/transcript.jsonl"))):
        done = room.run("import", path, "--dry-run")
        assert done.exit_code == 1 and done.stderr.endswith(f"own directory, which is {bundle}\n")

    Transcript().prompt("Beside it.").write(tmp_path)
    outcome = imported(room, tmp_path, "--dry-run")

    assert outcome["sessions"] == 1
    assert outcome["skipped"] == {f"transcripts of the bundle {bundle}, which is imported by its own path": 2}


def test_transcripts_beside_a_rimz_workspace_are_reported_as_skipped(room, tmp_path):
    shutil.copytree(shared("samples", "rimz"), tmp_path / "shop-ab12")
    assert imported(room, tmp_path, "--dry-run")["skipped"] == {}

    Transcript().prompt("Beside it.").write(tmp_path / ".claude")
    outcome = imported(room, tmp_path, "--dry-run")

    ((reason, count),) = outcome["skipped"].items()
    assert (outcome["sessions"], count) == (3, 1) and "import their own folder" in reason


def test_a_file_of_an_import_leads_to_the_whole_or_says_what_to_give(room, tmp_path):
    workspace, bundle = shared("samples", "rimz"), shared("samples", "claude-transcripts-bundle")
    assert imported(room, workspace / "workspace.json", "--dry-run")["format"] == "rimz"
    assert imported(room, bundle / "docs.ndjson", "--dry-run")["format"] == "claude-transcripts"

    (renamed := tmp_path / "mine.jsonl").write_bytes(Rollout().turn("Hello.", "Hi.").data)
    for path, advice in (
        (renamed, "the name that its agent gave it"),
        (tmp_path, "the names that their agents gave them"),
        (workspace / "audit/transcript/2026-09-10.jsonl", "For a RimZ log, give its folder."),
    ):
        done = room.run("import", path)
        assert done.exit_code == 1 and advice in done.stderr and "erasures" not in done.stderr
