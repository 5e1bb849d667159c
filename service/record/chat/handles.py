"""The names that agents go by, and the targets that people type."""

import re
from base64 import b32hexencode
from hashlib import sha256
from typing import NamedTuple

EVERYONE, ME = "all", "me"

_NOT_OF_A_NAME = re.compile(r"[^\w.*-]+")
_PANE = re.compile(r"(?:tmux|zellij):", re.IGNORECASE)


class TargetError(ValueError):
    pass


class Target(NamedTuple):
    who: str = ""  # Without its @. Empty for a channel.
    channel: str | None = None


def as_name(given: str) -> str:
    """So that it can be typed in an address."""
    return _NOT_OF_A_NAME.sub("-", given).strip("-")[:64]


def as_handle(given: str) -> str:
    """It keeps a #channel."""
    name, mark, channel = given.partition("#")
    return f"@{as_name(name.rpartition('/')[2]) or 'agent'}{mark}{channel}"


def name_in(handle: str) -> str:
    """For comparing."""
    return handle.partition("#")[0].removeprefix("@").casefold()


def message_id(seed: str) -> str:
    return f"msg_{b32hexencode(sha256(seed.encode()).digest()[:10]).decode().lower()}"


def parse_target(typed: str, channel: str | None = None) -> Target:
    """`channel` is one that was given apart from the target."""
    who, mark, named = typed.strip().partition("#")
    given = None if channel is None else channel.strip().removeprefix("#")
    if _PANE.match(who):
        raise TargetError("Rollbook knows no terminal panes. Name the agent by its @handle or session id.")
    if (mark and not named) or given == "":
        raise TargetError("A channel's name is missing. Give it as in '#main' or @claude#main.")
    if who == "@":
        raise TargetError("An agent's name is missing. Give it as in @claude.")
    if named and given and named.casefold() != given.casefold():
        raise TargetError(f"The target is in #{named}, but -w names #{given}. Give one channel.")
    return Target(who.removeprefix("@"), named or given)
