"""Figures as CSV."""

import csv
import io
import unicodedata

from rollbook.service.record.text import one_line
from rollbook.service.record.views import Stats, Totals

_FORMULA_STARTS = ("=", "+", "-", "@")
_COLUMNS = (
    *("sessions", "prompts", "tool_calls", "tool_errors", "active_seconds"),
    *("input", "output", "cache_write", "cache_read", "total", "cache_share", "cost_usd", "unpriced_tokens"),
)

Cell = str | float | None


def totals_csv(stats: Stats) -> str:
    """A row for each group. With no grouping, one row of totals."""
    if stats.by is None:
        return _csv([[*_COLUMNS], _figures(stats)])
    return _csv([[stats.by, *_COLUMNS], *([group.name, *_figures(group)] for group in stats.groups)])


def tools_csv(stats: Stats) -> str:
    rows: list[list[Cell]] = [
        [tool.name, tool.sessions, tool.calls, tool.failures, round(tool.failures / tool.calls, 4)]
        for tool in stats.tools
    ]
    return _csv([["tool", "sessions", "calls", "failures", "failure_rate"], *rows])


def _figures(totals: Totals) -> list[Cell]:
    usage = totals.usage
    return [
        *(totals.sessions, totals.prompts, totals.tool_calls, totals.tool_errors, totals.active_seconds),
        *(usage.input, usage.output, usage.cache_write, usage.cache_read, usage.total),
        *(totals.cache_share, totals.cost.usd, totals.cost.unpriced_tokens),
    ]


def _csv(rows: list[list[Cell]]) -> str:
    text = io.StringIO()
    # Quoted, so that a spreadsheet which splits at semicolons finds no formula inside a name.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    text = one_line(cell)
    visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", text))).lstrip()
    return f"'{text}" if visible.startswith(_FORMULA_STARTS) else text
