"""The chat log: read it, follow it, and post to it."""

from typing import Annotated

from litestar import get, post
from litestar.params import JSONBody, QueryParameter
from litestar.response import Stream

from rollbook.service.api.parameters import Name, PageSize, Team, ThisCaller, ThisNode
from rollbook.service.api.pushing import MEDIA_TYPE, Seconds, pushed
from rollbook.service.history.chat.resolving import Question
from rollbook.service.record.chat.selection import Wish
from rollbook.service.record.chat.views import DEFAULT_TAIL, ChannelList, ChatLog, Position, Post, Posted

_MAX_POSITION_BYTES = 8 * 2**20

Text = Annotated[str, QueryParameter(max_length=4096)]
Flat = Annotated[bool, QueryParameter(description="In the order of arrival, with no threads.")]
Hidden = Annotated[
    bool, QueryParameter(description="With what people are not shown, and each answer as a row of its own.")
]
Exact = Annotated[bool, QueryParameter(description="`project` is a whole name, and may have no session yet.")]


@get("/chat", operation_id="read_chat")
async def read_chat(
    node: ThisNode,
    caller: ThisCaller,
    project: Text = "",
    target: Text = "",
    channel: Name = None,
    here: Annotated[str | None, QueryParameter(max_length=4096, description="The default channel.")] = None,
    me: Annotated[
        str, QueryParameter(max_length=4096, description="Sessions' ids for @me, with spaces.")
    ] = "",
    pinned: Annotated[bool, QueryParameter(description="Look in no other project.")] = False,
    exact: Exact = False,
    last: Annotated[int, QueryParameter(ge=0, le=10**9, description="0 is all.")] = DEFAULT_TAIL,
    prior: Annotated[bool, QueryParameter(description="With sessions from before the live ones.")] = False,
    flat: Flat = False,
    hidden: Hidden = False,
    to_follow: Annotated[bool, QueryParameter(description="With the `position` to follow from.")] = False,
    team: Team = None,
) -> ChatLog:
    """A channel, a run or one agent, as `rollbook transcript` shows it."""
    question = Question(target, channel, project, here, pinned, exact, me.split())
    return await node.chat.view(
        caller, question, Wish(last, prior, flat, hidden), team=team, to_follow=to_follow
    )


@post(
    "/chat/follow",
    operation_id="follow_chat",
    status_code=200,
    media_type=MEDIA_TYPE,
    request_max_body_size=_MAX_POSITION_BYTES,
)
async def follow_chat(
    node: ThisNode,
    caller: ThisCaller,
    data: JSONBody[Position],
    flat: Flat = False,
    hidden: Hidden = False,
    team: Team = None,
    seconds: Seconds = 300,
) -> Stream:
    """Each event has `arrivals`, and `lines` to merge into the position. Drop an arrival with a known id."""
    wish = Wish(flat=flat, hidden=hidden)
    return pushed(caller, await node.chat.follow(caller, data, wish, team=team, seconds=seconds))


@post("/chat/posts", operation_id="add_post")
async def add_post(node: ThisNode, caller: ThisCaller, data: JSONBody[Post], exact: Exact = False) -> Posted:
    """Record a message, a notice or a stage flip. It is masked, and delivered to nobody."""
    return await node.chat.post(caller, data, exact=exact)


@get("/channels", operation_id="list_channels")
async def list_channels(
    node: ThisNode, caller: ThisCaller, project: Name = None, team: Team = None, limit: PageSize = 200
) -> ChannelList:
    """Latest activity first."""
    return await node.chat.channels(caller, team=team, project=project, limit=limit)


ROUTES = [read_chat, follow_chat, add_post, list_channels]
