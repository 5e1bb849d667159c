"""Adds up sessions, tokens, cost and work. Each belongs to the quarter of an hour in which it happened."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from operator import attrgetter
from typing import Any, NamedTuple

from rollbook.auth.gate import Sight
from rollbook.service.history.cards import Card
from rollbook.service.history.catalog import Shelf
from rollbook.service.history.filters import Filters
from rollbook.service.history.work import Numbers, Packed, Work, sum_of_uses
from rollbook.service.record.entries import Usage
from rollbook.service.record.files import POSTS
from rollbook.service.record.views import Cost, Group, Grouping, Stats, ToolUse

WITHHELD = "(withheld)"
OTHERS = "(others)"

# A group's name, and the value of the filter that lists its sessions.
Label = tuple[str, str | None]


_NAMES_OF_SESSIONS = {
    "project": attrgetter("project"),
    "session": attrgetter("summary.session.id"),
    "host": attrgetter("hostname"),
    "agent": attrgetter("agent"),
    "team": attrgetter("team"),
    "user": attrgetter("owner"),
}


class _Share(NamedTuple):
    """What counts of one session."""

    card: Card
    work: Work
    is_readable: bool
    may_name_owner: bool


class Ledger:
    """It holds the shelves as they stand when it is made, so any thread may ask it."""

    def __init__(self, shelves: Sequence[Shelf], filters: Filters) -> None:
        self._filters = filters
        self._discreet = [shelf.access.team for shelf in shelves if not shelf.stores.book.figures_by_person]
        self._is_of_a_person = bool(filters.user or filters.host or filters.words)
        self._selections = [(shelf, shelf.cards(filters, sight=Sight.TOTALS)) for shelf in shelves]
        self._names = {id: name for shelf in shelves for id, name in shelf.stores.book.names.items()}

    def stats(self, by: Grouping | None = None) -> Stats:
        shares = self._shares
        total = _fields(len(shares), [share.work.numbers for share in shares])
        cells = (cell for share in shares if share.card.has_unpriced for cell in share.work.cells)
        return Stats(
            **total,
            by=by,
            groups=self.groups(by) if by else [],
            tools=self._tools(),
            unpriced_models=sorted({cell.model for cell in cells if cell.is_unpriced}),
            own_figures_only=self._discreet if self._is_of_a_person or by in ("user", "host") else [],
        )

    def groups(self, by: Grouping) -> list[Group]:
        """Days and hours in their order; any others with the most tokens first."""
        groups = self._of_sessions(by) if by in _NAMES_OF_SESSIONS else self._of_cells(by)
        return sorted(
            groups, key=lambda group: (by not in ("day", "hour") and -group.usage.total, group.name)
        )

    @cached_property
    def _shares(self) -> list[_Share]:
        filters, shares = self._filters, []
        before, after = filters.whole_slots
        for shelf, cards in self._selections:
            is_open, user, may_read = shelf.access.team not in self._discreet, shelf.access.user, shelf.seer()
            for card in cards:
                may_name_owner = is_open or card.owner == user
                if (card.agent != POSTS or filters.lists(card.summary)) and (
                    may_name_owner or not self._is_of_a_person
                ):
                    work = card.work
                    if card.slots and not (before < card.slots[0] and card.slots[-1] < after):
                        work = Work([*filter(filters.keeps, work.cells)])
                    shares.append(_Share(card, work, may_read(card.owner, card.visibility), may_name_owner))
        # A session can span a period and do nothing in it.
        return [share for share in shares if share.work.cells] if filters.since and filters.until else shares

    def _of_sessions(self, by: Grouping) -> Iterator[Group]:
        name_of, is_of_content = _NAMES_OF_SESSIONS[by], by in ("project", "session")
        is_of_person = by in ("user", "host")
        rows: dict[str | None, list[Packed]] = defaultdict(list)
        for card, work, is_readable, may_name_owner in self._shares:
            is_hidden = (is_of_content and not is_readable) or (is_of_person and not may_name_owner)
            rows[None if is_hidden else name_of(card)].append(work.numbers)
        people = self._people() if by == "user" else {}
        for name, some in rows.items():
            if name is None:
                yield _group((WITHHELD if is_of_content else OTHERS, None), len(some), some)
            else:
                yield _group(people.get(name) or (name, name or None), len(some), some)

    def _of_cells(self, by: Grouping) -> Iterator[Group]:
        filters = self._filters
        on_the_clock = cache(lambda slot: format(filters.local(slot), "%Y-%m-%d" if by == "day" else "%H"))
        name_of = attrgetter("model") if by == "model" else lambda cell: sys.intern(on_the_clock(cell.slot))
        way = by if by == "model" else f"{by} {filters.zone or filters.utc_offset}"
        rows: dict[str, list[Packed]] = defaultdict(list)
        for _, work, _, _ in self._shares:
            for name, numbers in work.split(way, name_of):
                rows[name].append(numbers)
        for name, some in rows.items():
            yield _group((name, str(int(name)) if by == "hour" else name or None), len(some), some)

    def _people(self) -> dict[str, Label]:
        """Namesakes get their ids too, so their figures stay apart."""
        names = {id: self._names.get(id, id) for id in {share.card.owner for share in self._shares}}
        bearers = Counter(names.values())
        return {
            id: (name, name) if bearers[name] == 1 else (f"{name} ({id})", id) for id, name in names.items()
        }

    def _tools(self) -> list[ToolUse]:
        uses: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for _, work, is_readable, _ in self._shares:
            if is_readable:
                for name, use in work.tools.items():
                    uses[name].append(use)
            elif work.tools:
                uses[WITHHELD].append(sum_of_uses(work.tools.values()))
        tools = []
        for name, some in uses.items():
            calls, failures = sum_of_uses(some)
            tools.append(ToolUse(name=name, sessions=len(some), calls=calls, failures=failures))
        return sorted(tools, key=lambda tool: (-tool.calls, tool.name))


def _group(label: Label, sessions: int, rows: list[Packed]) -> Group:
    return Group(name=label[0], value=label[1], **_fields(sessions, rows))


def _fields(sessions: int, rows: list[Packed]) -> dict[str, Any]:
    total = Numbers.unpack(sum(rows))
    usage = Usage(total.input, total.output, total.cache_write, total.cache_read)
    sent = usage.total - usage.output
    return {
        "sessions": sessions,
        "usage": usage,
        "cost": Cost.of(total.usd, total.unpriced, usage.total),
        "cache_share": round(total.cache_read / sent, 6) if sent else None,
        "prompts": total.prompts,
        "tool_calls": total.tool_calls,
        "tool_errors": total.tool_errors,
        "active_seconds": total.active_seconds,
    }
