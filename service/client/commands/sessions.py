"""`rollbook sessions`."""

import click
import msgspec

from rollbook.service.client import terminal
from rollbook.service.client.commands.filters import filter_options, note_no_sessions
from rollbook.service.client.commands.options import json_option, limit_option
from rollbook.service.client.fetching import fetch_list
from rollbook.service.client.http import Api
from rollbook.service.client.table import Cell, Column, print_table, short_ids
from rollbook.service.record import phrases
from rollbook.service.record.views import Session, SessionList

_PAGE_SIZE = 1000
_STATUS_COLOURS = {"live": "green", "abandoned": "yellow"}
_COLUMNS = [
    Column("id"),
    Column("active"),
    Column("status"),
    Column("user", least=8, spare=1),
    Column("host", least=10, spare=3),
    Column("agent", spare=6),
    Column("project", least=12),
    Column("channel", least=12, spare=5),
    Column("prompts", right=True, spare=4),
    Column("tokens", right=True, spare=2),
    Column("title", least=26),
]


@click.command()
@limit_option(20, "sessions")
@filter_options
@json_option
def sessions(limit: int, as_json: bool, **filters: str | None) -> None:
    """List sessions, the most recently active first."""
    answer = fetch_list(Api.signed_in(), "sessions", "sessions", limit, _PAGE_SIZE, **filters)
    if as_json:
        terminal.write_json(answer)
        return
    found = msgspec.convert(answer, SessionList)
    if not found.sessions:
        note_no_sessions(filters)
        return
    ids = short_ids([session.id for session in found.sessions])
    print_table(_COLUMNS, [_row(session, ids[session.id]) for session in found.sessions])
    if found.next_cursor:
        terminal.note(f"These are the newest {limit:,}. To list all, add: -n 0")


def _row(session: Session, short_id: str) -> list[Cell | str]:
    active = session.last_active_at
    return [
        Cell(session.id, short_id, "cyan"),
        Cell(active.astimezone().isoformat(timespec="seconds"), phrases.ago(active)),
        Cell(session.status, colour=_STATUS_COLOURS.get(session.status)),
        session.user,
        session.hostname,
        session.agent,
        Cell(session.project, phrases.short_project(session.project)),
        session.channel,
        str(session.counts.prompts),
        Cell(str(session.usage.total), phrases.short_number(session.usage.total)),
        Cell(session.title, phrases.title(session.title)),
    ]
