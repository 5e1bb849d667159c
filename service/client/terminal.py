"""Writing to a terminal. Recorded text passes through `plain` or `one_line` on its way there."""

import json
import os
import select
import shutil
import sys
import threading
from collections.abc import Iterable
from datetime import datetime

import click
import msgspec

from rollbook.service.record.text import one_line, plain

__all__ = ["one_line", "plain"]  # Passed on, beside what is defined here.


def is_terminal() -> bool:
    return sys.stdout.isatty()


def width() -> int:
    return max(shutil.get_terminal_size().columns, 40)


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def wants_styles() -> bool:
    return is_terminal() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def write(*lines: str, styled: bool | None = None) -> None:
    """Print results. By default, styles from `click.style` reach only a terminal that wants them."""
    text = "".join(f"{line}\n" for line in lines)
    if not (wants_styles() if styled is None else styled):
        text = click.unstyle(text)
    write_bytes(text.encode(sys.stdout.encoding, errors="replace"))


def write_json(value: object) -> None:
    # ASCII only, so that every control character is an escape.
    write(json.dumps(value, indent=2, default=msgspec.to_builtins))


def write_plain(blocks: Iterable[bytes]) -> None:
    """Print a file by whole lines, since a block can end inside a character or a control sequence."""
    pending = bytearray()
    for block in blocks:
        finished, newline, rest = block.rpartition(b"\n")
        if newline:
            write(plain((pending + finished).decode(errors="replace").removesuffix("\r")))
            pending.clear()
        pending += rest
    if pending:
        write(plain(pending.decode(errors="replace")))


def write_bytes(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        # The reader has all that it wants. Python would fail again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)


def end_with_the_reader() -> None:
    """For a command that may write nothing for hours, and so would not find out that its pipe has closed."""

    def watch() -> None:
        watched = select.poll()
        watched.register(sys.stdout, 0)  # Errors and hang-ups are reported unasked.
        if any(events & (select.POLLERR | select.POLLHUP) for _, events in watched.poll()):
            os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def note(text: str) -> None:
    click.echo(plain(text), err=True)
