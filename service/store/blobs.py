"""One team's blobs: each chunk's masked bytes, compressed, and checked by digest when read."""

import asyncio
import hashlib
from collections.abc import Sequence

import zstandard

from rollbook.service.masking.secrets import Masked
from rollbook.service.record.documents import Blob, Chunk
from rollbook.service.record.ids import session_prefix
from rollbook.service.store.s3 import Bucket

_KEYS_A_CALL = 1000
_BYTES_WITHOUT_A_THREAD = 64 * 2**10


def pack(lines: Sequence[Masked], *, terminated: bool) -> tuple[Blob, bytes]:
    raw = b"\n".join([*lines, b""] if terminated else lines)
    frame = zstandard.compress(raw, 3)
    return Blob(sha256=hashlib.sha256(frame).hexdigest(), size=len(frame), raw_size=len(raw)), frame


class Blobs:
    def __init__(self, bucket: Bucket, prefix: str) -> None:
        self._bucket = bucket
        self._prefix = prefix

    async def put(self, chunk_id: str, frame: bytes) -> None:
        await self._bucket.put(self.name(chunk_id), frame)

    async def get(self, chunk_id: str) -> bytes | None:
        return await self._bucket.get(self.name(chunk_id))

    async def lines(self, chunk: Chunk) -> list[Masked] | None:
        """The chunk's lines, without their newlines. None if its blob is missing or damaged."""
        if (frame := await self.get(chunk.id)) is None:
            return None
        is_quick = chunk.blob.raw_size <= _BYTES_WITHOUT_A_THREAD
        return _unpack(chunk, frame) if is_quick else await asyncio.to_thread(_unpack, chunk, frame)

    async def delete(self, chunk_ids: Sequence[str]) -> None:
        await self.delete_named([*map(self.name, chunk_ids)])

    async def delete_named(self, names: list[str]) -> None:
        for start in range(0, len(names), _KEYS_A_CALL):
            await self._bucket.delete(names[start : start + _KEYS_A_CALL])

    async def names_in(self, session: str) -> set[str]:
        return {name async for page in self._bucket.keys(self.name(session_prefix(session))) for name in page}

    async def delete_session(self, session: str) -> None:
        """By prefix, so that blobs whose chunk was never written go too."""
        await self.delete_named(sorted(await self.names_in(session)))

    def name(self, id: str) -> str:
        return self._prefix + id.removeprefix("s:").replace(":", "/", 1).replace(":", "-")


def _unpack(chunk: Chunk, frame: bytes) -> list[Masked] | None:
    if hashlib.sha256(frame).hexdigest() != chunk.blob.sha256:
        return None
    return [Masked(line) for line in zstandard.decompress(frame).removesuffix(b"\n").split(b"\n")]
