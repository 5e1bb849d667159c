"""Folds one file of a session, stream after stream, counting each entry once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from rollbook.service.history.activity import Deed
from rollbook.service.record.coverage import Run, stream_order
from rollbook.service.record.documents import Chunk
from rollbook.service.record.entries import Context, Entry, Kind, Response
from rollbook.service.record.ids import ChunkId
from rollbook.service.record.views import MAX_TITLE_LENGTH

_COUNTED_AS: dict[str, str] = {
    Kind.PROMPT: "prompts",
    Kind.REPLY: "replies",
    Kind.TOOL_CALL: "tool_calls",
    Kind.ERROR: "errors",
    Kind.INTERRUPT: "interrupts",
    Kind.COMPACTION: "compactions",
    Kind.INVALID: "invalid_lines",
    Kind.UNKNOWN: "unknown_lines",
    Kind.OMITTED: "omitted_lines",
}


@dataclass
class StreamFold:
    id: str
    hostname: str
    end: int = 0
    bytes: int = 0
    missing: int = 0
    repeats: list[tuple[int, int]] = field(default_factory=list)


class CountedLine(NamedTuple):
    stream: str
    number: int
    identity: int
    counts: list[str]
    tools: list[str]


class FileFold:
    def __init__(self, *, is_copy: bool = False) -> None:
        self.streams: list[StreamFold] = []
        self.counts: Counter[str] = Counter()
        self.tools: Counter[str] = Counter()
        self.titles: dict[str, str] = {}  # By label, the latest.
        self.opening = ""  # The first prompt or brief.
        self.errand = ""  # A poorer title: the first command of several words, or prompt typed mid-turn.
        self.first_context: Context | None = None
        self.last_context: Context | None = None
        self.calls: dict[str, str] = {}  # Subagent to the call that launched it.
        self.description = ""
        self.deeds: list[Deed] = []
        self.failed_calls: set[str] = set()
        # A copy keeps what each line added, as the file that it repeats may arrive later.
        self._counted: list[CountedLine] | None = [] if is_copy else None
        self._with_ids: set[int] = set()
        # Lines with no id may rightly occur twice, so they are matched by number of occurrences.
        self._in_earlier_streams: Counter[int] = Counter()
        self._in_this_stream: Counter[int] = Counter()

    def is_continued_by(self, chunk: ChunkId) -> bool:
        last = self.streams[-1]
        if chunk.stream == last.id:
            return chunk.first >= last.end
        return stream_order(chunk.stream) > stream_order(last.id)

    def add(self, run: Run, chunk: Chunk) -> None:
        if not self.streams or self.streams[-1].id != run.chunk.stream:
            self.streams.append(StreamFold(run.chunk.stream, chunk.origin.hostname))
            self._in_earlier_streams |= self._in_this_stream
            self._in_this_stream = Counter()
        stream = self.streams[-1]
        size = chunk.blob.raw_size * (run.end - run.first) // (run.end - run.chunk.first)
        self.counts.update(
            missing_lines=run.first - stream.end,
            lines=run.end - run.first,
            bytes=size,
            masks=sum(mask.count for mask in chunk.masks if mask.line >= run.first),
        )
        stream.missing += run.first - stream.end
        stream.end = run.end
        stream.bytes += size
        for _, context in chunk.contexts:
            self.first_context = self.first_context or context
            self.last_context = context
        for line, entries in _lines(chunk, run.first):
            identity = _identity(entries)
            if self._is_repeat(identity, has_id=bool(entries[0].id)):
                self.counts["lines"] -= 1
                extend_ranges(stream.repeats, line)
                continue
            counts = [name for entry in entries if (name := _counted_as(entry))]
            tools = [entry.tool for entry in entries if entry.kind == Kind.TOOL_CALL]
            self.counts.update(counts)
            self.tools.update(tools)
            if self._counted is not None:
                self._counted.append(CountedLine(stream.id, line, identity, counts, tools))
            for entry in entries:
                self._note(entry)
                self._note_deed(stream.id, entry, entries[0].response)

    def echoes(self, others: Sequence["FileFold"]) -> list[CountedLine]:
        """The lines of this copy that one of the others holds too."""
        return [line for line in self._counted or () if any(other._holds(line.identity) for other in others)]

    def first_prompt_after(self, moment: datetime) -> str | None:
        """Its cursor."""
        later = (deed for deed in self.deeds if deed.tool is None and deed.at and deed.at > moment)
        return next((f"{deed.stream}:{deed.line}" for deed in later), None)

    def _holds(self, identity: int) -> bool:
        return any(
            identity in held for held in (self._with_ids, self._in_this_stream, self._in_earlier_streams)
        )

    def _is_repeat(self, identity: int, *, has_id: bool) -> bool:
        if has_id:
            repeated = identity in self._with_ids
            self._with_ids.add(identity)
            return repeated
        self._in_this_stream[identity] += 1
        return self._in_this_stream[identity] <= self._in_earlier_streams[identity]

    def _note_deed(self, stream: str, entry: Entry, response: Response | None) -> None:
        if entry.kind == Kind.PROMPT:
            self.deeds.append(Deed(stream, entry.line, entry.at))
        elif entry.kind == Kind.TOOL_CALL:
            made_by = response.id if response else ""
            self.deeds.append(Deed(stream, entry.line, entry.at, entry.tool, entry.call, made_by))
        elif entry.kind == Kind.TOOL_RESULT and entry.failed and entry.call:
            self.failed_calls.add(entry.call)

    def _note(self, entry: Entry) -> None:
        if entry.child and entry.call:
            self.calls.setdefault(entry.child, entry.call)
        match entry.kind:
            case Kind.TITLE:
                self.titles[entry.label] = _headline(entry.text)
            case Kind.PROMPT | Kind.BRIEF if entry.label != "queued":
                self.opening = self.opening or _headline(entry.text)
            case Kind.PROMPT | Kind.COMMAND if entry.text.count(" ") > 1 or entry.kind == Kind.PROMPT:
                self.errand = self.errand or _headline(entry.text)
            case Kind.SUBAGENT:
                self.description = _headline(entry.text)


def extend_ranges(ranges: list[tuple[int, int]], line: int) -> None:
    first = ranges.pop()[0] if ranges and ranges[-1][1] == line else line
    ranges.append((first, line + 1))


def _identity(entries: list[Entry]) -> int:
    return hash(tuple((e.id, e.kind, e.label, e.text, e.call, None if e.id else e.at) for e in entries))


def _counted_as(entry: Entry) -> str | None:
    return "tool_errors" if entry.kind == Kind.TOOL_RESULT and entry.failed else _COUNTED_AS.get(entry.kind)


def _lines(chunk: Chunk, first: int) -> Iterator[tuple[int, list[Entry]]]:
    for line, entries in groupby(chunk.entries, key=lambda entry: entry.line):
        if line >= first:
            yield line, list(entries)


def _headline(text: str) -> str:
    words = " ".join(text[: 10 * MAX_TITLE_LENGTH].split())
    if len(words) <= MAX_TITLE_LENGTH:
        return words
    return (words[:MAX_TITLE_LENGTH].rpartition(" ")[0] or words[:MAX_TITLE_LENGTH]) + "…"
