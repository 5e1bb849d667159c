"""Server-sent events for pages that stay current."""

from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime, timedelta
from typing import Annotated

import msgspec
from litestar import get
from litestar.params import FromQuery, QueryParameter
from litestar.response import Stream

from rollbook.auth.errors import Invalid, TooMany
from rollbook.service.api.parameters import Team, ThisCaller, ThisNode
from rollbook.service.history.changes import changes

MAX_STREAMS = 50  # Of one user, in one process.

_MEDIA_TYPE = "text/event-stream"
_open = Counter[str]()


@get("/changes", operation_id="follow_changes", media_type=_MEDIA_TYPE)
async def follow_changes(
    node: ThisNode,
    caller: ThisCaller,
    team: Team = None,
    since: FromQuery[datetime | None] = None,
    seconds: Annotated[float, QueryParameter(ge=0, le=3600, description="When the stream ends.")] = 300,
) -> Stream:
    """Each event's `sessions` has the keys of those that changed. The first has those since `since`."""
    if since and since.tzinfo is None:
        raise Invalid("`since` needs a time zone, as in 2026-03-01T00:00:00Z.")
    shelves, user = await node.history.shelves(caller, team), caller.origin.user
    if _open[user] >= MAX_STREAMS:
        raise TooMany(timedelta(seconds=10), f"You follow changes on {MAX_STREAMS} connections already.")

    async def events() -> AsyncGenerator[bytes]:
        _open[user] += 1
        try:
            async with aclosing(
                changes(shelves, since=since, seconds=seconds, stopping=node.stopping)
            ) as feed:
                async for news in feed:
                    yield b"data: %b\n\n" % msgspec.json.encode(news)
        finally:
            _open[user] -= 1

    return Stream(events(), media_type=_MEDIA_TYPE, headers={"X-Accel-Buffering": "no"})


ROUTES = [follow_changes]
