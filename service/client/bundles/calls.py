"""The calls of an export or import. All go to one node, and each is safe to repeat after an outage."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec
import zstandard

from rollbook.service.client.credentials import require
from rollbook.service.client.http import Api, ApiError
from rollbook.service.record import bundles
from rollbook.service.record.bundles import Changed, ChangesQuery, IdsQuery, Page, Record, Stored

T = TypeVar("T")

_TIMEOUT_SECONDS = 300
_PAUSES_SECONDS = (0.5, 1, 2, 4)


class Calls:
    def __init__(self) -> None:
        credentials = require()
        # Positions mean nothing to another node, so there is no failing over.
        first = msgspec.structs.replace(credentials, url=credentials.urls[0], fallbacks=())
        self._api = Api(first, _TIMEOUT_SECONDS)

    def post(self, path: str, answer: type[T], body: msgspec.Struct) -> T:
        return patiently(lambda: self._api.send("POST", path, answer, body))

    def changes(self, database: str, since: str) -> Iterator[Changed]:
        while True:
            changed = self.post("exports/changes", Changed, ChangesQuery(database=database, since=since))
            yield changed
            if not changed.more:
                return
            since = changed.since

    def page(self, database: str, ids: list[str]) -> Page:
        return self.post("exports/records", Page, IdsQuery(database=database, ids=ids[: bundles.MAX_IDS]))

    def store(self, database: str, records: list[Record]) -> Stored:
        body = zstandard.compress(bundles.encode_records(records), 1)
        path = f"admin/imports/records?database={database}"
        return patiently(lambda: self._api.post_bytes(path, Stored, body, "application/octet-stream"))


def patiently(call: Callable[[], T]) -> T:
    for pause in _PAUSES_SECONDS:
        try:
            return call()
        except ApiError as error:
            if not error.is_outage:
                raise
        time.sleep(pause)
    return call()
