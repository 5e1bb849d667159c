"""Looking across sessions: ranked search, exact search, and one speaker's turns."""

from typing import Annotated

from litestar import get
from litestar.params import FromQuery, QueryParameter

from rollbook.service.api.parameters import ChosenFilters, Cursor, PageSize, Team, ThisCaller, ThisNode
from rollbook.service.history.patterns import Pattern
from rollbook.service.record.views import Scan, SearchResult, Speaker, Topic, TurnList


@get("/search", operation_id="search")
async def search(
    node: ThisNode,
    caller: ThisCaller,
    filters: ChosenFilters,
    q: FromQuery[str],
    team: Team = None,
    limit: Annotated[int, QueryParameter(ge=1, le=100)] = 20,
    cursor: Cursor = None,
    topic: FromQuery[Topic | None] = None,
    facets: FromQuery[bool] = False,
) -> SearchResult:
    """Entries that hold all the words, best first. Double quotes make a phrase."""
    return await node.history.search(
        caller, q, team=team, filters=filters, limit=limit, cursor=cursor, topic=topic, facets=facets
    )


@get("/grep", operation_id="grep")
async def grep(
    node: ThisNode,
    caller: ThisCaller,
    filters: ChosenFilters,
    pattern: FromQuery[str],
    team: Team = None,
    literal: FromQuery[bool] = False,
    ignore_case: FromQuery[bool] = False,
    limit: PageSize = 50,
    cursor: Cursor = None,
) -> Scan:
    """Lines of the masked record that match an RE2 pattern. A call scans for a second; follow its cursor."""
    compiled = Pattern(pattern, literal=literal, ignore_case=ignore_case)
    return await node.history.grep(caller, compiled, team=team, filters=filters, limit=limit, cursor=cursor)


@get("/turns", operation_id="list_turns")
async def list_turns(
    node: ThisNode,
    caller: ThisCaller,
    filters: ChosenFilters,
    speaker: FromQuery[Speaker] = "person",
    team: Team = None,
    limit: PageSize = 50,
    cursor: Cursor = None,
) -> TurnList:
    """What people typed, or what agents replied. A short page can still have a next."""
    return await node.history.turns(caller, speaker, team=team, filters=filters, limit=limit, cursor=cursor)


ROUTES = [search, grep, list_turns]
