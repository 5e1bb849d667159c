"""Finds Codex's rollouts by thread id. They move to the archive, and old ones are compressed.

A subagent has a rollout of its own, and is recorded as a file of the session at the top of its tree. So it
goes wherever that session goes, or stays, and is hidden or erased with it.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from rollbook.service.client.agents import codex_restored, contents
from rollbook.service.client.agents.contract import Found
from rollbook.service.client.agents.reading import SETTLED_NS, entries, is_session_id, unlistable
from rollbook.service.record.codex.threads import parent
from rollbook.service.record.files import MAIN, TITLES
from rollbook.service.record.values import as_object, as_text, object_in

_FOLDERS = ("sessions", "archived_sessions")
_INDEX = "session_index.jsonl"
_ROLLOUT = re.compile(r"rollout-(?:\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-)?(?P<id>.+)\.jsonl(?:\.zst)?")
_LINE_BYTES = 4 * 2**20
_WITH_A_DIRECTORY = re.compile(rb'"type"\s*:\s*"(?:session_meta|turn_context)"')


class _Thread(NamedTuple):
    id: str
    parent: str


class CodexFinder:
    def __init__(self, directory: Path) -> None:
        self._home = directory
        self._roots = [str(directory / name) for name in _FOLDERS]
        self._index = str(directory / _INDEX)
        self._listings: dict[str, tuple[int | None, list[str], list[str]]] = {}
        self._threads: dict[str, _Thread] = {}
        self._members: dict[str, list[tuple[str, str]]] = {}  # For each session, names and paths.
        self._titles: dict[str, contents.Excerpt] = {}

    def refresh(self) -> None:
        restored = codex_restored.noted(self._home)
        threads = {
            path: thread
            for path, thread in self._identified()
            if not (thread.id in restored and codex_restored.is_untouched(self._home, thread.id, path))
        }
        if threads != self._threads:
            self._threads, self._members = threads, _by_session(threads)
        try:
            self._titles = contents.excerpts(self._index)
        except OSError:
            self._titles = {}

    def sessions(self) -> set[str]:
        return set(self._members)

    def files(self, session: str) -> list[Found]:
        found = []
        for name, path in self._members.get(session, ()):
            with suppress(OSError):
                if S_ISREG((stat := os.lstat(path)).st_mode):
                    found.append(Found(name, path, stat))
        if found and (titles := self._titles.get(session)):
            found.append(Found(TITLES, titles.path, titles.stat))
        return found

    def closed_folders(self) -> list[OSError]:
        return [error for root in self._roots for error in unlistable(root)]

    def rollout_of(self, id: str) -> str | None:
        """A restored one too."""
        return next((path for path, thread in self._identified() if thread.id == id), None)

    def _identified(self) -> Iterator[tuple[str, _Thread]]:
        for path in self._rollouts():
            if thread := self._threads.get(path) or _identify(path):
                yield path, thread

    def _rollouts(self) -> list[str]:
        """A folder is listed again only once it has changed."""
        listings, waiting = {}, list(self._roots)
        while waiting:
            folder = waiting.pop()
            with suppress(OSError):
                modified = os.stat(folder).st_mtime_ns  # noqa: PTH116
                if (listing := self._listings.get(folder)) is None or listing[0] != modified:
                    listing = (modified if time.time_ns() - modified > SETTLED_NS else None, *_list(folder))
                listings[folder] = listing
                waiting += listing[1]
        self._listings = listings
        return [path for _, _, paths in listings.values() for path in paths]


class LooseFinder(CodexFinder):
    """For a folder of rollouts that is not laid out as Codex's home is."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self._roots = [str(directory)]
        self._index = str(next(directory.rglob(_INDEX), directory / _INDEX))


def working_directory(transcript: str) -> str:
    with suppress(OSError):
        return as_text(_payload(contents.first_line(transcript, _LINE_BYTES)).get("cwd"))
    return ""


def working_directories(transcript: str, start: int, stop: int) -> list[str]:
    found: dict[str, None] = {}
    with contents.open_content(transcript) as content:
        content.file.seek(start)
        while start < stop and (line := content.file.readline(min(stop - start, _LINE_BYTES))):
            start += len(line)
            if b'"cwd"' in line and _WITH_A_DIRECTORY.search(line):
                found[as_text(_payload(line).get("cwd"))] = None
    return list(filter(None, found))


def _list(folder: str) -> tuple[list[str], list[str]]:
    """Its folders and its rollouts. While one is being compressed, both forms are there."""
    listed = entries(folder)
    paths = {entry.path for entry in listed if _ROLLOUT.fullmatch(entry.name)}
    folders = [entry.path for entry in listed if entry.is_dir(follow_symlinks=False)]
    return folders, sorted(path for path in paths if path[-4:] != ".zst" or path[:-4] not in paths)


def _identify(path: str) -> _Thread | None:
    """None until its first line is whole, as that says whose it is."""
    try:
        line = contents.first_line(path, _LINE_BYTES)
    except OSError:
        line = b"\n"  # Sending it reports that.
    meta = _payload(line)
    if not (meta or line.endswith(b"\n") or len(line) == _LINE_BYTES):
        return None
    named = _ROLLOUT.fullmatch(path.rpartition("/")[2])
    is_meta = object_in(line).get("type") in (None, "session_meta")
    candidates = as_text(meta.get("id")) * is_meta, named["id"] if named else ""
    above = parent(meta) * is_meta
    id = next(filter(is_session_id, candidates), None)
    return _Thread(id, above * is_session_id(above)) if id else None


def _payload(line: bytes) -> dict[str, object]:
    record = object_in(line)
    return as_object(record.get("payload", record))


def _by_session(threads: dict[str, _Thread]) -> dict[str, list[tuple[str, str]]]:
    parents = {thread.id: thread.parent for thread in threads.values()}
    members: dict[str, list[tuple[str, str]]] = {}
    for path, thread in threads.items():
        line = [thread.id]
        while (above := parents.get(line[-1])) and above not in line:
            line.append(above)
        name = MAIN if len(line) == 1 else f"subagents/agent-{thread.id}.jsonl"
        members.setdefault(line[-1], []).append((name, path))
    return members
