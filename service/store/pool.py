"""Copies in memory, up to a size. One that is not used for a while goes, so erased text does not linger."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_UNUSED_SECONDS = 600.0


class _Held(NamedTuple, Generic[Value]):
    value: Value
    size: int
    used_at: float


class Pool(Generic[Key, Value]):
    def __init__(self, room: int, seconds: float = _UNUSED_SECONDS) -> None:
        self._held: OrderedDict[Key, _Held[Value]] = OrderedDict()  # The longest unused first.
        self._room = room
        self._seconds = seconds
        self._timer: asyncio.TimerHandle | None = None

    def get(self, key: Key) -> Value | None:
        if (held := self._held.pop(key, None)) is None:
            return None
        self._held[key] = _Held(held.value, held.size, time.monotonic())
        return held.value

    def keep(self, key: Key, value: Value, size: int) -> None:
        self.pop(key)
        self._held[key] = _Held(value, size, time.monotonic())
        self._room -= size
        while self._room < 0:
            self.pop(next(iter(self._held)))
        if self._timer is None:
            self._drop_unused()

    def pop(self, key: Key) -> Value | None:
        if (held := self._held.pop(key, None)) is None:
            return None
        self._room += held.size
        return held.value

    def _drop_unused(self) -> None:
        limit = time.monotonic() - self._seconds
        while self._held and self._held[oldest := next(iter(self._held))].used_at < limit:
            self.pop(oldest)
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(self._seconds / 10, self._drop_unused) if self._held else None
