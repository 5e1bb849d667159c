"""Reads the patches that Codex's `apply_patch` takes."""

import re

_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_HUNK = re.compile(r"^@@.*\n?", re.MULTILINE)


def paths(patch: str) -> list[str]:
    return list(dict.fromkeys(path.strip() for path in _FILE.findall(patch)))


def edits(patch: str) -> list[dict[str, str]]:
    """The text before and after each hunk."""
    _, *pieces = _FILE.split(patch)
    found = []
    for path, body in zip(pieces[::2], pieces[1::2], strict=True):
        for hunk in _HUNK.split(body):
            if (old := _side(hunk, "-")) != (new := _side(hunk, "+")):
                found.append({"old": old, "new": new} | ({"path": path.strip()} if len(pieces) > 2 else {}))
    return found


def _side(hunk: str, sign: str) -> str:
    return "\n".join(line[1:] for line in hunk.split("\n") if line.startswith((" ", sign)))
