"""`rollbook admin reindex`."""

import time

import click

from rollbook.service.client import terminal
from rollbook.service.client.commands.options import json_option
from rollbook.service.client.http import Api, ApiError
from rollbook.service.record.phrases import counted
from rollbook.service.record.reindexing import Reindex, ReindexList

_PATH = "admin/reindex"
_FOLLOW = "To follow it, run: rollbook admin reindex --status --wait"
_POLL_SECONDS = 0.5
_NOTE_EVERY_SECONDS = 5
# Longer than another replica takes to carry on after one that died.
_OUTAGE_SECONDS = 30


@click.command()
@click.option("--team", metavar="TEAM", help="One team, instead of all.")
@click.option("--wait", is_flag=True, help="Return once it has finished.")
@click.option("--status", is_flag=True, help="Start nothing, and show how far the last one is.")
@json_option
def reindex(team: str | None, wait: bool, status: bool, as_json: bool) -> None:
    """Rebuild the catalog and the search index from the history. Reads go on meanwhile."""
    api = Api.signed_in()
    listed = (
        api.get(_PATH, ReindexList, team=team) if status else api.send("POST", _PATH, ReindexList, team=team)
    )
    if wait:
        listed = _await_end(api, team, listed)
    if as_json:
        terminal.write_json(listed)
    elif not listed.teams:
        terminal.note("Nothing has been reindexed in the last week.")
    elif wait or status:
        terminal.write(*map(_describe, listed.teams))
    else:
        terminal.write(f"Reindexing {counted(len(listed.teams), 'team')}.")
        terminal.note(_FOLLOW)
    if any(each.stage == "failed" for each in listed.teams):
        raise click.ClickException("Not every team was reindexed. See the server's log, and run this again.")


def _await_end(api: Api, team: str | None, listed: ReindexList) -> ReindexList:
    noted_at = well_at = time.monotonic()
    while running := [each for each in listed.teams if each.stage not in ("finished", "failed")]:
        if time.monotonic() - noted_at > _NOTE_EVERY_SECONDS:
            noted_at = time.monotonic()
            terminal.note(_describe(running[0]))
        time.sleep(_POLL_SECONDS)
        try:
            listed = api.get(_PATH, ReindexList, team=team)
            trouble = next(
                (each.error for each in listed.teams if each.error and each.stage != "failed"), None
            )
        except ApiError as error:
            if not error.is_outage:
                raise
            trouble = error.message
        if trouble is None:
            well_at = time.monotonic()
        elif time.monotonic() - well_at > _OUTAGE_SECONDS:
            raise click.ClickException(f"{trouble} The rebuild resumes by itself. {_FOLLOW}")
    return listed


def _describe(state: Reindex) -> str:
    if state.stage == "finished":
        return f"{state.team}: finished, {counted(state.sessions, 'session')}."
    if state.stage == "failed":
        return f"{state.team}: {state.error}"
    progress = f"{state.team}: {state.stage}, {state.done:,} of {counted(state.sessions, 'session')}."
    return f"{progress} {state.error}" if state.error else progress
