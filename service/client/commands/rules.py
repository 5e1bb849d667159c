"""`rollbook admin rule`: a team's own masking rules."""

import sys
from collections import Counter
from typing import Any

import click
import msgspec

from rollbook.service.client import terminal
from rollbook.service.client.commands.options import json_option
from rollbook.service.client.commands.secrets import read_secret, read_text
from rollbook.service.client.fetching import path_segment
from rollbook.service.client.http import Api
from rollbook.service.client.table import Column, print_table
from rollbook.service.record.masking import MAX_TRIAL_BYTES, RuleList, TrialResult
from rollbook.service.record.phrases import counted


def _valid_text(ctx: click.Context, option: click.Parameter, typed: Any) -> Any:
    try:
        msgspec.json.encode(typed)
    except UnicodeEncodeError:
        raise click.BadParameter("It is not UTF-8.") from None
    return typed


_team_option = click.option("--team", metavar="TEAM", help="The team, if you are an admin of several.")
_replace_option = click.option("--replace", is_flag=True, help="Change the rule that has this name.")
_masks_option = click.option(
    "--masks",
    metavar="TEXT",
    multiple=True,
    callback=_valid_text,
    help="An example that must be masked. Repeat for several.",
)
_keeps_option = click.option(
    "--keeps",
    metavar="TEXT",
    multiple=True,
    callback=_valid_text,
    help="An example that must be kept. Repeat for several.",
)


@click.group()
def rule() -> None:
    """Manage a team's own masking rules and allow rules."""


@rule.command()
@click.argument("name", callback=_valid_text)
@click.argument("pattern", callback=_valid_text)
@_masks_option
@_keeps_option
@_replace_option
@_team_option
def add(team: str | None, **new: Any) -> None:
    """Mask what PATTERN (RE2) matches, or its first group, as [masked:NAME].

    It needs an example of each kind:

    \b
      rollbook admin rule add acme-key 'acme_[0-9a-f]{12}' \\
        --masks acme_0123456789ab --keeps acme_client
    """
    added = Api.signed_in().send("POST", "admin/rules", dict, new, team=team)
    terminal.note(
        f"Added the rule {added['name']}. To apply it to stored history too, run: rollbook admin reprocess"
    )


@rule.command()
@click.argument("name", callback=_valid_text)
@click.argument("pattern", default="", callback=_valid_text)
@_keeps_option
@_masks_option
@_replace_option
@_team_option
def allow(team: str | None, **new: Any) -> None:
    """Stop masking the values that PATTERN (RE2) matches whole.

    With no PATTERN, allow the one value on standard input. Only its fingerprint is stored.
    """
    body = new | {"effect": "allow", "value": "" if new["pattern"] else read_secret()}
    added = Api.signed_in().send("POST", "admin/rules", dict, body, team=team)
    terminal.note(f"Added the allow rule {added['name']}. What is masked already stays masked.")


@rule.command("list")
@_team_option
@json_option
def list_rules(team: str | None, as_json: bool) -> None:
    """List the team's rules."""
    answer = Api.signed_in().get("admin/rules", dict, team=team)
    found = msgspec.convert(answer, RuleList)
    if as_json:
        terminal.write_json(answer)
    elif found.rules:
        print_table(
            [
                Column("name"),
                Column("effect"),
                Column("pattern", least=24),
                Column("by", least=8, spare=2),
                Column("added", spare=1),
            ],
            [
                [r.name, r.effect, r.pattern or "(one value)", r.added_by, terminal.local_time(r.added_at)]
                for r in found.rules
            ],
        )
    else:
        terminal.note(f"The team {found.team} has no rules of its own. See: rollbook admin rule add --help")
    for name in sorted({each.name for each in found.rules if each.concurrent}):
        terminal.note(f"{name} was changed on two nodes at once. To settle it, add it again with --replace.")
    if found.problem:
        terminal.note(found.problem)


@rule.command()
@click.argument("name")
@_team_option
def remove(name: str, team: str | None) -> None:
    """Remove a rule. What it has masked stays masked."""
    Api.signed_in().send("DELETE", f"admin/rules/{path_segment(name)}", None, team=team)
    terminal.note(f"Removed the rule {name}.")


@rule.command("try")
@click.argument("pattern", required=False, callback=_valid_text)
@click.option("--allow", "allowing", is_flag=True, help="Try PATTERN as an allow rule.")
@_team_option
@json_option
def try_rules(pattern: str | None, allowing: bool, team: str | None, as_json: bool) -> None:
    """Print standard input as the team's rules would mask it. Nothing is stored.

    PATTERN is tried beside them, and its masks read [masked:candidate].
    """
    if allowing and pattern is None:
        raise click.UsageError("--allow needs a PATTERN.")
    if sys.stdin.isatty():
        terminal.note("Type or paste the text, then press Ctrl-D.")
    body: dict[str, Any] = {"text": read_text(MAX_TRIAL_BYTES)}
    if pattern is not None:
        body["candidate"] = {"effect": "allow" if allowing else "mask", "pattern": pattern}
    answer = Api.signed_in().send("POST", "admin/rule-trials", dict, body, team=team)
    if as_json:
        terminal.write_json(answer)
        return
    result = msgspec.convert(answer, TrialResult)
    if terminal.is_terminal():
        terminal.write_plain([result.text.encode()])
    else:
        terminal.write_bytes(result.text.encode())
    kinds = ", ".join(
        f"{count} {kind}" for kind, count in Counter(m.kind for m in result.masks).most_common()
    )
    terminal.note(f"{counted(len(result.masks), 'mask')}: {kinds}." if kinds else "Nothing would be masked.")
