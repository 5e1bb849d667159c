"""Codex runs a hook only once its user has trusted it."""

import tomllib
from pathlib import Path

from rollbook.service.record.values import as_object

ADVICE = "Codex runs the hook only once you trust it. Start codex, and trust it when asked, or under /hooks."


def reminder(settings: Path, group: int) -> str | None:
    """Unless Codex has stored trust for the hook at this place among those for a session's start."""
    try:
        config = tomllib.loads(settings.with_name("config.toml").read_text(encoding="utf-8-sig"))
    except (OSError, ValueError):
        return ADVICE
    files = tuple(
        f"{path}:session_start:{group}:"
        for path in (settings, settings.resolve(), settings.parent.resolve() / settings.name)
    )
    states = as_object(as_object(config.get("hooks")).get("state"))
    is_trusted = any(
        key.startswith(files) and "trusted_hash" in as_object(state) for key, state in states.items()
    )
    return None if is_trusted else ADVICE
