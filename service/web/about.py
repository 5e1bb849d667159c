"""What this node is, how to get its command, and its API's routes."""

from itertools import groupby

from litestar import Response, get

from rollbook.service.api.manifest import routes_of
from rollbook.service.api.parameters import ThisCaller, ThisNode
from rollbook.service.web.choices import Asked
from rollbook.service.web.rendering import Pages


@get("/about")
async def about_page(node: ThisNode, caller: ThisCaller, request: Asked) -> Response[str]:
    groups = groupby(routes_of(request), key=lambda route: route.path.removeprefix("/api/v1").split("/")[1])
    return Pages(node, caller).render("about.html", groups=[(name, list(some)) for name, some in groups])


ROUTES = [about_page]
