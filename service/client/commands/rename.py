"""`rollbook rename`."""

import click

from rollbook.service.client import terminal
from rollbook.service.client.commands.options import json_option, team_option
from rollbook.service.client.fetching import session_path
from rollbook.service.client.http import Api


@click.command()
@click.argument("session")
@click.argument("title", nargs=-1, required=True)
@team_option
@json_option
def rename(session: str, title: tuple[str, ...], team: str | None, as_json: bool) -> None:
    """Give one of your sessions a title. An empty one gives the agent's back."""
    body = {"title": " ".join(title).encode(errors="replace").decode()}
    answer = Api.signed_in().send("PUT", f"{session_path(session)}/title", dict, body, team=team)
    if as_json:
        terminal.write_json(answer)
    else:
        terminal.write(terminal.one_line(answer["title"]))
