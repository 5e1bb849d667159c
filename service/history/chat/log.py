"""What a caller can ask of the chat log, and add to it."""

import asyncio
from collections.abc import AsyncGenerator

import msgspec

from rollbook.auth.documents import Scope
from rollbook.auth.gate import Caller, readable_teams, recording_team
from rollbook.auth.origin import now
from rollbook.service.history.catalog import Shelf
from rollbook.service.history.chat.channels import list_channels
from rollbook.service.history.chat.following import follow
from rollbook.service.history.chat.readings import Readings
from rollbook.service.history.chat.resolving import Question, full_name, resolve
from rollbook.service.history.chat.sources import Sources
from rollbook.service.history.chat.viewing import view
from rollbook.service.history.history import History
from rollbook.service.ingest.posts import Posts
from rollbook.service.record.chat.selection import Wish
from rollbook.service.record.chat.views import ChannelList, ChatLog, News, Position, Post, Posted

# So that a reader sees what was posted a moment ago, but never waits long behind a backfill.
_PATIENCE_SECONDS = 0.25


class Chat:
    def __init__(self, history: History, posts: Posts, stopping: asyncio.Event) -> None:
        self._history = history
        self._posts = posts
        self._stopping = stopping
        self._readings = Readings()

    async def view(
        self,
        caller: Caller,
        question: Question,
        wish: Wish,
        *,
        team: str | None = None,
        to_follow: bool = False,
    ) -> ChatLog:
        began_at, shelves = now(), await self._shelves(caller, team)
        sources = Sources(shelves, resolve(shelves, question))
        return await view(
            sources,
            self._readings,
            wish,
            target=question.target.strip(),
            began_at=began_at if to_follow else None,
        )

    async def follow(
        self, caller: Caller, position: Position, wish: Wish, *, team: str | None, seconds: float
    ) -> AsyncGenerator[News]:
        shelves = await self._history.shelves(caller, team)
        return follow(shelves, self._readings, position, wish, seconds=seconds, stopping=self._stopping)

    async def channels(
        self, caller: Caller, *, team: str | None, project: str | None, limit: int
    ) -> ChannelList:
        shelves = await self._history.shelves(caller, team)
        return list_channels(shelves, project and full_name(shelves, project), limit)

    async def post(self, caller: Caller, post: Post, *, exact: bool) -> Posted:
        """Unless `exact`, a caller who may read can give only the end of the project's name."""
        if Scope.READ in caller.scopes and not exact:
            shelves = await self._history.shelves(caller, recording_team(caller, post.team).team)
            post = msgspec.structs.replace(post, project=full_name(shelves, post.project))
        return await self._posts.add(caller, post)

    async def _shelves(self, caller: Caller, team: str | None) -> list[Shelf]:
        waits = (self._history.catch_up(access, _PATIENCE_SECONDS) for access in readable_teams(caller, team))
        await asyncio.gather(*waits)
        return await self._history.shelves(caller, team)
