"""The state of each link, from the latest report and its age."""

from collections.abc import Sequence
from datetime import timedelta

import msgspec

from rollbook.auth.origin import now
from rollbook.replication import calls
from rollbook.replication.book import Link
from rollbook.replication.context import Context
from rollbook.replication.databases import IDENTITY, history_of
from rollbook.replication.documents import PEER_PAUSED, Outbound, Report
from rollbook.replication.views import WRONG, Flow, Health, PeerStatus, Status, TeamLink, worst

# A live link reports at least every six seconds.
_SILENCE = timedelta(seconds=12)


async def status(context: Context) -> Status:
    await context.book.refresh()
    peers = [await peer_status(context, link) for link in context.book.links()]
    ok = not any(peer.state in WRONG for peer in peers)
    return Status(node=context.origin.node, name=context.name, ok=ok, peers=peers)


async def health(context: Context, teams: Sequence[str]) -> Health:
    peers = (await status(context)).peers
    links = [
        _team_link(peer, team) for team in teams for peer in peers if peer.teams is None or team in peer.teams
    ]
    return Health(name=context.name, ok=not any(link.state in WRONG for link in links), links=links)


def _team_link(peer: PeerStatus, team: str) -> TeamLink:
    flows = [flow for flow in peer.flows if flow.team == team]
    is_cut_off = peer.state in ("unreachable", "refused")
    return TeamLink(
        team=team,
        peer=peer.name,
        state=peer.state if is_cut_off or not flows else worst([flow.state for flow in flows]),
        last_contact=peer.last_contact,
        lag_seconds=max((flow.lag_seconds for flow in flows), default=0),
    )


async def peer_status(context: Context, link: Link) -> PeerStatus:
    report = await context.book.report(link.link)
    state, error = (report.state, report.error) if report else ("starting", None)
    contact = report.last_contact if report else None
    flows = report.flows if report else []
    silent = now() - (report.at if report else link.at) > _SILENCE
    if link.paused or silent:
        state = "paused" if link.paused else "unreachable"
        error = None if link.paused else f"Nothing has been heard from {link.name}."
        flows = [msgspec.structs.replace(flow, state=state, error=error) for flow in flows]
    elif state == "paused":
        # Reports are worded by the node that joined. One may still tell of a pause that has ended here.
        by_peer = (error == PEER_PAUSED) == isinstance(link, Outbound)
        state, error = ("paused", PEER_PAUSED) if by_peer else ("starting", None)
        flows = [msgspec.structs.replace(flow, state=state, error=error) for flow in flows]
    if report and silent:
        flows = [await _with_unsent(context, report, flow) for flow in flows]
    if contact and state in ("unreachable", "refused"):
        # Whatever the peer has written since is unknown, so this node may be that far behind.
        away = round((now() - contact).total_seconds(), 1)
        flows = [
            msgspec.structs.replace(flow, lag_seconds=max(away, flow.lag_seconds))
            if flow.direction == "receive"
            else flow
            for flow in flows
        ]
    return PeerStatus(
        id=link.link,
        name=link.name,
        node=link.node,
        url=link.url if isinstance(link, Outbound) else None,
        teams=None if link.teams is None else list(link.teams),
        state=state,
        last_contact=contact,
        error=error,
        next_step=_next_step(link, state),
        flows=[msgspec.structs.replace(flow, next_step=_next_step(link, flow.state)) for flow in flows],
    )


async def _with_unsent(context: Context, report: Report, flow: Flow) -> Flow:
    """A silent peer cannot measure what this node has written since its last heartbeat."""
    database = history_of(flow.team) if flow.team else IDENTITY
    if flow.direction != "send" or database not in report.positions:
        return flow
    news = await context.local.ask(calls.Written(database, report.positions[database][0]))
    documents = flow.documents + len(news.ids) + news.more
    return msgspec.structs.replace(
        flow,
        documents=documents,
        blobs=flow.blobs + sum(map(context.archive.has_blob, news.ids)),
        lag_seconds=round(flow.lag_seconds + (now() - report.at).total_seconds(), 1) if documents else 0,
    )


def _next_step(link: Link, state: str) -> str | None:
    match state:
        case "paused":
            return f"{'Run' if link.paused else 'On the peer, run'}: rollbook replication resume {link.link}"
        case "unreachable":
            return (
                "Check that the peer runs and that the network between you works. The link resumes by itself."
            )
        case "refused":
            return f"Join again with a new code, or run: rollbook replication remove {link.link}"
        case "failing":
            return "Check /readyz and the log of both nodes. The link retries by itself."
        case "stalled":
            return f"Run: rollbook replication resync {link.link}"
    return None
