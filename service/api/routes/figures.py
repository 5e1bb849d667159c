"""Totals, and the state of a team's machines and links."""

from litestar import get
from litestar.params import FromQuery

from rollbook.replication.views import Health
from rollbook.service.api.parameters import ChosenFilters, Team, ThisCaller, ThisNode
from rollbook.service.record.views import Grouping, MachineList, Stats


@get("/stats", operation_id="stats")
async def stats(
    node: ThisNode,
    caller: ThisCaller,
    filters: ChosenFilters,
    team: Team = None,
    by: FromQuery[Grouping | None] = None,
) -> Stats:
    """Totals and estimated cost, with history that forks share counted once."""
    return await node.history.stats(caller, team=team, filters=filters, by=by)


@get("/machines", operation_id="list_machines")
async def list_machines(node: ThisNode, caller: ThisCaller, team: Team = None) -> MachineList:
    """The machines that record to your teams, the most recently seen first."""
    return await node.machines.listed(caller, await node.history.shelves(caller, team))


@get("/replication/health", operation_id="replication_health")
async def replication_health(node: ThisNode, caller: ThisCaller, team: Team = None) -> Health:
    """Whether your teams' history is in step with each node that shares it."""
    return await node.replication.health(caller, team)


ROUTES = [stats, list_machines, replication_health]
