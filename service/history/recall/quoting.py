"""Entries and products, as recall's answers cite them."""

from rollbook.service.history.workings import Made
from rollbook.service.record.entries import Kind
from rollbook.service.record.recall.views import Product, Quote
from rollbook.service.record.views import PlacedEntry

ASKING = (Kind.PROMPT, Kind.COMMAND, Kind.BRIEF)


def quote(file: str, entry: PlacedEntry, length: int) -> Quote:
    text = entry.text.strip()
    cut = entry.cut or len(text) > length
    return Quote(kind=entry.kind, at=entry.at, file=file, cursor=entry.cursor, text=text[:length], cut=cut)


def product(made: Made) -> Product:
    cursor = f"{made.stream}:{made.line}"
    return Product(name=made.name, subject=made.subject, at=made.at, file=made.file, cursor=cursor)
