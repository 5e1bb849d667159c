"""The requests that readers make, drawn at random from what the node holds."""

import random
import re
from datetime import UTC, datetime, timedelta

from support.uploads import read

_ZONES = ("Europe/Berlin", "America/New_York")


def queries_of(sessions, count=200):
    """One to three words in a row from a title, however common they are."""
    dice = random.Random(1)
    titles = [found for session in sessions if (found := re.findall(r"[a-z]{3,}", session["title"].lower()))]
    starts = ((title, dice.randrange(len(title))) for title in dice.choices(titles, k=count))
    return [" ".join(title[start : start + dice.randint(1, 3)]) for title, start in starts]


class Pages:
    """Each method gives a path and its query."""

    def __init__(self, client):
        self._dice = random.Random(2)
        self._sessions, cursor = [], {}
        while cursor is not None:
            page = read(client, "sessions", limit=1000, **cursor)
            self._sessions += page["sessions"]
            cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
        self._in_channels = [session for session in self._sessions if session["channel"]]
        self._queries = queries_of(self._sessions)

    def list(self):
        return "/api/v1/sessions", self._filters()

    def list_page(self):
        return "/sessions", self._filters()

    def session_page(self):
        return f"/sessions/{self._session()['key']}", {}

    def channel_tail(self):
        session = self._dice.choice(self._in_channels)
        return "/api/v1/chat", {"project": session["project"], "channel": session["channel"]}

    def search(self):
        narrowed = self._dice.choice([{}, {}, {"project": self._session()["project"]}])
        return "/api/v1/search", {"q": self._dice.choice(self._queries), **narrowed}

    def analytics(self):
        since = datetime.now(UTC) - timedelta(days=self._dice.randint(365, 372))
        return "/analytics", {"since": since.date().isoformat(), "zone": self._dice.choice(_ZONES)}

    def _session(self):
        return self._dice.choice(self._sessions)

    def _filters(self):
        """Up to three, each from another session. Few or no sessions match most such lists."""
        chosen = {}
        for _ in range(self._dice.randint(0, 3)):
            session = self._session()
            offered = {
                "project": session["project"],
                "branch": session["branch"],
                "user": session["user"],
                "host": session["origin"]["hostname"],
                "model": next(iter(session["models"]), "none"),
                "status": self._dice.choice(["live", "ended", "abandoned"]),
                "since": session["started_at"],
                "until": session["started_at"],
                "day": session["started_at"][:10],
                "title": self._dice.choice(self._queries),
                "words": self._dice.choice(self._queries),
                "failed_tool": next(iter(session["tools"]), "none"),
                "min_tokens": sum(session["usage"].values()),
                "max_minutes": session["active_seconds"] // 60,
            }
            name = self._dice.choice(list(offered))
            chosen[name] = offered[name]
        return chosen
