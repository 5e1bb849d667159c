"""What a target means, and the refusals."""

import re
from secrets import token_hex

import pytest

from support.rooms import moment
from support.transcripts import Transcript


def suggested(refusal):
    return re.findall(r"^  (\S+)", refusal, re.MULTILINE)


def test_the_channel_is_the_variable_else_the_branch_else_all_of_them(room):
    room.agent().prompt("10:00", "In docs.")
    room.agent(channel="fix/vat").prompt("10:01", "In the fix.")
    room.agent(channel="").prompt("10:02", "In none.")
    unset = {"ROLLBOOK_CHANNEL": ""}

    assert room.texts(env=unset) == room.texts("@all") == ["In docs.", "In the fix.", "In none."]
    assert re.findall(r"→ (\S+)", room.shown("@all")) == ["@claude#docs", "@claude#fix/vat", "@claude"]
    room.checkout("fix/vat")
    (room.root / "below").mkdir()
    assert room.texts() == ["In docs."]
    assert room.texts(env=unset, cwd=room.root / "below") == ["In the fix."]
    for args in (
        ["#fix/vat"],
        ["#FIX/Vat"],
        ["-w", "fix/vat"],
        ["@all#fix/vat"],
        ["@all", "--worktree", "#fix/vat"],
    ):
        assert room.shown(*args).startswith("#fix/vat\n")
        assert room.texts(*args) == ["In the fix."]
    assert room.texts("@claude#fix/vat") == room.texts("@claude", "-w", "fix/vat") == ["In the fix."]


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (["#docs", "-w", "other"], 1, "is in #docs, but -w names #other"),
        (["#"], 1, "channel's name is missing"),
        (["@claude#"], 1, "channel's name is missing"),
        (["@"], 1, "agent's name is missing"),
        (["tmux:%3"], 1, "no terminal panes"),
        (["run_" + "0" * 32], 1, "No session of run_"),
        (["@me"], 1, "no live session of yours"),
        (["@nobody"], 1, "No agent is @nobody in #docs. To list the sessions, run: rollbook sessions"),
        (["@nobody", "--json"], 1, "No agent is @nobody"),
        (["-f", "--all"], 2, "cannot be combined"),
        (["-n", "-1"], 2, "not in the range"),
        (["--color", "loud"], 2, "is not one of"),
    ],
)
def test_refusals_hold_in_an_empty_project_too(room, args, code, cause):
    assert cause in room.checkout("docs").refusal(*args, code=code)


def test_an_agent_view_has_what_it_heard_and_said_and_what_its_peers_heard_from_it(room):
    coder, tester = room.agent("coder").prompt("10:00", "Build."), room.agent("tester")
    tester.hears("10:01", "@coder", "Test it.", "m1").reply("10:02", "Tester's own.", "m1")
    coder.hears("10:03", "@tester", "It fails.", "m2", "m1").reply("10:04", "Fixed.", "m2")
    tester.hears("10:05", "@third", "Between others.", "m3")
    room.agent("far", "other").hears("10:06", "@coder", "In another channel.", "m4")

    answer = room.json("@coder")

    assert [entry["text"] for entry in answer["entries"]] == ["Build.", "Test it.", "It fails.", "Fixed."]
    assert (answer["focus"], answer["channel"]) == ("@coder", "docs")
    assert "focus" not in room.json("#docs")
    assert room.run("transcript", "@coder").stdout.startswith("──")


def test_a_handle_in_a_peers_log_means_the_session_that_bore_it_then(room):
    old, new = room.agent("coder").prompt("09:00", "Old."), room.agent("coder").prompt("11:00", "New.")
    room.agent("peer").hears("10:00", "@coder", "By the old.", "m1").hears(
        "12:00", "@coder", "By the new.", "m2"
    )

    assert room.texts(old.id) == ["Old.", "By the old."]
    assert room.texts(new.id) == room.texts("@coder") == ["New.", "By the new."]


