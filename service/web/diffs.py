"""An edit as the lines that it took out and put in."""

from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from markupsafe import Markup

from rollbook.service.record.text import plain
from rollbook.service.web.highlighting import language_of
from rollbook.service.web.markup import code_lines

# Matching takes up to cubic time, so a larger change is shown as one block out and one block in.
_MOST_LINES_MATCHED = 150


class Line(NamedTuple):
    change: Literal["same", "removed", "added"]
    text: str
    html: Markup


def diff(old: str, new: str, path: str) -> list[Line]:
    before, after = _lines(old), _lines(new)
    shown_before, shown_after = (
        list(zip(side, code_lines("\n".join(side), language_of(path)), strict=False))
        for side in (before, after)
    )
    lines: list[Line] = []
    done_before = done_after = 0
    for first_before, first_after, size in _blocks_in_common(before, after):
        lines += [Line("removed", *line) for line in shown_before[done_before:first_before]]
        lines += [Line("added", *line) for line in shown_after[done_after:first_after]]
        done_before, done_after = first_before + size, first_after + size
        lines += [Line("same", *line) for line in shown_after[first_after:done_after]]
    return lines


def _lines(text: str) -> list[str]:
    return plain(text).removesuffix("\n").split("\n") if text else []


def _blocks_in_common(before: list[str], after: list[str]) -> list[tuple[int, int, int]]:
    """Where each starts on both sides, and its length. The last ends both sides."""
    head = _length_alike(before, after)
    tail = _length_alike(before[head:][::-1], after[head:][::-1])
    old, new = before[head : len(before) - tail], after[head : len(after) - tail]
    middle = []
    if max(len(old), len(new)) <= _MOST_LINES_MATCHED:
        matches = SequenceMatcher(None, old, new).get_matching_blocks()
        middle = [(head + match.a, head + match.b, match.size) for match in matches]
    return [(0, 0, head), *middle, (len(before) - tail, len(after) - tail, tail)]


def _length_alike(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(one), len(other)))
