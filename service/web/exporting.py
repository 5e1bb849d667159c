"""One session as a document. The route is part of the API, and is here because it needs the templates."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from typing import Protocol

import msgspec
from litestar import get
from litestar.params import FromPath, FromQuery
from litestar.response import Stream

from rollbook.service.api.description import giving
from rollbook.service.api.parameters import Team, ThisCaller, ThisNode
from rollbook.service.history.transcripts import Transcript
from rollbook.service.record.conversation import Pairing, Step, side_files, subagents
from rollbook.service.record.files import chief_of, is_transcript, original_of
from rollbook.service.record.views import DocumentFormat, EntryPage, File, SessionDetail
from rollbook.service.web.html_document import HtmlDocument
from rollbook.service.web.markdown_document import MarkdownDocument

_LINES_A_READ = 500
_DEEPEST_NESTING = 8
_TYPES = {
    "markdown": ("md", "text/markdown"),
    "json": ("json", "application/json"),
    "html": ("html", "text/html"),
}


class Document(Protocol):
    def opening(self) -> str: ...
    def steps(self, steps: Sequence[Step], file: File) -> str: ...
    def enter(self, subagent: File) -> str: ...
    def leave(self, subagent: File) -> str: ...
    def side_file(self, file: File, content: str) -> str: ...
    def closing(self) -> str: ...


@get(
    "/api/v1/sessions/{ref:str}/export",
    operation_id="export_session",
    operation_class=giving(media_type for _, media_type in _TYPES.values()),
    include_in_schema=True,
    security=[{"token": []}],
)
async def export_session(
    node: ThisNode,
    caller: ThisCaller,
    ref: FromPath[str],
    team: Team = None,
    format: FromQuery[DocumentFormat] = "markdown",
) -> Stream:
    """A session with its subagents and side files, as Markdown, JSON, or one self-contained HTML file."""
    session, transcript = await node.history.open(caller, ref, team=team)
    # So that a store which is down gives an error status, and not half a file.
    await transcript.page(limit=1, whole=True)
    await node.identity.registry.note(caller.origin, f"export.{format}", session.key, session.team)
    if format == "json":
        pieces = _json(session, transcript)
    else:
        document: Document = HtmlDocument(session) if format == "html" else MarkdownDocument(session)
        pieces = _Telling(document, session, transcript).whole()
    suffix, media_type = _TYPES[format]
    name = re.sub(r"[^\w.-]", "-", session.id, flags=re.ASCII)
    return Stream(
        pieces,
        media_type=media_type,
        headers={"Content-Disposition": f'attachment; filename="{name}.{suffix}"'},
    )


class _Telling:
    """Goes through a session in the order of reading, with each subagent under the call that started it."""

    def __init__(self, document: Document, session: SessionDetail, transcript: Transcript) -> None:
        self._document = document
        self._files = session.files
        self._transcript = transcript
        self._untold = {file.name: file for file in subagents(session.files)}

    async def whole(self) -> AsyncIterator[str]:
        yield self._document.opening()
        for main in (
            file for file in self._files if file.name == chief_of(each.name for each in self._files)
        ):
            async for text in self._steps(main, 0):
                yield text
        while self._untold:
            async for text in self._subagent(next(iter(self._untold.values())), 1):
                yield text
        # A copy repeats the file that it is of.
        for file in (file for file in side_files(self._files) if original_of(file.name) == file.name):
            yield await asyncio.to_thread(self._document.side_file, file, await _text(self._transcript, file))
        yield self._document.closing()

    async def _subagent(self, file: File, depth: int) -> AsyncIterator[str]:
        del self._untold[file.name]
        yield self._document.enter(file)
        async for text in self._steps(file, depth):
            yield text
        yield self._document.leave(file)

    async def _steps(self, file: File, depth: int) -> AsyncIterator[str]:
        async for steps in self._paired(file):
            done = 0
            for number, step in enumerate(steps, 1):
                if step.subagent and step.subagent.name in self._untold and depth < _DEEPEST_NESTING:
                    yield await asyncio.to_thread(self._document.steps, steps[done:number], file)
                    done = number
                    async for text in self._subagent(step.subagent, depth + 1):
                        yield text
            yield await asyncio.to_thread(self._document.steps, steps[done:], file)

    async def _paired(self, file: File) -> AsyncIterator[list[Step]]:
        """A page is held back until the next is read, which may have its calls' results."""
        pairing, held = Pairing(self._files), list[Step]()
        async for page in _pages(self._transcript, file, backstage=False):
            fresh = pairing.add(page.entries)
            for step in held:
                if pairing.unanswered.get(step.entry.call) is step:
                    del pairing.unanswered[step.entry.call]
            yield held
            held = fresh
        yield held


async def _json(session: SessionDetail, transcript: Transcript) -> AsyncIterator[str]:
    yield f'{{"session":{_encode(session)},"files":['
    for number, file in enumerate(session.files):
        yield f'{"," * bool(number)}\n{{"name":{_encode(file.name)},'
        if not is_transcript(file.name):
            yield f'"text":{_encode(await _text(transcript, file))}}}'
            continue
        yield '"entries":['
        comma = ""
        async for page in _pages(transcript, file, backstage=True):
            if page.entries:
                yield comma + ",".join(f"\n{_encode(entry)}" for entry in page.entries)
                comma = ","
        yield "]}"
    yield "]}\n"


async def _pages(transcript: Transcript, file: File, *, backstage: bool) -> AsyncIterator[EntryPage]:
    cursor = None
    while True:
        page = await transcript.page(
            file=file.name, cursor=cursor, limit=_LINES_A_READ, backstage=backstage, whole=True, images=True
        )
        yield page
        if not (cursor := page.next_cursor):
            return


async def _text(transcript: Transcript, file: File) -> str:
    pieces = await transcript.raw(file=file.name, stream=None, line=None)
    return b"".join([piece async for piece in pieces]).decode(errors="replace")


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


ROUTES = [export_session]
