"""A team's settings. They are kept with its history, so they reach every node that holds it."""

import re

from rollbook.auth.directory import Directory
from rollbook.auth.errors import Invalid, NotFound
from rollbook.auth.gate import Caller, is_node_admin, node_access, require_team_admin
from rollbook.auth.registry import Registry
from rollbook.service.record.views import TeamChange, TeamInfo, TeamInfoList
from rollbook.service.store.stores import Stores

MAX_SUGGESTED = 100
MAX_RETENTION_DAYS = 36_500

# The host is spelt out, so that no team can suggest every project.
_SUGGESTION = re.compile(r"[a-z0-9][a-z0-9.-]{0,200}/[\w.~*/+-]{1,200}")


class Teams:
    def __init__(self, stores: Stores, directory: Directory, registry: Registry) -> None:
        self._stores = stores
        self._directory = directory
        self._registry = registry

    async def of(self, caller: Caller) -> TeamInfoList:
        return TeamInfoList(teams=[await self.get(caller, team) for team in caller.roles])

    async def get(self, caller: Caller, team: str) -> TeamInfo:
        """For its members with any scope, since a host that only records needs it too."""
        team = self._known(caller, team)
        book = self._stores.team(node_access(team)).book
        await book.refresh(max_age=0)
        return TeamInfo(
            id=team,
            role=caller.roles.get(team),
            visibility=book.visibility,
            suggested=book.suggested,
            retention_days=book.retention_days,
            figures_by_person=book.figures_by_person,
        )

    async def change(self, caller: Caller, team: str, change: TeamChange) -> TeamInfo:
        require_team_admin(caller, team=team)
        old = await self.get(caller, team)
        days = old.retention_days if change.retention_days is None else change.retention_days or None
        if days and not 0 < days <= MAX_RETENTION_DAYS:
            raise Invalid(f"Retention is 1 to {MAX_RETENTION_DAYS:,} days, or 0 to keep everything.")
        by_person = change.figures_by_person
        await self._stores.team(node_access(old.id)).book.change_settings(
            caller.origin,
            visibility=change.visibility or old.visibility,
            suggested=old.suggested if change.suggested is None else _checked(change.suggested),
            retention_days=days,
            figures_by_person=old.figures_by_person if by_person is None else by_person,
        )
        new = await self.get(caller, old.id)
        for name in TeamChange.__struct_fields__:
            if (value := getattr(new, name)) != getattr(old, name):
                subject = " ".join(value) if name == "suggested" else value
                subject = ("off", "on")[value] if isinstance(value, bool) else subject
                await self._registry.note(caller.origin, f"team.{name}", str(subject or "none"), new.id)
        return new

    def _known(self, caller: Caller, team: str) -> str:
        team = team.strip().lower()
        if team not in caller.roles and not (is_node_admin(caller) and self._directory.team(team)):
            raise NotFound(f"You are in no such team. Your teams: {', '.join(caller.roles) or 'none'}.")
        return team


def _checked(patterns: list[str]) -> list[str]:
    tidy = [pattern.strip().lower().rpartition("://")[2].rstrip("/") for pattern in patterns]
    tidy = sorted({pattern.removesuffix(".git") for pattern in tidy if pattern})
    if len(tidy) > MAX_SUGGESTED or not all(map(_SUGGESTION.fullmatch, tidy)):
        raise Invalid(
            f"A team suggests up to {MAX_SUGGESTED} rules, each a git host and a path: github.com/acme/*"
        )
    return tidy
