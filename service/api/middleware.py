"""What every request passes through. A route is closed unless it says `opt=PUBLIC`."""

from functools import partial
from urllib.parse import urlsplit

from litestar import Litestar
from litestar.connection import ASGIConnection
from litestar.datastructures import Accept, MutableScopeHeaders
from litestar.middleware import ASGIMiddleware
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from rollbook.auth.errors import NotAllowed, NotSignedIn, Rejected, TooMany
from rollbook.auth.gate import Caller
from rollbook.service.api.cookies import Connection, cookie_value, is_secure
from rollbook.service.api.node import Node
from rollbook.service.api.proxying import client_address
from rollbook.service.api.watching import SAFE_METHODS, WatchedRequest

PUBLIC = {"public": True}
# These take no user's credential, and no other route takes theirs.
FOR_PEERS = {"credential": "peer"}
FOR_INVITED = {"credential": "invite"}
# A page, whose route answers a JSON client with something that is public.
PUBLIC_AS_JSON = {"credential": "user, unless JSON"}

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Authentication(ASGIMiddleware):
    exclude_opt_key = "public"

    def __init__(self, node: Node) -> None:
        self._node = node

    async def handle(self, scope: Scope, receive: Receive, send: Send, next_app: ASGIApp) -> None:
        connection: Connection = ASGIConnection(scope)
        peers = self._node.replication.peers
        match scope["route_handler"].opt.get("credential"):
            case "peer":
                await peers.with_token(bearer_token(connection) or "")
            case "invite":
                scope["user"] = await peers.require_invite(bearer_token(connection) or "")
            case "user, unless JSON" if prefers_json(connection):
                pass
            case _:
                await self._serve_user(connection, receive, send, next_app)
                return
        await next_app(scope, receive, send)

    async def _serve_user(self, connection: Connection, receive: Receive, send: Send, app: ASGIApp) -> None:
        identity = self._node.identity
        if (token := bearer_token(connection)) is not None:
            identify = partial(identity.callers.with_token, token)
        elif cookie := cookie_value(self._node, connection):
            if connection.scope.get("method") not in SAFE_METHODS:
                require_own_page(self._node, connection)
            identify = partial(identity.sign_ins.caller, cookie)
        else:
            raise NotSignedIn("You are not signed in. Run: rollbook login URL")
        connection.scope["user"] = caller = await identify()
        if token:
            await identity.last_use.note(caller.credential, caller.origin)
        for team in caller.teams_ever:
            # A team that replication has only just brought has no databases yet.
            await self._node.upkeep_of(team)
        await WatchedRequest(connection.scope, receive, send, caller, identify).serve(app)


def require_own_page(node: Node, connection: Connection) -> None:
    """A browser sets these headers itself, so another site cannot forge them."""
    own = urlsplit(node.settings.base_url.lower())
    if site := connection.headers.get("sec-fetch-site"):
        is_own = site == "same-origin"
    else:
        default_port = ":443" if own.scheme == "https" else ":80"
        is_own = connection.headers.get("origin") == f"{own.scheme}://{own.netloc.removesuffix(default_port)}"
    if not is_own:
        raise NotAllowed("This request came from another site.")


def bearer_token(connection: Connection) -> str | None:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def prefers_json(connection: Connection) -> bool:
    """A client that takes anything gets the page."""
    try:
        best = Accept(connection.headers.get("accept", "*/*")).best_match(["text/html", "application/json"])
    except ValueError:
        return False
    return bool(best and best.startswith("application/json"))


async def add_security_headers(message: Message, scope: Scope) -> None:
    if message["type"] == "http.response.start":
        headers = MutableScopeHeaders.from_message(message)
        for name, value in _HEADERS.items():
            if name not in headers:
                headers[name] = value
        if is_secure(_node_of(scope)):
            headers["Strict-Transport-Security"] = "max-age=31536000"


async def audit_refusal(error: Exception, scope: Scope) -> None:
    refusals, address = _node_of(scope).identity.refusals, client_address(ASGIConnection(scope))
    if isinstance(error, Rejected):
        await refusals.note_rejected(error, address)
    elif isinstance(error, NotAllowed | TooMany):
        caller = scope.get("user")
        origin = caller.origin if isinstance(caller, Caller) else refusals.visitor(address)
        # The route's pattern, as the address that was asked for can hold anything.
        route = f"{scope.get('method')} {scope.get('path_template')}"
        await refusals.note(origin, "limit" if isinstance(error, TooMany) else "access", route)


def _node_of(scope: Scope) -> Node:
    node: Node = Litestar.from_scope(scope).state.node
    return node
