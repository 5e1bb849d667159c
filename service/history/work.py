"""A session's tokens, cost and work as rows of numbers, which add up fast."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from rollbook.service.history.summary import Summary

Tools = dict[str, tuple[int, int]]  # Calls and failures.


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

    @classmethod
    def total(cls, rows: Sequence[Self]) -> Self:
        return rows[0] if len(rows) == 1 else cls(*map(sum, zip(*rows, strict=True)))


class Cell(NamedTuple):
    """What one model did in a quarter of an hour."""

    slot: int
    model: str
    numbers: Numbers
    tools: Tools


class Work(NamedTuple):
    cells: list[Cell]
    numbers: Numbers
    tools: Tools

    @classmethod
    def of(cls, summary: Summary) -> Self:
        numbers: dict[tuple[int, str], list[Numbers]] = defaultdict(list)
        tools: dict[tuple[int, str], list[Tools]] = defaultdict(list)
        for each in summary.spend:
            usage = each.usage
            numbers[each.slot, each.model].append(
                Numbers(
                    usage.input, usage.output, usage.cache_write, usage.cache_read, each.usd, each.unpriced
                )
            )
        for row in summary.activity:
            calls, errors = (sum(use[index] for use in row.tools.values()) for index in (0, 1))
            numbers[row.slot, row.model].append(
                Numbers(
                    prompts=row.prompts,
                    tool_calls=calls,
                    tool_errors=errors,
                    active_seconds=row.active_seconds,
                )
            )
            tools[row.slot, row.model].append(row.tools)
        return cls.of_cells(
            [Cell(*at, Numbers.total(rows), _merged(tools[at])) for at, rows in numbers.items()]
        )

    @classmethod
    def of_cells(cls, cells: list[Cell]) -> Self:
        return cls(
            cells, Numbers.total([cell.numbers for cell in cells]), _merged(cell.tools for cell in cells)
        )


def _merged(parts: Iterable[Tools]) -> Tools:
    whole, *others = [*filter(None, parts)] or [{}]
    for part in others:
        whole = whole | {
            name: (calls + whole[name][0], failures + whole[name][1]) if name in whole else (calls, failures)
            for name, (calls, failures) in part.items()
        }
    return whole
