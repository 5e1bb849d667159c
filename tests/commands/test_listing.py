"""`sessions`, `stats` and `search`."""

from unittest.mock import Mock

import msgspec
import pytest
from click.testing import CliRunner

from rollbook.service.cli import main
from rollbook.service.client.http import Api
from rollbook.service.record.views import SearchResult
from support.archive import LONG_PROMPTS


def rows(text):
    heading, *lines = (line.split("\t") for line in text.splitlines())
    return [dict(zip(heading, line, strict=True)) for line in lines]


def test_a_pipe_gets_one_whole_row_for_each_session_newest_first(archive):
    listed = rows(archive.host.text("sessions"))
    assert len(listed) == 5
    assert listed[-1]["ID"] == archive.long.session_id
    assert (
        listed[0].items()
        >= {
            "ID": archive.checkout.session_id,
            "TITLE": "Fix rounding at checkout",
            "USER": archive.member.name,
            "HOST": "laptop",
            "PROJECT": "shop",
            "CHANNEL": "fix-rounding",
        }.items()
    )


@pytest.mark.parametrize(
    ("command", "route"),
    [(["sessions", "-n", "0"], "sessions"), (["stats", "--by", "model"], "stats?by=model")],
)
def test_json_is_the_answer_of_the_api(archive, node, command, route):
    assert archive.host.json(*command) == node.client(archive.member.token).get(f"/api/v1/{route}").json()


def test_a_cut_list_says_so_on_stderr(archive):
    done = archive.host.run("sessions", "-n", "2")
    assert len(rows(done.stdout.decode())) == 2
    assert b"-n 0" in done.stderr


def test_a_day_is_a_whole_day_in_the_local_zone(archive):
    def ids(zone):
        found = archive.host.json(
            "sessions", "--since", "1 Apr 2025", "--until", "2025-04-01", env={"TZ": zone}
        )
        return [session["id"] for session in found["sessions"]]

    assert ids("Asia/Tokyo") == [archive.long.session_id]
    assert ids("America/Chicago") == []


def test_an_ambiguous_date_is_bad_usage(archive):
    done = archive.host.run("sessions", "--since", "03/04/2026", check=False)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"2026-03-04 or 2026-04-03" in done.stderr


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        (["sessions"], b"rollbook backfill"),
        (["stats", "--status", "LIVE"], b"filters"),
        (["search", "x"], b"fewer"),
    ],
)
def test_an_empty_result_succeeds_with_advice(host, command, advice):
    done = host.run(*command)
    assert done.stdout == b""
    assert advice in done.stderr


def test_another_team_is_a_failure_without_a_traceback(archive, host):
    done = host.run("sessions", "--team", archive.member.team, check=False)
    assert (done.returncode, done.stdout) == (1, b"")
    assert done.stderr.startswith(b"Error: You are in no such team")


def test_stats_in_a_pipe_are_exact_and_their_groups_add_up(archive):
    totals = {
        row["MEASURE"]: float(row["VALUE"]) for row in rows(archive.host.text("stats", "--agent", "claude"))
    }
    days = rows(archive.host.text("stats", "--by", "day", env={"TZ": "Asia/Tokyo"}))
    assert totals["sessions"] == 5
    assert totals["prompts"] > LONG_PROMPTS
    assert sum(int(day["TOTAL"]) for day in days) == totals["total tokens"] > 0
    assert "2025-04-01" in [day["DAY"] for day in days]
    assert sum(float(day["COST"]) for day in days) == pytest.approx(totals["estimated cost"], abs=1e-3)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "<+02>-2"])
def test_hours_are_local_as_the_clocks_stood_then(archive, zone):
    hours = rows(archive.host.text("stats", "--by", "hour", "--day", "1 April 2025", env={"TZ": zone}))
    assert [hour["HOUR"] for hour in hours] == ["01"]


def test_turns_and_tools_are_listed(archive):
    assert "\n    Totals are off by a penny." in archive.host.text("turns", "--branch", "fix-rounding")
    tools = rows(archive.host.text("stats", "--by", "tool", "--failed-tool", "read"))
    assert [(tool["TOOL"], tool["FAILURE RATE"]) for tool in tools] == [
        ("Bash", "0.0000"),
        ("Agent", "0.0000"),
        ("Read", "1.0000"),
    ]


def test_a_hit_leads_to_its_place_in_the_session(archive):
    [hit] = rows(archive.host.text("search", "the", "zeppelin", "--project", "倉庫", "-n", "1"))
    shown = archive.host.text("show", hit["ID"], "--from", hit["FROM"])
    assert "Where is the zeppelin?" in hit["MATCH"]
    assert "Where is the zeppelin?" in shown
    assert "shelf 899." not in shown


def test_search_gathers_several_pages(archive):
    hits = archive.host.json("search", "shelf", "-n", "130")["hits"]
    assert len({hit["cursor"] for hit in hits}) == 130


def test_search_that_is_down_is_a_failure_and_not_an_empty_result(archive, stores):
    stores.meilisearch.kill()
    try:
        done = archive.host.run("search", "penny", check=False)
    finally:
        stores.meilisearch.start()
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"not available" in done.stderr


def test_search_that_is_behind_says_so_instead_of_finding_nothing(monkeypatch):
    # A real index catches up too soon for a test to count on catching it.
    answer = msgspec.to_builtins(SearchResult(hits=[], behind=True))
    monkeypatch.setattr(Api, "signed_in", lambda: Mock(get=Mock(return_value=answer)))
    done = CliRunner().invoke(main, ["search", "penny"])
    assert done.exit_code == 0
    assert "still catching up" in done.stderr
    assert "Nothing matches" not in done.stderr
