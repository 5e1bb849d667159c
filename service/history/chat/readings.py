"""What was said in the spans that were read lately. A live session's is then read on, and not again."""

from collections.abc import Iterable

from msgspec.structs import replace

from rollbook.service.history.chat.agents import Agent
from rollbook.service.record.chat.extraction import Extractor
from rollbook.service.record.chat.said import Said
from rollbook.service.record.chat.spans import Span
from rollbook.service.record.views import PlacedEntry
from rollbook.service.store.pool import Pool

_ROOM_CHARACTERS = 16 * 2**20
_CHARACTERS_OF_OVERHEAD = 600  # For each entry.

_Key = tuple[str, str, str, int]


class Reading:
    """Of one span, as far as `stop`."""

    def __init__(self, agent: Agent, span: Span) -> None:
        self.stop = span.start
        self.is_settled = not agent.subagent  # No line that it has passed can still change.
        self._terms = _terms(agent, span)
        self._span: Span | None = None
        self._extractor = Extractor(agent.voice, span.file, span.stream)

    @property
    def size(self) -> int:
        said = self._extractor.finished()
        return sum(len(each.text) for each in said) + (len(said) + 1) * _CHARACTERS_OF_OVERHEAD

    def leads_to(self, agent: Agent, span: Span) -> bool:
        return self.stop <= span.stop and self._terms == _terms(agent, span)

    def covers(self, span: Span) -> bool:
        """A span that has only grown longer has gained nothing but tool calls."""
        return self._span == replace(span, stop=self.stop)

    def extend(self, span: Span, entries: Iterable[PlacedEntry]) -> None:
        for entry in entries:
            self._extractor.add(entry)
        self._span, self.stop = span, span.stop

    def said(self, agent: Agent, span: Span) -> list[Said]:
        return list(self._extractor.said if span.is_open and agent.is_live else self._extractor.finished())


class Readings:
    def __init__(self) -> None:
        self._held = Pool[_Key, Reading](_ROOM_CHARACTERS)

    def take(self, agent: Agent, span: Span, *, is_amended: bool) -> Reading:
        """It is the caller's alone until it is put back. An amendment changes a text, and not its span."""
        reading = self._held.pop(_key(agent, span))
        if is_amended or not (reading and reading.leads_to(agent, span)):
            reading = Reading(agent, span)
        reading.is_settled &= not is_amended
        return reading

    def put_back(self, agent: Agent, span: Span, reading: Reading) -> None:
        if reading.is_settled:
            self._held.keep(_key(agent, span), reading, reading.size)


def _key(agent: Agent, span: Span) -> _Key:
    return agent.shelf.access.team, agent.key, span.stream, span.start


def _terms(agent: Agent, span: Span) -> object:
    """All that decides how the same lines are read."""
    summary = agent.summary
    return agent.voice, summary.repeats.get(span.stream), summary.stand_ins.get(span.file)
