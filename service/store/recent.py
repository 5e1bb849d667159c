"""Small history documents, kept in memory. A live session is hundreds of them, and is read again and again.

An id is never written twice, so a copy is never stale. It may outlive its document, so callers ask only
for ids that the database has just listed.
"""

from collections import OrderedDict
from collections.abc import Sequence

import msgspec

from rollbook.service.store.couchdb import Change, Database

_LARGEST_BYTES, _ALL_BYTES = 16 * 2**10, 32 * 2**20


class Recent:
    def __init__(self) -> None:
        self._bodies: OrderedDict[tuple[str, str], msgspec.Raw] = OrderedDict()
        self._bytes = 0

    async def fetch(self, history: Database, ids: Sequence[str]) -> dict[str, msgspec.Raw]:
        found = {id: self._bodies[history.path, id] for id in ids if (history.path, id) in self._bodies}
        found |= await history.fetch([id for id in ids if id not in found])
        for id, body in found.items():
            self._keep((history.path, id), body)
        return {id: found[id] for id in ids if id in found}

    def take(self, history: Database, changes: Sequence[Change]) -> None:
        for change in changes:
            self._drop((history.path, change.id))
            if not change.deleted:
                self._keep((history.path, change.id), change.doc)

    def _keep(self, key: tuple[str, str], body: msgspec.Raw) -> None:
        if key in self._bodies:
            self._bodies.move_to_end(key)
        elif len(body) <= _LARGEST_BYTES:
            # Or it would hold on to the whole answer that it came in.
            self._bodies[key] = body.copy()
            self._bytes += len(body)
            while self._bytes > _ALL_BYTES:
                self._drop(next(iter(self._bodies)))

    def _drop(self, key: tuple[str, str]) -> None:
        self._bytes -= len(self._bodies.pop(key, b""))
