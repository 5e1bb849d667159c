"""A private session changes nothing that a teammate can ask for, and a metrics-only one only the totals."""

from typing import get_args

import pytest

from rollbook.service.record.views import Grouping
from support.cast import MARKS, SAID
from support.uploads import read

TEAMMATES = ("viewer", "contributor", "member", "team admin")


def lists(cast, caller):
    client = cast.clients[caller]
    return [
        *(read(client, "sessions", limit=limit) for limit in (1, 50)),
        *(read(client, "search", q=words, facets=True) for words in (SAID, *MARKS.values())),
        *(
            read(client, "stats", **{facet: mark})
            for facet in ("project", "channel", "branch", "title", "words", "tool")
            for mark in (MARKS["metrics"], MARKS["private"])
        ),
        read(client, "grep", pattern=SAID),
        read(client, "turns"),
        client.get("/api/v1/changes?seconds=0&since=2020-01-01T00:00:00Z").text,
        read(client, "secrets"),
        client.post("/api/v1/secrets/find", json={"secret": cast.secret}).json(),
        *(client.get(path).text.partition("<main")[2] for path in ("/", f"/search?q={SAID}", "/account")),
    ]


def totals(cast, caller):
    client = cast.clients[caller]
    return [read(client, "machines"), *(read(client, "stats", by=by) for by in get_args(Grouping))]


@pytest.mark.parametrize(("visibility", "counted"), [("private", False), ("metrics", True)])
def test_what_a_withheld_session_changes(cast, visibility, counted):
    before = {caller: (lists(cast, caller), totals(cast, caller)) for caller in TEAMMATES}

    session = cast.session(visibility)

    for caller in TEAMMATES:
        after = totals(cast, caller)
        assert lists(cast, caller) == before[caller][0], caller
        assert (after != before[caller][1]) == (counted and caller != "contributor"), caller
        assert not any(told in repr(after) for told in (MARKS[visibility], session["id"], session["key"]))
