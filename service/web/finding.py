"""The pages that look across sessions: search, its suggestions, exact search, and one speaker's turns."""

from contextlib import suppress
from typing import get_args

import msgspec
from litestar import Response, get
from litestar.params import FromQuery

from rollbook.auth.errors import Invalid
from rollbook.auth.gate import Caller
from rollbook.service.api.node import Node
from rollbook.service.api.parameters import ThisCaller, ThisNode
from rollbook.service.history.cards import searched_facts
from rollbook.service.history.filters import Filters, words_of
from rollbook.service.history.patterns import Pattern
from rollbook.service.history.search import MAX_QUERY_LENGTH
from rollbook.service.record.views import Session, Speaker, Topic
from rollbook.service.store.errors import StoreUnavailable
from rollbook.service.web.answering import answer
from rollbook.service.web.choices import Asked, Choices
from rollbook.service.web.forms import chosen
from rollbook.service.web.rendering import Pages

# The script goes on with an exact search for this long, or until it has this many hits.
SCAN_BUDGET_SECONDS, SCAN_HITS = 30, 50

_SESSIONS_SHOWN, _HITS_SUGGESTED = 3, 5


@get("/search")
async def search_page(
    node: ThisNode,
    caller: ThisCaller,
    request: Asked,
    q: FromQuery[str] = "",
    mode: FromQuery[str] = "",
    cursor: FromQuery[str | None] = None,
) -> Response[str]:
    pages = Pages(node, caller)
    if mode and chosen(mode, "mode", ["exact"]):
        return await _exact_page(node, caller, request, q, cursor)
    choices, q = Choices.of(request, pages.links, "search", options=("q", "topic")), q.strip()
    typed = choices.options.get("topic")
    topic: Topic | None = chosen(typed, "topic", get_args(Topic)) if typed else None

    async def find(filters: Filters) -> object:
        return q and await node.history.search(
            caller, q, team=choices.team, filters=filters, cursor=cursor, topic=topic, facets=True
        )

    named = [] if cursor or topic else await _sessions_named(node, caller, choices, q)
    return await answer(
        pages, "search.html", choices, find, q=q, cursor=cursor, named=named, topics=get_args(Topic)
    )


@get("/search/suggestions")
async def suggestions(node: ThisNode, caller: ThisCaller, request: Asked, q: FromQuery[str]) -> Response[str]:
    """For the box at the top of each page."""
    pages = Pages(node, caller)
    choices = Choices.of(request, pages.links, "search", options=("q",))
    try:
        found, problem = await node.history.search(caller, q, limit=_HITS_SUGGESTED), ""
    except (Invalid, StoreUnavailable) as error:
        found, problem = None, str(error)
    named = await _sessions_named(node, caller, choices, q)
    return pages.render("suggestions.html", choices=choices, q=q, found=found, problem=problem, named=named)


@get("/turns")
async def turns_page(
    node: ThisNode,
    caller: ThisCaller,
    request: Asked,
    speaker: FromQuery[Speaker] = "person",
    cursor: FromQuery[str | None] = None,
) -> Response[str]:
    pages = Pages(node, caller)
    choices = Choices.of(request, pages.links, "turns", options=("speaker",))

    async def find(filters: Filters) -> object:
        return await node.history.turns(caller, speaker, team=choices.team, filters=filters, cursor=cursor)

    return await answer(pages, "turns.html", choices, find, speaker=speaker, cursor=cursor)


async def _exact_page(
    node: Node, caller: Caller, request: Asked, q: str, cursor: str | None
) -> Response[str]:
    pages = Pages(node, caller)
    choices = Choices.of(request, pages.links, "search", options=("mode", "regex", "case"))
    choices.options["q"] = q  # Its spaces count.

    async def find(filters: Filters) -> object:
        if not q:
            return None
        pattern = Pattern(
            q, literal="regex" not in choices.options, ignore_case="case" not in choices.options
        )
        return await node.history.grep(
            caller, pattern, team=choices.team, filters=filters, limit=SCAN_HITS, cursor=cursor
        )

    return await answer(
        pages, "exact.html", choices, find, q=q, cursor=cursor, budget=SCAN_BUDGET_SECONDS, most=SCAN_HITS
    )


async def _sessions_named(
    node: Node, caller: Caller, choices: Choices, q: str
) -> list[tuple[Session, list[str]]]:
    """Those whose own facts hold the words, each with the facts that do. They need no search index."""
    words = words_of(q[:MAX_QUERY_LENGTH])
    with suppress(Invalid):  # The search itself says what is wrong.
        filters = msgspec.structs.replace(choices.filters(), words=q[:MAX_QUERY_LENGTH])
        if words and not filters.session:
            found = await node.history.sessions(
                caller, team=choices.team, filters=filters, limit=_SESSIONS_SHOWN
            )
            return [(session, _facts_with(words, session)) for session in found.sessions]
    return []


def _facts_with(words: list[str], session: Session) -> list[str]:
    facts = searched_facts(session, session.user)
    return [name for name, text in facts.items() if any(word in text.casefold() for word in words)]


ROUTES = [search_page, suggestions, turns_page]
