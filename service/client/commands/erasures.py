"""`rollbook erasures`."""

import time

import click

from rollbook.service.client import terminal
from rollbook.service.client.commands.options import json_option, limit_option, team_option
from rollbook.service.client.http import Api
from rollbook.service.client.table import Cell, Column, print_table
from rollbook.service.record.erasing import OrderList, OrderView


@click.command()
@team_option
@limit_option(20, "erasures")
@click.option(
    "--wait", type=click.FloatRange(min=0), metavar="SECONDS", help="Exit 1 unless all finish by then."
)
@json_option
def erasures(team: str | None, limit: int, wait: float | None, as_json: bool) -> None:
    """List erasures, newest first, and the nodes that have yet to finish each."""
    api, deadline = Api.signed_in(), time.monotonic() + (wait or 0)
    while True:
        listed = api.get("erasures", OrderList, team=team, limit=min(limit or 1000, 1000)).erasures
        finished = all(order.finished for order in listed)
        if finished or time.monotonic() >= deadline:
            break
        time.sleep(0.5)
    if as_json:
        terminal.write_json({"erasures": listed})
    elif listed:
        headings = ["when", "team", "kind", "by", "sessions", "finished", "waiting for"]
        print_table([Column(name, right=name == "sessions") for name in headings], [*map(_row, listed)])
    else:
        terminal.note("Nothing has been erased.")
    if wait is not None and not finished:
        raise click.ClickException("Not every node has finished. See: rollbook replication status")


def _row(order: OrderView) -> list[Cell | str]:
    done, waiting = (
        [node.name for node in order.nodes if bool(node.finished_at) == state] for state in (1, 0)
    )
    when = terminal.local_time(order.at)
    return [
        when,
        order.team,
        order.kind,
        order.user,
        str(order.sessions),
        ", ".join(done),
        ", ".join(waiting),
    ]
