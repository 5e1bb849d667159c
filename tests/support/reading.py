"""Reads a line, and checks all that is promised of any line."""

from datetime import UTC

import msgspec

from rollbook.service.record.entries import Entry
from rollbook.service.record.readers import read_line


def read(line, agent="claude", file="main"):
    stored = read_line(agent, file, 7, line)
    whole = read_line(agent, file, 7, line, whole=True)
    encoded = msgspec.json.encode(stored.entries)
    assert len(encoded) < 400_000
    assert msgspec.json.decode(encoded, type=list[Entry]) == stored.entries != []
    assert msgspec.json.encode(whole)
    for short, full in zip(stored.entries, whole.entries, strict=True):
        assert (short.line, short.kind, short.id, short.response) == (7, full.kind, full.id, full.response)
        assert full.text.startswith(short.text)
        assert short.cut or short.text == full.text
        assert not full.cut
        assert short.at is None or short.at.tzinfo is UTC
    return stored.entries
