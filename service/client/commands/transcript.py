"""`rollbook transcript`."""

import json
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from rollbook.service.client import terminal
from rollbook.service.client.chat.following import follow
from rollbook.service.client.chat.printing import Printer
from rollbook.service.client.chat.whereabouts import calling_sessions, whereabouts
from rollbook.service.client.commands.options import project_option, root_option, team_option
from rollbook.service.client.http import Api
from rollbook.service.record.chat.layout import Layout, day_label
from rollbook.service.record.chat.views import DEFAULT_TAIL, ChatLog, Row

_WIDEST = 120
_MOST = 10**9


@click.command()
@click.argument("target", default="")
@click.option("-w", "--worktree", "channel", metavar="CHANNEL", help="The channel, if TARGET names none.")
@click.option(
    "-n",
    "--last",
    "--tail",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"The last N entries; 0 is all. The default is {DEFAULT_TAIL}, and all with --json.",
)
@click.option("-f", "--follow", "follows", is_flag=True, help="Go on printing entries as they arrive.")
@click.option("--all", "prior", is_flag=True, help="With sessions from before the live ones.")
@click.option("--flat", is_flag=True, help="In the order of arrival, with no threads.")
@click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, with the entries that people are not shown."
)
@click.option(
    "--color",
    type=click.Choice(["auto", "always", "never"], case_sensitive=False),
    help="Whether to style and render Markdown. By default, on a terminal.",
)
@root_option
@project_option
@team_option
def transcript(
    target: str,
    channel: str | None,
    last: int | None,
    follows: bool,
    prior: bool,
    flat: bool,
    as_json: bool,
    color: str | None,
    root: Path | None,
    project: str | None,
    team: str | None,
) -> None:
    """Print a channel, or one agent, as a chat log.

    TARGET is '#channel', @handle, @handle#channel, @all, @me, a session's id or a run. By default it is the
    current channel: ROLLBOOK_CHANNEL, else the branch.
    """
    if follows and prior:
        raise click.UsageError("--follow cannot be combined with --all.")
    if root and project:
        raise click.UsageError("Give --root or --project, not both.")
    api, here = Api.signed_in(), whereabouts(root, project)
    manner = {"flat": flat, "hidden": as_json, "team": team}
    log = api.get(
        "chat",
        ChatLog,
        target=target,
        channel=channel,
        project=here.project,
        exact=here.is_exact,
        pinned=bool(root or project),
        here=here.channel,
        me=" ".join(calling_sessions()),
        last=min(last, _MOST) if last is not None else 0 if as_json else DEFAULT_TAIL,
        prior=prior,
        to_follow=follows,
        **manner,
    )
    styled = {"always": True, "never": False}.get(color or "", terminal.wants_styles())
    output = _Json(log) if as_json else _Human(log, styled=styled, flat=flat)
    if as_json and not follows:
        terminal.write_json(_envelope(log))
    else:
        output.first()
    is_faint = {"always": True, "never": False}.get(color or "", styled and sys.stderr.isatty())
    if not (log.rows or follows):
        terminal.note(log.emptiness)
    elif len(log.rows) < log.total and last is None and not as_json:
        _faintly(f"last {len(log.rows)} of {log.total} entries · -n 0 for all", is_faint)
    elif len(log.rows) >= log.total and log.archived_at and not (follows or as_json):
        options = {"-w": channel, "--root": root, "--project": project, "--team": team}
        words = [word for name, value in options.items() if value for word in (name, str(value))]
        again = shlex.join(["rollbook", "transcript", *filter(None, [target]), *words, "--all"])
        count = f"{log.archived_count} earlier {'entry' if log.archived_count == 1 else 'entries'}"
        day = day_label(log.archived_at.astimezone().date())
        _faintly(f"{count} from a prior session ({day}) — {again}", is_faint)
    if log.position:
        terminal.end_with_the_reader()
        with suppress(KeyboardInterrupt):
            for rows in follow(api, log.position, **manner):
                output.more(rows)


def _faintly(text: str, styled: bool) -> None:
    click.secho(f"⋯ {terminal.plain(text)}", dim=True, err=True, color=styled)


def _envelope(log: ChatLog) -> dict[str, object]:
    about = {"channel": log.scope.channel, "focus": log.focus, "archived_count": log.archived_count}
    entries = msgspec.to_builtins([row.entry for row in log.rows])
    return {name: value for name, value in about.items() if value and entries} | {"entries": entries}


class _Json:
    def __init__(self, log: ChatLog) -> None:
        self._log = log

    def first(self) -> None:
        self.more(self._log.rows)

    def more(self, rows: Iterable[Row]) -> None:
        terminal.write(*(json.dumps(msgspec.to_builtins(row.entry)) for row in rows))


class _Human:
    def __init__(self, log: ChatLog, *, styled: bool, flat: bool) -> None:
        self._log, self._styled = log, styled
        self._layout = Layout(None, flat=flat)
        self._printer = Printer(styled=styled, width=min(terminal.width(), _WIDEST))
        self._heading = "" if log.focus else log.scope.channel

    def first(self) -> None:
        if self._log.rows:
            self._write(self._printer.lines(self._layout.whole(self._log)))

    def more(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._write(self._printer.lines(self._layout.place(row)))

    def _write(self, lines: Iterable[str]) -> None:
        heading, self._heading = self._printer.heading(self._heading) if self._heading else (), ""
        terminal.write(*heading, *lines, styled=self._styled)
