"""Damaged real transcripts against the readers, the masker and a whole node, for a bounded time.

Run: FUZZ_SECONDS=60 FUZZ_SEED=1 python -m pytest tests/benchmarks/fuzz.py -s
"""

import json
import os
import random
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache
from itertools import count

import pytest
import zstandard
from masking import test_properties as properties

from rollbook.auth.errors import Refusal
from rollbook.service.ingest.unpacking import unpack
from rollbook.service.masking.secrets import is_masking_of
from rollbook.service.record.files import CLAUDE_TRANSCRIPTS_LOG, MAIN, RIMZ_LOG
from support import uploads
from support.masking import mask
from support.mutating import mutated, with_damaged_bytes
from support.prerequisites import shared
from support.reading import read

SECONDS, SEED = float(os.environ.get("FUZZ_SECONDS", 60)), int(os.environ.get("FUZZ_SEED", 1))
_LONGEST_LINE = 20_000
_SOURCES = {
    ("claude", MAIN): ["corpus/claude/**/*.jsonl", "samples/clients/claude-code/transcripts/**/*.jsonl"],
    ("codex", MAIN): ["corpus/codex/**/*.jsonl", "samples/clients/codex/rollouts/**/*.jsonl"],
    ("claude", RIMZ_LOG): ["samples/rimz/audit/transcript/*.jsonl"],
    ("claude", CLAUDE_TRANSCRIPTS_LOG): ["samples/claude-transcripts-bundle/docs.ndjson"],
}
_OVERVIEWS = [
    *(("/sessions", {"view": view}) for view in ("table", "timeline", "calendar")),
    *((path, {"zone": "Pacific/Kiritimati", "by": "day"}) for path in ("/analytics", "/api/v1/stats")),
    *((path, {"q": "test file"}) for path in ("/search", "/api/v1/recall", "/turns", "/channels")),
    ("/api/v1/blame", {"path": "."}),
]

pytestmark = pytest.mark.timeout(SECONDS + 300)


@cache
def transcripts():
    """For each agent and name of a file, the lines of each such file."""
    found = defaultdict(list)
    for source, patterns in _SOURCES.items():
        for path in sorted(path for pattern in patterns for path in shared().glob(pattern)):
            if lines := [line for line in path.read_bytes().splitlines() if 0 < len(line) < _LONGEST_LINE]:
                found[source].append(lines)
    return found


def rounds(name):
    """Each has dice of its own, so a failure can be repeated alone."""
    deadline = time.monotonic() + SECONDS
    for number in count():
        if time.monotonic() > deadline:
            print(f"\n{name}: {number:,} rounds")
            return
        yield random.Random(f"{SEED} {number}")


def damaged_run(dice, length, share):
    (agent, file), files = dice.choices(list(transcripts().items()), [5, 4, 1, 1])[0]
    lines = dice.choice(files)
    start = dice.choice([0, dice.randrange(len(lines))])
    run = lines[start : start + length]
    return (
        agent,
        file,
        [mutated(line, dice.choice(lines), dice) if dice.random() < share else line for line in run],
    )


def test_readers():
    for dice in rounds("readers, 50 lines a round"):
        agent, file, lines = damaged_run(dice, 50, 1)
        for line in lines:
            read(line, agent, file)


def test_masking_real_lines_with_secrets_spliced_in():
    for dice in rounds("masker on real lines, 20 a round"):
        for line in damaged_run(dice, 20, 0.5)[2]:
            at = dice.randrange(len(line) + 1)
            line = line[:at] + json.dumps(properties.scrambled(dice))[1:-1].encode() + line[at:]
            [masked] = mask([line])
            assert is_masking_of(masked, line)
            assert mask([masked]) == [masked]
            assert _is_json(masked) or not _is_json(line)


def test_the_maskers_properties_with_new_seeds():
    for dice in rounds("masker's properties, 3,200 lines a round"):
        seed = dice.getrandbits(32)
        properties.test_a_valid_line_stays_valid_and_changes_only_by_masks(seed)
        properties.test_damaged_input_is_masked_and_masking_twice_equals_once(False, seed)
        properties.test_damaged_input_is_masked_and_masking_twice_equals_once(True, seed)
        properties.test_where_a_transcript_is_cut_into_uploads_changes_nothing(seed)


def test_upload_headers():
    event = {"id": "e", "action": "stop", "at": "2026-03-01T00:00:00Z"}
    sound = uploads.body(uploads.session("s", uploads.part(b"a\nb"), events=[event], setting={"root": "/a"}))
    header, content = zstandard.decompress(sound).split(b"\n", 1)
    for dice in rounds("uploads"):
        frame = zstandard.compress(mutated(header, header, dice) + b"\n" + content)
        with suppress(Refusal):
            unpack(with_damaged_bytes(frame, dice) if dice.random() < 0.1 else frame)


def test_every_way_of_reading_damaged_sessions(node):
    for dice in rounds("a node, 10 sessions of up to 100 lines a round"):
        client, sessions = node.client(node.new_member().token), []
        for number in range(10):
            agent, file, lines = damaged_run(dice, 100, dice.choice([0.1, 0.5, 1]))
            part = uploads.part(b"\n".join([*lines, b""]), file=file)
            sessions.append(uploads.session(f"fuzzed-{number}", part, agent=agent))
        assert not any(receipt["refusal"] for receipt in uploads.upload(client, *sessions))
        uploads.settle(client)
        listed = uploads.read(client, "sessions")["sessions"]
        assert len(listed) == len(sessions)
        for path, query in [*_OVERVIEWS, *(asked for session in listed for asked in _views_of(session))]:
            assert client.get(path, params=query).status_code < 500, (path, node.log_path.read_text()[-3000:])


def _views_of(session):
    page, api = f"/sessions/{session['key']}", f"/api/v1/sessions/{session['key']}"
    channel = {"project": session["project"], "channel": session["channel"], "name": session["channel"]}
    return [
        *((page + part, {"backstage": True}) for part in ("", "/outline")),
        (f"{api}/brief", {}),
        *((f"{api}/export", {"format": format}) for format in ("markdown", "html")),
        *((path, channel) for path in ("/api/v1/chat", "/channel")),
    ]


def _is_json(line):
    try:
        json.loads(line.decode())
    except ValueError:
        return False
    return True
