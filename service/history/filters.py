"""What a reader narrows sessions by."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

import msgspec

from rollbook.service.history.summary import SLOT_SECONDS, Activity, Spend, Summary
from rollbook.service.record.dates import parse_zone
from rollbook.service.record.files import POSTS
from rollbook.service.record.project import is_same_project
from rollbook.service.record.views import Session, Source, Status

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

    def lists(self, summary: Summary) -> bool:
        """Posts are kept as sessions, but are no agent's work. Lists and totals have them only by name."""
        return summary.session.agent != POSTS or bool(self.agent or self.session)

    @property
    def clock(self) -> tzinfo:
        offset = timedelta(minutes=self.utc_offset)
        return parse_zone(self.zone) if self.zone else timezone(min(max(offset, -_FURTHEST), _FURTHEST))

    def local(self, slot: int) -> datetime:
        return _local(slot, self.zone, self.utc_offset)

    def keeps(self, row: Spend | Activity) -> bool:
        """Whether this quarter of an hour's work counts."""
        return (
            (not self.since or row.slot > self.since.timestamp() - SLOT_SECONDS)
            and (not self.until or row.slot < self.until.timestamp())
            and (not self.model or _is_among(self.model, row.model))
            and (self.day is None or self.local(row.slot).date() == self.day)
            and (self.hour is None or self.local(row.slot).hour == self.hour)
        )

    def match(self, summary: Summary, *, owner_name: str, now: datetime) -> bool:
        session = summary.session
        return (
            (not self.project or _is_among(self.project, session.project, session.project.rpartition("/")[2]))
            and (not self.repository or is_same_project(self.repository, session.project))
            and session.key not in self.without
            and (not self.channel or _is_among(self.channel, session.channel))
            and (not self.branch or _is_among(self.branch, session.branch))
            and (not self.user or _is_among(self.user, owner_name, summary.owner))
            and (not self.host or _is_among(self.host, *summary.hostnames))
            and (not self.agent or _is_among(self.agent, session.agent))
            and (not self.session or _is_among(self.session, session.key, session.id))
            and (not self.status or self.status == summary.status(now))
            and (not self.source or self.source == session.source)
            and (not self.until or session.started_at < self.until)
            and (not self.title or _holds_all(self.title, session.title))
            and (not self.words or _holds_all(self.words, *searched_facts(session, owner_name).values()))
            and _is_within(session.usage.total, self.min_tokens, self.max_tokens)
            and _is_within(session.cost.usd, self.min_cost, self.max_cost)
            and _is_within(session.active_seconds / 60, self.min_minutes, self.max_minutes)
            and (not (self.model or self.day or self.hour is not None) or self._has_work(summary))
            and (not self.tool or any(self._uses(summary, self.tool)))
            and (not self.failed_tool or any(failed for _, failed in self._uses(summary, self.failed_tool)))
        )

    def _has_work(self, summary: Summary) -> bool:
        return any(map(self.keeps, summary.spend)) or any(map(self.keeps, summary.activity))

    def _uses(self, summary: Summary, tool: str) -> Iterator[tuple[int, int]]:
        for row in summary.activity:
            yield from (use for name, use in row.tools.items() if _is_among(tool, name) and self.keeps(row))


def searched_facts(session: Session, owner_name: str) -> dict[str, str]:
    return {
        "title": session.title,
        "project": f"{session.project} {session.cwd}",
        "branch": f"{session.branch} {session.channel}",
        "person": owner_name,
        "host": session.hostname,
        "model": " ".join(session.models),
        "tools": " ".join(session.tools),
        "id": session.id,
    }


def words_of(typed: str) -> list[str]:
    """Double quotes make a phrase."""
    pieces = typed.casefold().split('"')
    return [*" ".join(pieces[::2]).split(), *filter(None, (" ".join(p.split()) for p in pieces[1::2]))]


def _holds_all(typed: str, *texts: str) -> bool:
    text = "\n".join(texts).casefold()
    return all(word in text for word in words_of(typed))


def _is_among(wanted: str, *names: str) -> bool:
    return wanted.strip().casefold() in map(str.casefold, names)


def _is_within(value: float | None, least: float | None, most: float | None) -> bool:
    """An unknown value is within no bound."""
    if value is None:
        return least is None and most is None
    return (least is None or value >= least) and (most is None or value <= most)


@lru_cache(maxsize=2**16)
def _local(slot: int, zone: str | None, utc_offset: int) -> datetime:
    return datetime.fromtimestamp(slot, Filters(zone=zone, utc_offset=utc_offset).clock)
