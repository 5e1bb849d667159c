"""Reads what Claude Transcripts kept of a session without its transcript: text, and the names of tools."""

from functools import partial
from typing import Any

from rollbook.service.record.claude.speech import Speaker, read_speech
from rollbook.service.record.entries import Context, Entry, Kind, NewEntry, Reading
from rollbook.service.record.previews import MAX_ENTRIES
from rollbook.service.record.values import (
    ANY,
    as_count,
    as_list,
    as_object,
    as_path,
    as_text,
    as_time,
    as_word,
    decode,
)

# The two roles that the importer adds: a description of the session, and bytes that the bundle lacks.
SESSION, GAP = "session", "gap"


def read(file: str, number: int, data: bytes, whole: bool) -> Reading | None:
    line = as_object(decode(ANY, data))
    new = partial(Entry, line=number, at=as_time(line.get("timestamp")))
    if not (role := as_word(line.get("role"))):
        return None
    entries = _entries(role, line, new) or [
        new(kind=Kind.BOOKKEEPING, label=as_word(line.get("kind")) or role)
    ]
    return Reading(entries, Context(cwd=as_path(line.get("cwd"))) if role == SESSION else None)


def _entries(role: str, line: dict[str, Any], new: NewEntry) -> list[Entry]:
    text = as_text(line.get("text"))
    if role == "user":
        return list(read_speech(text, Speaker(Kind.BRIEF if line.get("isSidechain") else Kind.PROMPT), new))
    if role == "assistant":
        calls = [
            new(kind=Kind.TOOL_CALL, tool=as_word(use.get("name")), call=as_word(use.get("id")))
            for use in map(as_object, as_list(line.get("toolUses"))[:MAX_ENTRIES])
        ]
        return [new(kind=Kind.REPLY, text=text), *calls] if text.strip() else calls
    if role == "tool_result":
        call, failed = as_word(line.get("toolUseId")), line.get("isError") is True
        return [new(kind=Kind.TOOL_RESULT, text=text, call=call, failed=failed)]
    if role == GAP:
        size = as_count(line.get("bytes"))
        text = f"The bundle lacked {size:,} bytes of the transcript here."
        return [new(kind=Kind.OMITTED, text=text, detail={"bytes": size})]
    if line.get("kind") == "ai-title":
        return [new(kind=Kind.TITLE, label="ai", text=text)]
    return []
