"""How soon `rollbook transcript` prints in a channel of 100,000 entries.

Run: python -m pytest tests/benchmarks/chat.py -s
"""

import json
import random
import statistics
import time
from datetime import UTC, datetime, timedelta

import pytest

from support.prerequisites import shared
from support.rooms import Room, listed
from support.transcripts import Transcript

ENTRIES, RUNS, TARGET_MS = 100_000, 20, 500
DICE = random.Random(1)


def replies():
    paths = sorted(shared("corpus", "claude", "projects").glob("*/*.jsonl"))
    lines = (json.loads(line) for path in paths for line in path.read_bytes().splitlines())
    blocks = (line["message"]["content"] for line in lines if line["type"] == "assistant")
    texts = (block["text"] for content in blocks for block in content if block["type"] == "text")
    return [text for text in texts if text.strip()]  # A blank one is no entry.


def sessions(room, count, at_once):
    """A turn is a prompt, a tool call and a real reply. The last sessions are live."""
    texts, turns = replies(), ENTRIES // 2 // count
    for number in range(count):
        start = datetime.now(UTC) - timedelta(seconds=20 * turns * (1 + number // at_once))
        session = Transcript(cwd=str(room.root), branch="docs", start=start)
        for turn in range(turns):
            session.prompt(f"Do step {turn}.").tool("Bash", {"command": "make"}, "ok").wait(16).reply(
                DICE.choice(texts)
            )
        session.write(room.host.claude_dir)
    room.host.run("backfill")


def rimz_log(room):
    texts, agents = replies(), [Room(room.host, None).agent(name=f"agent-{number}") for number in range(8)]
    for turn in range(ENTRIES // 2):
        at, (sender, receiver) = -10 * (ENTRIES // 2 - turn), DICE.sample(range(8), 2)
        agents[receiver].hears(at, f"@agent-{sender}", f"Do step {turn}.", f"m{turn}", f"m{turn - 1}")
        agents[receiver].reply(at + 5, DICE.choice(texts), f"m{turn}")
    log = room.host.directory / "workspace" / "audit" / "transcript"
    log.mkdir(parents=True)
    lines = (line.replace(b"{", b'{"channel":"docs",', 1) for agent in agents for line in agent.lines)
    (log / "log.jsonl").write_bytes(b"".join(lines))
    room.host.run("import", log, "--project", room.name)


SHAPES = {
    "1,000 sessions, 5 at once": lambda room: sessions(room, 1000, 5),
    "20 sessions at once": lambda room: sessions(room, 20, 20),
    "one session": lambda room: sessions(room, 1, 1),
    "a RimZ log of 8 agents": rimz_log,
}


def milliseconds(run):
    began = time.perf_counter()
    run()
    return round((time.perf_counter() - began) * 1000)


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_default_view_prints_within_half_a_second(node, host, shape):
    room = Room(host, node.client(host.member.token)).checkout("docs")
    SHAPES[shape](room)
    listed(room.client)
    while not room.client.get("/api/v1/progress", params={"wait": 30}).json()["searchable"]:
        pass
    there = ("transcript", "--root", room.root)

    first = milliseconds(lambda: host.run(*there))
    piped = [milliseconds(lambda: host.run(*there)) for _ in range(RUNS)]
    styled = [milliseconds(lambda: host.on_terminal(*there, colour=True)) for _ in range(RUNS)]
    whole = milliseconds(lambda: host.run(*there, "--all", "-n", "0"))

    figures = "; ".join(f"{statistics.median(each):.0f}, {max(each)}" for each in (piped, styled))
    print(f"\n{shape}: first {first}; piped and on a terminal, median and slowest: {figures}; all {whole} ms")
    assert f" of {ENTRIES} entries" in host.run(*there, "--all").stderr.decode()
    assert max(statistics.median(piped), statistics.median(styled)) <= TARGET_MS
