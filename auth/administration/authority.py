"""What a caller may manage: everything as a node admin, else the teams that they are an admin of."""

from typing import Protocol

from rollbook.auth.directory import Directory
from rollbook.auth.documents import User
from rollbook.auth.errors import Conflict, NotAllowed, NotFound
from rollbook.auth.gate import Caller, is_node_admin, manages, require_team_admin
from rollbook.auth.lastuse import LastUse
from rollbook.auth.origin import Origin
from rollbook.auth.registry import Registry, home_team
from rollbook.auth.storage import Mirror


class Identity(Protocol):
    @property
    def directory(self) -> Directory: ...
    @property
    def mirror(self) -> Mirror: ...
    @property
    def registry(self) -> Registry: ...
    @property
    def last_use(self) -> LastUse: ...

    async def create_team(self, origin: Origin, name: str) -> str: ...


async def current(identity: Identity) -> Directory:
    await identity.mirror.refresh()
    return identity.directory


def is_any_admin(caller: Caller) -> bool:
    return is_node_admin(caller) or any(manages(caller, team) for team in caller.roles)


def require_any_admin(caller: Caller) -> None:
    if not is_any_admin(caller):
        raise NotAllowed("Only an admin of a team or of this node may do that. Log in with an admin's token.")


def managed_team(directory: Directory, caller: Caller, name: str) -> str:
    require_team_admin(caller, team=name)
    return directory.find_team(name.strip().lower()).team


def managed_user(directory: Directory, caller: Caller, name_or_id: str) -> User:
    """A team's admins manage its service accounts, and no person's account."""
    require_any_admin(caller)
    within_reach = [user for user in directory.users() if manages(caller, home_team(directory, user))]
    if found := pick(directory, within_reach, name_or_id):
        return found
    if is_node_admin(caller):
        raise NotFound("There is no such user. To see who exists, run: rollbook admin user list")
    raise NotAllowed(
        "Your teams have no such service account. Only an admin of this node manages a person's account."
    )


def pick(directory: Directory, users: list[User], name_or_id: str) -> User | None:
    """By id, else by name, else by a service account's name without its team."""
    typed = name_or_id.strip().casefold()
    found = (
        [user for user in users if user.user == typed]
        or [user for user in users if user.name.casefold() == typed]
        or [user for user in users if user.name.casefold() == f"{typed}@{home_team(directory, user)}"]
    )
    if len(found) > 1:
        listed = "".join(f"\n  {u.user}  {u.name}, from node {u.origin.node}, {u.at:%Y-%m-%d}" for u in found)
        raise Conflict(f"Several users have that name. Give an id:{listed}")
    return found[0] if found else None
