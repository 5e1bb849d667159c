"""Chooses what a view shows: the live cohort's entries or all, and of those the last few."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rollbook.service.record.chat.said import Said
from rollbook.service.record.chat.threads import Line, Links, Thread, threads


class Wish(NamedTuple):
    last: int = 0  # 0 is all.
    prior: bool = False  # With prior sessions.
    flat: bool = False
    hidden: bool = False  # With what people are not shown, and each answer as an entry of its own.


@dataclass(frozen=True)
class Selection:
    lines: list[Line]
    links: Links
    earlier: list[Said]  # Entries from before the cohort, an ask and its answer being one for people.
    current: int  # How many lines the cohort has.
    live_from: int  # How many of `lines` are from before it.
    # When the last thread before those shown began. Nothing that arrived earlier can change `lines`.
    sure_from: float | None


def select(entries: Sequence[Said], wish: Wish, cohort: float | None) -> Selection:
    """`entries` are in the order of arrival. `cohort` is when the earliest live agent began."""
    links = Links(entries)
    shown = [said for said in entries if wish.hidden or said.id not in links.hidden]
    before: list[Said] = []
    since: list[Said] = []
    for said in shown:
        (before if cohort and links.ask_of.get(said.id, said).arrived < cohort else since).append(said)
    earlier = [said for said in before if wish.hidden or said.id not in links.ask_of]
    current = threads(since, links, flat=wish.flat)
    prior = threads(before, links, flat=wish.flat) if wish.prior or not since else []
    every = prior + current
    start = _start(every, wish.last)
    lines = [line for thread in every[start:] for line in thread]
    if wish.flat and start:
        lines = _with_parted_answers(lines, every[:start])
    return Selection(
        lines=lines,
        links=links,
        earlier=earlier,
        current=sum(map(len, current)),
        live_from=sum(line.said.arrived < cohort for line in lines) if cohort and prior and current else 0,
        sure_from=every[start - 1][0].said.arrived if start else None,
    )


def _start(every: list[Thread], last: int) -> int:
    """A cut inside a thread widens to its first line."""
    start, kept = len(every), 0
    while start and (not last or kept < last):
        start -= 1
        kept += len(every[start])
    return start


def _with_parted_answers(lines: list[Line], dropped: list[Thread]) -> list[Line]:
    """In the order of arrival a cut can fall between an ask and its answer."""
    first = lines[0].said.arrived
    parted = [Line(said) for (line,) in dropped for said in line.answers if said.arrived >= first]
    return sorted(lines + parted, key=lambda line: line.said.arrived)