def test_history_is_matched_by_any_label_in_the_channel_and_by_its_id_anywhere(room, new_room):
    labels = {"name": "tidy-oak", "profile": "careful", "role": "coder"}
    agent = room.agent("coder", kind="codex", **labels).prompt("10:00", "Found.")
    far = room.agent("far", "other").prompt("10:00", "Far away.")

    for target in ("@coder", "@Codex", "@tidy-oak", "@careful", f"@{agent.id[:8]}", agent.id[:8], agent.id):
        assert room.texts(target) == ["Found."], target
    assert room.texts(far.id) == room.texts(f"@{far.id}") == new_room().texts(far.id) == ["Far away."]
    assert "No agent is @far in #docs. In other channels: @far#other" in room.refusal("@far")


def test_a_live_agent_wins_even_with_no_lines_and_several_refuse_with_addresses(room):
    room.agent().prompt("10:00", "Earlier.")
    first = room.agent().launched(-37)
    assert re.fullmatch(
        r"@claude#docs has no messages yet \(launched 3\ds ago, no turn opened\)", room.note("@claude")
    )

    first.prompt(-20, "First.")
    room.agent().launched(-30).prompt(-10, "Second.")
    room.agent("helper").launched(-25).prompt(-5, "Third.")
    addresses = suggested(room.refusal("@claude"))

    assert addresses == ["@claude-1#docs", "@claude-2#docs"]
    assert [room.texts(address) for address in addresses] == [["First."], ["Second."]]
    assert room.texts("@me", env={"CLAUDE_CODE_SESSION_ID": first.id}) == ["First."]


def test_distinct_earlier_agents_refuse_and_a_shadowed_one_is_offered_by_its_id(room):
    shadowed = room.agent("coder").prompt("10:00", "Shadowed.")
    room.agent("tester").prompt("10:01", "Older tester.")
    room.agent("tester").prompt("10:02", "Newer tester.")
    room.agent("coder", kind="codex").launched(-10).prompt(-5, "Live.")

    addresses = suggested(room.refusal("@claude"))

    assert addresses == [shadowed.id, "@tester#docs"]
    assert [room.texts(address) for address in addresses] == [["Shadowed."], ["Newer tester."]]
    assert "no live session" in room.refusal("@me", env={"CLAUDE_CODE_SESSION_ID": shadowed.id})
    room.agent("tester", "other").prompt("10:03", "Elsewhere.")
    assert suggested(room.refusal("@tester", env={"ROLLBOOK_CHANNEL": ""})) == [
        "@tester#docs",
        "@tester#other",
    ]


def test_a_run_is_the_sessions_that_share_its_name_and_comes_before_a_handle(room):
    run, alone = f"run_{token_hex(16)}", token_hex(4)
    room.agent("a", run=run).prompt("10:00", "One.")
    room.agent("b", run=run).prompt("10:01", "Two.")
    room.agent(run).prompt("10:02", "Only named like it.")
    room.agent("c", "other", run=alone).prompt("10:03", "Alone.")

    assert room.texts(run) == ["One.", "Two."]
    assert room.json(f"run_{alone}")["focus"] == "@c"


def test_a_child_shows_only_when_it_is_the_target(room):
    parent = room.agent("coder").prompt("10:00", "Work.")
    child = room.agent("warm-lens", parent_agent_id=parent.id)
    child.hears("10:01", "@coder", "List the callers.", "m1").reply("10:02", "Three.", "m1")

    assert room.texts() == room.texts("@all") == room.texts("@coder") == room.texts("@claude") == ["Work."]
    assert "callers" not in room.shown()
    assert room.shown("@warm-lens").startswith(
        "@coder → @warm-lens  10:01\nList the callers.\n│\n│ @warm-lens"
    )


def test_a_named_channel_is_looked_for_in_other_projects_unless_one_is_pinned(room, new_room, tmp_path):
    channel, api, web = token_hex(4), new_room(), new_room()
    room.agent().prompt("10:00", "Here.")
    api.agent(channel=channel).prompt("10:00", "In the API.")
    api.agent(channel="main").prompt("10:00", "The API's main.")
    api.store()

    for args in ([f"#{channel}"], [f"@claude#{channel}"], [f"@all#{channel}"], ["-w", channel]):
        assert room.texts(*args) == room.texts(*args, cwd=tmp_path) == ["In the API."]
    assert room.texts(env={"ROLLBOOK_CHANNEL": channel}) == room.texts("#main") == []
    assert (
        room.texts(f"#{channel}", "--root", room.root)
        == room.texts(f"#{channel}", "--project", room.name)
        == []
    )

    web.agent(channel=channel).prompt("10:00", "In the web.")
    assert web.texts(f"#{channel}") == ["In the web."]
    both = ", ".join(sorted([api.name, web.name]))
    assert (
        f"#{channel} has conversations in several projects: {both}; run from one of them or pass --root"
        in (room.refusal(f"#{channel}"))
    )
    assert room.texts(f"#{channel}", "--root", api.root) == ["In the API."]
    assert room.texts(f"#{channel}", "--project", web.name.upper()) == ["In the web."]


