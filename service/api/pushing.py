"""Answers with server-sent events."""

from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import timedelta
from typing import Annotated

import msgspec
from litestar.params import QueryParameter
from litestar.response import Stream

from rollbook.auth.errors import TooMany
from rollbook.auth.gate import Caller

MAX_STREAMS = 50  # Of one user, in one process.
MEDIA_TYPE = "text/event-stream"

Seconds = Annotated[float, QueryParameter(ge=0, le=3600, description="When the stream ends.")]

_open = Counter[str]()


def pushed(caller: Caller, feed: AsyncGenerator[msgspec.Struct]) -> Stream:
    if _open[user := caller.origin.user] >= MAX_STREAMS:
        raise TooMany(timedelta(seconds=10), f"You follow changes on {MAX_STREAMS} connections already.")

    async def events() -> AsyncGenerator[bytes]:
        _open[user] += 1
        try:
            async with aclosing(feed):
                async for news in feed:
                    yield b"data: %b\n\n" % msgspec.json.encode(news)
        finally:
            _open[user] -= 1

    return Stream(events(), media_type=MEDIA_TYPE, headers={"X-Accel-Buffering": "no"})
