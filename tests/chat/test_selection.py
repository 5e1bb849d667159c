"""The live cohort, the tail, and JSON."""

import random
import re
from datetime import timedelta

import pytest

from support.rooms import DAY, moment
from support.transcripts import Transcript


def bodies(printed):
    return re.findall(r"^(?:│ )*([A-Z]\w*(?: \w+)*\.)$", printed, re.MULTILINE)


@pytest.fixture
def relaunched(room):
    old = room.agent().prompt("10:00", "Old.").asks("10:01", "Which?").reply("10:02", "Older.")
    old.answered(-50, "Which?", "Too late").hook(-49, "session_end")
    room.agent().launched(-100).hears(-90, "@codex", "Waited.", "m1", written=-500).reply(-80, "New.", "m1")
    return room


def test_the_view_starts_at_the_live_cohort_and_a_note_counts_the_rest(relaunched):
    done = relaunched.run("transcript")

    assert bodies(done.stdout) == ["Waited.", "New."] and "Too late" not in done.stdout
    assert (
        done.stderr
        == "⋯ 3 earlier entries from a prior session (Sun, Jun 28 2026) — rollbook transcript --all\n"
    )
    assert relaunched.note("#docs", "-w", "docs", "--root", "../a b/../" + relaunched.name).endswith(
        f"— rollbook transcript '#docs' -w docs --root '../a b/../{relaunched.name}' --all"
    )
    answer = relaunched.json()
    assert (answer["archived_count"], len(answer["entries"])) == (4, 2)


def test_all_prints_earlier_entries_and_then_a_live_rule(relaunched):
    done = relaunched.run("transcript", "--all")

    before, live = re.split(r"── Live · (?:.* · )?\d\d:\d\d ─+\n", done.stdout)
    assert (bodies(before), bodies(live), done.stderr) == (["Old.", "Older."], ["Waited.", "New."], "")
    assert "● Too late" in before
    assert "archived_count" not in relaunched.json("--all")


def test_the_note_is_withheld_when_the_tail_drops_a_current_entry(relaunched):
    assert "3 earlier" in relaunched.note("-n", "0") and "3 earlier" in relaunched.note("-n", "2")
    assert relaunched.note("-n", "1", "--flat") == ""


def test_with_nothing_live_or_nothing_new_all_prints_without_a_rule(room):
    room.agent().prompt("10:00", "Old.")
    whole = " ana  → @claude  10:00\nOld.\n"
    assert room.shown() == whole

    room.agent().launched(-10).woken(-5, "Hidden.", "w1")
    assert (room.shown(), room.shown("--all"), room.note()) == (whole, whole, "")


def test_the_tail_is_twenty_shown_entries_and_widens_to_its_thread(room):
    agent = room.agent()
    for number in range(14):
        agent.prompt(f"10:{number}:00", f"Prompt {number}.").reply(f"10:{number}:10", f"First {number}.")
        agent.reply(f"10:{number}:20", f"Second {number}.").woken(f"10:{number}:30", "Hidden.", f"w{number}")

    done = room.run("transcript")

    assert bodies(done.stdout)[0] == "Prompt 7." and done.stderr == "⋯ last 21 of 42 entries · -n 0 for all\n"
    assert room.note("--all") == done.stderr.strip()
    assert room.note("--flat") == "⋯ last 20 of 42 entries · -n 0 for all"
    assert bodies(room.shown("--flat"))[0] == "First 7."
    assert (len(bodies(room.shown("-n", "0"))), room.note("-n", "0"), room.note("-n", "20")) == (42, "", "")
    assert (
        bodies(room.shown("--last", "1"))
        == bodies(room.shown("--tail", "3"))
        == ["Prompt 13.", "First 13.", "Second 13."]
    )
    assert len(room.texts()) == 56
    assert room.texts("-n", "2") == ["Prompt 13.", "First 13.", "Second 13.", "Hidden."]
    assert "\x1b[2m⋯ last 21" in room.note("--color", "always")


def test_the_bound_note_takes_the_place_of_the_prior_note(relaunched):
    busy = relaunched.agent("busy").launched(-70)
    for number in range(25):
        busy.prompt(-60 + number, f"Prompt {number}.")

    assert relaunched.note() == "⋯ last 20 of 27 entries · -n 0 for all"


