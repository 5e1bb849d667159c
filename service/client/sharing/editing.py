"""Changes the rules as `rollbook share` is told to, and says what that does."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click

from rollbook.service.client import terminal
from rollbook.service.client.agents.reading import printable
from rollbook.service.client.credentials import NOT_SIGNED_IN
from rollbook.service.client.http import ApiError
from rollbook.service.client.sharing import dialogue, patterns, rules, suggestions
from rollbook.service.client.sharing.audience import Audience, Background
from rollbook.service.client.sharing.policy import Policy
from rollbook.service.client.sharing.rules import Rule
from rollbook.service.client.shipper import checkout, history
from rollbook.service.client.spool.layout import Layout
from rollbook.service.client.spool.state import State, disk_errors_explained, existing


class Host(NamedTuple):
    layout: Layout
    state: State | None
    policy: Policy

    @property
    def audience(self) -> Audience:
        if self.policy.audience is None:
            raise click.ClickException(NOT_SIGNED_IN)
        return self.policy.audience


@contextmanager
def this_host() -> Iterator[Host]:
    layout = Layout()
    policy = Policy(rules.load(layout), Audience.of_commands())
    with disk_errors_explained(layout):
        yield Host(layout, existing(layout), policy)


def target_of(remote: str | None, directory: str | None) -> Rule:
    if remote is not None and directory is not None:
        raise click.UsageError("Give --remote or --directory, not both.")
    try:
        if remote is not None:
            return Rule(remote=patterns.tidy(remote))
        if directory is not None:
            path = directory and os.path.realpath(Path(directory).expanduser())
            return Rule(directory=rules.tidy_directory(printable(path)))
        place = checkout.locate(str(Path.cwd()))
        if place.remote:
            return Rule(remote=patterns.tidy(place.remote))
        return Rule(directory=place.setting.root)
    except (ValueError, RuntimeError, FileNotFoundError) as error:
        raise click.UsageError(f"Cannot make a rule of that: {error}.") from None


def rules_for(target: Rule, host: Host) -> list[Rule]:
    return [
        rule
        for rule in host.policy.rules
        if target.target in (rule.target, rule.directory and os.path.realpath(rule.directory))
    ]


def team_for(audience: Audience, named: str) -> str:
    try:
        return one_of([team.id for team in suggestions.recording_teams(audience)], named)
    except ApiError as error:
        if not (named and error.is_outage):
            raise
        terminal.note(f"The team's name could not be checked. {error.message}")
        return named.strip().lower()[:256]


def one_of(teams: list[str], named: str) -> str:
    name = named.strip().lower()
    if name in teams or (not name and len(teams) == 1):
        return name or teams[0]
    if not teams:
        raise click.ClickException("You are in no team that you may record to. Ask an admin to add you.")
    cause = f"You may not record to a team {name!r}" if name else "You are in several teams"
    raise click.ClickException(terminal.one_line(f"{cause}. Give --team with one of: {', '.join(teams)}"))


def change(
    host: Host, gone: list[Rule], rule: Rule | None, yes: bool, report: Callable[[Policy], None]
) -> None:
    old = host.policy
    new = Policy([*(one for one in old.rules if one not in gone), *filter(None, [rule])], old.audience)
    found = history.survey(host.layout, host.state, everywhere=True)
    freed = dialogue.tell_changes(found, old, new)
    if freed and not dialogue.confirmed("These sessions were held back. Let them go?", yes):
        raise click.Abort
    dialogue.adopt(host.layout, host.state, old, new)
    report(new)
    if freed:
        terminal.note("To send them now, older ones included, run: rollbook backfill")
    if rule:
        _tell_effect(rule, new, found)


def _tell_effect(rule: Rule, policy: Policy, found: list[history.OnDisk]) -> None:
    """A mistyped `off` protects nothing, and a rule under an `off` shares nothing."""
    alone = Policy([Rule(remote=rule.remote, directory=rule.directory, off=True)], None)
    here = [[checkout.locate(rule.directory or os.path.realpath("."))]]
    if rule.directory and not os.path.lexists(rule.directory):
        here = []
    met = [one for one in here + [s.places for s in found] if alone.decide(one, Background()).stays]
    if not met:
        terminal.note("It matches no project that is known here so far. Check its spelling: rollbook share")
    elif not rule.off:
        verdicts = (policy.decide(places[:1], Background()) for places in met)
        for text in dict.fromkeys(str(verdict) for verdict in verdicts if verdict.stays):
            terminal.note(terminal.one_line(f"Some of what it matches is not sent ({text})."))


def scope(rule: Rule) -> str:
    return rule.remote or f"{rule.directory}, with all below it,"
