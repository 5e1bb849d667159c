"""Reads a stream's chunks and lines, from another copy of the same lines where a blob is lost."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from rollbook.service.masking.secrets import Masked
from rollbook.service.record.coverage import Run, runs
from rollbook.service.record.documents import Chunk, decode_document
from rollbook.service.record.ids import ChunkId
from rollbook.service.store.stores import TeamStores

_CHUNKS_A_READ = 20
_BLOBS_AT_ONCE, _BYTES_AT_ONCE = 8, 256 * 2**10


async def read_chunks(stores: TeamStores, held: Sequence[Run]) -> AsyncIterator[tuple[Run, Chunk | None]]:
    """None for one that has just been deleted, or that is too new for this release."""
    for start in range(0, len(held), _CHUNKS_A_READ):
        page = held[start : start + _CHUNKS_A_READ]
        bodies = await stores.recent.fetch(stores.history, [run.chunk.text for run in page])
        for run in page:
            document = decode_document(bodies[run.chunk.text]) if run.chunk.text in bodies else None
            yield run, document if isinstance(document, Chunk) else None


async def read_runs(
    stores: TeamStores, chunks: Sequence[ChunkId], lines: range, *, fetch: bool
) -> AsyncIterator[tuple[Run, list[Masked] | None]]:
    """The held lines within `lines`, in order, from each run's first; None where they cannot be read.

    With `fetch`, a blob that only a peer has is waited for.
    """
    held = [run for run in runs(chunks, lines.start) if run.first < lines.stop] if lines else []
    async for run, chunk, stored in _with_lines(stores, held):
        wanted = range(run.first, min(run.end, lines.stop))
        if not stored and _cover(others := [other for other in chunks if other != run.chunk], wanted):
            async for copy in read_runs(stores, others, wanted, fetch=fetch):
                yield copy
            continue
        if chunk and not stored and fetch:
            await stores.demand_blob(chunk.id)
            stored = await stores.blobs.lines(chunk)
        yield run, stored and stored[wanted.start - run.chunk.first : wanted.stop - run.chunk.first]


async def _with_lines(
    stores: TeamStores, held: Sequence[Run]
) -> AsyncIterator[tuple[Run, Chunk | None, list[Masked] | None]]:
    """Small blobs are read side by side: a live session has one for each append."""

    async def read(chunk: Chunk | None) -> list[Masked] | None:
        return await stores.blobs.lines(chunk) if chunk else None

    group: list[tuple[Run, Chunk | None]] = []
    async for run, chunk in read_chunks(stores, held):
        group.append((run, chunk))
        size = sum(each.blob.raw_size for _, each in group if each)
        if run is held[-1] or len(group) == _BLOBS_AT_ONCE or size >= _BYTES_AT_ONCE:
            for pair, stored in zip(
                group, await asyncio.gather(*(read(each) for _, each in group)), strict=True
            ):
                yield *pair, stored
            group = []


def _cover(chunks: Sequence[ChunkId], lines: range) -> bool:
    return sum(len(range(run.first, min(run.end, lines.stop))) for run in runs(chunks, lines.start)) == len(
        lines
    )
