"""History documents that were just written or read, kept in memory. Each is wanted several times over.

An id is never written twice, so a copy is never stale. It may outlive its document, so callers ask only
for ids that the database has just listed.
"""

from collections.abc import Iterable, Sequence
from functools import partial

import msgspec

from rollbook.auth.origin import Document
from rollbook.service.store.couchdb import Change, Database
from rollbook.service.store.gathering import Joiner
from rollbook.service.store.pool import Pool

_SMALL_BYTES = 16 * 2**10
_ROOM_FOR_SMALL, _ROOM_FOR_LARGE = 32 * 2**20, 16 * 2**20

_Key = tuple[str, str]


class Recent:
    def __init__(self) -> None:
        self._fetchers: dict[str, Joiner[str, msgspec.Raw | None]] = {}
        # Apart, so that a backfill does not push out the hundreds of small ones that a live session is.
        self._small = Pool[_Key, msgspec.Raw](_ROOM_FOR_SMALL)
        self._large = Pool[_Key, msgspec.Raw](_ROOM_FOR_LARGE)

    async def fetch(self, history: Database, ids: Sequence[str]) -> dict[str, msgspec.Raw]:
        found = {
            id: body
            for id in ids
            if (body := self._small.get((history.path, id)) or self._large.get((history.path, id)))
        }
        if history.path not in self._fetchers:
            self._fetchers[history.path] = Joiner(partial(self._fetch, history))
        missing = [id for id in ids if id not in found]
        fetched = dict(zip(missing, await self._fetchers[history.path](missing), strict=True))
        return {id: body for id in ids if (body := found.get(id) or fetched[id])}

    def note_written(self, history: Database, documents: Iterable[Document]) -> None:
        for document in documents:
            self._keep((history.path, document.id), msgspec.Raw(msgspec.json.encode(document)))

    def drop_deleted(self, history: Database, changes: Iterable[Change]) -> None:
        for change in changes:
            if change.deleted:
                self._small.pop((history.path, change.id))
                self._large.pop((history.path, change.id))

    async def _fetch(self, history: Database, ids: list[str]) -> list[msgspec.Raw | None]:
        # Copies, or each would hold on to the whole answer that it came in.
        bodies = {id: body.copy() for id, body in (await history.fetch(ids)).items()}
        for id, body in bodies.items():
            self._keep((history.path, id), body)
        return [bodies.get(id) for id in ids]

    def _keep(self, key: _Key, body: msgspec.Raw) -> None:
        (self._small if len(body) <= _SMALL_BYTES else self._large).keep(key, body, len(body))
