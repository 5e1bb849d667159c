"""What of the agents' own transcripts the log holds."""

from secrets import token_hex
from textwrap import dedent

from support.rollouts import Rollout
from support.rooms import moment
from support.transcripts import Transcript
from support.uploads import send

REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def claude(at="10:00", **options):
    return Transcript(branch="docs", start=moment(at), **options)


def said(room, *args):
    return [(entry["from"], entry.get("to", ""), entry["text"]) for entry in room.json(*args)["entries"]]


def test_a_turn_gives_its_prompt_and_its_final_reply_whether_or_not_that_is_marked(room):
    session = (
        claude().prompt("Fix it.").reply("Looking.", stop_reason=None).tool("Bash", {"command": "ls"}, "a")
    )
    session.line("system", subtype="api_error", error="Retrying").reply("Fixed.")
    session.prompt("<command-name>/review</command-name>").reply("Unmarked.", stop_reason=None)
    session.prompt("Stop.").reply("Half", stop_reason=None).interrupt().prompt("Again.").api_error()
    room.record(session.prompt("Last.").reply("Unmarked and last.", stop_reason=None))

    assert room.texts() == [
        *("Fix it.", "Fixed.", "/review", "Unmarked.", "Stop.", "Again.", "API Error: 529 Overloaded"),
        *("Last.", "Unmarked and last."),
    ]
    assert room.json()["entries"][6]["error"] is True


def test_the_words_of_a_live_agent_wait_for_the_end_of_its_turn(room):
    session = claude(-20).prompt("Go.").reply("Maybe the end.", stop_reason=None)
    room.record(session)
    assert room.texts() == ["Go."]

    room.record(session.line("system", subtype="turn_duration"))
    assert room.texts() == ["Go.", "Maybe the end."]


def test_injected_text_is_hidden_and_takes_only_a_turn_of_its_own_with_it(room):
    session = (
        claude().prompt("<system-reminder>Be brief.</system-reminder>Fix it.").prompt("A skill.", isMeta=True)
    )
    session.reply("Fixed.").prompt("<task-notification><summary>Agent done</summary></task-notification>")
    room.record(session.reply("Noted."))

    assert room.shown() == " ana  → @claude  10:00\nFix it.\n│\n│ @claude  10:00\n│ Fixed.\n"
    assert [(entry["origin"], entry["text"]) for entry in room.json()["entries"]] == [
        *(("harness", "Be brief."), ("human", "Fix it."), ("harness", "A skill."), ("agent", "Fixed.")),
        *(("harness", "Agent done"), ("agent", "Noted.")),
    ]


def test_a_prompt_typed_during_a_turn_has_both_its_times(room):
    session = claude().prompt("Build.").wait(300).tool("Bash", {"command": "make"}, "")
    queued = {"type": "queued_command", "prompt": "Also test.", "commandMode": "prompt"}
    room.record(
        session.line("attachment", attachment=queued, timestamp=moment("10:01").isoformat()).reply("Both.")
    )

    assert room.shown().endswith(
        " ana  → @claude  10:01 · delivered 10:05\nAlso test.\n│\n│ @claude  10:05\n│ Both.\n"
    )


