"""Finds Claude Code's files by session id. The path in a hook's payload can be wrong, and files move."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from rollbook.service.client.agents.contract import Found
from rollbook.service.client.agents.reading import (
    SETTLED_NS,
    entries,
    every_value,
    first_value,
    is_session_id,
    printable,
    unlistable,
    walk,
)
from rollbook.service.record.files import MAIN

_LOOSE_SUBAGENT = re.compile(r"agent-.+\.jsonl")
_TRANSCRIPT = re.compile(
    r"(?P<id>.+?)(?:\.jsonl\.superseded-(?P<superseded>.+)|\.orphaned-(?P<orphaned>.+)\.jsonl|\.jsonl)"
)


class ClaudeFinder:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._projects = str(directory / "projects")
        self._folders: dict[str, _Folder] = {}

    def refresh(self) -> None:
        folders = {}
        for entry in entries(self._projects):
            with suppress(OSError):
                if entry.is_dir(follow_symlinks=False):
                    folder = self._folders.get(entry.path) or _Folder(entry.path)
                    folder.refresh(entry.stat().st_mtime_ns)
                    folders[entry.path] = folder
        self._folders = folders

    def sessions(self) -> set[str]:
        return {session for folder in self._folders.values() for session in folder.members}

    def files(self, session: str) -> list[Found]:
        found = []
        for folder in self._folders.values():
            for name, path in folder.members.get(session, ()):
                for file, place in [(name, path)] if name else _side_files(path):
                    with suppress(OSError):
                        if S_ISREG((stat := os.lstat(place)).st_mode):
                            found.append(Found(printable(file)[-1000:], place, stat))
        return found

    def closed_folders(self) -> list[OSError]:
        return unlistable(self._projects)


class LooseFinder(ClaudeFinder):
    """For transcripts anywhere below a folder. Only a file that has a session's lines counts."""

    def refresh(self) -> None:
        self._folders = {}
        for top, below, _ in os.walk(self._directory):
            folder = _Folder(top)
            folder.refresh(0)
            owners = {
                id for id, members in folder.members.items() if any(_is_transcript(*m) for m in members)
            }
            folder.members = {id: folder.members[id] for id in owners}
            below[:] = [name for name in below if name not in owners]
            self._folders[top] = folder


def _is_transcript(name: str, path: str) -> bool:
    if not name:
        return os.path.isdir(f"{path}/subagents")  # noqa: PTH112
    return bool(first_value(path, "uuid") or first_value(path, "leafUuid") or first_value(path, "messageId"))


def working_directory(transcript: str) -> str:
    return first_value(transcript, "cwd")


def working_directories(transcript: str, start: int, stop: int) -> list[str]:
    return every_value(transcript, "cwd", start, stop)


class _Folder:
    """One project's folder, listed again only once it has changed."""

    def __init__(self, path: str) -> None:
        # For each session, names and paths. The session's own directory has no name.
        self.members: dict[str, list[tuple[str, str]]] = {}
        self._path = path
        self._listed: int | None = None
        self._owners: dict[str, str] = {}
        self._ownerless: dict[str, int] = {}

    def refresh(self, modified: int) -> None:
        grown = any(_size(path) != size for path, size in self._ownerless.items())
        if modified == self._listed and not grown:
            return
        self._listed = modified if time.time_ns() - modified > SETTLED_NS else None
        self._ownerless = {}
        members: dict[str, list[tuple[str, str]]] = {}
        for entry in entries(self._path):
            session, name = self._classify(entry)
            if is_session_id(session):
                members.setdefault(session, []).append((name, entry.path))
        self.members = members

    def _classify(self, entry: os.DirEntry[str]) -> tuple[str, str]:
        if entry.is_dir(follow_symlinks=False):
            return entry.name, ""
        if _LOOSE_SUBAGENT.fullmatch(entry.name):
            return self._owner(entry.path), f"subagents/{entry.name}"
        if match := _TRANSCRIPT.fullmatch(entry.name):
            kind = match.lastgroup or "id"
            return match["id"], MAIN if kind == "id" else f"{kind}/{match[kind]}.jsonl"
        return "", ""

    def _owner(self, path: str) -> str:
        """Older clients put a subagent's file beside the transcripts, and name the session only inside."""
        if not self._owners.get(path):
            size = _size(path)
            self._owners[path] = first_value(path, "sessionId")
            if not self._owners[path]:
                self._ownerless[path] = size
        return self._owners[path]


def _side_files(directory: str) -> Iterator[tuple[str, str]]:
    for name, path in walk(directory):
        if name.startswith(("tool-results/", "workflows/", "subagents/workflows/")) or (
            name.startswith("subagents/") and name.endswith((".jsonl", ".json"))
        ):
            yield name, path


def _size(path: str) -> int:
    try:
        return os.lstat(path).st_size
    except OSError:
        return -1
