"""Reads the audit log: all of it for a node admin, and their teams' entries for a team admin."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import product
from typing import NamedTuple, Protocol

import msgspec

from rollbook.auth.administration.authority import Identity, current, managed_team, require_any_admin
from rollbook.auth.directory import Directory
from rollbook.auth.documents import AUDIT_PREFIX, Audit
from rollbook.auth.errors import Invalid
from rollbook.auth.gate import Caller, is_node_admin, manages

PAGE = 50
ANY = ""

_CURSOR = re.compile(r"\d{8}T\d{12}:[\w.-]+", re.ASCII)
_LAST = "z"  # Sorts after the time, and after the rest, of every id.


class Strand(NamedTuple):
    """The entries that match all three. Each may be `ANY`."""

    team: str
    party: str  # Who acted, or the subject.
    action: str  # Whole, or the part before its first dot.


class Index(Protocol):
    async def newest(self, strands: Sequence[Strand], *, low: str, high: str, limit: int) -> list[Audit]:
        """Of each strand, the last `limit` entries with ids from `low` to `high`."""


class Query(msgspec.Struct, frozen=True, kw_only=True):
    team: str | None = None
    user: str | None = None
    action: str | None = None
    since: datetime | None = None
    until: datetime | None = None


class AuditEntry(msgspec.Struct, kw_only=True):
    id: str
    at: datetime
    action: str
    user: str  # Who acted.
    user_id: str
    host: str
    node: str
    subject: str  # By name, where it is a user or a token.
    subject_id: str
    team: str | None


class AuditPage(msgspec.Struct):
    entries: list[AuditEntry]
    next_cursor: str | None


async def page(
    identity: Identity,
    index: Index,
    caller: Caller,
    query: Query,
    *,
    cursor: str | None = None,
    limit: int = PAGE,
) -> AuditPage:
    require_any_admin(caller)
    if cursor and not _CURSOR.fullmatch(cursor):
        raise Invalid("That cursor is not from the audit log.")
    if any(time and time.tzinfo is None for time in (query.since, query.until)):
        raise Invalid("`since` and `until` need a time zone, as in 2026-03-01T00:00:00Z.")
    directory = await current(identity)
    high = min(cursor or _LAST, f"{_stamp(query.until)}:{_LAST}" if query.until else _LAST)
    low = _stamp(query.since) if query.since else ""
    strands = _strands(directory, caller, query) if low <= high else []
    found = await index.newest(strands, low=AUDIT_PREFIX + low, high=AUDIT_PREFIX + high, limit=limit + 1)
    newest = sorted({entry.id: entry for entry in found}.values(), key=lambda entry: entry.id, reverse=True)
    entries = [_view(directory, entry) for entry in newest[: limit + 1]]
    return AuditPage(entries[:limit], entries[limit].id if len(entries) > limit else None)


def _strands(directory: Directory, caller: Caller, query: Query) -> list[Strand]:
    if query.team:
        teams = [managed_team(directory, caller, query.team)]
    else:
        teams = [ANY] if is_node_admin(caller) else [team for team in caller.roles if manages(caller, team)]
    name = (query.user or ANY).strip()
    users = [user.user for user in directory.users_named(name)] or [name]
    tokens = [token.grant for token in directory.tokens() if token.user in users] if name else []
    return [Strand(*each) for each in product(teams, users + tokens, [(query.action or ANY).strip().lower()])]


def _stamp(moment: datetime) -> str:
    """As in an id. A year before 1000 would have too few digits, and one at either end overflows."""
    moment = min(max(moment, datetime(2000, 1, 1, tzinfo=UTC)), datetime(9000, 1, 1, tzinfo=UTC))
    return f"{moment.astimezone(UTC):%Y%m%dT%H%M%S%f}"


def _view(directory: Directory, entry: Audit) -> AuditEntry:
    def name_of(id: str) -> str:
        return user.name if (user := directory.user(id)) else id

    token = directory.token(entry.subject)
    return AuditEntry(
        id=entry.id.removeprefix(AUDIT_PREFIX),
        at=entry.at,
        action=entry.action,
        user=name_of(entry.origin.user),
        user_id=entry.origin.user,
        host=entry.origin.hostname,
        node=entry.origin.node,
        subject=f"{name_of(token.user)} on {token.hostname}" if token else name_of(entry.subject),
        subject_id=entry.subject,
        team=entry.team,
    )
