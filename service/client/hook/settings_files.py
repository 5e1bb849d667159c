"""Reads and writes a file of an agent's settings. One that cannot be used is left as it is."""

import json
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from rollbook.service.client import paths


def read_settings(path: Path, parse: Callable[[str], Any]) -> Any:
    """`parse` raises a ValueError that says what is wrong. A missing file is an empty one."""
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return parse("")
    except (OSError, ValueError, RecursionError) as error:
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeError) else error
        raise click.ClickException(
            f"Cannot use {path}: {cause}. It is unchanged. Correct it, then try again."
        ) from None


def write_settings(path: Path, text: str) -> None:
    target = path.resolve()  # A dotfile manager's symlink stays one.
    try:
        paths.private_directory(target.parent)
        mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
        paths.write_atomically(target, text.encode(errors="backslashreplace"), mode)
    except OSError as error:
        raise click.ClickException(
            f"Cannot write {target}: {error.strerror}. It is unchanged. Put that right, then try again."
        ) from None


def json_text(values: object) -> str:
    return json.dumps(values, indent=2, ensure_ascii=False) + "\n"
