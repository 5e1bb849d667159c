"""`rollbook forget`, `redact`, `erasures` and `admin reprocess`."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import click
import msgspec

from rollbook.service.client import terminal
from rollbook.service.client.commands.options import json_option, limit_option, team_option
from rollbook.service.client.http import Api
from rollbook.service.client.table import Cell, Column, print_table, short_ids
from rollbook.service.record import phrases
from rollbook.service.record.erasing import (
    MAX_TARGETS,
    MAX_TEXT_LENGTH,
    Choice,
    Look,
    Occurrence,
    Occurrences,
    OrderList,
    OrderView,
    Reprocess,
    Reprocessed,
    Selection,
    Target,
)
from rollbook.service.record.phrases import counted
from rollbook.service.record.views import Me, Session

Page = TypeVar("Page", Occurrences, Reprocessed)

# One very long session is read in one call.
_TIMEOUT_SECONDS = 600
# A terminal silently drops the rest of a longer line.
_TERMINAL_LINE_BYTES = 4095
_FOLLOW = "To see which nodes have finished, run: rollbook erasures"

_yes = click.option("--yes", is_flag=True, help="Do not ask.")
_dry_run = click.option("--dry-run", is_flag=True, help="Only say what would change.")


@click.command()
@click.argument("session", required=False)
@click.option("--user", metavar="NAME", help="All of this person's sessions.")
@click.option("--project", metavar="NAME", help="All sessions of this project.")
@click.option("--host", metavar="NAME", help="All sessions from this machine.")
@team_option
@_dry_run
@_yes
@json_option
def forget(dry_run: bool, yes: bool, as_json: bool, **choice: str | None) -> None:
    """Erase a session for good, on every node, with its subagents and side files.

    --user, --project and --host choose many, and narrow one another.
    """
    given = [name for name, value in choice.items() if value is not None and name != "team"]
    if (
        not given
        or ("session" in given and len(given) > 1)
        or not all((choice[n] or "").strip() for n in given)
    ):
        raise click.UsageError("Name one session, or choose with --user, --project or --host.")
    api = Api.signed_in(_TIMEOUT_SECONDS)
    selection = api.send("POST", "erasures/preview", Selection, Choice(**choice))
    count = len(selection.targets)
    if not as_json:
        _print_sessions(selection.sessions)
    if withheld := count - len(selection.sessions):
        terminal.note(f"This includes {counted(withheld, 'session')} that you may not read.")
    if selection.undecided:
        terminal.note(
            f"Left out: {counted(selection.undecided, 'session')} whose project is hidden until a redaction "
            "has finished. Run this again then."
        )
    if selection.not_allowed:
        _refuse_or_note(f"{counted(selection.not_allowed, 'matching session')} of others", count)
    if not (count or selection.not_allowed):
        terminal.note("No session matches.")
    placed = []
    if count and not dry_run:
        _confirm(f"Erase {counted(count, 'session')} for good?", yes)
        placed = _order(api, "erasures", selection.targets)
        terminal.note(f"Erased {counted(count, 'session')}. {_FOLLOW}")
    _note_forks(selection)
    if as_json:
        terminal.write_json(msgspec.to_builtins(selection) | {"erasures": placed})


@click.command(context_settings={"allow_extra_args": True})
@team_option
@click.option("--all-teams", is_flag=True, help="As a node admin: the teams that you are not in, too.")
@_dry_run
@_yes
@json_option
def redact(team: str | None, all_teams: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Remove the text on standard input from the history, on every node.

    It shows where the text occurs first. Letter case counts; white space around the text does not.
    """
    if click.get_current_context().args:
        raise click.UsageError("Give the text on standard input, as in: rollbook redact < leaked.txt")
    api, text = Api.signed_in(_TIMEOUT_SECONDS), _read_text()
    pages = list(
        _pass(api, "redactions/preview", Occurrences, Look(text=text, team=team, all_teams=all_teams))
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
    if totals["unread"]:
        terminal.note(f"This node lacks part of {counted(totals['unread'], 'session')}. Repeat this later.")
    if behind:
        terminal.note(f"Not all has arrived from {', '.join(behind)}. Repeat this once it has.")
    if others := sum(not each.erasable for each in found):
        _refuse_or_note(f"{counted(others, 'session')} of others", len(targets))
    placed = []
    if targets and not dry_run:
        _confirm(f"Remove it from {counted(len(targets), 'session')} for good?", yes)
        placed = _order(api, "redactions", targets, text=text)
        terminal.note(f"Removed from {counted(len(targets), 'session')}. {_FOLLOW}")
    if as_json:
        terminal.write_json({"found": found, **totals, "peers_behind": behind, "erasures": placed})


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


@click.command()
@click.option("--team", metavar="TEAM", help="One team, instead of all that you administer.")
@_dry_run
@json_option
def reprocess(team: str | None, dry_run: bool, as_json: bool) -> None:
    """Apply today's rules and readers to stored history. Every node does so."""
    api = Api.signed_in(_TIMEOUT_SECONDS)
    asked = Reprocess(team=team, all_teams=api.get("me", Me).admin, dry_run=dry_run)
    pages = list(_pass(api, "admin/reprocess", Reprocessed, asked))
    totals = {name: sum(getattr(page, name) for page in pages) for name in ("scanned", "changed", "unread")}
    if as_json:
        terminal.write_json(totals | {"erasures": [order for page in pages for order in page.erasures]})
        return
    verb = "would change" if dry_run else "will change" if totals["changed"] else "changed"
    terminal.write(f"Of {counted(totals['scanned'], 'session')}, {totals['changed']:,} {verb}.")
    if totals["unread"]:
        terminal.note(f"This node lacks part of {counted(totals['unread'], 'session')}. Repeat this later.")
    if totals["changed"] and not dry_run:
        terminal.note(_FOLLOW)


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


def _pass(api: Api, path: str, answer: type[Page], asked: Look | Reprocess) -> Iterator[Page]:
    scanned = 0
    while True:
        page = api.send("POST", path, answer, asked)
        scanned += page.scanned
        if sys.stderr.isatty():
            progress = f"{counted(scanned, 'session')} read" if page.next_cursor else ""
            click.echo(f"\r{progress}\x1b[K", err=True, nl=False)
        yield page
        if not page.next_cursor:
            return
        asked = msgspec.structs.replace(asked, cursor=page.next_cursor)


def _order(api: Api, path: str, targets: Sequence[Target], **body: Any) -> list[OrderView]:
    batches = (targets[start : start + MAX_TARGETS] for start in range(0, len(targets), MAX_TARGETS))
    answers = (api.send("POST", path, OrderList, body | {"targets": batch}) for batch in batches)
    return [order for answer in answers for order in answer.erasures]


def _confirm(question: str, yes: bool) -> None:
    """Asks the terminal itself, as standard input may have held the text."""
    if yes:
        return
    try:
        if not sys.stderr.isatty():
            raise OSError
        with open("/dev/tty", encoding="utf-8", errors="replace") as keyboard:  # noqa: PTH123
            click.echo(f"{question} [y/N] ", err=True, nl=False)
            answer = keyboard.readline()
    except OSError:
        raise click.ClickException(
            "Nothing was changed. There is no terminal to ask on, so add: --yes"
        ) from None
    if answer.strip().lower() not in ("y", "yes"):
        raise click.ClickException("Nothing was changed.")


def _refuse_or_note(what: str, allowed: int) -> None:
    sentence = f"You may not change {what}. Ask the owner or a team admin."
    if not allowed:
        raise click.ClickException(sentence)
    terminal.note(sentence)


def _print_sessions(sessions: Sequence[Session]) -> None:
    if sessions:
        ids = short_ids([session.id for session in sessions])
        print_table(
            [Column("id"), Column("user", least=8), Column("project", least=12), Column("title", least=26)],
            [[Cell(s.id, ids[s.id], "cyan"), s.user, s.project, phrases.title(s.title)] for s in sessions],
        )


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


def _note_forks(selection: Selection) -> None:
    if selection.forks:
        terminal.note("These forks hold some of the same conversation, and stay unless you forget them too:")
    for fork in selection.forks:
        terminal.note(terminal.one_line(f"  {fork.id}  {fork.user}  {phrases.title(fork.title)}"))
    if selection.withheld_forks:
        terminal.note(f"{counted(selection.withheld_forks, 'fork')} that you may not read will stay.")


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
