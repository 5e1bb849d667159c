"""A team's own pages: its machines, what was masked, and the health of its links."""

from litestar import Response, get
from litestar.params import FromQuery

from rollbook.auth.gate import is_node_admin
from rollbook.replication.views import WRONG
from rollbook.service.api.parameters import Team, ThisCaller, ThisNode
from rollbook.service.history.filters import Filters
from rollbook.service.history.secrets import list_secrets
from rollbook.service.web.answering import answer
from rollbook.service.web.choices import Asked, Choices
from rollbook.service.web.rendering import Pages


@get("/team/machines")
async def machines_page(node: ThisNode, caller: ThisCaller, team: Team = None) -> Response[str]:
    found = await node.machines.listed(caller, await node.history.shelves(caller, team))
    return Pages(node, caller).render("machines.html", found=found, team=team, teams=caller.roles)


@get("/team/secrets")
async def secrets_page(
    node: ThisNode, caller: ThisCaller, request: Asked, cursor: FromQuery[str | None] = None
) -> Response[str]:
    pages = Pages(node, caller)
    choices = Choices.of(request, pages.links, "team", "secrets", options=("kind",))

    async def find(filters: Filters) -> object:
        shelves = await node.history.shelves(caller, choices.team)
        return list_secrets(shelves, filters, kind=choices.options.get("kind"), limit=50, cursor=cursor)

    return await answer(
        pages, "secrets.html", choices, find, cursor=cursor, team=choices.team, teams=caller.roles
    )


@get("/team/replication")
async def replication_page(node: ThisNode, caller: ThisCaller, team: Team = None) -> Response[str]:
    return Pages(node, caller).render(
        "replication.html",
        health=await node.replication.health(caller, team),
        status=await node.replication.status(caller) if is_node_admin(caller) else None,
        wrong=WRONG,
        team=team,
        teams=caller.roles,
    )


ROUTES = [machines_page, secrets_page, replication_page]
