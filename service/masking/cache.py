"""Keeps what is slow to work out from one run to the next."""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4


def keep(path: Path, content: bytes) -> None:
    """Whole or not at all. A cache that cannot be written only costs time."""
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_name(uuid4().hex)
        draft.write_bytes(content)
        draft.replace(path)
