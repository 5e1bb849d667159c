"""Which sessions pass a reader's filters."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime, time
from functools import cache, partial
from operator import attrgetter

from rollbook.service.history.cards import Card, Field, term
from rollbook.service.history.filters import Filters, words_of
from rollbook.service.record.project import is_same_project

Test = Callable[[Card], bool]

_DAY_SECONDS = 86_400


class Sieve:
    """`since` is left to the caller, who can stop at it."""

    def __init__(self, filters: Filters, names: Mapping[str, str], now: datetime) -> None:
        self._filters = filters
        self._names = names
        self._now = now.timestamp()
        wanted: dict[Field, str | None] = {
            "project": filters.project,
            "channel": filters.channel,
            "branch": filters.branch,
            "host": filters.host,
            "agent": filters.agent,
            "session": filters.session,
            "source": filters.source,
            "model": filters.model,
            "tool": filters.tool,
            "failed_tool": filters.failed_tool,
        }
        self.terms = [term(field, value.strip()) for field, value in wanted.items() if value]
        # The quickest first, as each sees only what those before it let through.
        self._tests = [*self._of_numbers(), *self._of_texts(), *map(_holding, self.terms), *self._of_rows()]

    def sift(self, cards: Iterable[Card]) -> Iterator[Card]:
        for test in self._tests:
            cards = filter(test, cards)
        return iter(cards)

    def _of_numbers(self) -> Iterator[Test]:
        filters, now = self._filters, self._now
        if filters.until:
            until = filters.until.timestamp()
            yield lambda card: card.started_at < until
        if status := filters.status:
            yield lambda card: status == ("live" if now <= card.live_until else card.final_status)
        for name in ("tokens", "cost", "minutes"):
            yield from _bounds(name, getattr(filters, f"min_{name}"), getattr(filters, f"max_{name}"))

    def _of_texts(self) -> Iterator[Test]:
        filters = self._filters
        name_of = cache(lambda owner: self._names.get(owner, owner).casefold())
        if without := filters.without:
            yield lambda card: card.key not in without
        if filters.user:
            user = filters.user.strip().casefold()
            is_user = cache(lambda owner: user in (name_of(owner), owner.casefold()))
            yield lambda card: is_user(card.owner)
        if filters.repository:
            is_repository = cache(partial(is_same_project, filters.repository))
            yield lambda card: is_repository(card.project)
        yield from map(_in_title, words_of(filters.title or ""))
        yield from (_in_facts(word, name_of) for word in words_of(filters.words or ""))

    def _of_rows(self) -> Iterator[Test]:
        filters = self._filters
        if filters.day:
            # In any zone, the day is within a day of UTC's.
            start = datetime.combine(filters.day, time(), UTC).timestamp() - _DAY_SECONDS
            stop = start + 3 * _DAY_SECONDS
            yield lambda card: bisect_left(card.slots, start) < bisect_left(card.slots, stop)
        if filters.hour is not None:
            yield lambda card: filters.hour in [filters.local(slot).hour for slot in card.slots]
        if filters.model or filters.day or filters.hour is not None:
            yield lambda card: any(map(filters.keeps, card.work.cells))
        if filters.narrows_work:
            if filters.tool:
                yield lambda card: any(self._uses(card, filters.tool or ""))
            if filters.failed_tool:
                yield lambda card: any(failed for _, failed in self._uses(card, filters.failed_tool or ""))

    def _uses(self, card: Card, tool: str) -> Iterator[tuple[int, int]]:
        for row in filter(self._filters.keeps, card.work.cells):
            yield from (use for name, use in row.tools.items() if name.casefold() == tool.strip().casefold())


def _bounds(name: str, least: float | None, most: float | None) -> Iterator[Test]:
    value = attrgetter(name)
    if least is not None:
        yield lambda card: value(card) >= least
    if most is not None:
        yield lambda card: value(card) <= most


def _holding(wanted: str) -> Test:
    return lambda card: wanted in card.terms


def _in_title(word: str) -> Test:
    return lambda card: word in card.title


def _in_facts(word: str, name_of: Callable[[str], str]) -> Test:
    return lambda card: word in card.text or word in name_of(card.owner)
