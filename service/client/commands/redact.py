"""`rollbook redact`."""

import sys
from collections.abc import Sequence

import click

from rollbook.service.client import terminal
from rollbook.service.client.commands import erasing
from rollbook.service.client.commands.options import json_option, team_option
from rollbook.service.client.http import Api
from rollbook.service.client.table import Cell, Column, print_table, short_ids
from rollbook.service.record.erasing import MAX_TEXT_LENGTH, Look, Occurrence, Occurrences
from rollbook.service.record.phrases import counted

# A terminal silently drops the rest of a longer line.
_TERMINAL_LINE_BYTES = 4095


@click.command(context_settings={"allow_extra_args": True})
@team_option
@click.option("--all-teams", is_flag=True, help="As a node admin: the teams that you are not in, too.")
@erasing.dry_run_option
@erasing.yes_option
@json_option
def redact(team: str | None, all_teams: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Remove the text on standard input from the history, on every node.

    It shows where the text occurs first. Letter case counts; white space around the text does not.
    """
    if click.get_current_context().args:
        raise click.UsageError("Give the text on standard input, as in: rollbook redact < leaked.txt")
    api, text = Api.signed_in(erasing.TIMEOUT_SECONDS), _read_text()
    pages = list(
        erasing.scan_history(
            api, "redactions/preview", Occurrences, Look(text=text, team=team, all_teams=all_teams)
        )
    )
    found = [occurrence for page in pages for occurrence in page.found]
    targets = [target for page in pages for target in page.targets]
    totals = {
        name: sum(getattr(page, name) for page in pages)
        for name in ("withheld_sessions", "withheld_count", "scanned", "unread")
    }
    behind = pages[-1].peers_behind
    if found and not as_json:
        _print_occurrences(found)
    if hidden := totals["withheld_sessions"]:
        times = counted(totals["withheld_count"], "time")
        terminal.note(f"It occurs {times} in {counted(hidden, 'session')} that you may not read.")
    if not (found or targets):
        terminal.note(f"The text is in none of the {counted(totals['scanned'], 'session')} searched.")
    erasing.note_unread(totals["unread"])
    if behind:
        terminal.note(f"Not all has arrived from {', '.join(behind)}. Repeat this once it has.")
    if others := sum(not each.erasable for each in found):
        erasing.refuse_or_note(f"{counted(others, 'session')} of others", len(targets))
    placed = []
    if targets and not dry_run:
        erasing.confirm(f"Remove it from {counted(len(targets), 'session')} for good?", yes)
        placed = erasing.place_orders(api, "redactions", targets, text=text)
        terminal.note(f"Removed from {counted(len(targets), 'session')}. {erasing.HOW_TO_FOLLOW}")
    if as_json:
        terminal.write_json({"found": found, **totals, "peers_behind": behind, "erasures": placed})


def _read_text() -> str:
    if sys.stdin.isatty():
        terminal.note("Paste the text, then press Enter and Ctrl-D.")
    data = sys.stdin.buffer.read(8 * MAX_TEXT_LENGTH)
    if sys.stdin.isatty() and any(len(line) >= _TERMINAL_LINE_BYTES for line in data.splitlines()):
        raise click.ClickException("A terminal cuts off so long a line. Use: rollbook redact < FILE")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise click.ClickException("The text is not UTF-8. Save it as UTF-8 and try again.") from None


def _print_occurrences(found: Sequence[Occurrence]) -> None:
    ids = short_ids([each.session.id for each in found])
    print_table(
        [
            Column("session"),
            Column("user", least=8, spare=2),
            Column("times", right=True),
            Column("first in", least=10, spare=1),
            Column("reads", least=30),
        ],
        [
            [
                Cell(each.session.id, ids[each.session.id], "cyan"),
                each.session.user,
                str(each.count),
                f"{each.file}:{each.line}" if each.file else "(its details)",
                each.snippet,
            ]
            for each in found
        ],
    )
