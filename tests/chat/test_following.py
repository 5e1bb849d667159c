"""`--follow`, as a process."""

import signal
import subprocess
from contextlib import closing

from support.host import Host
from support.proxy import Proxy
from support.rooms import Following, moment
from support.transcripts import Transcript
from support.uploads import send
from support.waiting import eventually


def test_it_prints_the_tail_and_then_each_entry_with_an_ask_again_when_it_is_answered(room):
    room.agent("old").prompt("10:00", "Prior.")
    agent = room.agent().launched(-60).prompt(-50, "Cut off.").prompt(-40, "Go.")
    room.store()

    with Following(room.host, "#docs", "-n", "1", cwd=room.root) as following:
        agent.asks(-30, "Which?", ["This"])
        room.agent(channel="other").prompt(-29, "Elsewhere.")
        room.store()
        following.until("◌ unanswered")
        agent.answered(-20, "Which?", "This").reply(-10, "Done.").woken(-9, "Hidden.", "w1").prompt(
            -8, "End."
        )
        room.store()
        following.until("End.")
        following.process.send_signal(signal.SIGINT)
        assert (following.process.wait(10), following.errors) == (0, "")

    assert [
        line
        for line in following.printed.splitlines()
        if line.strip("│") and ":" not in line and "──" not in line
    ] == [
        *("#docs", "Go.", "│ │ Which?", "│ │ ○ This", "│ │ ◌ unanswered"),
        *("│ │ Which?", "│ │ ● This — ana", "│ Done.", "End."),
    ]


def test_an_empty_view_waits_in_silence_and_flat_stays_flat(room):
    with Following(room.checkout("docs").host, "--flat", cwd=room.root) as following:
        assert (following.printed, following.errors) == ("", "")
        room.agent().prompt(-2, "Go.").reply(-1, "Gone.")
        room.store()
        following.until("Gone.")

    assert following.printed.startswith("#docs\n") and "│" not in following.printed


def test_an_agent_is_followed_across_its_restart(room):
    first = room.agent("coder").launched(-60).prompt(-50, "Before.")
    room.store()

    with Following(room.host, "@coder#docs", "--json", cwd=room.root) as following:
        first.hook(0, "session_end")
        room.agent("other").prompt(1, "Not its.")
        room.agent("coder").launched(1).prompt(2, "After.")
        room.store()
        following.until("After.")

    assert following.texts == ["Before.", "After."]


def test_a_lost_connection_leaves_no_gap_and_no_repeat_however_late_or_out_of_order(room, node, tmp_path):
    agent = room.agent().prompt(-100, "First.")
    torn = Transcript(branch="docs", cwd=str(room.root), start=moment(-90))
    *_, held_up, overtaking = (
        torn.prompt("Second.").prompt("Held up.").prompt("Overtaking.").data.splitlines(True)
    )
    send(room.client, torn.session_id, torn.lines[0] + b"\n")
    room.store()

    with Proxy(node.url) as proxy, closing(Host(tmp_path)) as host:
        host.login(proxy.url, room.client.headers["Authorization"].removeprefix("Bearer "))
        with Following(host, "#docs", "--json", "--project", room.name) as following:
            send(room.client, torn.session_id, overtaking, first_line=2, after_gap=True)
            room.post("Handed over.", "--from", "lead", "--to", "claude")
            following.until("Handed over.")
            following.until("Overtaking.")
            proxy.refuse()
            agent.prompt(1, "Handed over.").reply(2, "While away.")
            room.agent("offline").prompt(-86_400, "A day late.").prompt(-30 * 86_400, "Backfilled.")
            send(room.client, torn.session_id, held_up, first_line=1)
            room.store()
            eventually(lambda: "Trying again" in following.errors)
            proxy.forward()
            following.until("While away.")
            agent.prompt(3, "Last.")
            room.store()
            following.until("Last.")

    assert following.texts[:2] == ["First.", "Second."]
    assert sorted(following.texts[2:4]) == ["Handed over.", "Overtaking."]
    assert following.texts[4:] == ["A day late.", "Held up.", "While away.", "Last."]


def test_it_ends_quietly_when_its_pipe_closes_though_nothing_more_is_said(room):
    room.agent().prompt("10:00", "Only.")
    room.store()
    command = [room.host.program, "transcript", "-f", "#docs"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    with subprocess.Popen(command, cwd=room.root, env=room.host.env, **pipes) as process:
        assert process.stdout.readline() == b"#docs\n"
        process.stdout.close()
        assert (process.wait(10), process.stderr.read()) == (0, b"")
