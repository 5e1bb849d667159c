"""Adds the hook to an agent's settings and takes it out, leaving all else as it was."""

import copy
import json
import stat
from pathlib import Path
from typing import Any

import click

from rollbook.service.client import paths
from rollbook.service.client.agents.contract import Agent
from rollbook.service.client.spool.layout import HOOK_SCRIPT


class AgentSettings:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.path = agent.directory() / agent.settings_file
        self._original = _read(self.path)
        self._values = copy.deepcopy(self._original)

    @property
    def hooks_disabled(self) -> bool:
        return self._values.get("disableAllHooks") is True

    def registered(self) -> list[tuple[str, str]]:
        """Each event that calls a Rollbook hook, with the command."""
        return sorted(
            (event, handler["command"])
            for event, groups in self._values.get("hooks", {}).items()
            for group in groups
            for handler in group.get("hooks", [])
            if _is_ours(handler)
        )

    def reminder(self) -> str | None:
        groups = self._values.get("hooks", {}).get("SessionStart", [])
        places = (place for place, group in enumerate(groups) if any(map(_is_ours, group.get("hooks", []))))
        return self.agent.reminder(self.path, next(places, 0))

    def has(self, command: str) -> bool:
        return self.registered() == sorted((event, command) for event in self.agent.actions)

    def add(self, command: str) -> None:
        if self.has(command):
            return
        self.remove()
        handler = {"type": "command", "command": command, "timeout": self.agent.hook_seconds}
        for event in self.agent.actions:
            self._values.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [handler]})

    def remove(self) -> None:
        """Drops a group or an event only if it held nothing but our hook."""
        for event in {event for event, _ in self.registered()}:
            hooks, groups = self._values["hooks"], []
            for group in hooks[event]:
                others = [handler for handler in group.get("hooks", []) if not _is_ours(handler)]
                if others:
                    groups.append(group | {"hooks": others})
                elif not group.get("hooks"):
                    groups.append(group)
            hooks[event] = groups
            if not groups:
                del hooks[event]
            if not hooks:
                del self._values["hooks"]

    def save(self) -> bool:
        """Whether anything had changed."""
        if self._values == self._original:
            return False
        text = json.dumps(self._values, indent=2, ensure_ascii=False) + "\n"
        target = self.path.resolve()  # A dotfile manager's symlink stays one.
        try:
            paths.private_directory(target.parent)
            mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
            paths.write_atomically(target, text.encode(errors="backslashreplace"), mode)
        except OSError as error:
            raise click.ClickException(
                f"Cannot write {target}: {error.strerror}. It is unchanged. Put that right, then try again."
            ) from None
        return True


def _is_ours(handler: dict[str, Any]) -> bool:
    return f"/{HOOK_SCRIPT}" in str(handler.get("command"))


def _read(path: Path) -> dict[str, Any]:
    try:
        values: dict[str, Any] = json.loads(path.read_text(encoding="utf-8-sig").rstrip() or "{}")
        _check_shape(values)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else error
        raise click.ClickException(
            f"Cannot use {path}: {cause}. It is unchanged. Correct it, then try again."
        ) from None
    return values


def _check_shape(values: Any) -> None:
    if not isinstance(values, dict):
        raise ValueError("it must hold a JSON object")
    if not isinstance(values.get("hooks", {}), dict):
        raise ValueError('"hooks" must be an object')
    for event, groups in values.get("hooks", {}).items():
        if not (_is_objects(groups) and all(_is_objects(group.get("hooks", [])) for group in groups)):
            raise ValueError(f'{event!r} in "hooks" must be a list of objects, each with a list of "hooks"')


def _is_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
