"""How often recall finds the right session of the public corpus, and how soon the tools reply.

Run: python -m pytest tests/benchmarks/recall.py -s

The questions are model-labelled. Half share words with their session, and half avoid those said in it.
"""

import json
import shutil
import statistics
import time
from pathlib import Path

import httpx
import pytest

from support.prerequisites import shared
from support.recalling import Agentlike, ids_in
from support.uploads import read, settle

QUESTIONS = list(map(json.loads, Path(__file__).with_name("recall_questions.jsonl").read_text().splitlines()))
TARGET_SHARE, TARGET_MS = 0.9, 200


class PlainIndex:
    """The question as it is, with each session at the place of its best entry."""

    def __init__(self, node, team, ids):
        settings = node.stores.settings
        headers = {"Authorization": f"Bearer {settings['meilisearch_key']}"}
        self._client = httpx.Client(base_url=settings["meilisearch_url"], headers=headers, trust_env=False)
        indexes = self._client.get("/indexes", params={"limit": 1000}).json()["results"]
        (self._name,) = [index["uid"] for index in indexes if index["uid"].endswith(team)]
        self._ids = ids

    def __call__(self, question):
        body = {"q": question, "limit": 1000, "attributesToRetrieve": ["session"]}
        hits = self._client.post(f"/indexes/{self._name}/search", json=body).json()["hits"]
        return list(dict.fromkeys(self._ids[hit["session"]] for hit in hits))


def share(ranker, half, places):
    asked = [each for each in QUESTIONS if each["half"] == half]
    return statistics.mean(bool({*ranker(each["question"])[:places]} & {*each["sessions"]}) for each in asked)


def p95(calls):
    times = []
    for call in calls:
        began = time.perf_counter()
        call()
        times.append((time.perf_counter() - began) * 1000)
    return round(statistics.quantiles(times, n=20)[-1])


@pytest.mark.timeout(900)
def test_recall_finds_nine_in_ten_where_words_are_shared(node, host):
    shutil.copytree(shared("corpus", "claude"), host.claude_dir, dirs_exist_ok=True)
    shutil.copytree(shared("corpus", "codex"), host.codex_dir, dirs_exist_ok=True)
    host.run("backfill")
    settle(client := node.client(host.member.token))
    ids = {each["key"]: each["id"] for each in read(client, "sessions", limit=1000)["sessions"]}
    tools = Agentlike(client)
    rankers = {
        "recall": lambda question: ids_in(tools("search", query=question)),
        "plain Meilisearch": PlainIndex(node, host.member.team, ids),
    }

    print(f"\n{len(QUESTIONS)} questions, {len(ids)} sessions")
    for half in ("shared", "other"):
        for name, ranker in rankers.items():
            first, in_five = share(ranker, half, 1), share(ranker, half, 5)
            print(f"{half} words, {name}: first {first:.0%}, in five {in_five:.0%}")
    changed = sorted({name for key in ids for name in read(client, f"sessions/{key}/brief")["changed"]})
    calls = {
        "search": [{"query": each["question"]} for each in QUESTIONS],
        "recent_sessions": [{}] * 50,
        "brief": [{"session": key} for key in ids],
        "read": [{"session": key} for key in ids],
        "file_history": [{"path": name} for name in changed],
    }
    times = {name: p95(lambda n=name, a=a: tools(n, **a) for a in some) for name, some in calls.items()}
    print("p95, ms:", times)
    assert share(rankers["recall"], "shared", 5) >= TARGET_SHARE
    assert max(times.values()) < TARGET_MS
