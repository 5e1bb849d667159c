"""`rollbook recall`."""

import click
import msgspec

from rollbook.service.client import terminal
from rollbook.service.client.commands.filters import filter_options
from rollbook.service.client.commands.options import json_option, limit_option
from rollbook.service.client.fetching import fetch_list
from rollbook.service.client.hits import print_hits
from rollbook.service.client.http import Api
from rollbook.service.client.table import short_ids
from rollbook.service.record import phrases
from rollbook.service.record.recall.views import Recollection

_PAGE_SIZE = 50


@click.command()
@click.argument("question", nargs=-1, required=True)
@limit_option(5, "sessions")
@filter_options
@json_option
def recall(question: tuple[str, ...], limit: int, as_json: bool, **filters: str | None) -> None:
    """Find the sessions that best fit a question.

    Ask in a sentence: rollbook recall how did we fix the flaky upload test
    """
    words = " ".join(question).strip()
    if not words:
        raise click.UsageError("Ask a question.")
    answer = fetch_list(Api.signed_in(), "recall", "sessions", limit, _PAGE_SIZE, q=words, **filters)
    found = msgspec.convert(answer, Recollection)
    if as_json:
        terminal.write_json(answer)
    elif found.sessions:
        hits = [each.hits[0] for each in found.sessions]
        print_hits(hits, short_ids([hit.session for hit in hits]))
        if found.missing_words:
            terminal.note(terminal.one_line(f"No searched session holds: {', '.join(found.missing_words)}"))
    elif not found.behind:
        terminal.note("No session matches. Recall goes by words, so try others.")
    if found.behind:
        terminal.note(f"{phrases.INDEX_BEHIND} Try again in a moment.")
