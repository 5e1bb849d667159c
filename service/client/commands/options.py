"""Options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, get_args

import click

from rollbook.service.record.upload import Visibility

Command = TypeVar("Command", bound=Callable[..., None])

json_option = click.option("--json", "as_json", is_flag=True, help="Print the API's answer as JSON.")
team_option = click.option("--team", metavar="TEAM", help="Read one team, instead of all of yours.")
file_option = click.option(
    "--file",
    metavar="NAME",
    help="A subagent's id or a side file, as 'rollbook show' lists them, instead of the main transcript.",
)
root_option = click.option(
    "--root", metavar="PATH", type=click.Path(path_type=Path), help="The project at this directory."
)
project_option = click.option("--project", metavar="NAME", help="The project of this name.")
visibility_option = click.option(
    "--visibility",
    type=click.Choice(get_args(Visibility), case_sensitive=False),
    help="Instead of the team's default. A sharing rule can only narrow it.",
)


def limit_option(default: int, things: str) -> Callable[[Command], Command]:
    return click.option(
        "-n",
        "--limit",
        type=click.IntRange(min=0),
        default=default,
        metavar="N",
        help=f"How many {things} to list; 0 is all. The default is {default}.",
    )
