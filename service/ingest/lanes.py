"""Masking and parsing run off the event loop. Small uploads have their own threads, so they never queue."""

import asyncio
import contextvars
from collections.abc import AsyncIterable, AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar

T = TypeVar("T")

LIVE_BYTES = 256 * 2**10

# The bytes of all bodies in memory at which a larger one is turned away, and at which any is.
_ROOM_FOR_BULK, _ROOM_FOR_LIVE = 128 * 2**20, 160 * 2**20
_CALM_UPLOADS, _CALM_LOOKS, _CALM_LOOK_SECONDS = 4, 50, 0.1


class Busy(Exception):
    def __init__(self) -> None:
        super().__init__("The server has too many uploads waiting. Try again shortly.")


class Doorway:
    """Bounds the memory that uploads take before their turn."""

    def __init__(self) -> None:
        self._held = 0

    @asynccontextmanager
    async def admit(self, pieces: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        kept: list[bytes] = []
        size, is_refused = 0, False
        try:
            # A refused body is read to its end, or its sender would see a broken connection and no answer.
            async for piece in pieces:
                if not is_refused:
                    kept.append(piece)
                    size, self._held = size + len(piece), self._held + len(piece)
                    if self._held > (_ROOM_FOR_LIVE if size <= LIVE_BYTES else _ROOM_FOR_BULK):
                        kept, size, self._held, is_refused = [], 0, self._held - size, True
            if is_refused:
                raise Busy
            kept = [b"".join(kept)]
            yield kept[0]
        finally:
            self._held -= size


class Lane:
    def __init__(self, name: str, *, uploads: int, waiting: int, gathers: bool = False) -> None:
        self.gathers = gathers  # Its uploads share their calls to CouchDB.
        self._threads = ThreadPoolExecutor(2, thread_name_prefix=name)
        self._turns = asyncio.Semaphore(uploads)
        self._size = self._room = uploads + waiting

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._room == 0:
            raise Busy
        self._room -= 1
        try:
            async with self._turns:
                yield
        finally:
            self._room += 1

    async def until_calm(self) -> None:
        """While uploads pile up here, other work should leave them the processor. But not for ever."""
        for _ in range(_CALM_LOOKS):
            if self._size - self._room <= _CALM_UPLOADS:
                return
            await asyncio.sleep(_CALM_LOOK_SECONDS)

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(
            self._threads, contextvars.copy_context().run, work
        )

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
