"""What a reader narrows sessions by."""

import math
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

import msgspec

from rollbook.service.history.summary import SLOT_SECONDS, Summary
from rollbook.service.history.work import Cell
from rollbook.service.record.dates import parse_zone
from rollbook.service.record.files import POSTS
from rollbook.service.record.views import Source, Status

_FURTHEST = timedelta(days=1, microseconds=-1)  # As far from UTC as Python lets a zone be.


class Filters(msgspec.Struct, frozen=True, kw_only=True):
    project: str | None = None
    repository: str | None = None  # Like `project`, but it also meets a checkout whose remote is unknown.
    without: frozenset[str] = frozenset()  # Sessions' keys.
    channel: str | None = None
    user: str | None = None
    host: str | None = None
    agent: str | None = None
    status: Status | None = None
    since: datetime | None = None
    until: datetime | None = None
    title: str | None = None
    words: str | None = None  # Each is somewhere in `searched_facts`.
    session: str | None = None
    branch: str | None = None
    model: str | None = None
    source: Source | None = None
    tool: str | None = None
    failed_tool: str | None = None
    day: date | None = None
    hour: int | None = None
    min_tokens: float | None = None
    max_tokens: float | None = None
    min_cost: float | None = None
    max_cost: float | None = None
    min_minutes: float | None = None
    max_minutes: float | None = None
    # Where days and hours begin. The offset, in minutes, counts only if there is no zone.
    zone: str | None = None
    utc_offset: int = 0

    @property
    def asks_of_content(self) -> bool:
        """Whether a total under these filters would tell something that a withheld session hides."""
        texts = self.project, self.repository, self.channel, self.title, self.words, self.session, self.branch
        return any((*texts, self.tool, self.failed_tool))

    @property
    def narrows_work(self) -> bool:
        """Whether only some of a session's work may count."""
        return bool(self.since or self.until or self.model or self.day or self.hour is not None)

    def lists(self, summary: Summary) -> bool:
        """Posts are kept as sessions, but are no agent's work. Lists and totals have them only by name."""
        return summary.session.agent != POSTS or bool(self.agent or self.session)

    @property
    def clock(self) -> tzinfo:
        offset = timedelta(minutes=self.utc_offset)
        return parse_zone(self.zone) if self.zone else timezone(min(max(offset, -_FURTHEST), _FURTHEST))

    def local(self, slot: int) -> datetime:
        return _local(slot, self.zone, self.utc_offset)

    def keeps(self, row: Cell) -> bool:
        """Whether this quarter of an hour's work counts."""
        return (
            (not self.since or row.slot > self.since.timestamp() - SLOT_SECONDS)
            and (not self.until or row.slot < self.until.timestamp())
            and (not self.model or self.model.strip().casefold() == row.model.casefold())
            and (self.day is None or self.local(row.slot).date() == self.day)
            and (self.hour is None or self.local(row.slot).hour == self.hour)
        )

    @property
    def whole_slots(self) -> tuple[float, float]:
        """All work in the slots between these two counts."""
        if self.model or self.day or self.hour is not None:
            return 0, 0
        return (
            self.since.timestamp() - SLOT_SECONDS if self.since else -math.inf,
            self.until.timestamp() if self.until else math.inf,
        )


def words_of(typed: str) -> list[str]:
    """Double quotes make a phrase."""
    pieces = typed.casefold().split('"')
    return [*" ".join(pieces[::2]).split(), *filter(None, (" ".join(p.split()) for p in pieces[1::2]))]


@lru_cache(maxsize=2**16)
def _local(slot: int, zone: str | None, utc_offset: int) -> datetime:
    return datetime.fromtimestamp(slot, Filters(zone=zone, utc_offset=utc_offset).clock)
