"""`rollbook mcp`."""

import asyncio
from typing import Any

import click

from rollbook.service.client.chat.whereabouts import calling_sessions, whereabouts
from rollbook.service.client.fetching import path_segment
from rollbook.service.client.http import Api
from rollbook.service.record.recall.views import Asker, ToolCall, ToolReply


@click.command()
def mcp() -> None:
    """Serve the recall tools to an agent, over MCP on standard input and output.

    It uses this machine's sign-in. To register it with your agents, run: rollbook hook install --mcp
    """
    asyncio.run(_serve())


async def _serve() -> None:
    from mcp.server.stdio import stdio_server

    from rollbook.service.record.recall.protocol import create_server

    server = create_server(lambda *call: asyncio.to_thread(_ask, *call), _explain)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _ask(name: str, arguments: dict[str, Any], sessions: list[str]) -> str:
    """Signs in anew each time, as the user may do so while the agent runs."""
    here = whereabouts(None, None)
    checkout = here.place.checkout or here.place.directory
    asker = Asker(sessions=tuple(sessions or calling_sessions()), project=here.project, checkout=checkout)
    call = ToolCall(arguments=arguments, asker=asker)
    return Api.signed_in().send("POST", f"tools/{path_segment(name)}", ToolReply, call).text


async def _explain(error: Exception) -> str:
    return error.format_message() if isinstance(error, click.ClickException) else f"Rollbook failed: {error}"
