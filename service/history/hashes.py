"""A set of hashes that stays small as it grows: 8 bytes for each, where a `set` takes 65."""

from array import array
from bisect import bisect_left

_PACKED_AT = 2**15


class Hashes:
    def __init__(self) -> None:
        self._loose: set[int] = set()
        self._packs: list[array[int]] = []  # Each in order.

    def __contains__(self, code: int) -> bool:
        return code in self._loose or any(
            (at := bisect_left(pack, code)) < len(pack) and pack[at] == code for pack in self._packs
        )

    def add(self, code: int) -> None:
        self._loose.add(code)
        if len(self._loose) == _PACKED_AT:
            self._packs.append(array("q", sorted(self._loose)))
            self._loose = set()
