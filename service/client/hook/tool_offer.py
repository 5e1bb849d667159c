"""What `hook install` asks and tells about the recall tools."""

from collections.abc import Sequence
from contextlib import suppress

import click

from rollbook.service.client import terminal
from rollbook.service.client.agents.contract import Agent
from rollbook.service.client.hook.tool_registration import TOOL_SETTINGS, ToolSettings
from rollbook.service.client.sharing.dialogue import can_ask


def settle(agents: Sequence[Agent], wanted: bool | None) -> None:
    """With no wish stated, tools that are there are kept up to date, and the others are offered."""
    found: dict[str, ToolSettings] = {}
    for agent in agents:
        try:
            found[agent.title] = TOOL_SETTINGS[agent.name]()
        except click.ClickException as error:
            if wanted:
                raise
            terminal.note(terminal.one_line(error.message))
    if wanted is None and not all(each.is_registered or each.is_taken for each in found.values()):
        wanted = _agrees() or None
    for title, settings in found.items():
        if said := _change(settings, title, wanted):
            terminal.write(terminal.one_line(said))


def _agrees() -> bool:
    with suppress(click.Abort):
        if can_ask() and click.confirm("Let your agents search the history that you can read?", err=True):
            return True
    terminal.note("To let your agents recall past sessions, run: rollbook hook install --mcp")
    return False


def _change(settings: ToolSettings, title: str, wanted: bool | None) -> str | None:
    if wanted is False:
        return f"Removed the recall tools for {title} in {settings.path}" if settings.remove() else None
    if settings.is_taken:
        return f"Kept your own server named rollbook for {title}, in {settings.path}" if wanted else None
    if not (wanted or settings.is_registered):
        return None
    # The agent may have written its file while the user thought about the question.
    done = (
        "Registered the recall tools"
        if type(settings)().add()
        else "The recall tools were already registered"
    )
    return f"{done} for {title}, in {settings.path}"
