"""How soon Chromium shows a very large session. Run: python -m pytest tests/benchmarks/pages.py -s"""

import json
import os
import random
import statistics
import time

import pytest

from support.browser import chromium, ready, watched_page
from support.prerequisites import shared
from support.transcripts import Transcript
from support.uploads import read

LINKS = 20

# Notes the first frame in which the linked entry, or else the first one, is on the screen.
WATCH = """
requestAnimationFrame(function look() {
  const step = document.querySelector(location.hash ? ":target" : ".step");
  const box = step?.getBoundingClientRect();
  if (box && box.bottom > 0 && box.top < innerHeight) setTimeout(() => (window.shownAt = performance.now()));
  else requestAnimationFrame(look);
});
"""


def corpus_lines():
    paths = sorted(shared("corpus", "claude", "projects").glob("*/*.jsonl"))
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def replies():
    blocks = (line["message"]["content"] for line in corpus_lines() if line["type"] == "assistant")
    return [block["text"] for content in blocks for block in content if block["type"] == "text"]


def real_lines():
    """The corpus over and over, as one session."""
    session, lines = Transcript(), corpus_lines()
    for lap in range(3):
        for line in lines:
            fresh = {"sessionId": session.session_id, "uuid": f"{lap}{line.get('uuid')}"}
            session.raw(json.dumps(line | fresh).encode() + b"\n")
    return session


def many_entries():
    session, texts = Transcript(), replies()
    for number in range(5000):
        session.prompt(f"Step {number}").tool("Bash", {"command": "make"}, "built\n" * 50)
        session.reply(texts[number % len(texts)])
    return session


def long_replies():
    session, texts = Transcript(), replies()
    for _ in range(1700):
        session.reply("\n\n".join(random.sample(texts, 120))[:30_000])
    return session


@pytest.mark.timeout(900)
@pytest.mark.parametrize("build", [real_lines, many_entries, long_replies])
def test_a_large_session(node, host, build):
    random.seed(7)
    session, client = build(), node.client(host.member.token)
    session.write(host.claude_dir)
    host.run("backfill", "--wait")
    path = f"sessions/{session.session_id}"
    [stream] = read(client, path)["files"][0]["streams"]
    addresses = {"first screen": [f"/{path}"] * LINKS, "linked entry": []}
    while len(addresses["linked entry"]) < LINKS:
        cursor = f"{stream['id']}:{random.randrange(stream['lines'])}"
        if any(
            f"{each['stream']}:{each['line']}" == cursor
            for each in read(client, f"{path}/entries", cursor=cursor, limit=1)["entries"]
        ):
            addresses["linked entry"].append(f"/{path}?at={cursor}#line-{cursor.replace(':', '-')}")

    slowest = 0
    with chromium() as browser, watched_page(browser, node.url) as page:
        page.goto(client.post("/api/v1/sign-in-links").json()["url"])
        page.add_init_script(WATCH)
        print(f"\n{build.__name__}: {stream['bytes'] / 1e6:.0f} MB, {stream['lines']:,} lines")
        for name, some in addresses.items():
            times = []
            for address in some:
                page.goto("about:blank")
                page.goto(address)
                times.append(page.wait_for_function("() => window.shownAt").json_value())
                ready(page).wait_for_selector(".outline", state="attached")
            slowest = max(slowest, *times)
            print(f"{name}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
        began = time.perf_counter()
        read(client, f"{path}/outline")
        print(f"outline {time.perf_counter() - began:.2f} s (load {os.getloadavg()[0]:.1f})")
    began, scan = time.perf_counter(), host.json("grep", "no such text", "--budget", "0")
    print(f"grep {scan['total_bytes'] / 1e6 / (time.perf_counter() - began):.0f} MB/s")
    assert slowest <= 500
