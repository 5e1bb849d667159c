"""Kingfisher's catalogue, for the providers that our own rules leave out. It scans, and never validates."""

import re
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import msgspec
from kingfisher_sdk import Rules, Scanner

from rollbook.service.masking import values
from rollbook.service.masking.cache import keep
from rollbook.service.masking.rule import Certainty, Span
from rollbook.service.masking.rules.tokens import is_inside_blob
from rollbook.service.masking.view import DOUBLE_QUOTES, SOFT_BREAK

# Public identifiers, and rules that ours replace with a closer fit.
_IGNORED = re.compile(
    r"-id$|-pub-|-public-|generic|curl-auth|private-key|connection-string|kubernetes|credentials$"
    r"|gcp-service|^jwt"
    r"|sensitive-url|tf-password|nuget-config|posthog-project|slack-webhook"
)
# Many of its patterns want white space or a quote after a token, and a NUL would make it guess at UTF-16.
_ALPHABET = bytes.maketrans(DOUBLE_QUOTES + SOFT_BREAK + b"\0)]},&<", b'""""\n' + b" " * 7)
_TERMINATOR = r"""(?:\\?['"\x60]|[\s;]|\\[nr]|$)"""
_IN_VIEW = r"""\s'"\x01-\x03"""
_TOKEN = re.compile(rb"[^\s\x00-\x05\"']{12,}")
# Its time is not linear in the size of one input.
_WINDOW, _OVERLAP = 1 << 16, 1 << 11


class LongTail:
    def __init__(self, cache_directory: Path | None) -> None:
        self._cache_directory = cache_directory
        self._loaded: tuple[Rules, Scanner] | None = None
        self._loading = threading.Lock()
        patterns = self._patterns()
        self._kinds = {rule: kind for rule in patterns if not _IGNORED.search(kind := _kind(rule))}
        # Looking for its patterns in our own pass spares nearly every line a second one.
        self.triggers = [_as_trigger(patterns[rule]) for rule in self._kinds]

    def spans(self, text: bytes, known: Sequence[Span]) -> Iterator[Span]:
        """`known` spans are hidden from it: it is slow on key blocks, and has nothing to add on the rest."""
        _, scanner = self._load()
        shown = text
        if known:
            blanked = bytearray(text)
            for span in known:
                blanked[span.start : span.end] = b" " * (span.end - span.start)
            shown = bytes(blanked)
        for offset in range(0, len(text), _WINDOW):
            # The line break keeps it from reading the first bytes as a byte order mark.
            window = b"\n" + shown[offset : offset + _WINDOW + _OVERLAP].translate(_ALPHABET)
            for finding in scanner.scan(window.replace(b"PRIVATE KEY", b" " * 11)):
                if kind := self._kinds.get(finding.rule_id):
                    place = finding.location
                    start, end = (offset + place[edge] - 1 for edge in ("start_offset", "end_offset"))
                    if start < offset + _WINDOW and _is_token(text, start, end):
                        yield Span(start, end, kind, Certainty.LONG_TAIL, (text[start:end],), random=True)

    def _load(self) -> tuple[Rules, Scanner]:
        """Most of a second even from its own cache, so it waits for a text that needs it."""
        with self._loading:
            if self._loaded is None:
                directory = self._cache_directory
                rules = Rules(cache_dir=directory / "kingfisher") if directory else Rules(cache=False)
                self._loaded = rules, Scanner(rules, base64=False)
            return self._loaded

    def _patterns(self) -> dict[str, str]:
        """By rule."""
        directory = self._cache_directory
        cached = directory / f"patterns-{version('kingfisher-secret-scanner')}" if directory else None
        if cached:
            # Compressed for the checksum: a damaged pattern would let secrets through.
            with suppress(OSError, zlib.error, msgspec.DecodeError):
                return msgspec.json.decode(zlib.decompress(cached.read_bytes()), type=dict[str, str])
        rules, _ = self._load()
        visible = [rule["id"] for rule in rules.metadata() if rule["visible"]]
        patterns = {rule: rules.detail(rule)["pattern"] for rule in visible}
        if cached:
            keep(cached, zlib.compress(msgspec.json.encode(patterns)))
        return patterns


def _as_trigger(pattern: str) -> bytes:
    """The pattern without its demand on what follows a token, and with the quotes of a view."""
    return (
        pattern.replace(_TERMINATOR, "")
        .replace(r"""\s'"]""", _IN_VIEW + "]")
        .replace(r"""'"\s=""", _IN_VIEW + "=")
        .encode()
    )


def _kind(rule_id: str) -> str:
    name = re.sub(r"^betterleaks\.|^veles\.secrets/|\.\d+$", "", rule_id)
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:64]


def _is_token(text: bytes, start: int, end: int) -> bool:
    value = text[start:end]
    return (
        bool(_TOKEN.fullmatch(value))
        and not values.is_blanked(value)
        and not values.is_wordy(value)
        and not values.is_hash_or_id(value)  # Beside a vendor's name, a commit is likelier than a key.
        and not is_inside_blob(text, start, end)
    )
