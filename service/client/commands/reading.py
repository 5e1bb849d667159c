"""What the reading commands share: their options, and fetching a list page by page."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast, get_args
from urllib.parse import quote

import click

from rollbook.service.client.http import Api
from rollbook.service.client.terminal import note, one_line
from rollbook.service.record.amounts import AmountError, parse_amount
from rollbook.service.record.coverage import recency
from rollbook.service.record.dates import DateError, parse_day, parse_moment, parse_zone
from rollbook.service.record.files import chief_of
from rollbook.service.record.phrases import counted
from rollbook.service.record.upload import Visibility
from rollbook.service.record.views import File, SessionDetail, Source, Status

Command = TypeVar("Command", bound=Callable[..., None])
Json = dict[str, Any]


def _read_moment(ctx: click.Context, option: click.Parameter, typed: str | None) -> str | None:
    try:
        return None if typed is None else parse_moment(typed, end_of_day=option.name == "until").isoformat()
    except DateError as error:
        raise click.BadParameter(str(error)) from None


def _read_day(ctx: click.Context, option: click.Parameter, typed: str | None) -> str | None:
    try:
        return None if typed is None else parse_day(typed).isoformat()
    except DateError as error:
        raise click.BadParameter(str(error)) from None


def _read_amount(ctx: click.Context, option: click.Parameter, typed: str | None) -> str | None:
    try:
        return None if typed is None else str(parse_amount(option.name or "", typed))
    except AmountError as error:
        raise click.BadParameter(str(error)) from None


def _bound(name: str, help: str) -> Callable[[Any], Any]:
    return click.option(name, metavar="N", callback=_read_amount, help=help)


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

_FILTERS = [
    click.option("--project", metavar="NAME", help="Only this project."),
    click.option("--channel", metavar="NAME", help="Only this channel, which by default is the branch."),
    click.option("--user", metavar="NAME", help="Only this person's sessions."),
    click.option("--host", metavar="NAME", help="Only sessions from this machine."),
    click.option("--agent", metavar="NAME", help="Only this agent, such as claude."),
    click.option(
        "--status", type=click.Choice(get_args(Status), case_sensitive=False), help="Only this status."
    ),
    click.option(
        "--since",
        metavar="WHEN",
        callback=_read_moment,
        help="From this local time: 2026-03-31, '2026-03-31 14:30', today, yesterday, 12h, 3d or 2w.",
    ),
    click.option(
        "--until",
        metavar="WHEN",
        callback=_read_moment,
        help="Up to this local time. A day is included whole.",
    ),
    click.option("--day", metavar="DAY", callback=_read_day, help="Only what happened on this local day."),
    click.option(
        "--hour", type=click.IntRange(0, 23), metavar="H", help="Only in this local hour of any day."
    ),
    click.option("--title", metavar="WORDS", help="Only sessions whose title holds these words."),
    click.option("--session", metavar="ID", help="Only the session with this whole id or key."),
    click.option("--branch", metavar="NAME", help="Only this branch."),
    click.option("--model", metavar="NAME", help="Only this model."),
    click.option(
        "--source",
        type=click.Choice(get_args(Source), case_sensitive=False),
        help="Only sessions that a hook reported, or only the others.",
    ),
    click.option("--tool", metavar="NAME", help="Only sessions that called this tool."),
    click.option("--failed-tool", metavar="NAME", help="Only sessions in which this tool failed."),
    _bound("--min-tokens", "At least this many tokens, such as 300k."),
    _bound("--max-tokens", "At most this many tokens."),
    _bound("--min-cost", "At least this estimated cost, in US dollars."),
    _bound("--max-cost", "At most this estimated cost."),
    _bound("--min-minutes", "At least this much active time, such as 45 or 1h30."),
    _bound("--max-minutes", "At most this much active time."),
    team_option,
]


def filter_options(command: Command) -> Command:
    """Each option is named after the API's query parameter, so a command passes them on as they come."""

    @wraps(command)
    def in_local_time(*args: Any, **given: Any) -> None:
        is_by_the_clock = given["day"] or given["hour"] is not None or given.get("by") in ("day", "hour")
        command(*args, **given, **(_local_zone() if is_by_the_clock else {}))

    for option in reversed(_FILTERS):
        in_local_time = option(in_local_time)
    return cast(Command, in_local_time)


