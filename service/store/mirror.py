"""Keeps a copy in memory in step with a database, on demand, so an idle node does no work."""

import asyncio
import time
from collections.abc import Callable

import msgspec

from rollbook.service.store.couchdb import Changes, Database
from rollbook.service.store.own_writes import OwnWrites

_PAGE = 1000


class Mirror:
    def __init__(
        self, database: Database, take: Callable[[str, msgspec.Raw | None], None], *, selector: object = None
    ) -> None:
        """`take` gets each changed document's id and body, or None for one that was deleted."""
        self._database = database
        self._take = take
        self._selector = selector
        self._since = "0"
        self._current_as_of = float("-inf")
        self._reading: asyncio.Task[None] | None = None
        self._following: asyncio.Task[None] | None = None

    async def follow(self, seconds: float) -> None:
        """Waits for a change and takes it in. Callers share one wait, which ends after `seconds`."""
        if self._following is None or self._following.done():
            self._following = asyncio.create_task(self._follow(seconds))
            # Its callers may all have left by the time that it fails.
            self._following.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.shield(self._following)

    async def _follow(self, seconds: float) -> None:
        changes = await self._database.changes(self._since, limit=1, wait=seconds, selector=self._selector)
        if changes.results:
            await self.refresh()

    async def refresh(self, *, max_age: float = 0) -> None:
        """Returns once the copy has every change older than `max_age`. Callers share one read."""
        needed = time.monotonic() - self._database.tolerable_age(max_age)
        while self._current_as_of < needed:
            if self._reading is None or self._reading.done():
                self._reading = asyncio.create_task(self._read())
            await asyncio.shield(self._reading)

    async def _read(self) -> None:
        while True:
            started = time.monotonic()
            changes = await self._take_page()
            self._since = changes.last_seq
            if len(changes.results) < _PAGE:
                self._current_as_of = started
                return

    async def _take_page(self) -> Changes:
        changes = await self._database.changes(self._since, limit=_PAGE, bodies=True, selector=self._selector)
        for change in changes.results:
            self._take(change.id, None if change.deleted else change.doc)
        return changes


class CatalogMirror(Mirror):
    """Of the ids with one prefix. It reads the feed without bodies, as a selector opens every document."""

    def __init__(
        self, writes: OwnWrites, take: Callable[[str, msgspec.Raw | None], None], prefix: str
    ) -> None:
        super().__init__(writes.database, take, selector={"_id": {"$gt": prefix, "$lt": prefix + "\ufff0"}})
        self._writes = writes
        self._prefix = prefix

    async def _take_page(self) -> Changes:
        changes = await self._database.changes(self._since, limit=_PAGE)
        wanted = [change for change in changes.results if change.id.startswith(self._prefix)]
        bodies = await self._writes.bodies(wanted)
        for change in wanted:
            self._take(change.id, bodies.get(change.id))
        return changes
