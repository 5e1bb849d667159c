"""Folds the masks of a session's chunks into one line for each secret."""

from datetime import datetime
from itertools import islice

import msgspec

from rollbook.service.masking import redaction
from rollbook.service.record.documents import Chunk, hostname_of

# Past this many, a session's secrets are counted by kind alone, which keeps its summary small.
MAX_DISTINCT = 1000


class Sighting(msgspec.Struct, frozen=True, kw_only=True):
    kind: str
    tag: str
    digest: str  # Empty for secrets that are not remembered, such as common words.
    count: int
    hostnames: list[str]
    first: datetime
    last: datetime


class Sightings:
    def __init__(self) -> None:
        self._held: dict[tuple[str, str], Sighting] = {}

    def add(self, chunk: Chunk, first_line: int) -> None:
        if not chunk.masks:
            return
        times = {entry.line: entry.at for entry in chunk.entries if entry.at}
        otherwise = min(times.values(), default=chunk.at)
        for mask in chunk.masks:
            if mask.line >= first_line and mask.kind != redaction.KIND:
                first = times.get(mask.line, otherwise)
                seen = Sighting(
                    kind=mask.kind,
                    tag=mask.tag,
                    digest=mask.digest,
                    count=mask.count,
                    hostnames=[hostname_of(chunk)],
                    first=first,
                    last=max(first, times.get(mask.last or mask.line, first)),
                )
                _merge(self._held, seen)

    def listed(self) -> list[Sighting]:
        ordered = (self._held[key] for key in sorted(self._held))
        kept = {(seen.kind, seen.digest): seen for seen in islice(ordered, MAX_DISTINCT)}
        for seen in ordered:
            _merge(kept, msgspec.structs.replace(seen, tag="", digest=""))
        return list(kept.values())


def _merge(held: dict[tuple[str, str], Sighting], new: Sighting) -> None:
    if old := held.get((new.kind, new.digest)):
        new = msgspec.structs.replace(
            new,
            tag=max(old.tag, new.tag),
            count=old.count + new.count,
            hostnames=sorted({*old.hostnames, *new.hostnames}),
            first=min(old.first, new.first),
            last=max(old.last, new.last),
        )
    held[new.kind, new.digest] = new
