"""Takes an upload's body apart, within its limits."""

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
import zstandard

from rollbook.auth.errors import Invalid, Refusal
from rollbook.service.record.upload import (
    MAX_HEADER_BYTES,
    MAX_LINE_BYTES,
    MAX_UPLOAD_BYTES,
    MAX_UPLOAD_EVENTS,
    MAX_UPLOAD_LINES,
    MAX_UPLOAD_PARTS,
    Part,
    SessionUpload,
    Upload,
    omitted_line,
)

_MAX_WINDOW_BYTES = 2**27


class TooLarge(Refusal):
    def __init__(self, limit: str) -> None:
        super().__init__(f"An upload holds at most {limit}. Send it in smaller batches.")


@dataclass(frozen=True)
class RawPart:
    """Unmasked, so it has no repr that a log could pick up."""

    part: Part
    lines: list[bytes]
    unterminated: bool

    def __repr__(self) -> str:
        return f"RawPart({len(self.lines)} lines)"


RawSession = tuple[SessionUpload, list[RawPart]]


def decompress(body: bytes, limit: int) -> bytes | None:
    """None if it expands past `limit`; no more than that is ever expanded."""
    try:
        if zstandard.frame_content_size(body) > limit:
            return None
        data = (
            zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW_BYTES).stream_reader(body).read(limit + 1)
        )
    except zstandard.ZstdError:
        raise Invalid("The body of an upload must be one zstd frame.") from None
    return data if len(data) <= limit else None


def unpack(body: bytes, limit: int = MAX_UPLOAD_BYTES) -> tuple[Upload, list[RawSession]]:
    if (data := decompress(body, limit)) is None:
        raise TooLarge(f"{limit // 2**20} MiB once decompressed")
    return split(data)


def split(data: bytes) -> tuple[Upload, list[RawSession]]:
    upload, position = _header(data)
    parts = [part for session in upload.sessions for part in session.parts]
    if len(parts) > MAX_UPLOAD_PARTS:
        raise TooLarge(f"{MAX_UPLOAD_PARTS} parts")
    if sum(len(session.events) for session in upload.sessions) > MAX_UPLOAD_EVENTS:
        raise TooLarge(f"{MAX_UPLOAD_EVENTS:,} events")
    if data.count(b"\n", position) > MAX_UPLOAD_LINES:
        raise TooLarge(f"{MAX_UPLOAD_LINES:,} lines")
    if position + sum(part.size for part in parts) != len(data):
        raise Invalid("The sizes of the parts do not add up to the body. It may have been cut short.")
    if not all(1970 <= event.at.year < 9999 for session in upload.sessions for event in session.events):
        raise Invalid("An event's time is out of range. Check the host's clock.")
    _require_distinct(((session.agent, session.id) for session in upload.sessions), "session")

    sessions: list[RawSession] = []
    for session in upload.sessions:
        _require_distinct(((part.file, part.stream) for part in session.parts), "stream")
        sessions.append((session, []))
        for part in session.parts:
            sessions[-1][1].append(_lines_of(part, data, position))
            position += part.size
    return upload, sessions


def _header(data: bytes) -> tuple[Upload, int]:
    end = data.find(b"\n", 0, MAX_HEADER_BYTES)
    if end < 0 and len(data) > MAX_HEADER_BYTES:
        raise TooLarge(f"{MAX_HEADER_BYTES // 2**20} MiB of header")
    try:
        return msgspec.json.decode(data[: max(end, 0)], type=Upload), end + 1
    except msgspec.ValidationError as error:
        # Only the place: the rest of the message can quote the value.
        place = str(error).rpartition(" - at ")[2] if " - at `$" in str(error) else "its top level"
        raise Invalid(f"The upload's header is wrong at {place}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise Invalid("An upload must start with one line of JSON.") from None


def _require_distinct(names: Iterable[tuple[str, str]], what: str) -> None:
    listed = list(names)
    if len(set(listed)) < len(listed):
        raise Invalid(f"An upload names each {what} at most once.")


def _lines_of(part: Part, data: bytes, start: int) -> RawPart:
    lines = data[start : start + part.size].split(b"\n")
    unterminated = bool(lines[-1])
    if not unterminated:
        lines.pop()
    return RawPart(
        part, [omitted_line(len(x)) if len(x) > MAX_LINE_BYTES else x for x in lines], unterminated
    )
