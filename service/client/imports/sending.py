"""Uploads an import's files. The server skips the lines that it holds, so all of it can be repeated."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib import metadata
from itertools import groupby, islice
from typing import BinaryIO, NamedTuple

import msgspec
import zstandard

from rollbook.service.client.bundles.calls import patiently
from rollbook.service.client.http import Api, ApiError
from rollbook.service.client.imports.parcels import Opener, Parcel
from rollbook.service.record import upload
from rollbook.service.record.upload import (
    Event,
    Part,
    PartReceipt,
    Receipt,
    SessionUpload,
    Upload,
    next_stream,
)

_BATCH_BYTES, _BATCH_LINES, _BATCH_FILES, _BATCH_EVENTS = 4 * 2**20, 20_000, 100, 400
_SETBACKS = 3
_ANSWER_SECONDS = 300


@dataclass(eq=False)
class _File:
    session: SessionUpload
    name: str
    open: Opener
    stream: str = field(default_factory=next_stream)
    replaces: str | None = None
    line: int = 0
    offset: int = 0
    setbacks: int = 0


class _Cut(NamedTuple):
    file: _File
    lines: list[bytes]
    offset: int  # After it.
    is_last: bool


class Sender:
    def __init__(self, api: Api) -> None:
        self.new_lines = self.omitted_lines = 0
        self.refusals: dict[str, str] = {}  # By session.
        self._api = api
        self._limit = _BATCH_BYTES

    def send(self, parcels: Iterable[tuple[Parcel, SessionUpload]]) -> None:
        parcels = list(parcels)
        waiting = deque(_File(session, *file) for parcel, session in parcels for file in parcel.files.items())
        while waiting:
            self._send_lines(waiting)
        for parcel, session in parcels:
            events = iter(parcel.events if session.id not in self.refusals else ())
            while some := list(islice(events, _BATCH_EVENTS)):
                self._send_events(session, some)

    def _send_lines(self, waiting: deque[_File]) -> None:
        cuts = self._fill(waiting)
        shares = [list(some) for _, some in groupby(cuts, lambda cut: id(cut.file.session))]
        sessions = [
            msgspec.structs.replace(some[0].file.session, parts=list(map(_part, some))) for some in shares
        ]
        data = b"".join(line for cut in cuts for line in cut.lines)
        try:
            receipts = self._post(sessions, data).sessions if cuts else []
        except ApiError as error:
            if error.status != 413 or sum(len(cut.lines) for cut in cuts) < 2:
                raise
            self._limit = len(data) // 2  # A proxy's limit.
            waiting.extendleft(cut.file for cut in reversed(cuts))
            return
        unfinished = []
        for some, receipt in zip(shares, receipts, strict=True):
            if receipt.refusal:
                self.refusals[some[0].file.session.id] = receipt.refusal
            else:
                answered = zip(some, receipt.parts, strict=True)
                unfinished += [cut.file for cut, part in answered if not self._is_done(cut, part)]
        waiting.extendleft(reversed(unfinished))

    def _fill(self, waiting: deque[_File]) -> list[_Cut]:
        cuts: list[_Cut] = []
        room, lines = max(self._limit, 1), 0
        while waiting and room > 0 and lines < _BATCH_LINES and len(cuts) < _BATCH_FILES:
            file = waiting.popleft()
            try:
                with file.open() as content:
                    cut = self._cut(file, content, room, _BATCH_LINES - lines)
            except OSError as error:
                self.refusals[file.session.id] = f"Cannot read its file {file.name}: {error.strerror}."
                continue
            if cut.lines and file.session.id not in self.refusals:
                cuts.append(cut)
                room, lines = room - sum(map(len, cut.lines)), lines + len(cut.lines)
        return cuts

    def _cut(self, file: _File, content: BinaryIO, room: int, most: int) -> _Cut:
        content.seek(file.offset)
        lines: list[bytes] = []
        while room > 0 and len(lines) < most and (line := content.readline(upload.MAX_LINE_BYTES + 1)):
            if len(line.removesuffix(b"\n")) > upload.MAX_LINE_BYTES:
                size = len(line)
                while not line.endswith(b"\n") and (line := content.readline(_BATCH_BYTES)):
                    size += len(line.removesuffix(b"\n"))
                line = upload.omitted_line(size) + b"\n"
                self.omitted_lines += 1
            lines.append(line)
            room -= len(line)
        return _Cut(file, lines, content.tell(), not content.read(1))

    def _is_done(self, cut: _Cut, receipt: PartReceipt) -> bool:
        file = cut.file
        file.stream = receipt.stream
        if receipt.outcome == "stored":
            self.new_lines += receipt.new_lines
            file.line, file.offset = file.line + len(cut.lines), cut.offset
            return cut.is_last
        if receipt.outcome == "diverged":
            file.stream, file.replaces = next_stream(receipt.stream), receipt.stream
        file.line, file.offset, file.setbacks = 0, 0, file.setbacks + 1
        if file.setbacks > _SETBACKS:
            self.refusals[file.session.id] = f"The server keeps answering {receipt.outcome!r}."
        return file.setbacks > _SETBACKS

    def _send_events(self, session: SessionUpload, events: list[Event]) -> None:
        (receipt,) = self._post([msgspec.structs.replace(session, events=events)], b"").sessions
        if receipt.refusal:
            self.refusals[session.id] = receipt.refusal

    def _post(self, sessions: list[SessionUpload], data: bytes) -> Receipt:
        header = msgspec.json.encode(Upload(client=metadata.version("rollbook"), sessions=sessions))
        body = zstandard.compress(b"%b\n%b" % (header, data))
        return patiently(
            lambda: self._api.post_bytes("uploads", Receipt, body, upload.MEDIA_TYPE, _ANSWER_SECONDS)
        )


def _part(cut: _Cut) -> Part:
    file, size = cut.file, sum(map(len, cut.lines))
    return Part(file=file.name, stream=file.stream, replaces=file.replaces, first_line=file.line, size=size)
