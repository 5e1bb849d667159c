"""A session's new titles. Each is numbered one past the last that its writer knew, and the highest wins."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rollbook.auth.origin import now, random_hex
from rollbook.service.record.upload import RENAME, Event

_ID = re.compile(r"rename-([0-9]{1,9})-[0-9a-f]+")


class Rename(NamedTuple):
    number: int = 0
    id: str = ""
    title: str = ""


def rename_event(previous: int, title: str) -> Event:
    return Event(id=f"rename-{previous + 1}-{random_hex(4)}", action=RENAME, at=now(), reason=title)


def renames_in(events: Iterable[Event]) -> list[Rename]:
    return [
        Rename(int(match[1]), event.id, event.reason)
        for event in events
        if event.action == RENAME and (match := _ID.fullmatch(event.id))
    ]
