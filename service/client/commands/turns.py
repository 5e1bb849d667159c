"""`rollbook turns`."""

from itertools import groupby
from typing import get_args

import click
import msgspec

from rollbook.service.client import terminal
from rollbook.service.client.commands.filters import filter_options, note_no_sessions
from rollbook.service.client.commands.options import json_option, limit_option
from rollbook.service.client.fetching import fetch_list
from rollbook.service.client.http import Api
from rollbook.service.client.table import short_ids
from rollbook.service.record import phrases
from rollbook.service.record.views import Speaker, TurnList

_PAGE_SIZE = 1000


@click.command()
@click.option(
    "--speaker",
    type=click.Choice(get_args(Speaker), case_sensitive=False),
    default="person",
    help="Whose turns. The default is the person's.",
)
@limit_option(20, "turns")
@filter_options
@json_option
def turns(speaker: str, limit: int, as_json: bool, **filters: str | None) -> None:
    """List what people typed, or what agents replied, across sessions, the latest session first."""
    answer = fetch_list(Api.signed_in(), "turns", "turns", limit, _PAGE_SIZE, speaker=speaker, **filters)
    if as_json:
        terminal.write_json(answer)
        return
    found = msgspec.convert(answer, TurnList)
    ids = short_ids([turn.session for turn in found.turns])
    for (_, id, title), some in groupby(found.turns, lambda turn: (turn.key, turn.session, turn.title)):
        terminal.write(click.style(terminal.one_line(f"{ids[id]}  {phrases.title(title)}"), bold=True))
        for turn in some:
            who = turn.user if speaker == "person" else turn.agent
            when = terminal.local_time(turn.at) if turn.at else ""
            text = terminal.plain(turn.text).strip("\n") + "…" * turn.cut
            terminal.write(click.style(f"  {terminal.one_line(f'{who} {when}')}", dim=True))
            terminal.write(*(f"    {line}".rstrip() for line in text.split("\n")))
        terminal.write("")
    if not found.turns:
        note_no_sessions(filters)
    elif found.next_cursor:
        terminal.note(f"These are the first {limit:,}. To list all, add: -n 0")
