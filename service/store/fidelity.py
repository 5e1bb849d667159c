"""Finds a CouchDB that does not give back what it was given.

In some builds, such as conda-forge's 3.3.1, snappy garbles text that repeats itself at a short distance.
"""

from contextlib import suppress

from rollbook.service.store.couchdb import Database
from rollbook.service.store.errors import StoreUnavailable

ADVICE = (
    "CouchDB garbles what it stores. Set `file_compression = deflate_1` under [couchdb], and restart it. "
    "Then mend what it held with: rollbook admin reprocess"
)

_ID = "_local/probe"
_TEXT = "".join("abcdefghijklmno"[:length] * 40 for length in range(1, 16))


async def garbles(database: Database) -> bool:
    """One that cannot be written to, as on a full disk, gets the benefit of the doubt."""
    with suppress(StoreUnavailable):
        await database.save(_ID, {"text": _TEXT}, None)
        stored = await database.load(_ID)
        return stored is not None and _TEXT.encode() not in bytes(stored[1])
    return False
