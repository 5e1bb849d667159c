"""Where the web UI shows a session or an entry, for those who cite it."""

from urllib.parse import urlencode

from rollbook.service.record.files import MAIN


def anchor_of(cursor: str) -> str:
    return "line-" + cursor.replace(":", "-")


def session_url(base_url: str, key: str, file: str = MAIN, cursor: str | None = None) -> str:
    page = f"{base_url}/sessions/{key}"
    if not cursor:
        return page
    query = ({} if file == MAIN else {"file": file}) | {"at": cursor}
    return f"{page}?{urlencode(query, safe=':')}#{anchor_of(cursor)}"
