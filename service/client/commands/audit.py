"""`rollbook admin audit`."""

from datetime import datetime

import click

from rollbook.service.client import terminal
from rollbook.service.client.commands.filters import read_moment
from rollbook.service.client.commands.options import json_option, limit_option
from rollbook.service.client.fetching import fetch_list
from rollbook.service.client.http import Api
from rollbook.service.client.table import Column, print_table

_PAGE = 1000


@click.command()
@click.option("--team", metavar="TEAM", help="Only this team's entries.")
@click.option("--user", metavar="NAME", help="Only what this user did, or was done to them or their tokens.")
@click.option("--action", metavar="NAME", help="Only this action, such as token.create, or all of token.")
@click.option(
    "--since", metavar="WHEN", callback=read_moment, help="From this local time: 2026-03-31, today or 3d."
)
@click.option(
    "--until", metavar="WHEN", callback=read_moment, help="Up to this local time. A day is included whole."
)
@limit_option(50, "entries")
@json_option
def audit(limit: int, as_json: bool, **filters: str | None) -> None:
    """Show sign-ins, refusals and changes, newest first."""
    page = fetch_list(Api.signed_in(), "admin/audit", "entries", limit, _PAGE, **filters)
    if as_json:
        terminal.write_json(page)
        return
    if not page["entries"]:
        terminal.note("No entries match these filters." if any(filters.values()) else "No entries yet.")
        return
    print_table(
        [
            Column("time"),
            Column("user", least=10),
            Column("host", least=10, spare=2),
            Column("action"),
            Column("subject", least=14),
            Column("team", least=8, spare=1),
        ],
        [
            [
                terminal.local_time(datetime.fromisoformat(each["at"])),
                *(each[field] or "" for field in ("user", "host", "action", "subject", "team")),
            ]
            for each in page["entries"]
        ],
    )
    if page["next_cursor"]:
        terminal.note("There are older entries. To see more, use -n, or --until.")
