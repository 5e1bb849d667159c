"""One entry of the log, as the model works with it."""

import zlib
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from rollbook.service.record.chat.views import Author, Role
from rollbook.service.record.files import MAIN

OPENERS: frozenset[Role] = frozenset({"prompt", "message", "notice"})
OUTPUT: frozenset[Role] = frozenset({"reply", "error", "ask"})


class Voice(msgspec.Struct, frozen=True, kw_only=True):
    """The agent that a transcript is of."""

    key: str = ""  # Of its session.
    id: str = ""
    handle: str = ""  # Empty for a session of posts.
    names: frozenset[str] = frozenset()  # All that it answers to.
    parent: str = ""  # A subagent's parent's handle.
    user: str = ""
    channel: str = ""


class Place(NamedTuple):
    stream: str
    line: int
    settled: int  # The line that showed it to be an entry. Only its turn's end may show a reply to be final.


class Said(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    id: str
    role: Role
    voice: Voice
    sender: str
    to: str = ""
    origin: Author
    at: datetime
    delivered_at: datetime | None = None
    arrived: float  # Orders the log.
    text: str
    cut: bool = False
    file: str = MAIN
    place: Place
    openers: tuple[str, ...] = ()  # The ids of the entries that opened its turn,
    reply_to: tuple[str, ...] = ()  # or of the messages, if another tool recorded those.
    message_id: str = ""
    ask: str = ""  # Pairs an answer with its ask.
    questions: tuple[dict[str, Any], ...] = ()
    answers: tuple[dict[str, Any], ...] = ()
    stage: dict[str, str] | None = None
    outgoing: bool = False  # Its sender's record of it, which says nothing of its delivery.
    twins: tuple["Said", ...] = ()  # Other records of it.

    @property
    def records(self) -> tuple["Said", ...]:
        return self, *self.twins

    @property
    def is_incoming(self) -> bool:
        return self.role in ("prompt", "message") and not self.outgoing


def digest(text: str) -> int:
    """The same for a message and its delivery."""
    return zlib.crc32(" ".join(text[:2000].split())[:1000].encode(errors="replace"))
