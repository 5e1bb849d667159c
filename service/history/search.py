"""Ranked search. The index only proposes: every hit is checked against the catalog before it is shown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from rollbook.auth.errors import Invalid
from rollbook.service.history.catalog import Filters, Shelf
from rollbook.service.history.indexer import MARKS, SECOND_FORM
from rollbook.service.history.sessions import BAD_CURSOR, Found
from rollbook.service.history.summary import Summary
from rollbook.service.record.views import Facet, Hit, SearchResult, Topic
from rollbook.service.store.meilisearch import MAX_HITS, Match

MAX_QUERY_LENGTH = 1000

_MAX_SNIPPET_LENGTH = 400
_LEAD_LENGTH = 120
_FACET_VALUES = 10


async def search(
    shelves: Sequence[Shelf],
    query: str,
    filters: Filters,
    *,
    limit: int,
    cursor: str | None,
    behind: bool,
    topic: Topic | None = None,
    facets: bool = False,
) -> SearchResult:
    if not query.strip() or len(query) > MAX_QUERY_LENGTH:
        raise Invalid(f"A search takes 1 to {MAX_QUERY_LENGTH:,} characters.")
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) <= 4):
        raise Invalid(BAD_CURSOR)
    start = int(cursor or 0)
    stop = start + limit
    found: list[tuple[Match, Shelf, Summary]] = []
    matching: list[Found] = []
    for shelf in shelves:
        hits, sessions = await _search_team(shelf, query, filters, stop + 1, topic, facets)
        found += hits
        matching += [(shelf, summary) for summary in sessions]
    found.sort(key=lambda item: (-item[0].score, -item[0].time, item[0].id))
    return SearchResult(
        hits=[_hit(*item) for item in found[start:stop]],
        next_cursor=str(stop) if len(found) > stop else None,
        behind=behind,
        facets=_facets(matching) if facets else {},
    )


async def _search_team(
    shelf: Shelf, query: str, filters: Filters, wanted: int, topic: Topic | None, facets: bool
) -> tuple[list[tuple[Match, Shelf, Summary]], list[Summary]]:
    """The best matches, and with `facets` all sessions that have one."""
    within = {summary.session.key: summary for summary in shelf.select(filters)}
    others = shelf.catalog.summaries.keys() - within.keys()
    exclude = len(others) < len(within)
    limit = min(wanted + 10, MAX_HITS)
    while True:
        answer = await shelf.stores.index.search(
            query,
            sessions=others if exclude else within,
            exclude=exclude,
            limit=limit,
            marks=MARKS,
            topic=topic,
            with_sessions=facets,
        )
        found = [
            (match, shelf, summary)
            for match in answer.hits
            if (summary := within.get(match.session))
            and match.redactions >= summary.redactions
            and not summary.is_repeat(match.stream, match.line)
            and not summary.is_echo(match.stream, match.line)
            and _counts(match, summary)
            and (match.stream or match.line in (0, summary.renames))  # Not a name that it no longer has.
        ]
        if len(found) >= wanted or len(answer.hits) < limit or limit == MAX_HITS:
            # If all matches were seen, only those that passed count.
            keys = answer.sessions if len(answer.hits) == limit else {match.session for match, _, _ in found}
            return found, [within[key] for key in keys if key in within and not within[key].is_being_redacted]
        limit = min(limit * 4, MAX_HITS)


def _counts(match: Match, summary: Summary) -> bool:
    kind = match.kind.removesuffix(SECOND_FORM)
    return kind == match.kind or kind in summary.stand_ins.get(match.file, ())


def _facets(matching: Sequence[Found]) -> dict[str, list[Facet]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for shelf, summary in matching:
        session = summary.session
        values: dict[str, Iterable[str]] = {
            "project": [session.project],
            "user": [shelf.owner_name(summary)],
            "host": summary.hostnames,
            "branch": [session.branch],
            "agent": [session.agent],
            "model": {spend.model for spend in summary.spend},
            "source": [session.source],
        }
        for name, some in values.items():
            counts[name].update(filter(None, some))
    return {
        name: [
            Facet(name=value, sessions=count)
            for value, count in sorted(counted.items(), key=lambda item: (-item[1], item[0]))[:_FACET_VALUES]
        ]
        for name, counted in counts.items()
    }


def _hit(match: Match, shelf: Shelf, summary: Summary) -> Hit:
    session = summary.session
    hostnames = (s.hostname for file in summary.files for s in file.streams if s.id == match.stream)
    snippet, highlights = _snippet(match.formatted.text)
    return Hit(
        session=session.id,
        key=session.key,
        team=session.team,
        title=session.title,
        project=session.project,
        user=shelf.owner_name(summary),
        hostname=next(hostnames, session.hostname),
        kind=match.kind.removesuffix(SECOND_FORM),
        at=datetime.fromtimestamp(match.time, UTC) if match.time else None,
        file=match.file,
        cursor=f"{match.stream}:{match.line}" if match.stream else None,
        snippet=snippet,
        highlights=highlights,
    )


def _snippet(marked: str) -> tuple[str, list[tuple[int, int]]]:
    """The index crops by words, and a word can be any length."""
    text, *pieces = " ".join(marked.split()).split(MARKS[0])
    if pieces and len(text) > _LEAD_LENGTH:
        text = "…" + text[-_LEAD_LENGTH:]
    highlights = []
    for piece in pieces:
        word, _, after = piece.partition(MARKS[1])
        highlights.append((len(text), min(len(text) + len(word), _MAX_SNIPPET_LENGTH)))
        text += word + after
    if len(text) > _MAX_SNIPPET_LENGTH:
        text = text[:_MAX_SNIPPET_LENGTH] + "…"
    return text, [(start, end) for start, end in highlights if start < end]
