"""Codex forks only what lies among its sessions. A fork has no history, but points into its parent's."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from rollbook.service.client.agents import codex_restored
from rollbook.service.client.agents.codex_files import CodexFinder
from rollbook.service.client.agents.contents import open_content
from rollbook.service.client.agents.reading import is_session_id
from rollbook.service.client.agents.table import CODEX
from rollbook.service.client.http import ApiError
from rollbook.service.client.resuming.source import Restored, Source, new_file
from rollbook.service.record.values import as_count, as_object, as_text, object_in

_MOST_ANCESTORS = 50


def restore(source: Source) -> Restored:
    notes: list[str] = []
    _place(source, notes, 0)
    return Restored(["fork", source.session.id], list(dict.fromkeys(notes)))


def _place(source: Source, notes: list[str], depth: int) -> str:
    """Returns the rollout's path."""
    session, home = source.session, CODEX.directory()
    held = CodexFinder(home).rollout_of(session.id)
    if held and not codex_restored.is_untouched(home, session.id, held):
        notes += ["Its own file is still here, and is used."] * (not depth)
        return held
    with source.downloaded() as recorded, _pointing_here(recorded, source, notes, depth) as rollout:
        size = rollout.seek(0, 2)
        rollout.seek(0)
        if held is None:
            name = f"sessions/{session.started_at:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{session.id}.jsonl"
            codex_restored.note(home, session.id, size)
            with new_file(home / name) as file:
                shutil.copyfileobj(rollout, file)
            held = str(home / name)
        elif not _extend(held, rollout, size, session.id):
            notes.append(
                f"The record has changed since it was restored to {held}, and that older copy is used."
            )
    notes += source.notes if not depth else []
    return held


def _extend(held: str, rollout: IO[bytes], size: int, id: str) -> bool:
    """Earlier forks point into the copy, so it may only grow."""
    with open_content(held) as content:
        if not all(line == rollout.readline() for line in content.file):
            return False
        if content.size == size:
            return True
    if not held.endswith(".jsonl"):
        return False
    codex_restored.note(CODEX.directory(), id, size)
    with Path(held).open("ab") as file:
        shutil.copyfileobj(rollout, file)
    return True


@contextmanager
def _pointing_here(recorded: IO[bytes], source: Source, notes: list[str], depth: int) -> Iterator[IO[bytes]]:
    """Masks change the length of lines, so a place in the parent is found again by its line's ordinal."""
    first = object_in(recorded.readline())
    meta = as_object(first.get("payload"))
    if as_text(meta.get("id", first.get("id"))) != source.session.id:
        raise click.ClickException("The record of this session does not begin as a rollout of Codex does.")
    if not (base := as_object(meta.get("history_base"))):
        yield recorded
        return
    parent = _parent(
        as_text(base.get("thread_id")) or as_text(meta.get("forked_from_id")), source, notes, depth
    )
    base["end_byte_offset"] = _offset(parent, base)
    with tempfile.TemporaryFile() as rewritten:
        rewritten.write(json.dumps(first, separators=(",", ":")).encode() + b"\n")
        shutil.copyfileobj(recorded, rewritten)
        yield rewritten


def _parent(id: str, child: Source, notes: list[str], depth: int) -> str:
    if depth >= _MOST_ANCESTORS or not is_session_id(id):
        raise click.ClickException("This session is a fork whose line of parents cannot be followed.")
    cause = "which is not in the record that you may read."
    try:
        parent = Source.fetch(child.api, id, None)
    except ApiError as error:
        if error.status == 409:  # Someone has continued a restored copy.
            cause = f"which several have recorded. First run: rollbook resume KEY --print\n{error.message}"
        elif error.status != 404:
            raise
    else:
        if (parent.session.id, parent.session.agent) == (id, CODEX.name):
            return _place(parent, notes, depth + 1)
    if held := CodexFinder(CODEX.directory()).rollout_of(id):
        return held
    raise click.ClickException(f"Its earlier turns are in the session {id}, {cause}")


def _offset(parent: str, base: dict[str, Any]) -> int:
    end, offset = as_count(base.get("end_ordinal_exclusive")), 0
    with open_content(parent) as content:
        for line in content.file:
            if as_count(object_in(line).get("ordinal")) >= end:
                break
            offset += len(line)
    return offset