def test_an_answer_is_kept_or_dropped_with_its_ask_unless_the_view_is_flat(room):
    asker = room.agent("asker").asks("10:00", "Which?", ["This"])
    room.agent().prompt("10:01", "Between.")
    asker.answered("10:02", "Which?", "This")

    assert "Which?" not in room.shown("-n", "1") and room.texts("-n", "1") == ["Between."]
    assert room.shown("-n", "2").count("Which?") == 1 and room.texts("-n", "2") == ["", "Between.", "This"]
    assert room.shown("-n", "1", "--flat").endswith(
        "Between.\n\n ana  → @asker  10:02\n│ Which?\n│ ● This — ana\n"
    )


def test_json_has_rimzs_fields_in_the_order_of_arrival(room):
    agent = room.agent().prompt("10:00", "Typed.").asks("10:01", "Which?", ["This"])
    agent.answered("10:02", "Which?", "This").hears("10:04", "@codex", "Sent.", "m1", "m0", written="09:00")
    agent.say("10:05", "error", "Failed.", reply_to=["m1"])
    ours = {"id", "user", "session", "channel"}

    answer = room.json()

    assert answer.keys() == {"channel", "entries"}
    assert {(entry["user"], entry["session"]) for entry in answer["entries"]} == {("ana", agent.id)}
    human, at = {"from": "user", "origin": "human", "to": "@claude"}, "2026-06-28T{}:00Z".format
    assert [{name: entry[name] for name in entry.keys() - ours} for entry in answer["entries"]] == [
        human | {"at": at("10:00"), "text": "Typed."},
        {"from": "@claude", "origin": "agent", "at": at("10:01"), "text": ""}
        | {"questions": [{"question": "Which?", "options": ["This"]}]},
        human | {"at": at("10:02"), "text": "This", "answers": [{"question": "Which?", "chosen": ["This"]}]},
        {"from": "@codex", "origin": "agent", "to": "@claude", "at": at("09:00"), "delivered_at": at("10:04")}
        | {"text": "Sent.", "message_id": "m1", "reply_to": ["m0"]},
        {"from": "@claude", "origin": "agent", "at": at("10:05"), "text": "Failed.", "error": True}
        | {"reply_to": ["m1"]},
    ]


@pytest.mark.parametrize("seed", [1, 2])
def test_a_tail_that_reads_only_the_end_is_the_end_of_the_whole(room, seed):
    dice, board = random.Random(seed), room.board()
    sessions = [Transcript(branch="docs", start=DAY + timedelta(hours=dice.randrange(4))) for _ in range(5)]
    for number in range(1200):
        session = dice.choice(sessions).wait(dice.randrange(120))
        match dice.randrange(6):
            case 0:
                session.prompt(f"Reminder {number}.", isMeta=True)
            case 1:
                board.say(
                    session.now - timedelta(seconds=0.5),
                    "message",
                    f"Task {number}.",
                    to="@claude",
                    **{"from": "@lead"},
                )
                session.prompt(f"Task {number}.")
            case 2:
                session.prompt(f"Prompt {number}.").tool(
                    "AskUserQuestion",
                    {"question": "Which?"},
                    "",
                    toolUseResult={"answers": {"Which?": "This"}},
                )
            case _:
                session.prompt(f"Prompt {number}.").tool("Bash", {"command": "true"}, "")
        session.reply(f"Reply {number}.", stop_reason=dice.choice(["end_turn", None]))
    room.record(*sessions)
    if seed == 2:
        room.agent("live").launched(sessions[0].now - timedelta(hours=3)).prompt(moment(-1), "Now.")

    def rows(**query):
        room.store()
        log = room.client.get("/api/v1/chat", params={"project": room.name, "here": "docs"} | query).json()
        return [row["entry"]["id"] for row in log["rows"]], log["total"], log["archived_count"]

    everything = len(rows(last=0, prior=True)[0])
    assert everything > 2000
    for options in ({}, {"prior": True}, {"flat": True}, {"target": sessions[1].session_id}):
        whole, total, earlier = rows(last=0, **options)
        assert total == len(whole) and ("target" in options or total + earlier == everything)
        for last in (1, 20, 300):
            tail, *counts = rows(last=last, **options)
            assert tail == whole[-len(tail) :] and len(tail) >= min(last, total)
            assert "target" in options or counts == [total, earlier]
