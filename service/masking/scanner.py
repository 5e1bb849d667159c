"""Runs rules over a view: Hyperscan says which rules can match, and RE2 finds where."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import hyperscan
import re2

from rollbook.service.masking.cache import keep
from rollbook.service.masking.rule import Match, Rule, Span, expand

# Further than any rule reads on either side of a match without finding a secret.
REACH = 17_000
_LOOK_EVERY = 64
_LONGEST_PERIOD = 256


class Patterns:
    """Tells which of many patterns occur in a text, in one pass."""

    def __init__(self, patterns: Sequence[bytes], cache_directory: Path | None) -> None:
        self._database = _load_or_compile(patterns, cache_directory)
        self._local = threading.local()

    def present_in(self, text: bytes) -> list[int]:
        try:
            scratch = self._local.scratch
        except AttributeError:
            scratch = self._local.scratch = hyperscan.Scratch(self._database)
        found: list[int] = []
        self._database.scan(text, _note, 0, found, scratch)
        found.sort()
        return found


def _note(index: int, start: int, end: int, flags: int, found: Any) -> None:
    found.append(index)


def _load_or_compile(patterns: Sequence[bytes], cache_directory: Path | None) -> hyperscan.Database:
    identity = sha256(b"\n".join([version("hyperscan").encode(), *patterns])).hexdigest()[:32]
    cached = cache_directory / f"triggers-{identity}" if cache_directory else None
    if cached:
        # Hyperscan checks the file's checksum and processor itself.
        with suppress(OSError, hyperscan.error):
            return hyperscan.loadb(cached.read_bytes(), hyperscan.HS_MODE_BLOCK)
    database = hyperscan.Database()
    database.compile(list(patterns), ids=list(range(len(patterns))), flags=hyperscan.HS_FLAG_SINGLEMATCH)
    if cached:
        keep(cached, hyperscan.dumpb(database))
    return database


def compile_linear(pattern: str) -> Callable[..., Iterator[Match]]:
    """A search of a text, or from a position in it, in linear time whatever the pattern and the text."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.log_errors = False
    search: Callable[..., Iterator[Match]] = re2.compile(expand(pattern), options).finditer
    return search


class CompiledRule:
    def __init__(self, rule: Rule) -> None:
        self._search = compile_linear(rule.pattern)
        self._read = rule.read

    def spans(self, text: bytes) -> list[Span]:
        spans: list[Span] = []
        covered = looked_at = count = 0
        matches = self._search(text)
        while match := next(matches, None):
            end = match.span()[1]
            if end > covered:
                for span in self._read(text, match):
                    covered = max(covered, span.end)
                    spans.append(span)
            if (count := count + 1) % _LOOK_EVERY == 0 and end > max(looked_at, covered) + 2 * REACH:
                looked_at = end
                if skipped := _repetition_ahead(text, end):
                    matches = self._search(text, end + skipped)
        return spans


def _repetition_ahead(text: bytes, position: int) -> int:
    """How far the text goes on repeating a stretch before `position` that was read and held no secret."""
    start = position - 2 * REACH
    period = text.find(text[start : start + REACH], start + 1, position) - start
    if not 0 < period <= _LONGEST_PERIOD:
        return 0
    end = start
    while text[end : end + REACH] == text[end + period : end + period + REACH] and end < len(text):
        end += REACH
    return max(end - 2 * REACH - position, 0) // period * period
