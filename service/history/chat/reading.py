"""Reads sources, each session's neighbouring spans at once."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import attrgetter

from msgspec.structs import replace

from rollbook.auth.errors import Invalid, Unavailable
from rollbook.service.history.chat.agents import Agent
from rollbook.service.history.chat.readings import Reading, Readings
from rollbook.service.history.chat.sources import Source, Sources
from rollbook.service.history.transcripts import Transcript
from rollbook.service.record.chat.merging import DELIVERY_SECONDS, delivered, joined
from rollbook.service.record.chat.said import Said, digest
from rollbook.service.record.chat.spans import Span, digests
from rollbook.service.record.chat.threads import Line
from rollbook.service.record.chat.views import MAX_ENTRIES
from rollbook.service.record.files import MAIN

_SESSIONS_AT_ONCE = 16
_LINES_A_READ = 5000
_line = attrgetter("line")


class Reader:
    def __init__(self, sources: Sources, readings: Readings) -> None:
        self._sources = sources
        self._readings = readings
        self._read: list[Source] = []
        self._transcripts: dict[str, Transcript] = {}
        self._turns = asyncio.Semaphore(_SESSIONS_AT_ONCE)

    async def read(self, wanted: Iterable[Source]) -> list[Said]:
        """The scope's entries in these sources and in those read before, in the order of arrival."""
        await self._load(wanted)
        await self._load(self._with_sendings())
        every = [said for source in self._read for said in source.said or ()]
        return await asyncio.to_thread(lambda: list(filter(self._sources.keeps, delivered(every))))

    async def complete(self, lines: Sequence[Line]) -> None:
        """Gives the longest messages their whole text. Without their bytes, they stay marked as cut."""
        for line in lines:
            if (said := line.said).cut and said.role != "notice" and said.voice.key in self._transcripts:
                stream, number, _ = said.place
                try:
                    whole = await self._transcripts[said.voice.key].between(
                        stream, range(number, number + 1), whole=True
                    )
                except Unavailable:
                    return
                if text := next((entry.text for entry in whole if entry.text.startswith(said.text)), None):
                    line.said = replace(said, text=text, cut=False)

    def _with_sendings(self) -> Iterator[Source]:
        incoming = [said for source in self._read for said in source.said or () if said.is_incoming]
        earliest = min((said.arrived for said in incoming), default=0) - DELIVERY_SECONDS
        received: set[int] = set()
        for source in {*self._sources.own, *self._sources.beside}:
            if source.said is None and source.last >= earliest and any(span.sent for span in source.spans):
                received = received or {digest(said.text) for said in incoming}
                if any(not received.isdisjoint(digests(span.sent)) for span in source.spans):
                    yield source

    async def _load(self, wanted: Iterable[Source]) -> None:
        new = [source for source in dict.fromkeys(wanted) if source.said is None]
        if sum(source.entries for source in (*self._read, *new)) > MAX_ENTRIES:
            raise Invalid(f"A view holds at most {MAX_ENTRIES:,} entries. Ask for fewer, with -n.")
        by_session = defaultdict(list)
        for source in new:
            by_session[source.agent.key].append(source)
        loads = [asyncio.create_task(self._load_session(some)) for some in by_session.values()]
        try:
            await asyncio.gather(*loads)
        finally:
            for load in loads:
                load.cancel()
        # Entries of one moment keep the order of their sessions and lines.
        self._read = sorted(
            [*self._read, *new], key=lambda s: (s.agent.started_at, s.agent.key, s.first, s.spans[0].start)
        )

    async def _load_session(self, sources: list[Source]) -> None:
        agent = sources[0].agent
        async with self._turns:
            if agent.key not in self._transcripts:
                self._transcripts[agent.key] = await Transcript.open(agent.shelf.stores, agent.summary)
            said = await self._said(agent, [span for source in sources for span in source.spans])
        for source in sources:
            by_file: dict[str, list[Said]] = defaultdict(list)
            for span in source.spans:
                by_file[span.file] += said[span.stream, span.start]
            source.said = reduce(
                joined, (by_file[name] for name in sorted(by_file, key=lambda name: name != MAIN))
            )

    async def _said(self, agent: Agent, spans: list[Span]) -> dict[tuple[str, int], list[Said]]:
        transcript, readings = self._transcripts[agent.key], self._readings
        said, behind = {}, []

        def finish(span: Span, reading: Reading) -> None:
            said[span.stream, span.start] = reading.said(agent, span)
            readings.put_back(agent, span, reading)

        for span in sorted(spans, key=lambda span: (span.stream, span.start)):
            if (reading := readings.take(agent, span, is_amended=transcript.is_amended)).covers(span):
                finish(span, reading)
            else:
                behind.append((span, reading))
        for run in _runs(behind):
            entries = await transcript.between(run[0][0].stream, range(run[0][1].stop, run[-1][0].stop))
            is_whole = not any(entry.kind == "gap" or entry.provisional for entry in entries)
            for span, reading in run:
                first, end = (bisect_left(entries, line, key=_line) for line in (reading.stop, span.stop))
                reading.extend(span, entries[first:end])
                reading.is_settled &= is_whole
                finish(span, reading)
        return said


def _runs(behind: list[tuple[Span, Reading]]) -> list[list[tuple[Span, Reading]]]:
    runs: list[list[tuple[Span, Reading]]] = []
    for span, reading in behind:
        head = runs[-1][0][0] if runs else None
        if head and head.stream == span.stream and span.stop - head.start <= _LINES_A_READ:
            runs[-1].append((span, reading))
        else:
            runs.append([(span, reading)])
    return runs
