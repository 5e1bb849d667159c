"""`rollbook blame`."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from rollbook.service.client import terminal
from rollbook.service.client.chat.whereabouts import whereabouts
from rollbook.service.client.commands.filters import filter_options, is_filtered
from rollbook.service.client.commands.options import json_option, limit_option
from rollbook.service.client.fetching import fetch_list
from rollbook.service.client.fitting import shorten, wrap
from rollbook.service.client.http import Api
from rollbook.service.client.table import Column, print_table, short_ids
from rollbook.service.record import phrases
from rollbook.service.record.files import subagent_of
from rollbook.service.record.recall.views import Blame, Blamed, Change

_PAGE_SIZE = 20
_PROMPT_LINES = 3
_COLUMNS = ("id", "at", "user", "host", "branch", "edits", "paths", "file", "from", "prompt")


@click.command()
@click.argument("path")
@limit_option(10, "sessions")
@filter_options
@json_option
def blame(path: str, limit: int, as_json: bool, project: str | None, **filters: str | None) -> None:
    """List the sessions that changed a file or a folder, with the prompt behind each change.

    PATH need not exist any more. With --project it may be given from the top of that repository, wherever you
    are. Only the agents' editing tools count, and not their shell commands.
    """
    if not path.strip():
        raise click.UsageError("Name a file or a folder.")
    project, name = _located(path, project)
    answer = fetch_list(
        Api.signed_in(), "blame", "sessions", limit, _PAGE_SIZE, path=name, project=project, **filters
    )
    found = msgspec.convert(answer, Blame)
    if as_json:
        terminal.write_json(answer)
        return
    if not found.sessions:
        where = f" in {found.project}" if found.project else ""
        narrowed = " that matches these filters" * is_filtered(filters)
        terminal.note(terminal.one_line(f"No recorded session{narrowed} has edited {found.path}{where}."))
    elif terminal.is_terminal():
        ids = short_ids([each.session.id for each in found.sessions])
        for each in found.sessions:
            terminal.write(*_lines(each, ids[each.session.id], found.path), "")
    else:
        rows = [_row(each, change) for each in found.sessions for change in each.changes]
        print_table([Column(name) for name in _COLUMNS], rows)
    if found.next_cursor:
        terminal.note(f"These are the latest {limit:,}. To list all, add: -n 0")


def _located(path: str, project: str | None) -> tuple[str | None, str]:
    """The project and the path from its top. Outside git, the server knows the folders that sessions used."""
    named = Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111
    folder = next(each for each in (named, *named.parents) if os.path.isdir(each))  # noqa: PTH112
    here = whereabouts(folder, project)
    if here.is_exact:
        if project and not (path.startswith(("/", "~", "./", "../")) or os.path.lexists(named)):
            return here.project, path
        resolved = folder.resolve() / named.relative_to(folder)
        return here.project, os.path.relpath(resolved, here.place.checkout)
    return (project, path) if project else (None, str(named))


def _lines(found: Blamed, short_id: str, path: str) -> Iterator[str]:
    session, room = found.session, terminal.width()
    facts = [f"{session.user}@{session.hostname}", session.agent, session.branch]
    yield click.style(shorten(terminal.one_line(phrases.title(session.title)), room), bold=True)
    yield click.style(shorten(terminal.one_line(" · ".join(filter(None, facts))), room), dim=True)
    for change in found.changes:
        edited = "" if change.paths == [path] else f" of {', '.join(change.paths)}"
        when = terminal.local_time(change.at) if change.at else "undated"
        yield shorten(
            "  " + terminal.one_line(f"{when} · {phrases.counted(change.edits, 'edit')}{edited}"), room
        )
        said = wrap(terminal.one_line(change.prompt.text), room - 5) if change.prompt else []
        for number, line in enumerate(said[:_PROMPT_LINES], 1):
            yield click.style(f"    {line}" + "…" * (number == _PROMPT_LINES < len(said)), fg="green")
        helper = ["--file", subagent_of(change.file)] if subagent_of(change.file) else []
        command = shlex.join(["rollbook", "show", short_id, *helper, "--from", change.cursor])
        yield click.style(f"    {terminal.one_line(command)}", fg="cyan")
    for commit in found.commits:
        yield click.style(
            shorten("  " + terminal.one_line(f"commit {commit.name} {commit.subject}"), room), fg="yellow"
        )


def _row(found: Blamed, change: Change) -> list[str]:
    session = found.session
    return [
        session.id,
        change.at.astimezone().isoformat(timespec="seconds") if change.at else "",
        session.user,
        session.hostname,
        session.branch,
        str(change.edits),
        ", ".join(change.paths),
        change.file,
        change.cursor,
        change.prompt.text if change.prompt else "",
    ]
