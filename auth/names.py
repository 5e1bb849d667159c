"""What a team, a user or a host may be called, and the ids that follow from a name."""

import hashlib
import re

from rollbook.auth.documents import (
    TEAM_ID,
)
from rollbook.auth.errors import Invalid

MAX_NAME_LENGTH = 128


def team_id(name: str) -> str:
    id = name.strip().lower()
    if not re.fullmatch(TEAM_ID, id):
        raise Invalid("A team's name has 1 to 40 letters, digits and dashes, and does not start with a dash.")
    return id


def host_id(user: str, hostname: str) -> str:
    """The same for each of a machine's tokens, so its streams carry on after a new login."""
    return hashlib.sha256(f"{user}\n{hostname.casefold()}".encode()).hexdigest()[:16]


def is_valid_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()


def checked_name(name: str, what: str) -> str:
    name = name.strip()
    if not is_valid_name(name):
        raise Invalid(f"The name of a {what} has 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


def service_name(name: str, team: str) -> str:
    """So each team can have its own `ci`, and none can take a person's name or learn another team's."""
    return f"{checked_name(name.strip().removesuffix(f'@{team}'), 'service account')}@{team}"
