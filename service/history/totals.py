"""Adds up sessions, tokens, cost and work. Each belongs to the quarter of an hour in which it happened."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rollbook.auth.gate import Sight
from rollbook.service.history.catalog import Shelf
from rollbook.service.history.filters import Filters
from rollbook.service.history.summary import Activity, Spend, Summary
from rollbook.service.record.entries import Usage
from rollbook.service.record.views import Cost, Group, Grouping, Stats, ToolUse

WITHHELD = "(withheld)"
OTHERS = "(others)"

# A group's name, and the value of the filter that lists its sessions.
Label = tuple[str, str | None]


@dataclass(slots=True)
class _Sum:
    sessions: set[str] = field(default_factory=set)
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0
    usd: float = 0
    unpriced: int = 0
    prompts: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    active_seconds: int = 0

    def add(self, key: str, spend: Sequence[Spend], activity: Sequence[Activity]) -> None:
        self.sessions.add(key)
        for each in spend:
            self.input += each.usage.input
            self.output += each.usage.output
            self.cache_write += each.usage.cache_write
            self.cache_read += each.usage.cache_read
            self.usd += each.usd
            self.unpriced += each.unpriced
        for row in activity:
            self.prompts += row.prompts
            self.active_seconds += row.active_seconds
            for calls, failures in row.tools.values():
                self.tool_calls += calls
                self.tool_errors += failures

    def fields(self) -> dict[str, Any]:
        usage = Usage(self.input, self.output, self.cache_write, self.cache_read)
        sent = usage.total - usage.output
        return {
            "sessions": len(self.sessions),
            "usage": usage,
            "cost": Cost.of(self.usd, self.unpriced, usage.total),
            "cache_share": round(self.cache_read / sent, 6) if sent else None,
            "prompts": self.prompts,
            "tool_calls": self.tool_calls,
            "tool_errors": self.tool_errors,
            "active_seconds": self.active_seconds,
        }


class _Share(NamedTuple):
    """What counts of one session."""

    shelf: Shelf
    summary: Summary
    spend: list[Spend]
    activity: list[Activity]

    @property
    def is_readable(self) -> bool:
        return self.shelf.sight(self.summary) is Sight.EVERYTHING


class Ledger:
    """Make it without an `await` after the shelves. From then on it is its own, and any thread may ask it."""

    def __init__(self, shelves: Sequence[Shelf], filters: Filters) -> None:
        self._filters = filters
        self._discreet = [shelf.access.team for shelf in shelves if not shelf.stores.book.figures_by_person]
        self._is_of_a_person = bool(filters.user or filters.host or filters.words)
        self._shares = [
            _Share(
                shelf,
                summary,
                [*filter(filters.keeps, summary.spend)],
                [*filter(filters.keeps, summary.activity)],
            )
            for shelf in shelves
            for summary in shelf.select(filters, sight=Sight.TOTALS)
            if filters.lists(summary) and (not self._is_of_a_person or self._may_name_owner(shelf, summary))
        ]
        if filters.since and filters.until:
            # A session can span a period and do nothing in it.
            self._shares = [share for share in self._shares if share.spend or share.activity]

    def stats(self, by: Grouping | None = None) -> Stats:
        total = _Sum()
        for _, summary, spend, activity in self._shares:
            total.add(summary.session.key, spend, activity)
        unpriced = {each.model for share in self._shares for each in share.spend if each.unpriced}
        return Stats(
            **total.fields(),
            by=by,
            groups=self.groups(by) if by else [],
            tools=self._tools(),
            unpriced_models=sorted(unpriced),
            own_figures_only=self._discreet if self._is_of_a_person or by in ("user", "host") else [],
        )

    def groups(self, by: Grouping) -> list[Group]:
        """Days and hours in their order; any others with the most tokens first."""
        sums: dict[Label, _Sum] = defaultdict(_Sum)
        if label_of_row := self._labeller_of_rows(by):
            for _, summary, spend, activity in self._shares:
                for each in spend:
                    sums[label_of_row(each)].add(summary.session.key, (each,), ())
                for row in activity:
                    sums[label_of_row(row)].add(summary.session.key, (), (row,))
        else:
            people = self._people() if by == "user" else {}
            for share in self._shares:
                sums[self._label(share, by, people)].add(
                    share.summary.session.key, share.spend, share.activity
                )
        groups = [Group(name=name, value=value, **each.fields()) for (name, value), each in sums.items()]
        return sorted(
            groups, key=lambda group: (by not in ("day", "hour") and -group.usage.total, group.name)
        )

    def _labeller_of_rows(self, by: Grouping) -> Callable[[Spend | Activity], Label] | None:
        local = self._filters.local
        match by:
            case "day":
                return lambda row: (day := local(row.slot).date().isoformat(), day)
            case "hour":
                return lambda row: (f"{(hour := local(row.slot).hour):02}", str(hour))
            case "model":
                return lambda row: (row.model, row.model or None)
        return None

    def _label(self, share: _Share, by: Grouping, people: dict[str, Label]) -> Label:
        session = share.summary.session
        match by:
            case "project" | "session" if not share.is_readable:
                return WITHHELD, None
            case "user" | "host" if not self._may_name_owner(share.shelf, share.summary):
                return OTHERS, None
            case "user":
                return people[share.summary.owner]
        name = {
            "project": session.project,
            "session": session.id,
            "host": session.hostname,
            "agent": session.agent,
            "team": session.team,
        }[by]
        return name, name or None

    def _may_name_owner(self, shelf: Shelf, summary: Summary) -> bool:
        return summary.owner == shelf.access.user or shelf.access.team not in self._discreet

    def _people(self) -> dict[str, Label]:
        """Namesakes get their ids too, so their figures stay apart."""
        names = {share.summary.owner: share.shelf.owner_name(share.summary) for share in self._shares}
        bearers = Counter(names.values())
        return {
            id: (name, name) if bearers[name] == 1 else (f"{name} ({id})", id) for id, name in names.items()
        }

    def _tools(self) -> list[ToolUse]:
        sessions, calls, failures = Counter[str](), Counter[str](), Counter[str]()
        for share in self._shares:
            used, is_readable = set(), share.is_readable
            for row in share.activity:
                for tool, use in row.tools.items():
                    used.add(name := tool if is_readable else WITHHELD)
                    calls[name] += use[0]
                    failures[name] += use[1]
            sessions.update(used)
        return [
            ToolUse(name=name, sessions=sessions[name], calls=calls[name], failures=failures[name])
            for name in sorted(calls, key=lambda name: (-calls[name], name))
        ]