def test_a_branch_of_this_project_comes_before_a_channel_of_another(room, new_room):
    branch, other = token_hex(4), new_room()
    room.record(Transcript(branch=branch, cwd=str(room.root)).prompt("Here."), channel="named")
    other.agent(channel=branch).prompt("10:00", "There.")
    other.agent(channel="main").prompt("10:00", "Its main.")
    other.store()

    assert room.texts(f"#{branch}") == ["Here."]
    assert room.texts("#Main") == []


def test_the_start_of_an_id_in_another_channel_is_answered_with_that_session(room):
    meant = room.agent(channel="other").prompt("10:00", "Meant.")
    room.agent(channel="other").prompt("11:00", "Later.")
    nowhere = room.agent("loose", "").prompt("10:00", "In no channel.")

    assert room.refusal(meant.id[:8]).split()[-1] == meant.id
    assert room.refusal("@loose").split()[-1] == nowhere.id


def test_another_team_finds_nothing_of_a_channel_by_any_way(room, host):
    agent = room.agent(channel=(channel := token_hex(4)), run=f"run_{channel}").prompt("10:00", "Ours.")
    room.store()

    for args in (
        [f"#{channel}"],
        [agent.id],
        [f"run_{channel}"],
        ["--project", room.name],
        ["--root", room.root],
    ):
        done = host.run("transcript", *args, check=False)
        assert (done.returncode, done.stdout) == (1, b"")
        assert room.name.encode() not in done.stderr or args[0].startswith("--")


@pytest.mark.parametrize("options", [[], ["--json"], ["--follow"]])
def test_every_view_needs_a_project(room, options):
    assert f"No project at {room.name}" in room.refusal(*options)
    assert "--root <path>" in room.refusal(*options, "--project", "unheard-of")


def test_each_kind_of_emptiness_has_its_words_and_is_no_failure(room):
    assert room.checkout("docs").note() == room.note("#unheard-of") == "No conversation recorded yet."
    assert room.run("transcript", "--json").stdout.split() == ["{", '"entries":', "[]", "}"]

    room.agent("quiet", "still").say("10:00", "unheard", "")
    room.agent("woken", "noisy").woken("10:00", "Ping.", "w1").reply("10:01", "Pong.", "w1")
    room.agent("busy", "").launched(-100).hook(-5, "prompt")
    room.record(Transcript(start=moment(-5)).thinking("Hm."), handle="unhooked", channel="fresh")

    assert room.note() == "No conversation for #docs yet."
    assert room.note("@quiet#still") == "No conversation for @quiet#still yet."
    assert room.note("@unhooked#fresh") == "@unhooked#fresh has no messages yet"
    assert room.note("#noisy") == "#noisy shows only harness traffic: 2 entries hidden (--json shows them)"
    assert room.note("@all") == "@all shows only harness traffic: 2 entries hidden (--json shows them)"
    outside = {"ROLLBOOK_CHANNEL": ""}
    assert (
        room.note("@busy", "--project", room.name, cwd="/", env=outside)
        == "@busy has no messages yet (launched 1m ago)"
    )
    assert room.json("@quiet#still") == {"entries": []}
    assert room.run("transcript").stdout == ""


def test_names_that_differ_in_letter_case_are_listed_as_one_channel(room):
    room.agent(channel="docs").prompt("10:00", "One.")
    room.agent(channel="Docs").prompt("10:01", "Two.")
    room.store()
    listed = room.client.get("/api/v1/channels", params={"project": room.name}).json()["channels"]
    assert [(each["channel"], each["sessions"]) for each in listed] == [("Docs", 2)]
