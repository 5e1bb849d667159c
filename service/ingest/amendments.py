"""A session's redactions and orders to reprocess. Each document lists those that it already obeys."""

from collections.abc import Iterable, Sequence
from typing import Self, TypeVar

import msgspec

from rollbook.service.masking.engine import RULES_VERSION, MaskedLine
from rollbook.service.masking.redaction import Redactor, Trace
from rollbook.service.record import ids
from rollbook.service.record.documents import (
    Chunk,
    Events,
    Redaction,
    Reprocessing,
    TeamDocument,
    decode_document,
)
from rollbook.service.record.readers import PARSER_VERSION
from rollbook.service.record.upload import Event, Provenance, Setting
from rollbook.service.store.couchdb import KeyRange
from rollbook.service.store.stores import TeamStores

Metadata = TypeVar("Metadata", Event, Setting, Provenance)

# Readers go by these, and neither holds a person's text.
_KEPT_FIELDS = ("id", "action")


class Amendments:
    def __init__(self, head: Iterable[TeamDocument] = ()) -> None:
        self.redactions: set[str] = set()
        self.reprocessings: set[str] = set()
        self.needs_upgrade = False  # It asks for newer rules or readers than this release has.
        traces: list[Trace] = []
        for document in head:
            if isinstance(document, Redaction):
                self.redactions.add(document.order)
                traces += msgspec.convert(document.traces, list[Trace])
            elif isinstance(document, Reprocessing):
                if document.rules <= RULES_VERSION and document.parser <= PARSER_VERSION:
                    self.reprocessings.add(document.order)
                else:
                    self.needs_upgrade = True
        self._redactor = Redactor(traces) if traces else None

    @classmethod
    async def of(cls, stores: TeamStores, session: str) -> Self:
        [rows] = await stores.ranges_together([KeyRange(ids.amendment_prefix(session), bodies=True)])
        return cls(decode_document(row.doc) for row in rows)

    @property
    def orders(self) -> tuple[str, ...]:
        return tuple(sorted(self.redactions | self.reprocessings))

    def are_obeyed_by(self, document: Chunk | Events) -> bool:
        return set(self.orders) <= set(document.amended)

    def redact_lines(self, lines: Sequence[MaskedLine], *, plain: bool) -> list[MaskedLine]:
        if self._redactor is None:
            return list(lines)
        redacted = self._redactor.redact_lines([line.data for line in lines], plain=plain)
        return [
            MaskedLine(new.data, old.findings + new.findings)
            for old, new in zip(lines, redacted, strict=True)
        ]

    def redact(self, metadata: Metadata) -> Metadata:
        return redacted(metadata, self._redactor) if self._redactor else metadata


def redacted(metadata: Metadata, redactor: Redactor) -> Metadata:
    changes = {
        name: within_limit(metadata, name, redactor.redact_text(value))
        for name, value in msgspec.structs.asdict(metadata).items()
        if value and isinstance(value, str) and name not in _KEPT_FIELDS
    }
    return msgspec.structs.replace(metadata, **changes)


def within_limit(metadata: Event | Setting | Provenance, name: str, value: str) -> str:
    """A mask can be longer than what it replaces."""
    if name == "format":
        return value[:64]
    return value[: 4096 if isinstance(metadata, Setting) and name in ("remote", "root", "worktree") else 256]
