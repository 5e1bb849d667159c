"""Claude Code forks a transcript wherever it lies, so the copy stays out of its folder and is never sent."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from rollbook.service.client import paths
from rollbook.service.client.agents.table import CLAUDE
from rollbook.service.client.resuming.source import Restored, Source, new_file

_KEPT_SECONDS = 7 * 86400


def restore(source: Source) -> Restored:
    if (original := source.original(CLAUDE)) and _is_as_full(Path(original), source):
        return Restored(_forking(original), ["Its own file is still here, and is used. That has no masks."])
    copies = paths.private_directory(paths.home()) / "restored"
    with source.downloaded() as transcript:
        digest = hashlib.sha256()
        for line in transcript:
            digest.update(line)
        path = copies / digest.hexdigest()[:16] / f"{source.session.id}.jsonl"
        transcript.seek(0)
        with suppress(FileExistsError), new_file(path) as file:
            shutil.copyfileobj(transcript, file)
    os.utime(path.parent)
    for folder in copies.iterdir():
        if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
    return Restored(_forking(str(path)), source.notes)


def _is_as_full(original: Path, source: Source) -> bool:
    """It may have gone on elsewhere."""
    recorded = (stream.lines for file in source.session.files[:1] for stream in file.streams)
    with original.open("rb") as file:
        return sum(1 for _ in file) >= max(recorded, default=0)


def _forking(path: str) -> list[str]:
    return ["--resume", path, "--fork-session"]
