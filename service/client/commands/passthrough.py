"""`rollbook admin passthrough`."""

import click

from rollbook.service.client import terminal
from rollbook.service.client.commands import managing
from rollbook.service.client.commands.options import json_option
from rollbook.service.client.fetching import path_segment
from rollbook.service.client.http import Api
from rollbook.service.client.table import Column, print_table

_PATH = "admin/passthroughs"


@click.group()
def passthrough() -> None:
    """Let node admins read one team's CouchDB documents and S3 objects."""


@passthrough.command("on")
@click.argument("team")
def switch_on(team: str) -> None:
    """Switch a team's passthroughs on. They show private sessions too, and each use is audited."""
    api, path = Api.signed_in(), f"{_PATH}/{path_segment(team.lower())}"
    api.send("PUT", path, None)
    terminal.note("It is on. With a node admin's token, start at:")
    starts = ("couchdb/history/_all_docs", "couchdb/catalog/_all_docs", "s3")
    terminal.write(*(f"{api.url}/api/v1/{path}/{start}" for start in starts))


@passthrough.command("off")
@click.argument("team")
def switch_off(team: str) -> None:
    """Switch a team's passthroughs off."""
    Api.signed_in().send("DELETE", f"{_PATH}/{path_segment(team)}", None)
    terminal.note("It is off.")


@passthrough.command("list")
@json_option
def list_passthroughs(as_json: bool) -> None:
    """List the teams whose passthroughs are on."""
    if switches := managing.listing(_PATH, as_json, "No passthrough is on."):
        rows = [[each["team"], each["user"], managing.local_day(each["since"])] for each in switches]
        print_table([Column("team"), Column("switched on by"), Column("since")], rows)
