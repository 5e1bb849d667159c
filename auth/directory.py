"""Who exists and what they hold, folded from the identity documents in any order of arrival."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

import msgspec

from rollbook.auth.documents import (
    Change,
    Confirmation,
    Grant,
    Identity,
    Membership,
    NodeAdmin,
    Removal,
    Revocation,
    Role,
    Team,
    Token,
    User,
)
from rollbook.auth.errors import Conflict, NotFound
from rollbook.auth.origin import SCHEMA_VERSION, now
from rollbook.auth.seals import Seal

logger = logging.getLogger(__name__)

AnyChange = TypeVar("AnyChange", bound=Change)
AnyGrant = TypeVar("AnyGrant", bound=Grant)

_decoder: msgspec.json.Decoder[Identity] = msgspec.json.Decoder(Identity)
_ROLE_ORDER = list(Role)


class Directory:
    def __init__(self, seal: Seal) -> None:
        self.seal = seal
        self._users: dict[str, dict[str, User]] = defaultdict(dict)
        self._teams: dict[str, dict[str, Team]] = defaultdict(dict)
        self._grants_of_user: dict[str, dict[str, Membership | NodeAdmin]] = defaultdict(dict)
        self._tokens: dict[str, Token] = {}
        self._tokens_by_digest: dict[str, Token] = {}
        self._confirmed: dict[str, datetime] = {}
        self._removals: dict[str, dict[str, Removal]] = defaultdict(dict)
        self._replaced: set[str] = set()
        self._revoked: set[str] = set()

    def take(self, id: str, body: msgspec.Raw | None) -> None:
        if body is None:
            return
        try:
            document = _decoder.decode(body)
        except msgspec.ValidationError:
            logger.warning("Identity document %r is not readable by this version.", id)
            return
        if isinstance(document, Revocation):
            self._revoked.update(document.grants)
            return
        self._replaced.update(document.replaces)
        if document.v > SCHEMA_VERSION and isinstance(document, Grant):
            # It may carry limits that this version cannot see.
            return
        match document:
            case User():
                self._users[document.user][id] = document
            case Team():
                self._teams[document.team][id] = document
            case Token():
                # A token is never replaced, so a second with its id or secret would be an impostor.
                is_new = document.grant not in self._tokens and document.digest not in self._tokens_by_digest
                if is_new or self._is_resealed(document):
                    self._tokens[document.grant] = self._tokens_by_digest[document.digest] = document
            case NodeAdmin() if not self.seal.is_on(document):
                pass  # Another node's, or a forgery.
            case Confirmation():
                self._confirmed[document.user] = max(
                    document.at, self._confirmed.get(document.user, document.at)
                )
            case Removal():
                self._removals[document.user][id] = document
            case _:
                self._grants_of_user[document.user][id] = document

    def user(self, id: str) -> User | None:
        """Of concurrent changes, one that disables wins."""
        return min(self.user_versions(id), key=lambda user: (not user.disabled, user.id), default=None)

    def user_versions(self, id: str) -> list[User]:
        return self._current(self._users.get(id, {}).values())

    def was_made_on(self, user: str, node: str) -> bool:
        """An admin whom a restore brought counts too: their rights keep the origin that they had."""
        return any(
            not first.replaces and first.origin.node == node for first in self._users[user].values()
        ) or any(grant.origin.node != node for grant in self._held(user, NodeAdmin))

    def confirmed_at(self, user: str) -> datetime | None:
        return self._confirmed.get(user)

    def removals(self, user: str) -> list[Removal]:
        """Those that no confirmation has undone."""
        return self._current(self._removals.get(user, {}).values())

    def times_removed(self, user: str) -> int:
        return len(self._removals.get(user, ()))

    def users(self) -> list[User]:
        return sorted(filter(None, map(self.user, self._users)), key=lambda user: (user.name, user.user))

    def users_named(self, name: str) -> list[User]:
        return [user for user in self.users() if user.name.casefold() == name.casefold()]

    def find_user(self, name_or_id: str) -> User:
        found = [user] if (user := self.user(name_or_id)) else self.users_named(name_or_id)
        if not found:
            raise NotFound("There is no such user. To see who exists, run: rollbook admin user list")
        if len(found) > 1:
            listed = "".join(f"\n  {u.user}  made on node {u.origin.node}, {u.at:%Y-%m-%d}" for u in found)
            raise Conflict(f"Several users have that name. Give an id:{listed}")
        return found[0]

    def team(self, id: str) -> Team | None:
        return min(self._current(self._teams.get(id, {}).values()), key=lambda team: team.id, default=None)

    def find_team(self, id: str) -> Team:
        if (team := self.team(id)) is None:
            raise NotFound("There is no such team. To see which exist, run: rollbook admin team list")
        return team

    def teams(self) -> list[Team]:
        return list(filter(None, map(self.team, sorted(self._teams))))

    def memberships(self, user: str) -> list[Membership]:
        return self._in_force(self._held(user, Membership))

    def roles(self, user: str) -> dict[str, Role]:
        """In order of joining. A grant's concurrent versions give the lower role; two grants, the higher."""
        versions: dict[tuple[str, str], list[Role]] = defaultdict(list)
        for membership in self.memberships(user):
            versions[membership.team, membership.grant].append(membership.role)
        roles: dict[str, Role] = {}
        for (team, _), concurrent in sorted(versions.items()):
            role = min(concurrent, key=_ROLE_ORDER.index)
            roles[team] = max(role, roles.get(team, role), key=_ROLE_ORDER.index)
        history = sorted(self._held(user, Membership), key=lambda held: (held.at, held.id))
        return {held.team: roles[held.team] for held in history if (held.team, held.grant) in versions}

    def teams_ever(self, user: str) -> frozenset[str]:
        return frozenset(membership.team for membership in self._held(user, Membership))

    def admin_grants(self, user: str) -> list[NodeAdmin]:
        """On this node."""
        return self._in_force(self._held(user, NodeAdmin))

    def token(self, id: str) -> Token | None:
        return self._tokens.get(id)

    def token_with_digest(self, digest: str) -> Token | None:
        return self._tokens_by_digest.get(digest)

    def tokens(self) -> list[Token]:
        return sorted(self._tokens.values(), key=lambda token: (token.at, token.id))

    def is_revoked(self, grant: Grant) -> bool:
        return grant.grant in self._revoked

    def _is_resealed(self, token: Token) -> bool:
        """Whether it is this node's own copy of a token that a restore brought."""
        held = self._tokens.get(token.grant)
        if held is None or held.digest != token.digest:
            return False
        return self.seal.is_on(token) and not self.seal.is_on(held)

    def _held(self, user: str, kind: type[AnyGrant]) -> list[AnyGrant]:
        return [grant for grant in self._grants_of_user.get(user, {}).values() if isinstance(grant, kind)]

    def _current(self, changes: Iterable[AnyChange]) -> list[AnyChange]:
        return [change for change in changes if change.id not in self._replaced]

    def _in_force(self, grants: Iterable[AnyGrant]) -> list[AnyGrant]:
        current = self._current(grants)
        expired = {grant.grant for grant in current if has_expired(grant)}
        return [grant for grant in current if grant.grant not in expired and not self.is_revoked(grant)]


def has_expired(grant: Grant) -> bool:
    return grant.expires_at is not None and grant.expires_at <= now()
