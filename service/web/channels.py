"""The list of channels, and one channel's chat log."""

from typing import Annotated

from litestar import Response, get
from litestar.params import QueryParameter

from rollbook.auth.errors import NotFound
from rollbook.service.api.parameters import Name, Team, ThisCaller, ThisNode
from rollbook.service.history.chat.resolving import Question, UnknownProject
from rollbook.service.record.chat import cards, layout
from rollbook.service.record.chat.selection import Wish
from rollbook.service.web.choices import Asked, Choices
from rollbook.service.web.rendering import Pages

_CHANNELS = 200
_FIRST_ENTRIES, _MOST_ENTRIES = 50, 1600


@get("/channels")
async def channels_page(
    node: ThisNode, caller: ThisCaller, project: Name = None, team: Team = None
) -> Response[str]:
    found = await node.chat.channels(caller, team=team, project=project, limit=_CHANNELS)
    return Pages(node, caller).render("channels.html", found=found, project=project, team=team)


@get("/channel")
async def channel_page(
    node: ThisNode,
    caller: ThisCaller,
    request: Asked,
    project: Annotated[str, QueryParameter(max_length=4096)],
    name: Annotated[str, QueryParameter(min_length=1, max_length=4096)],
    last: Annotated[int, QueryParameter(ge=1, le=_MOST_ENTRIES)] = _FIRST_ENTRIES,
    team: Team = None,
) -> Response[str]:
    """As `rollbook transcript --all` prints it."""
    pages = Pages(node, caller)
    choices = Choices.of(request, pages.links, "channel")
    question = Question(channel=name, project=project, pinned=True)
    try:
        log = await node.chat.view(caller, question, Wish(last, prior=True), team=team)
    except UnknownProject:
        raise NotFound(f"None of your teams has a session of the project {project}.") from None
    return await pages.render_in_thread(
        "channel.html",
        log=log,
        items=list(layout.Layout(choices.clock).whole(log)),
        card_of=cards.card_of,
        transition=layout.transition,
        choices=choices,
        team=team,
        most=_MOST_ENTRIES,
        more=min(2 * last, _MOST_ENTRIES) if last < _MOST_ENTRIES else None,
    )


ROUTES = [channels_page, channel_page]
