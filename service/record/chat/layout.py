"""Headers, grouping and rules between days: the same in a terminal and on a page."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from rollbook.service.record.chat.views import ChatEntry, ChatLog, Row

_GROUPED_WITHIN = timedelta(minutes=5)
_NOTABLE_WAIT = timedelta(minutes=1)


class Rule(NamedTuple):
    label: str


class Header(NamedTuple):
    sender: str
    is_person: bool
    to: str
    when: str


class Block(NamedTuple):
    row: Row
    in_thread: bool
    header: Header | None  # None if it shares the one before.
    time: str = ""  # Of a flip that shares one.


def day_label(day: date) -> str:
    return f"{day:%a, %b} {day.day} {day.year}"


def name_of(entry: ChatEntry) -> str:
    return entry.user if entry.origin == "human" else entry.sender


class Layout:
    """It goes on from what it has placed, so a log can grow."""

    def __init__(self, zone: tzinfo | None, *, flat: bool = False) -> None:
        """None is the system's."""
        self._zone, self._flat = zone, flat
        self._day = self._thread_day = self._local(datetime.now(zone)).date()
        self._thread: set[str] = set()
        self._last: Block | None = None

    def whole(self, log: ChatLog) -> Iterator[Rule | Block]:
        for number, row in enumerate(log.rows):
            if log.live_since and number == log.live_from:
                since = self._local(log.live_since)
                day = "" if self._is_today(since.date()) else f"{day_label(since.date())} · "
                self._day, self._last = since.date(), None
                yield Rule(f"Live · {day}{since:%H:%M}")
            yield from self.place(row)

    def place(self, row: Row) -> Iterator[Rule | Block]:
        last, moment = self._last, self._local(row.entry.at)
        joins = row.parent in self._thread
        if row.role == "flip" and joins and last and last.row.entry.id == row.parent:
            block = Block(row, last.in_thread, None, f"{moment:%H:%M}")
        else:
            in_thread = joins and not self._flat
            if not in_thread:
                self._thread, self._thread_day = set(), moment.date()
                if moment.date() != self._day:
                    self._day, last = moment.date(), None
                    yield Rule("Today" if self._is_today(self._day) else day_label(self._day))
            shares = last and last.in_thread == in_thread and self._shares_header(last.row, row)
            block = Block(row, in_thread, None if shares else self._header(row.entry))
        self._thread.add(row.entry.id)
        self._last = block
        yield block

    def _shares_header(self, last: Row, row: Row) -> bool:
        before, entry = last.entry, row.entry
        if {last.role, row.role} & {"flip", "answer"} or last.role == "ask":
            return False
        if (
            _has_waited(before)
            or _has_waited(entry)
            or self._local(before.at).date() != self._local(entry.at).date()
        ):
            return False
        is_alike = (name_of(before), before.to, before.session) == (name_of(entry), entry.to, entry.session)
        return is_alike and (row.role == "ask" or abs(entry.at - before.at) <= _GROUPED_WITHIN)

    def _header(self, entry: ChatEntry) -> Header:
        written = self._local(entry.at)
        when = _time(written, self._thread_day)
        if entry.delivered_at and _has_waited(entry):
            when += f" · delivered {_time(self._local(entry.delivered_at), written.date())}"
        return Header(name_of(entry), entry.origin == "human", entry.to, when)

    def _is_today(self, day: date) -> bool:
        return day == self._local(datetime.now(self._zone)).date()

    def _local(self, moment: datetime) -> datetime:
        return moment.astimezone(self._zone)


def _has_waited(entry: ChatEntry) -> bool:
    return entry.delivered_at is not None and entry.delivered_at - entry.at >= _NOTABLE_WAIT


def _time(moment: datetime, known_day: date) -> str:
    return f"{moment:%H:%M}" if moment.date() == known_day else f"{day_label(moment.date())} · {moment:%H:%M}"


def transition(stage: dict[str, str]) -> str:
    before, after = stage.get("from"), stage.get("to", "")
    return f"{before} → {after}" if before and before != after else f"{after} · {'re-' * bool(before)}opened"
