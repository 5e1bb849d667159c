"""What a reader can ask of past work. Like `History`, which it reads through, it has the caller's access."""

from rollbook.auth.gate import Caller
from rollbook.service.history.catalog import Filters
from rollbook.service.history.history import NO_FILTERS, History
from rollbook.service.history.recall.blame import blame
from rollbook.service.history.recall.briefs import brief
from rollbook.service.history.recall.ranking import rank
from rollbook.service.record.recall.views import Blame, Brief, Recollection
from rollbook.service.record.views import Topic


class Recall:
    def __init__(self, history: History) -> None:
        self._history = history

    async def sessions(
        self,
        caller: Caller,
        question: str,
        *,
        team: str | None = None,
        filters: Filters = NO_FILTERS,
        topic: Topic | None = None,
        limit: int = 5,
        cursor: str | None = None,
    ) -> Recollection:
        behind = await self._history.is_behind(caller, team)
        shelves = await self._history.shelves(caller, team)
        return await rank(shelves, question, filters, limit=limit, cursor=cursor, behind=behind, topic=topic)

    async def brief(self, caller: Caller, ref: str, *, team: str | None = None) -> Brief:
        return await brief(*await self._history.find(caller, ref, team, by_subagent=True))

    async def blame(
        self,
        caller: Caller,
        path: str,
        *,
        team: str | None = None,
        filters: Filters = NO_FILTERS,
        limit: int = 10,
        cursor: str | None = None,
    ) -> Blame:
        return await blame(
            await self._history.shelves(caller, team), path, filters, limit=limit, cursor=cursor
        )
