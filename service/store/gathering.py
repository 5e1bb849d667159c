"""Lets callers share their calls to CouchDB, whose cost is mostly for each request and each commit."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")

# How long a call waits for more callers, when the last one had company. One that is alone never waits.
_GATHERING_SECONDS = 0.04


@dataclass
class _Party(Generic[Asked]):
    items: list[Asked] = field(default_factory=list)
    callers: int = 0


class Joiner(Generic[Asked, Answer]):
    """Joins the calls of one turn of the event loop. Each sees all that was written before it was made."""

    def __init__(self, call: Callable[[list[Asked]], Awaitable[Sequence[Answer] | None]]) -> None:
        """`call` answers each item in order, or none."""
        self._call = call
        self._next: tuple[_Party[Asked], asyncio.Task[Sequence[Answer]]] | None = None

    async def __call__(self, items: Sequence[Asked]) -> Sequence[Answer]:
        if not items:
            return []
        if self._next is None:
            party = _Party[Asked]()
            self._next = party, asyncio.create_task(self._make(party))
            # Its callers may all have left by the time that it fails.
            self._next[1].add_done_callback(lambda task: task.cancelled() or task.exception())
        party, task = self._next
        start = len(party.items)
        party.items += items
        party.callers += 1
        return (await asyncio.shield(task))[start : start + len(items)]

    async def _make(self, party: _Party[Asked]) -> Sequence[Answer]:
        self._next = None
        return await self._call(party.items) or []


class Gatherer(Joiner[Asked, Answer]):
    """One call at a time, which in a crowd waits for more callers. Nobody joins one that is under way."""

    def __init__(self, call: Callable[[list[Asked]], Awaitable[Sequence[Answer] | None]]) -> None:
        super().__init__(call)
        self._turn = asyncio.Lock()
        self._had_company = False

    async def _make(self, party: _Party[Asked]) -> Sequence[Answer]:
        if self._had_company or self._turn.locked():
            await asyncio.sleep(_GATHERING_SECONDS)
        async with self._turn:
            self._had_company = party.callers > 1
            return await super()._make(party)