def test_questions_and_plans_are_cards(room):
    options = [{"label": "Tests, first", "description": "Safer"}, {"label": "Docs"}, {"label": "Code"}]
    question = {"question": "Do what?", "multiSelect": True, "options": options}
    session = claude().prompt("Plan.").reply("One thing.", stop_reason=None)
    session.tool(
        "AskUserQuestion",
        {"questions": [question]},
        "",
        toolUseResult={"answers": {"Do what?": "Tests, first, Docs, lunch"}},
    )
    session.tool("ExitPlanMode", {"plan": "# Small"}, f"{REFUSAL}Bigger.", failed=True)
    session.tool("ExitPlanMode", {"plan": "# Big"}, "Rejected", failed=True).interrupt().prompt("Not now.")
    room.record(
        session.tool("ExitPlanMode", {"plan": "# Last"}, "", toolUseResult={"plan": "# Last"}).reply("Done.")
    )

    printed = room.shown()

    assert "".join(line[2:] + "\n" for line in printed.splitlines()[3:]) == dedent("""\
        @claude  10:00
        One thing.
        │ Do what?
        │ ● Tests, first — ana
        │   Safer
        │ ● Docs — ana
        │ ○ Code
        │ ● other: lunch — ana

        @claude  10:00
        # Small
        │ Approve this plan?
        │ ○ Approve
        │ ● Keep planning — ana
        │   note: Bigger.

        @claude  10:00
        # Big
        │ Approve this plan?
        │ ○ Approve
        │ ○ Keep planning
        │ ● other: Not now. — ana

        @claude  10:00
        # Last
        │ Approve this plan?
        │ ● Approve — ana
        │ ○ Keep planning

        @claude  10:00
        Done.
        """)


def test_the_handle_is_the_given_one_else_the_clients_else_the_kind(room):
    room.record(claude("10:00").record("agent-name", agentName="ignored").prompt("One."), handle="lead")
    room.record(claude("10:01").record("agent-name", agentName="tax rules").prompt("Two."))
    room.record(claude("10:02").record("agent-name", agentName="all").prompt("Three."))
    room.record(Rollout(start=moment("10:03")).turn("Four.", "Yes."), agent="codex", channel="docs")

    assert [to for _, to, _ in said(room) if to] == ["@lead", "@tax-rules", "@claude", "@codex"]


def test_a_message_between_agents_shows_once_though_both_transcripts_hold_it(room):
    lead, tester = claude().prompt("Get it tested."), claude("10:02")
    lead.tool("SendMessage", {"to": "tester", "message": "Run the suite."}, "sent")
    lead.tool("SendMessage", {"to": "nobody", "message": "Undelivered."}, "sent").reply("Asked.")
    tester.prompt('<teammate-message teammate_id="team-lead">Run the suite.</teammate-message>')
    tester.tool("SendMessage", {"to": "lead", "message": "All green."}, "sent").reply("Reported.")
    lead.wait(200).prompt('<teammate-message teammate_id="tester">All green.</teammate-message>')
    room.record(lead, handle="lead")
    room.record(tester, handle="tester")

    assert room.shown().partition("Undelivered.\n\n")[2] == dedent("""\
        @lead → @tester  10:00 · delivered 10:02
        Run the suite.
        │
        │ @tester  10:02
        │ Reported.
        │
        │ @tester → @lead  10:02 · delivered 10:03
        │ All green.
        """)
    assert room.texts("@tester") == ["Run the suite.", "Reported.", "All green."]


def test_a_subagent_is_a_child_with_its_brief_from_its_parent(room):
    session = claude().prompt("Look into it.")
    helper = session.subagent().prompt("Find the callers.").reply("Three.")
    session.tool("SendMessage", {"to": helper.agent_id, "message": "And the tests."}, "sent").reply("Done.")
    thread = Rollout(start=moment("11:00"), form="events").turn("Review.", "Reviewed.")
    child = thread.subagent("Kant", replays=True).turn("Read tax.py.", "It rounds.")
    room.record(session, helper)
    room.record(thread, child, agent="codex", channel="docs")

    assert room.texts() == ["Look into it.", "Done.", "Review.", "Reviewed."]
    name = f"@agent-{helper.agent_id[-8:]}"
    assert (
        said(room, helper.agent_id)
        == said(room, name)
        == [("@claude", name, "Find the callers."), (name, "", "Three.")]
    )
    assert (
        said(room, "@kant")
        == said(room, child.id)
        == [("@codex", "@Kant", "Read tax.py."), ("@Kant", "", "It rounds.")]
    )


