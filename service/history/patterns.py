"""Finds a pattern in a recorded line, in time that is linear in the line."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import re2

from rollbook.auth.errors import Invalid
from rollbook.service.record.values import decode

MAX_PATTERN_LENGTH = 1000
# A long text is searched in pieces, so that the clock can be read. A longer match is lost at a border.
LONGEST_SURE_MATCH = 2**14

_MAX_INSTRUCTIONS = 3000
_PIECE_BYTES = 2**16
_SECONDS_A_LINE = 10
_BEFORE, _MATCHED, _AFTER = 100, 300, 200
_JSON: msgspec.json.Decoder[Any] = msgspec.json.Decoder(float_hook=float)


class TooSlow(Exception):
    pass


class Find(NamedTuple):
    before: str
    matched: str
    after: str


class Pattern:
    def __init__(self, typed: str, *, literal: bool, ignore_case: bool) -> None:
        if not 0 < len(typed) <= MAX_PATTERN_LENGTH:
            raise Invalid(f"A pattern has 1 to {MAX_PATTERN_LENGTH:,} characters.")
        options = re2.Options()
        options.log_errors, options.never_capture = False, True
        options.literal, options.case_sensitive = literal, not ignore_case
        try:
            self._regex = re2.compile(
                (typed if literal else f"(?m){typed}").encode(errors="replace"), options
            )
        except re2.error as error:
            # After the colon it quotes the pattern, which no answer repeats.
            cause = error.args[0].decode(errors="replace").partition(":")[0]
            raise Invalid(
                f"The pattern is wrong: {cause}. It is read as RE2, which has no look-around or "
                "back-references. To find the text as it is, search for it literally."
            ) from None
        if self._regex.programsize > _MAX_INSTRUCTIONS:
            raise Invalid("The pattern is too large. Use smaller counts of repetitions.")

    def find(self, line: bytes, *, is_json: bool) -> Find | None:
        """First in the text that the line's strings stand for, then in its bytes as they are stored."""
        deadline = time.monotonic() + _SECONDS_A_LINE
        if is_json:
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                text = "\n".join(_strings(decode(_JSON, line))).replace("\r\n", "\n")
                if found := self._search(text.encode(), deadline):
                    return found
        return self._search(line.removesuffix(b"\r"), deadline)

    def _search(self, text: bytes, deadline: float) -> Find | None:
        for start in range(0, len(text) or 1, _PIECE_BYTES):
            if time.monotonic() > deadline:
                raise TooSlow
            if match := self._regex.search(text, start, start + _PIECE_BYTES + LONGEST_SURE_MATCH):
                return _find(text, *match.span())
        return None


def _strings(value: object) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(item := pending.pop(), str):
            yield item
        elif isinstance(item, dict):
            pending += reversed(item.values())
        elif isinstance(item, list):
            pending += reversed(item)


def _find(text: bytes, start: int, end: int) -> Find:
    """With the rest of its line of text, as far as that fits."""
    end = min(end, start + _MATCHED)
    _, newline, before = text[max(start - _BEFORE, 0) : start].rpartition(b"\n")
    after, ended, _ = text[end : end + _AFTER].partition(b"\n")
    return Find(
        "…" * (start > _BEFORE and not newline) + before.decode(errors="ignore").lstrip(),
        text[start:end].decode(errors="ignore"),
        after.decode(errors="ignore").rstrip() + "…" * (end + _AFTER < len(text) and not ended),
    )
