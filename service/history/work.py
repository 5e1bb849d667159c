"""A session's tokens, cost and work as rows of numbers, which add up fast."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from operator import itemgetter
from typing import NamedTuple, Self

from rollbook.service.history.summary import Summary

# `Numbers` side by side in one integer, so that one addition adds them all. A year's figures take 100,000.
Packed = int
_BITS, _UNITS_A_DOLLAR = 128, 10**12
_MASK, _HALF = 2**_BITS - 1, 2 ** (_BITS - 1)

Tools = dict[str, tuple[int, int]]  # Calls and failures.
_Split = tuple[tuple[str, Packed], ...]
_SPLITS_KEPT = 7  # By model, and by day and hour in three zones.


class Numbers(NamedTuple):
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0
    usd: float = 0
    unpriced: int = 0
    prompts: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    active_seconds: int = 0

    def packed(self) -> Packed:
        whole = self._replace(usd=round(self.usd * _UNITS_A_DOLLAR))
        return sum(int(number) << place * _BITS for place, number in enumerate(whole))

    @classmethod
    def unpack(cls, packed: Packed) -> Self:
        # With the bias, a negative number borrows nothing from its neighbour.
        biased = packed + _BIASES
        numbers = [(biased >> place * _BITS & _MASK) - _HALF for place in range(len(cls._fields))]
        whole = cls(*numbers)
        return whole._replace(usd=whole.usd / _UNITS_A_DOLLAR)


_BIASES = sum(_HALF << place * _BITS for place in range(len(Numbers._fields)))


class Cell(NamedTuple):
    """What one model did in a quarter of an hour."""

    slot: int
    model: str
    numbers: Packed
    tools: Tools
    is_unpriced: bool


class Work:
    __slots__ = ("_splits", "cells", "numbers", "tools")

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells
        self.numbers = _sum(cells)
        self.tools = _merged(cell.tools for cell in cells)
        self._splits: dict[str, _Split] = {}

    def split(self, way: str, name_of: Callable[[Cell], str]) -> _Split:
        """The numbers under each name. `way` stands for `name_of`, and the last few are kept."""
        if (split := self._splits.get(way)) is None:
            if len(self._splits) >= _SPLITS_KEPT:
                self._splits = {}
            if len(names := set(map(name_of, self.cells))) == 1:
                split = ((names.pop(), self.numbers),)
            else:
                groups = defaultdict(list)
                for cell in self.cells:
                    groups[name_of(cell)].append(cell)
                split = tuple((name, _sum(some)) for name, some in groups.items())
            self._splits[way] = split
        return split

    @classmethod
    def of(cls, summary: Summary) -> Self:
        numbers: dict[tuple[int, str], Packed] = defaultdict(int)
        tools: dict[tuple[int, str], list[Tools]] = defaultdict(list)
        for each in summary.spend:
            usage = each.usage
            spent = usage.input, usage.output, usage.cache_write, usage.cache_read, each.usd, each.unpriced
            numbers[each.slot, each.model] += Numbers(*spent).packed()
        for row in summary.activity:
            calls, errors = sum_of_uses(row.tools.values())
            done = Numbers(
                prompts=row.prompts, tool_calls=calls, tool_errors=errors, active_seconds=row.active_seconds
            )
            numbers[row.slot, row.model] += done.packed()
            tools[row.slot, row.model].append(row.tools)
        unpriced = {(each.slot, each.model) for each in summary.spend if each.unpriced}
        return cls([Cell(*at, packed, _merged(tools[at]), at in unpriced) for at, packed in numbers.items()])


def _sum(cells: list[Cell]) -> Packed:
    return cells[0].numbers if len(cells) == 1 else sum(cell.numbers for cell in cells)


def sum_of_uses(uses: Collection[tuple[int, int]]) -> tuple[int, int]:
    return sum(map(itemgetter(0), uses)), sum(map(itemgetter(1), uses))


def _merged(parts: Iterable[Tools]) -> Tools:
    whole, *others = [*filter(None, parts)] or [{}]
    for part in others:
        whole = whole | {
            name: (calls + whole[name][0], failures + whole[name][1]) if name in whole else (calls, failures)
            for name, (calls, failures) in part.items()
        }
    return whole
