"""Notes which rollouts `rollbook resume` has put among Codex's, so that they are not recorded again.

A note holds the copy's size. One that outgrows it has lines that are nowhere else, and is recorded after all.
"""

from pathlib import Path

from rollbook.service.client import paths
from rollbook.service.client.agents.contents import content_size
from rollbook.service.client.agents.reading import entries

_FOLDER = "rollbook-restored"


def note(home: Path, id: str, size: int) -> None:
    paths.write_atomically(paths.private_directory(home / _FOLDER) / id, str(size).encode())


def noted(home: Path) -> set[str]:
    return {entry.name for entry in entries(str(home / _FOLDER))}


def is_untouched(home: Path, id: str, rollout: str) -> bool:
    try:
        return content_size(rollout) <= int((home / _FOLDER / id).read_bytes())
    except (OSError, ValueError):
        return False
