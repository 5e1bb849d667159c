"""Where the web UI shows a session or an entry, for those who cite it."""

import re
from urllib.parse import unquote, urlencode

from rollbook.service.record.files import MAIN

_LINK = re.compile(r"https?://\S+?/sessions/([\w-]+)(?:\S*?[?&]at=([^&#\s]+))?")


def anchor_of(cursor: str) -> str:
    return "line-" + cursor.replace(":", "-")


def session_url(base_url: str, key: str, file: str = MAIN, cursor: str | None = None) -> str:
    page = f"{base_url}/sessions/{key}"
    if not cursor:
        return page
    query = ({} if file == MAIN else {"file": file}) | {"at": cursor}
    return f"{page}?{urlencode(query, safe=':')}#{anchor_of(cursor)}"


def cited_by(reference: str) -> tuple[str, str]:
    """The session and the entry, if any, of such a link. What is no link names a session as it is."""
    link = _LINK.match(reference.strip())
    return (link[1], unquote(link[2] or "")) if link else (reference, "")
