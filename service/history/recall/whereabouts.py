"""Where an asker is. A client that reaches us over HTTP gives at most a path, or its session's id."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rollbook.service.history.catalog import Filters, Shelf
from rollbook.service.history.sessions import in_order
from rollbook.service.history.summary import Summary


class Place(NamedTuple):
    project: str
    name: str  # From the top of the checkout.


def place_of(shelves: Sequence[Shelf], path: str) -> Place | None:
    """By the checkouts of the sessions that the reader may read: the nearest, and their own first."""
    found = (
        (summary.checkout.is_certain, -len(name), summary.owner == shelf.access.user, summary, name)
        for shelf, summary in in_order(shelves, Filters())
        if (name := summary.checkout.name_of(path)) != path
    )
    best = max(found, key=lambda each: each[:3], default=None)
    return Place(best[3].session.project, best[4]) if best else None


def own_sessions(shelves: Sequence[Shelf], ids: Collection[str]) -> list[Summary]:
    found = {
        summary.session.key: summary
        for shelf in shelves
        for id in ids
        for summary in (*shelf.holding("session", id), *shelf.holding("subagent", id))
        if summary.owner == shelf.access.user
    }
    return list(found.values())
