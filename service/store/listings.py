"""Answers the key ranges that a crowd of live sessions asks for again and again.

CouchDB spends as long on one range as on a whole page of `_changes`. So in a crowd, each range is read once
and then kept up to date from the feed, which is read to its end before every answer.
"""

import time
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from rollbook.service.record import ids
from rollbook.service.store.couchdb import Change, Database, KeyRange, Row
from rollbook.service.store.recent import Recent

_RANGES_OF_A_CROWD = 4
# No database is restored within this long, and its feed would not tell of what that had removed.
_LONGEST_PAUSE_SECONDS = 1.0
_CHANGES_A_READ = 1000
_MOST_SESSIONS, _MOST_IDS, _MOST_PASSED_IDS = 2000, 100, 32


@dataclass
class _Listing:
    span: KeyRange
    ids: list[str]

    def take(self, change: Change) -> None:
        if self.span.holds(change.id):
            at = bisect_left(self.ids, change.id)
            is_listed = self.ids[at : at + 1] == [change.id]
            self.ids[at : at + is_listed] = [] if change.deleted else [change.id]

    def within(self, span: KeyRange) -> list[str]:
        passed = bisect_left(self.ids, span.first)
        found = self.ids[passed:]
        if passed > _MOST_PASSED_IDS:
            self.span, self.ids = span, list(found)
        return found


class Listings:
    """For one call at a time, and for ranges within a session that have no `stop` or `limit`."""

    def __init__(self, history: Database, recent: Recent) -> None:
        self._history = history
        self._recent = recent
        self._sessions: OrderedDict[str, dict[str, _Listing]] = OrderedDict()  # Then by prefix.
        self._since = "now"
        self._answered_at = float("-inf")

    async def ranges(self, spans: Sequence[KeyRange]) -> list[list[Row]]:
        is_current = time.monotonic() - self._answered_at < _LONGEST_PAUSE_SECONDS
        self._answered_at = float("-inf")
        if not is_current:
            self._forget()
            if len(spans) < _RANGES_OF_A_CROWD or await self._history.has_copies():
                return await self._history.ranges(spans)
        await self._follow()
        answers = await self._answers(spans)
        self._answered_at = time.monotonic()
        return answers

    async def _follow(self) -> None:
        changes = await self._history.changes(self._since, limit=_CHANGES_A_READ)
        if len(changes.results) == _CHANGES_A_READ:
            self._forget()
            await self._follow()
            return
        self._since = changes.last_seq
        for change in changes.results:
            listings = self._sessions.get(ids.session_of(change.id) or "", {})
            for listing in list(listings.values()):
                listing.take(change)
                # One that is not asked for again is never trimmed.
                if len(listing.ids) > _MOST_IDS:
                    del listings[listing.span.prefix]

    async def _answers(self, spans: Sequence[KeyRange]) -> list[list[Row]]:
        known = {span: found for span in spans if (found := self._known(span)) is not None}
        unknown = [span for span in spans if span not in known]
        answers = dict(zip(unknown, await self._history.ranges(unknown), strict=True))
        for span, rows in answers.items():
            if len(rows) <= _MOST_IDS:
                self._of(span)[span.prefix] = _Listing(span, [row.id for row in rows])
        while len(self._sessions) > _MOST_SESSIONS:
            self._sessions.popitem(last=False)
        wanted = [id for span, found in known.items() if span.bodies for id in found]
        bodies = await self._recent.fetch(self._history, wanted)
        for span, found in known.items():
            with_bodies = (Row(id, doc=bodies[id]) for id in found if id in bodies)
            answers[span] = list(with_bodies if span.bodies else map(Row, found))
        return [answers[span] for span in spans]

    def _known(self, span: KeyRange) -> list[str] | None:
        listing = self._of(span).get(span.prefix)
        return listing.within(span) if listing and listing.span.first <= span.first else None

    def _of(self, span: KeyRange) -> dict[str, _Listing]:
        listings = self._sessions.setdefault(key := ids.session_of(span.prefix) or "", {})
        self._sessions.move_to_end(key)
        return listings

    def _forget(self) -> None:
        self._sessions.clear()
        self._since = "now"
