"""What a program learns at `/`. Like the API's description it is public, so it tells nothing of any team."""

from typing import Any

from litestar import Request, Response

from rollbook.service.api.middleware import prefers_json
from rollbook.service.api.node import Node
from rollbook.service.api.routes import mcp
from rollbook.service.api.routes.account import VERSION
from rollbook.service.record.files import POSTS
from rollbook.service.record.readers import READERS
from rollbook.service.record.recall.tools import TOOLS
from rollbook.service.record.views import View

_METHODS = ("get", "post", "put", "patch", "delete")
_FEATURES = (
    *("analytics", "backup", "blame", "chat", "erasure", "grep", "import", "masking"),
    *("mcp", "recall", "replication", "search"),
)


class Route(View, frozen=True, kw_only=True):
    method: str
    path: str  # From `url`.
    description: str
    parameters: list[str]  # Of the query.


class Manifest(View, frozen=True, kw_only=True):
    name: str
    version: str
    url: str
    openapi: str
    mcp: str
    features: list[str]
    agents: list[str]
    tools: list[str]
    routes: list[Route]


def routes_of(request: Request[Any, Any, Any]) -> list[Route]:
    return [
        Route(
            method=method.upper(),
            path=path,
            description=operation.description or "",
            parameters=[each.name for each in operation.parameters or () if each.param_in == "query"],
        )
        for path, item in sorted((request.app.openapi_schema.paths or {}).items())
        for method in _METHODS
        if (operation := getattr(item, method))
    ]


async def manifest_if_asked(request: Request[Any, Any, Any]) -> Response[Manifest] | None:
    if not prefers_json(request):
        return None
    node: Node = request.app.state.node
    url = node.settings.base_url
    manifest = Manifest(
        name="Rollbook",
        version=VERSION,
        url=url,
        openapi=f"{url}/api/openapi.json",
        mcp=url + mcp.PATH,
        features=list(_FEATURES),
        agents=[agent for agent in READERS if agent != POSTS],
        tools=list(TOOLS),
        routes=routes_of(request),
    )
    return Response(manifest, media_type="application/json", headers={"Vary": "Accept"})
