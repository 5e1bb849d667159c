"""Takes what the server pushes, across lost connections and changes of node."""

import time
from collections.abc import Iterator
from typing import Any

from rollbook.service.client import terminal
from rollbook.service.client.http import Api, ApiError
from rollbook.service.record.chat.views import News, Position, Row

_FIRST_PAUSE_SECONDS, _LAST_PAUSE_SECONDS = 0.2, 5.0
_QUIET_FAILURES = 3


def follow(api: Api, position: Position, **query: Any) -> Iterator[list[Row]]:
    """For ever, unless the server refuses."""
    seen: set[str] = set()
    failures = 0
    while True:
        try:
            for news in api.events("chat/follow", News, position, **query):
                if failures >= _QUIET_FAILURES:
                    terminal.note("Connected again.")
                failures = 0
                yield [arrival.row for arrival in news.arrivals if seen.isdisjoint(arrival.ids)]
                seen.update(id for arrival in news.arrivals for id in arrival.ids)
                position.lines.update(news.lines)
        except ApiError as error:
            if not (error.is_outage or error.status in (408, 429)):
                raise
            if (failures := failures + 1) == _QUIET_FAILURES:
                terminal.note(f"{error.message} Trying again until it answers.")
        time.sleep(min(_FIRST_PAUSE_SECONDS * 2 ** min(failures, 10), _LAST_PAUSE_SECONDS))