def _local_zone() -> dict[str, object]:
    """By name where it has one, so that days before a change of the clocks are right too."""
    from tzlocal import get_localzone_name

    now = datetime.now().astimezone()
    with suppress(LookupError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
        name = get_localzone_name()
        if name and now.astimezone(parse_zone(name)).utcoffset() == now.utcoffset():
            return {"zone": name}
    return {"utc_offset": (now.utcoffset() or timedelta()) // timedelta(minutes=1)}


def is_filtered(filters: dict[str, Any]) -> bool:
    return any(
        value not in (None, "") for name, value in filters.items() if name not in ("zone", "utc_offset")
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


def path_segment(name: str) -> str:
    if not name.strip(" ."):
        raise click.UsageError(f"{name!r} is not a name or an id.")
    return quote(name.strip(), safe="", errors="replace")


def session_path(reference: str) -> str:
    return f"sessions/{path_segment(reference)}"


def pages(api: Api, path: str, cursor: str | None = None, **query: Any) -> Iterator[Json]:
    while True:
        page = api.get(path, dict, cursor=cursor, **query)
        yield page
        if not (cursor := page.get("next_cursor")):
            return


def fetch_list(api: Api, path: str, field: str, wanted: int, page_size: int, /, **query: Any) -> Json:
    """The first `wanted` items, or with 0 all of them, in the shape of one page."""
    items: list[Json] = []
    cursor = None
    while True:
        limit = min(wanted - len(items), page_size) if wanted else page_size
        page: Json = api.get(path, dict, cursor=cursor, limit=limit, **query)
        items += page[field]
        cursor = page.get("next_cursor")
        if not cursor or 0 < wanted <= len(items):
            return page | {field: items}


def find_file(files: list[File], name: str) -> File:
    """By its name, the end of its path, or the start of a subagent's id."""
    matches = [file for file in files if file.name == name] or [
        file
        for file in files
        if file.name.endswith(f"/{name}") or (file.subagent and file.subagent.startswith(name))
    ]
    if len(matches) == 1:
        return matches[0]
    names = "".join(f"\n  {one_line(file.name)}" for file in matches or files)
    problem = "Several files of this session match" if matches else "This session has no file"
    raise click.ClickException(f"{problem} {name!r}. Choose from:{names or ' none yet'}")


def chosen_file(session: SessionDetail, reference: str, file: str | None) -> str:
    """With no `--file` it is the main transcript, unless the session was named by one of its subagents."""
    if file:
        return find_file(session.files, file).name
    named = (each.name for each in session.files if each.subagent == reference.strip().lower() != session.id)
    return next(named, chief_of(each.name for each in session.files))


def note_missing_lines(files: list[File], name: str, stream_id: str | None = None) -> None:
    """For a file printed as it is, where nothing can mark a gap."""
    streams = [s for file in files if file.name == name for s in file.streams if stream_id in (None, s.id)]
    printed = max(streams, key=lambda stream: recency(stream.id, stream.lines), default=None)
    if printed and printed.missing_lines:
        note(f"This file is incomplete: the server lacks {counted(printed.missing_lines, 'line')} of it.")


def short_ids(ids: list[str]) -> dict[str, str]:
    """Each id cut to eight characters, or to as many as tell these apart."""
    length = 8
    while len({name[:length] for name in ids}) < len(set(ids)):
        length += 1
    return {name: name[:length] for name in ids}


def note_no_sessions(filters: dict[str, str | None]) -> None:
    if is_filtered(filters):
        note("No sessions match these filters.")
    else:
        note("No sessions yet. To record new ones, run: rollbook hook install")
        note("To send those already on this machine, run: rollbook backfill")
