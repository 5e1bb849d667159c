"""Who a provider's people are here: whether they are let in, their teams, and the end of both."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import timedelta

import msgspec

from rollbook.auth.callers import disabled
from rollbook.auth.directory import Directory
from rollbook.auth.documents import Confirmation, Membership, Removal, Role, User
from rollbook.auth.errors import Conflict, Rejected
from rollbook.auth.invitations import Invitation, Invitations
from rollbook.auth.names import is_valid_name
from rollbook.auth.origin import Document, Origin, new_id, now, random_hex
from rollbook.auth.people import Person
from rollbook.auth.policy import Policy, Rule
from rollbook.auth.registry import Registry, audit, revocation

# Confirmations are replicated and kept, so rechecks write only this many in each lapse time.
_CONFIRMATIONS_PER_LAPSE = 7
_ROLES = list(Role)


class Admission:
    def __init__(
        self,
        directory: Directory,
        registry: Registry,
        invitations: Invitations,
        policy: Policy,
        origin: Origin,
        create_team: Callable[[Origin, str], Awaitable[str]],
    ) -> None:
        self._directory = directory
        self._registry = registry
        self._invitations = invitations
        self._policy = policy
        self._origin = origin
        self._create_team = create_team

    async def sign_in(self, person: Person, rules: Sequence[Rule]) -> None:
        """Returns only if the person is let in."""
        invited = await self._invitations.pending_for(person.email) if person.email else []
        if not await self._settle(person, rules, invited, reconfirm_after=timedelta(0)):
            who = f" as {person.email}" if person.email else ", but with no verified e-mail address"
            message = f"Your provider knows you{who}, and this server has no place for you. Ask an admin."
            raise Rejected(message, "stranger", subject=person.email or person.user)

    async def recheck(self, person: Person, rules: Sequence[Rule]) -> None:
        with suppress(Rejected):
            await self._settle(person, rules, [], self._policy.lapse / _CONFIRMATIONS_PER_LAPSE)

    async def remove(self, user: str) -> None:
        async with self._registry.change() as documents:
            documents += self._removal(user)

    async def _settle(
        self, person: Person, rules: Sequence[Rule], invited: list[Invitation], reconfirm_after: timedelta
    ) -> bool:
        if not person.has_required_claims:
            if self._directory.user(person.user):
                await self.remove(person.user)
            return False
        met = [rule for rule in rules if person.has(rule.reason)]
        for team in {rule.team for rule in met if rule.team and not self._directory.team(rule.team)}:
            with suppress(Conflict):
                await self._create_team(self._origin, team)
        async with self._registry.change() as documents:
            if (user := self._directory.user(person.user)) and user.disabled:
                raise disabled(user)
            origin = msgspec.structs.replace(self._origin, user=person.user)
            accepted = [each for each in invited if await self._invitations.accept(origin, each)]
            held = self._directory.memberships(person.user)
            ruled = [each for each in held if each.issuer and not self._is_another_nodes(each, person, rules)]
            is_admin = self._directory.admin_grants(person.user)
            admitted = bool(met or accepted or is_admin or len(held) > len(ruled))
            if admitted:
                documents += self._account(person, user)
                documents += self._follow_rules(person, met, ruled)
                documents += self._follow_invitations(person, accepted, held)
                documents += self._confirmation(person.user, reconfirm_after)
            elif ruled:
                documents += self._removal(person.user)
        return admitted

    def _is_another_nodes(self, held: Membership, person: Person, rules: Sequence[Rule]) -> bool:
        """A linked node may have rules that this one lacks. What they gave stays while its reason does."""
        ours = held.origin.node == self._origin.node or any(rule.team == held.team for rule in rules)
        return not ours and person.has(held.reason or "")

    def _account(self, person: Person, user: User | None) -> list[Document]:
        id = new_id(f"user:{person.user}", self._origin)
        if user is None:
            user = User(
                id=id,
                origin=self._origin,
                user=person.user,
                name=self._free_name(person),
                email=person.email,
                issuer=person.issuer,
            )
            return [user, audit(self._origin, "user.create", person.user)]
        if person.email in (None, user.email):
            return []
        replaces = tuple(old.id for old in self._directory.user_versions(person.user))
        changes = {"id": id, "origin": self._origin, "at": now(), "replaces": replaces, "email": person.email}
        return [msgspec.structs.replace(user, **changes), audit(self._origin, "user.email", person.user)]

    def _free_name(self, person: Person) -> str:
        """People can often choose their name at the provider, and must not pass for someone else."""
        fit = filter(is_valid_name, person.names)
        free = (name for name in fit if not (self._directory.users_named(name) or self._directory.user(name)))
        return next(free, f"user-{person.user[:12]}")

    def _follow_rules(self, person: Person, met: list[Rule], ruled: list[Membership]) -> list[Document]:
        wanted = {rule.team: rule for rule in sorted(met, key=lambda rule: _ROLES.index(rule.role))}
        documents: list[Document] = []
        for team in dict.fromkeys(rule.team for rule in met if rule.team):
            rule, held = wanted[team], [each for each in ruled if each.team == team]
            if {(each.role, each.reason) for each in held} != {(rule.role, rule.reason)}:
                documents += self._membership(person.user, team, rule.role, held, person.issuer, rule.reason)
        if lost := [each for each in ruled if each.team not in wanted]:
            documents.append(revocation(self._origin, {each.grant for each in lost}))
            for team in {each.team for each in lost}:
                documents.append(audit(self._origin, "membership.end", person.user, team))
        return documents

    def _follow_invitations(
        self, person: Person, accepted: list[Invitation], held: list[Membership]
    ) -> list[Document]:
        documents: list[Document] = []
        for invitation in accepted:
            given = [each for each in held if each.team == invitation.team and not each.issuer]
            lowers = any(_ROLES.index(each.role) > _ROLES.index(invitation.role) for each in given)
            # By one of their own, an admin could take the expiry off their membership.
            if not (lowers or (given and invitation.origin.user == person.user)):
                documents += self._membership(person.user, invitation.team or "", invitation.role, given)
        return documents

    def _membership(
        self,
        user: str,
        team: str,
        role: Role,
        replaced: list[Membership],
        issuer: str | None = None,
        reason: str | None = None,
    ) -> list[Document]:
        membership = Membership(
            id=new_id(f"membership:{user}", self._origin),
            origin=self._origin,
            grant=min((old.grant for old in replaced), default=random_hex(8)),
            replaces=tuple(old.id for old in replaced),
            user=user,
            team=team,
            role=role,
            issuer=issuer,
            reason=reason,
        )
        return [membership, audit(self._origin, f"membership.{role}", user, team)]

    def _confirmation(self, user: str, reconfirm_after: timedelta) -> list[Document]:
        removals = tuple(removal.id for removal in self._directory.removals(user))
        latest = self._directory.confirmed_at(user)
        if latest and not removals and now() - latest < reconfirm_after:
            return []
        id = new_id(f"confirmation:{user}", self._origin)
        return [Confirmation(id=id, origin=self._origin, user=user, replaces=removals)]

    def _removal(self, user: str) -> list[Document]:
        directory = self._directory
        grants = {held.grant for held in directory.memberships(user) if held.issuer}
        grants |= {t.grant for t in directory.tokens() if t.user == user and not directory.is_revoked(t)}
        documents: list[Document] = [revocation(self._origin, grants)] if grants else []
        if not directory.removals(user):
            documents.append(
                Removal(id=new_id(f"removal:{user}", self._origin), origin=self._origin, user=user)
            )
            documents.append(audit(self._origin, "user.removed", user))
        return documents
