"""What this node is, how to get its command, and its API's routes."""

from itertools import groupby
from typing import NamedTuple

from litestar import Response, get

from rollbook.service.api.parameters import ThisCaller, ThisNode
from rollbook.service.web.choices import Asked
from rollbook.service.web.rendering import Pages

_METHODS = ("get", "post", "put", "patch", "delete")


class Route(NamedTuple):
    path: str
    method: str
    description: str
    parameters: list[str]


@get("/about")
async def about_page(node: ThisNode, caller: ThisCaller, request: Asked) -> Response[str]:
    routes = [
        Route(
            path,
            method.upper(),
            operation.description or "",
            [each.name for each in operation.parameters or () if each.param_in == "query"],
        )
        for path, item in sorted((request.app.openapi_schema.paths or {}).items())
        for method in _METHODS
        if (operation := getattr(item, method))
    ]
    groups = groupby(routes, key=lambda route: route.path.removeprefix("/api/v1").split("/")[1])
    return Pages(node, caller).render("about.html", groups=[(name, list(some)) for name, some in groups])


ROUTES = [about_page]
