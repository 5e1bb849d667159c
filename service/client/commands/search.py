"""`rollbook search`."""

from typing import get_args

import click
import msgspec

from rollbook.service.client import terminal
from rollbook.service.client.commands.filters import filter_options, is_filtered
from rollbook.service.client.commands.options import json_option, limit_option
from rollbook.service.client.fetching import fetch_list
from rollbook.service.client.hits import print_hits
from rollbook.service.client.http import Api
from rollbook.service.client.table import short_ids
from rollbook.service.record import phrases
from rollbook.service.record.views import SearchResult, Topic

_PAGE_SIZE = 100


@click.command()
@click.argument("query", nargs=-1, required=True)
@limit_option(10, "matches")
@click.option(
    "--topic", type=click.Choice(get_args(Topic), case_sensitive=False), help="Only entries of this kind."
)
@filter_options
@json_option
def search(query: tuple[str, ...], limit: int, as_json: bool, **filters: str | None) -> None:
    """Search what was said, run and titled, best matches first.

    Put a phrase in double quotes that reach the program: rollbook search '"connection reset"'
    """
    words = " ".join(query).strip()
    if not words:
        raise click.UsageError("Give at least one word to search for.")
    answer = fetch_list(Api.signed_in(), "search", "hits", limit, _PAGE_SIZE, q=words, **filters)
    result = msgspec.convert(answer, SearchResult)
    if as_json:
        terminal.write_json(answer)
    elif result.hits:
        print_hits(result.hits, short_ids([hit.session for hit in result.hits]))
        if result.next_cursor:
            terminal.note(f"These are the best {limit:,}. To list all, add: -n 0")
    elif not result.behind:
        terminal.note(phrases.no_matches(is_filtered(filters)))
    if result.behind:
        terminal.note(f"{phrases.INDEX_BEHIND} Try again in a moment.")
