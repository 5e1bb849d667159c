"""What `sync` and `backfill` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from rollbook.service.client import terminal
from rollbook.service.client.credentials import NOT_SIGNED_IN

if TYPE_CHECKING:
    from rollbook.service.client.shipper.foreground import Transfer
    from rollbook.service.client.spool.state import State

wait_option = click.option("--wait", is_flag=True, help="Return only once it is listed and searchable.")


@contextmanager
def transfer(timeout: float | None = None, state: "State | None" = None) -> Iterator["Transfer"]:
    """However it ends, the user hears of lines left out, and a shipper takes over what is still queued."""
    from rollbook.service.client.hook import scripts
    from rollbook.service.client.sharing.audience import Audience
    from rollbook.service.client.shipper.foreground import Transfer
    from rollbook.service.client.shipper.presence import running_pid
    from rollbook.service.client.shipper.tracker import Tracker
    from rollbook.service.client.spool import calls, notes, sessions
    from rollbook.service.client.spool.layout import Layout
    from rollbook.service.client.spool.state import State, disk_errors_explained

    audience = Audience.of_commands()
    if audience is None:
        raise click.ClickException(NOT_SIGNED_IN)
    layout = Layout()
    with disk_errors_explained(layout):
        state = state or State(layout)
        try:
            yield Transfer(Tracker(state), audience, timeout)
        finally:
            if (sessions.queued(state) or calls.waiting(layout)) and not running_pid(layout):
                scripts.start_shipper(layout)
            for text in notes.take_untold(state):
                terminal.note(text)


def fail_if_refused(done: "Transfer") -> None:
    if done.refusals:
        raise click.ClickException(terminal.plain("\n".join(["Not everything was stored.", *done.refusals])))
