"""Offers the tools over MCP, whatever carries it. The SDK takes a second to load, so import this late."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server

from rollbook.service.record.recall.tools import INSTRUCTIONS, SERVER_NAME, TOOLS, described

Context = ServerRequestContext[Any, Any]
# Takes a tool's name, its arguments, and the sessions that the client named. Returns the reply.
Answer = Callable[[str, dict[str, Any], list[str]], Awaitable[str]]

_VERSION = version("rollbook")
_READ_ONLY = types.ToolAnnotations(
    read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)
_LISTED = [
    types.Tool(name=name, description=description, input_schema=schema, annotations=_READ_ONLY)
    for name in TOOLS
    for description, schema in [described(name)]
]


def create_server(answer: Answer, explain: Callable[[Exception], Awaitable[str]]) -> Server[Any]:
    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_LISTED)

    async def call_tool(context: Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        meta: dict[str, object] = dict(context.meta or {})
        named = [id for name in ("sessionId", "threadId") if isinstance(id := meta.get(name), str)]
        try:
            text, failed = await answer(call.name, call.arguments or {}, named), False
        except Exception as error:
            text, failed = await explain(error), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    server: Server[Any] = Server(
        SERVER_NAME,
        version=_VERSION,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    # Its own tracing would record what a client sends.
    server.middleware.clear()
    return server
