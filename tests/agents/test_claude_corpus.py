"""A backfill of real, public transcripts from 39 versions of the client."""

import json
import shutil
from collections import Counter, defaultdict
from datetime import datetime
from importlib.metadata import version
from typing import get_args

import httpx
import pytest
from genai_prices import Usage, calc_price

from rollbook.migrations.steps import HISTORY
from rollbook.service.record.views import Grouping
from support.prerequisites import shared

# They share one response, and either may be credited with it.
TWINS = ("e1bc91d1", "b4dcf65c")


def with_twins_together(usage_by_session):
    totals = defaultdict(Counter)
    for session_id, usage in usage_by_session.items():
        if any(usage.values()):
            totals[TWINS if session_id.startswith(TWINS) else session_id].update(usage)
    return totals


def lines_in(path):
    with path.open("rb") as file:
        return sum(1 for _ in file)


def messages(corpus):
    for path in corpus.rglob("*.jsonl"):
        for line in map(json.loads, path.read_bytes().splitlines()):
            if line["type"] == "assistant" and line["message"]["model"] != "<synthetic>":
                yield line["message"] | {"at": datetime.fromisoformat(line["timestamp"])}


def priced_response_by_response(corpus):
    """By the library's own sums, which Rollbook does not use."""
    fullest = sorted(messages(corpus), key=lambda message: message["usage"]["output_tokens"])
    total = 0
    for message in {message["id"]: message for message in fullest}.values():
        usage = message["usage"]
        written, read = usage["cache_creation_input_tokens"], usage["cache_read_input_tokens"]
        counts = Usage(
            input_tokens=usage["input_tokens"] + written + read,
            output_tokens=usage["output_tokens"],
            cache_write_tokens=written,
            cache_write_1h_tokens=usage.get("cache_creation", {}).get("ephemeral_1h_input_tokens", 0),
            cache_read_tokens=read,
        )
        total += calc_price(counts, message["model"], genai_request_timestamp=message["at"]).total_price
    return float(total)


def documents_written(node, team):
    settings = node.settings
    database = f"{settings['couchdb_url']}/{settings['namespace']}_{HISTORY.format(team=team)}"
    info = httpx.get(database, auth=(settings["couchdb_user"], settings["couchdb_password"])).json()
    return info["doc_count"] + info["doc_del_count"]


def test_a_backfill_stores_every_byte_and_token_once(host, new_host, record, node, hidden_by_masks):
    corpus = shared("corpus/claude/projects")
    expected = json.loads(shared("corpus/expected-usage.json").read_text())
    shutil.copytree(corpus, host.claude_dir / "projects")
    host.run("backfill", "--wait")
    sessions = record.sessions()

    mains = [path for path in corpus.glob("*/*.jsonl") if not path.name.startswith("agent-")]
    mains = [path for path in mains if path.stat().st_size]
    assert len(mains) > 30
    hidden = [hidden_by_masks(record.raw(path.stem), path.read_bytes()) for path in mains]
    # The corpus is public, so a mask that takes much of it has taken more than secrets.
    assert sum(len(text) for texts in hidden for text in texts) < 10_000
    largest = max(mains, key=lambda path: path.stat().st_size)
    assert host.run("cat", largest.stem).stdout == record.raw(largest.stem)

    assert host.json("stats", "--agent", "claude")["usage"] == expected["totals"]["claude"]
    whole = record.get("stats").json()
    for by in get_args(Grouping):
        groups = record.get("stats", by=by, zone="Asia/Kathmandu").json()["groups"]
        assert {kind: sum(group["usage"][kind] for group in groups) for kind in whole["usage"]} == expected[
            "totals"
        ]["claude"], by
        for figure in ("prompts", "tool_calls", "tool_errors", "active_seconds"):
            assert sum(group[figure] for group in groups) == whole[figure], (by, figure)
        assert sum(group["cost"]["usd"] for group in groups) == pytest.approx(whole["cost"]["usd"], abs=1e-3)
    assert whole["cost"]["usd"] == pytest.approx(priced_response_by_response(corpus), abs=1e-3)
    assert whole["tool_calls"] == len(
        {
            block["id"]
            for message in messages(corpus)
            for block in message["content"]
            if block["type"] == "tool_use"
        }
    )
    usage = {session_id: session["usage"] for session_id, session in sessions.items()}
    assert with_twins_together(usage) == with_twins_together(expected["claude_sessions"])

    counts = sum((Counter(session["counts"]) for session in sessions.values()), Counter())
    assert counts["lines"] == sum(lines_in(path) for path in corpus.rglob("*") if path.is_file())
    assert counts["unknown_lines"] == counts["invalid_lines"] == counts["missing_lines"] == 0

    [machine] = record.get("machines").json()["machines"]
    assert (machine["client_version"], machine["backlog"]) == (
        version("rollbook"),
        {"sessions": 0, "bytes": 0},
    )

    before = documents_written(node, host.member.team)
    host.run("backfill", "--wait")
    assert documents_written(node, host.member.team) == before

    reinstalled = new_host(host.member)
    shutil.copytree(corpus, reinstalled.claude_dir / "projects")
    reinstalled.run("backfill", "--wait")
    assert documents_written(node, host.member.team) == before
    assert record.sessions() == sessions
