"""A team's summaries, in memory, and what one reader may see of them.

Views cannot serve any mix of filters with per-reader visibility, so lists filter this disposable copy.
"""

from bisect import bisect_left, bisect_right, insort
from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

import msgspec

from rollbook.auth.gate import Sight, TeamAccess
from rollbook.service.history.filters import Filters
from rollbook.service.history.prices import Prices
from rollbook.service.history.summary import SUMMARY_PREFIX, Summary
from rollbook.service.record.views import Session
from rollbook.service.store.mirror import Mirror
from rollbook.service.store.stores import TeamStores

__all__ = ["Catalog", "Filters", "Position", "Shelf", "position"]

Position = tuple[int, str]

_decoder = msgspec.json.Decoder(Summary)


def position(summary: Summary) -> Position:
    """Sorts the latest activity first. A session whose lines have no times goes last."""
    seconds = 0 if summary.closing == "undated" else int(summary.session.last_active_at.timestamp())
    return -seconds, summary.session.key


class Catalog:
    def __init__(self, stores: TeamStores, prices: Prices) -> None:
        self.stores = stores
        self._prices = prices
        # Each is told of a summary that has come, gone or changed: of its old form and of its new one.
        self.listeners: set[Callable[[Summary], None]] = set()
        self.summaries: dict[str, Summary] = {}
        self.order: list[Position] = []
        self.projects: dict[str, set[str]] = defaultdict(set)  # The keys of each one's sessions.
        self._lineless: dict[str, Summary] = {}
        self.erasable: Mapping[str, Summary] = ChainMap(self.summaries, self._lineless)
        self._mirror = Mirror(stores.catalog, self._take, selector={"_id": {"$gt": SUMMARY_PREFIX}})

    async def refresh(self) -> None:
        await self._mirror.refresh()
        await self.stores.book.refresh()

    async def follow(self, seconds: float) -> None:
        """Returns once it has taken in a change, or after about this long."""
        await self._mirror.follow(seconds)

    def _take(self, id: str, body: msgspec.Raw | None) -> None:
        key = id.removeprefix(SUMMARY_PREFIX)
        self._lineless.pop(key, None)
        if old := self.summaries.pop(key, None):
            del self.order[bisect_left(self.order, position(old))]
            self.projects[old.session.project].discard(key)
            self._tell(old)
        if body is None:
            return
        if (summary := _decoder.decode(body)).has_lines:
            self.summaries[key] = self._prices.priced(summary)
            insort(self.order, position(summary))
            self.projects[summary.session.project].add(key)
            self._tell(summary)
        else:
            self._lineless[key] = summary

    def _tell(self, summary: Summary) -> None:
        for listener in self.listeners:
            listener(summary)


@dataclass(frozen=True)
class Shelf:
    """The only way from a catalog to a reader."""

    catalog: Catalog
    access: TeamAccess
    now: datetime

    @property
    def stores(self) -> TeamStores:
        return self.catalog.stores

    def sight(self, summary: Summary) -> Sight:
        return self.access.sight(owner=summary.owner, visibility=summary.session.visibility)

    def get(self, key: str) -> Summary | None:
        summary = self.catalog.summaries.get(key)
        return summary if summary and self.sight(summary) is Sight.EVERYTHING else None

    def select(
        self, filters: Filters, *, after: Position | None = None, sight: Sight = Sight.EVERYTHING
    ) -> Iterator[Summary]:
        """Latest activity first. Use it up before the next `await`, as the catalog may change."""
        if filters.asks_of_content:
            sight = Sight.EVERYTHING
        order = self.catalog.order
        for index in range(bisect_right(order, after) if after else 0, len(order)):
            summary = self.catalog.summaries[order[index][1]]
            if filters.since and -order[index][0] < int(filters.since.timestamp()):
                return
            if self.sight(summary) >= sight and self.matches(summary, filters):
                yield summary

    def owner_name(self, summary: Summary) -> str:
        return self.stores.book.names.get(summary.owner, summary.owner)

    def view(self, summary: Summary) -> Session:
        return msgspec.structs.replace(
            summary.session, status=summary.status(self.now), user=self.owner_name(summary)
        )

    def matches(self, summary: Summary, filters: Filters) -> bool:
        return filters.match(summary, owner_name=self.owner_name(summary), now=self.now)
