"""Rebuilding the catalog and the search index."""

from litestar import get, post

from rollbook.service.api.parameters import Team, ThisCaller, ThisNode
from rollbook.service.record.reindexing import ReindexList


@post("/admin/reindex", operation_id="reindex", status_code=202)
async def reindex(node: ThisNode, caller: ThisCaller, team: Team = None) -> ReindexList:
    """Start rebuilding the catalog and the search index of one team, or of all. Reads go on meanwhile."""
    return await node.reindexing.ask(caller, team)


@get("/admin/reindex", operation_id="reindex_status")
async def reindex_status(node: ThisNode, caller: ThisCaller, team: Team = None) -> ReindexList:
    """How far each team's latest rebuild is."""
    return await node.reindexing.status(caller, team)


ROUTES = [reindex, reindex_status]
