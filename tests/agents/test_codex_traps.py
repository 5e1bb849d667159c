"""The faults that other tools' users reported with Codex's files. The numbers go on from Claude Code's."""

import json
import os
import shutil
from collections import Counter
from contextlib import closing

import pytest
import zstandard

from support.host import Host
from support.prerequisites import shared
from support.rollouts import Rollout
from support.rooms import listed
from support.uploads import all_entries, read, send, settle

ONE = {"input": 100, "output": 20, "cache_write": 0, "cache_read": 1000}
CODEX = {"agent": "codex"}


@pytest.fixture(scope="module")
def member(node):
    return node.new_member()


@pytest.fixture
def host(node, member, tmp_path):
    with closing(Host(tmp_path)) as host:
        host.login(node.url, member.token)
        yield host


def store(client, *rollouts):
    for each in rollouts:
        send(client, each.session_id, each.data, file=each.file, session_fields=CODEX)
        listed(client)


def summary(client, rollout):
    return read(client, f"sessions/{rollout.session_id}")


def responses(client, *rollouts):
    used = sum((Counter(summary(client, each)["usage"]) for each in rollouts), Counter())
    assert used == {kind: tokens * (used["output"] // 20) for kind, tokens in ONE.items() if tokens}
    return used["output"] // 20


def conversation(client, rollout):
    entries = all_entries(client, rollout.session_id, file=rollout.file)
    return [(entry["kind"], entry.get("text", "")) for entry in entries]


@pytest.mark.parametrize("order", [1, -1], ids=["parent first", "child first"])
def test_19_a_replay_counts_and_shows_once_whichever_arrives_first(client, order):
    parent = (
        Rollout(form="events")
        .turn("One.", "Yes.")
        .begin()
        .prompt("Two.")
        .tool("exec_command", {"cmd": "ls"}, "a")
    )
    child = parent.used().subagent(replays=True).turn("Brief.", "Done.", sent=5500, cached=5000, output=100)
    fork = parent.fork().turn("Forked.", "Apart.").turn("Again.", "Still.")
    grandchild = fork.fork().turn("Deeper.", "Yes.")
    first, *rest = [parent, child, fork, grandchild][::order]

    store(client, first)
    assert responses(client, first) == (2 if first is parent else 5)
    store(client, *rest)

    assert [responses(client, each) for each in (parent, fork, grandchild)] == [2 + 5, 2, 1]
    assert conversation(client, child) == [("brief", "Brief."), ("reply", "Done.")]
    assert (summary(client, parent)["tools"], summary(client, fork)["forked_from"]) == (
        {"exec_command": 1},
        parent.id,
    )


def test_20_children_that_start_at_zero_inherit_a_total_or_keep_old_times_all_add_up(client):
    parent = Rollout().turn("One.", "Yes.").turn("Two.", "Yes.")
    from_zero, its_twin = (
        parent.subagent().turn("A.", "B.").turn("C.", "D."),
        parent.subagent().turn("A.", "B."),
    )
    inheriting = parent.subagent(total=parent.total).turn("A.", "B.")
    with_old_times = parent.subagent(replays=True, keeps_times=True).turn("A.", "B.", sent=1200, cached=1100)
    with_old_times.records[-2]["payload"]["info"]["last_token_usage"].update(
        input_tokens=1100, cached_input_tokens=1000
    )
    pointing = parent.fork(replays=False).turn("A.", "B.")
    stranger = Rollout().turn("One.", "Yes.").turn("Two.", "Yes.")

    store(
        client,
        parent.turn("Three.", "Yes."),
        from_zero,
        its_twin,
        inheriting,
        with_old_times,
        pointing,
        stranger,
    )

    assert [responses(client, each) for each in (parent, pointing, stranger)] == [3 + 2 + 1 + 1 + 1, 1, 2]


def test_21_cached_tokens_are_taken_out_of_the_input_and_priced_at_the_turns_model(client):
    rollout = Rollout().turn("One.", "Yes.", "gpt-5", sent=10**5, cached=6 * 10**4, output=10**4)
    rollout.event("token_count", info=None).records.append(rollout.records[-3])

    store(client, rollout)

    session = summary(client, rollout)
    assert session["usage"] == {"input": 40_000, "output": 10_000, "cache_write": 0, "cache_read": 60_000}
    assert (session["models"], session["cost"]["usd"]) == (["gpt-5"], pytest.approx(0.05 + 0.0075 + 0.1))


def test_22_a_line_at_a_time_gives_what_the_whole_file_does(client):
    def built():
        return Rollout(form="events").turn("One.", "Yes.", "gpt-5").turn("Two.", "No.", "gpt-5.4", output=7)

    whole, chunked = built(), built()
    store(client, whole)
    for number, line in enumerate(chunked.data.splitlines(keepends=True)):
        send(client, chunked.id, line, first_line=number, session_fields=CODEX)
    settle(client)

    facts = [
        {name: summary(client, each)[name] for name in ("usage", "cost", "models", "title")}
        for each in (whole, chunked)
    ]
    assert facts[0] == facts[1] and facts[0]["models"] == ["gpt-5", "gpt-5.4"]
    assert conversation(client, whole) == conversation(client, chunked)
    assert len(read(client, "search", q="Two", session=chunked.id, topic="prompts")["hits"]) == 1


@pytest.mark.parametrize("form", ["events", "items", "unshown", "events alone", "items alone", "bare"])
def test_23_every_form_of_message_is_read_once(client, form):
    rollout = Rollout(form="unshown" if form == "bare" else form.split()[0]).turn(
        "Find the quagga.", "It is extinct."
    )
    if form.endswith("alone"):
        rollout.records = [record for record in rollout.records if record["type"] != "response_item"]
    elif form == "bare":
        rollout.records = [
            each["payload"] for each in rollout.records if each["type"] in ("session_meta", "response_item")
        ]

    store(client, rollout)
    settle(client)

    session = summary(client, rollout)
    assert conversation(client, rollout) == [("prompt", "Find the quagga."), ("reply", "It is extinct.")]
    assert (session["title"], session["counts"]["prompts"], session["counts"]["replies"]) == (
        "Find the quagga.",
        1,
        1,
    )
    for word, kind in (("quagga", "prompt"), ("extinct", "reply")):
        assert [hit["kind"] for hit in read(client, "search", q=word, session=rollout.id)["hits"]] == [kind]


def test_23_a_session_with_no_message_that_can_be_read_warns(client, host):
    rollout = Rollout().begin().event("utterance", text="A form to come.").used().end()
    store(client, rollout)

    shown = host.text("show", rollout.id)

    assert "no message could be read" in shown and "1 unknown line" in shown


def test_24_context_under_the_users_role_is_no_prompt(client):
    rollout = Rollout().begin().sent("<environment_context>…").sent("# AGENTS.md instructions for /shop")
    rollout.sent("Something newly injected.").prompt("<skill> is what I typed.").reply("Yes.").end()
    store(client, rollout)

    assert conversation(client, rollout) == [("prompt", "<skill> is what I typed."), ("reply", "Yes.")]


def test_25_a_rollout_that_is_archived_and_compressed_stays_one_stream(client, host):
    moved, packed, torn = (Rollout().turn("One.", "Yes.") for _ in range(3))
    path = moved.write(host.codex_dir)
    for rollout, end in ((packed, None), (torn, -5)):
        plain = rollout.write(host.codex_dir, "archived_sessions")
        plain.with_suffix(".jsonl.zst").write_bytes(
            b"".join(map(zstandard.compress, rollout.data.splitlines(True)))[:end]
        )
        plain.unlink()
    first = host.run("backfill", "--wait", check=False)
    assert (
        first.returncode == 1
        and f"{torn.id}.jsonl.zst': its compressed data is cut short" in first.stderr.decode()
    )

    path.unlink()
    (host.codex_dir / "archived_sessions" / f"{path.name}.zst").write_bytes(
        zstandard.compress(moved.turn("Two.", "No.").data)
    )
    host.run("backfill", "--wait", check=False)

    for rollout in (moved, packed):
        assert read(client, f"sessions/{rollout.id}/raw") == rollout.data
        assert [len(file["streams"]) for file in summary(client, rollout)["files"]] == [1]


def test_26_a_child_is_keyed_on_its_id_and_nests_under_its_parent(client, host):
    parent = Rollout().turn("One.", "Yes.")
    approver = parent.subagent(session_id=parent.id, source={"subagent": {"other": "guardian"}}).turn(
        "Safe?", "Yes."
    )
    nested = parent.subagent().turn("Look.", "Seen.").subagent("Hume").turn("Deeper.", "Seen.")
    middle = nested.records[0]["payload"]["source"]["subagent"]["thread_spawn"]["parent_thread_id"]
    between = Rollout(id=middle, parent_thread_id=parent.id)
    between.id = middle
    for rollout in (parent, approver, nested, between):
        rollout.write(host.codex_dir)

    assert host.json("backfill", "--wait")["sessions"] == 1

    files = {file["subagent"]: file["description"] for file in summary(client, parent)["files"]}
    assert files == {"": "", approver.id: "guardian", nested.id: "Hume (explorer)", middle: ""}
    assert (host.run("cat", parent.id).stdout, host.run("cat", approver.id).stdout) == (
        parent.data,
        approver.data,
    )
    assert b"is a subagent" in host.run("visibility", approver.id, "private", check=False).stderr


def test_27_titles_come_from_the_index_each_session_getting_only_its_own(client, host):
    named, old, gone = (Rollout().turn("One.", "Yes.") for _ in range(3))
    named.write(host.codex_dir)
    os.utime(old.write(host.codex_dir), (0, 0))
    host.run("hook", "install")

    def name(*pairs):
        with (host.codex_dir / "session_index.jsonl").open("a") as index:
            for rollout, title in pairs:
                print(
                    json.dumps(
                        {"id": rollout.id, "thread_name": title, "updated_at": "2026-01-01T00:00:00Z"}
                    ),
                    file=index,
                )

    name((named, "First name"), (old, "Left for backfill"), (gone, "Of no file"))
    named.write(host.codex_dir)
    host.run("sync", "--wait")
    assert summary(client, named)["title"] == "First name"
    name((named, "Second name"))
    host.run("sync", "--wait")

    assert summary(client, named)["title"] == "Second name"
    assert read(client, f"sessions/{named.id}/raw", file="titles.jsonl").count(b"\n") == 2
    assert not {old.id, gone.id} & {each["id"] for each in read(client, "sessions")["sessions"]}


def test_28_replacement_history_is_no_new_chat(client):
    rollout = Rollout().turn("One.", "Yes.")
    history = [record["payload"] for record in rollout.records if record["type"] == "response_item"]
    store(
        client, rollout.line("compacted", message="", replacement_history=history).event("context_compacted")
    )

    assert conversation(client, rollout) == [("prompt", "One."), ("reply", "Yes."), ("compaction", "")]


def test_tools_have_their_headlines_failures_files_and_edits(client):
    changes = "*** Update File: a.py\n@@ def f\n x\n-old\n+new\n*** Add File: b.py\n+made\n"
    patch = f"*** Begin Patch\n{changes}*** End Patch"
    rollout = (
        Rollout()
        .begin()
        .tool(
            "shell", {"command": ["bash", "-lc", "make"]}, '{"output": "No.", "metadata": {"exit_code": 2}}'
        )
    )
    rollout.tool("exec_command", {"cmd": "ls"}, "Process exited with code 0\nOutput:\nExit code: 1")
    rollout.tool(
        "search", {"query": "a"}, [{"type": "input_text", "text": "Found."}], namespace="mcp__recall"
    )
    store(client, rollout.item("custom_tool_call", name="apply_patch", call_id="c", input=patch))

    shell, failed, _, fine, mcp, found, edit = all_entries(client, rollout.id, whole=True)

    assert (shell["text"], failed["text"], failed["failed"], "failed" in fine) == ("make", "No.", True, False)
    assert (mcp["tool"], found["text"], edit["paths"]) == ("mcp__recall__search", "Found.", ["a.py", "b.py"])
    assert edit["detail"]["edits"] == [
        {"old": "x\nold", "new": "x\nnew", "path": "a.py"},
        {"old": "", "new": "made", "path": "b.py"},
    ]


@pytest.mark.parametrize("child_first", [False, True])
def test_the_corpus_adds_up_to_the_expected_usage_whichever_of_parent_and_child_arrives_first(
    new_host, child_first
):
    host, corpus = new_host(), shared("corpus", "codex")
    expected = json.loads(shared("corpus", "expected-usage.json").read_text())
    sessions = expected["codex_sessions"]
    late = [id for id, session in sessions.items() if bool(session["parent"]) != child_first]

    shutil.copytree(corpus, host.codex_dir, ignore=shutil.ignore_patterns(*(f"*{id}*" for id in late)))
    host.run("backfill")
    shutil.copytree(corpus, host.codex_dir, dirs_exist_ok=True)
    host.run("backfill", "--wait")

    assert host.json("stats", "--agent", "codex")["usage"] == expected["totals"]["codex"]
    by_family = {}
    for id, session in sessions.items():
        by_family.setdefault(session.pop("parent") or id, Counter()).update(session)
    listed_sessions = host.json("sessions")["sessions"]
    assert {each["id"]: each["usage"] for each in listed_sessions} == {
        id: dict(used) for id, used in by_family.items()
    }
    assert not any(
        each["counts"]["unknown_lines"] + each["counts"]["invalid_lines"] for each in listed_sessions
    )
