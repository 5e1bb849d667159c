"""What this process has just written to a catalog, so that its own mirrors need not read it back."""

from collections.abc import Sequence

import msgspec

from rollbook.auth.origin import Document
from rollbook.service.store.couchdb import Change, Database
from rollbook.service.store.pool import Pool

_ROOM_BYTES = 2 * 2**20


class OwnWrites:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._written = Pool[str, tuple[str, msgspec.Raw]](_ROOM_BYTES)

    async def save_all(self, documents: Sequence[tuple[Document, str | None]]) -> list[str | None]:
        revisions = await self.database.save_all(documents)
        for (document, _), revision in zip(documents, revisions, strict=True):
            if revision:
                body = msgspec.Raw(msgspec.json.encode(document))
                self._written.keep(document.id, (revision, body), len(body))
        return revisions

    async def bodies(self, changes: Sequence[Change]) -> dict[str, msgspec.Raw]:
        """Of those that are not deleted: as of the change, or later."""
        found, others = {}, []
        for change in changes:
            written = self._written.pop(change.id)
            if written and written[0] == change.changes[0].rev:
                found[change.id] = written[1]
            elif not change.deleted:
                others.append(change)
        await self.database.until_readable(others)
        return found | await self.database.fetch([change.id for change in others])
