"""From an agent's file to a reader. Run: python -m pytest tests/benchmarks/capture.py -s"""

import os
import random
import shutil
import statistics
import string
import time

from support.capture import Agent, Record
from support.prerequisites import shared
from support.transcripts import Transcript

LINES = 40


def copy_corpus(host):
    projects = host.claude_dir / "projects"
    shutil.copytree(shared("corpus", "claude", "projects"), projects, copy_function=shutil.copyfile)
    for folder in [projects, *projects.glob("**/")]:
        folder.chmod(0o700)


def seconds_until(began, check):
    while not check():
        assert time.perf_counter() - began < 60
        time.sleep(0.02)
    return time.perf_counter() - began


def say(text):
    print(f"\n{text} (load {os.getloadavg()[0]:.1f})")


def test_a_new_line_with_no_hook_event(node, host):
    copy_corpus(host)
    host.run("backfill", "--wait")
    agent, record, transcript = Agent(host), Record(node, host.member), Transcript().prompt("hello")
    agent.turn(transcript, env={"CLAUDE_PID": str(os.getpid())})
    record.holds(transcript)
    readable, searchable = [], []
    for _ in range(LINES):
        time.sleep(random.uniform(0, 0.5))
        word = "".join(random.choices(string.ascii_lowercase, k=12))
        began = time.perf_counter()
        agent.write(transcript.reply(f"the word is {word}"))
        readable.append(seconds_until(began, lambda: record.raw(transcript) == transcript.data))
        searchable.append(seconds_until(began, lambda word=word: record.get("search", q=word).json()["hits"]))
    p95 = {}
    for name, times in [("readable", readable), ("searchable", searchable)]:
        p95[name] = statistics.quantiles(times, n=20)[-1]
        say(f"a new line is {name}: median {statistics.median(times):.2f} s, p95 {p95[name]:.2f} s")
    assert p95["readable"] <= 1
    assert p95["searchable"] <= 2