def test_a_fork_adds_only_what_is_its_own(room):
    session = claude().prompt("Shared.").reply("Once.")
    thread = Rollout(start=moment("11:00"), form="events").turn("Shared too.", "Once too.")
    room.record(session.fork().prompt("Forked.").reply("Apart."), session)
    room.record(thread.fork().turn("Forked too.", "Apart too."), thread, agent="codex", channel="docs")

    assert room.texts() == [
        text + end for end in (".", " too.") for text in ("Shared", "Once", "Forked", "Apart")
    ]


def test_codexs_questions_errors_and_context_take_their_places(room):
    question = {"id": "r", "question": "Round where?", "options": [{"label": "Lines", "description": "Each"}]}
    thread = Rollout(start=moment("10:00")).begin().sent("Rules.", "developer").sent("<environment_context>x")
    thread.prompt("Add VAT.").reply("A choice.", phase="commentary")
    thread.tool(
        "request_user_input",
        {"questions": [question]},
        '{"answers":{"r":{"answers":["Lines","user_note: up"]}}}',
    )
    thread.reply("Added.").sent("<subagent_notification>done</subagent_notification>").end()
    room.record(
        thread.begin().prompt("More.").end(error={"message": '{"error": {"message": "Quota."}}'}),
        agent="codex",
        channel="docs",
    )

    assert room.shown() == dedent("""\
         ana  → @codex  10:00
        Add VAT.
        │
        │ @codex  10:00
        │ A choice.
        │ │ Round where?
        │ │ ● Lines — ana
        │ │   Each
        │ │   note: up
        │
        │ @codex  10:00
        │ Added.

         ana  → @codex  10:00
        More.
        │
        │ @codex  10:00
        │ Quota.
        """)


def test_a_very_long_message_is_whole_and_a_redaction_holds_at_once(room):
    long = "All work and no play. " * 3000 + "The end."
    room.record(claude().prompt(long).reply("The code word is heliotrope-1931."))
    assert room.texts()[0] == long

    assert room.run("redact", "--yes", input="heliotrope-1931").exit_code == 0

    assert "heliotrope" not in room.shown()


def test_a_session_that_is_read_as_it_grows_shows_what_one_read_whole_does(new_room):
    growing, session, sent = new_room(), claude(), 0
    steps = [
        lambda: session.prompt("Fix it."),
        lambda: session.reply("Looking.", stop_reason=None),
        lambda: session.tool("Bash", {"command": "ls"}, "a"),
        lambda: session.tool("Bash", {"command": "make"}, "b"),
        lambda: session.reply("Nearly.", stop_reason=None),
        lambda: session.reply("Fixed."),
        lambda: session.prompt("Again.").tool("Bash", {"command": "ls"}, "a").interrupt(),
    ]
    setting, seen = {"setting": {"root": str(growing.root)}}, []
    for step in steps:
        step()
        new = b"".join(line + b"\n" for line in session.lines[sent:])
        send(growing.client, session.session_id, new, first_line=sent, session_fields=setting)
        sent = len(session.lines)
        # With responses of its own, or it would be a fork.
        whole, copy = new_room(), session.data.replace(b'"msg_', f'"msg_{sent}'.encode())
        send(whole.client, token_hex(8), copy, session_fields={"setting": {"root": str(whole.root)}})
        seen.append(growing.texts())
        assert seen[-1] == whole.texts()

    assert seen[1:3] == [["Fix it.", "Looking."], ["Fix it."]]
    assert seen[-1] == ["Fix it.", "Fixed.", "Again."]


def test_lines_that_fill_a_gap_show_in_a_session_that_was_read_with_it(room):
    session, setting = (
        claude().prompt("One.").prompt("Two.").prompt("Three."),
        {"setting": {"root": str(room.root)}},
    )

    def send_line(number, **fields):
        data = session.lines[number] + b"\n"
        send(room.client, session.session_id, data, first_line=number, session_fields=setting, **fields)

    send_line(0)
    send_line(2, after_gap=True)
    assert room.texts() == ["One.", "Three."]

    send_line(1)

    assert room.texts() == ["One.", "Two.", "Three."]
