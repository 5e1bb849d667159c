from datetime import UTC, datetime

import pytest
from genai_prices.data_snapshot import get_snapshot

from rollbook.service.history.prices import Prices
from rollbook.service.history.summary import CONTEXT_BANDS, Spend
from rollbook.service.record.entries import Usage
from rollbook.service.record.rates import Rates
from support.showcase import showcase_on
from support.transcripts import Transcript
from support.uploads import body, post, read, record

MILLION = 10**6
SONNET = "claude-sonnet-4-5-20250929"
WORK = ("usage", "cost", "prompts", "tool_calls", "tool_errors", "active_seconds", "tools")


@pytest.fixture
def showcase(node):
    return showcase_on(node)


def names(client, by, **query):
    return [group["name"] for group in read(client, "stats", by=by, **query)["groups"]]


def test_each_response_is_priced_by_its_caches_lifetime_and_its_contexts_length(client):
    short = {
        "input": 1000,
        "output": 1000,
        "cache_write": 100_000,
        "cache_write_1h": 60_000,
        "cache_read": 90_000,
    }
    session = Transcript().reply("one", short, model=SONNET).reply("two", short, model=SONNET)
    record(client, session.reply("long", {"cache_read": 250_000}, model=SONNET))

    each = 1000 * 3 + 1000 * 15 + 40_000 * 3.75 + 60_000 * 6 + 90_000 * 0.3
    assert read(client, "stats")["cost"]["usd"] == pytest.approx((2 * each + 250_000 * 0.6) / MILLION)


def test_the_bands_are_all_that_the_agents_providers_have():
    providers = [each for each in get_snapshot().providers if each.id in ("anthropic", "openai")]
    prices = [model.get_prices(datetime.now(UTC)) for provider in providers for model in provider.models]
    starts = {tier.start for price in prices for tier in getattr(price.input_mtok, "tiers", ())}
    assert starts and all(any(abs(start - band) <= 1 for band in CONTEXT_BANDS) for start in starts)


@pytest.mark.parametrize(
    ("model", "usd", "unpriced"),
    [
        ("House-Model", 7, MILLION),
        (SONNET, 1 + 15, 0),
        (f"us.anthropic.{SONNET}-v1:0", pytest.approx(18, rel=0.11), 0),
        ("another", 0, 2 * MILLION),
    ],
)
def test_an_operators_price_wins_and_what_has_none_stays_unpriced(model, usd, unpriced):
    prices = Prices({"house-model": Rates(input=7), SONNET: Rates(input=1)})
    priced = prices.of(Spend(1_780_000_000, model, Usage(input=MILLION, output=MILLION), 0))
    assert (priced.usd, priced.unpriced) == (usd, unpriced)


def test_an_unknown_model_is_unpriced_and_never_free(node, showcase):
    client = node.client(showcase.admin.token)
    stats = read(client, "stats", model="house-model")
    assert (stats["cost"], stats["unpriced_models"]) == (
        {"usd": None, "unpriced_tokens": 1130},
        ["house-model"],
    )


@pytest.mark.parametrize("names_parent", [True, False])
def test_a_fork_adds_only_its_own_work(node, client, names_parent):
    parent = Transcript().prompt("Go").tool("Bash", {}, "no", failed=True).wait(30).reply("Done")
    record(client, parent)
    before = read(client, "stats")
    fork = parent.fork(names_parent)
    record(client, fork)
    after = read(client, "stats")
    assert [after[figure] for figure in WORK] == [before[figure] for figure in WORK]

    details = [read(client, f"sessions/{each.session_id}") for each in (parent, fork)]
    credited, other = sorted(details, key=lambda each: each["parent"] is not None)
    assert (other["parent"]["key"], [each["key"] for each in credited["forks"]]) == (
        credited["key"],
        [other["key"]],
    )

    record(client, fork.wait(1000).prompt("More").tool("Read", {}, "text").reply("Done"))
    after = read(client, "stats")
    assert [after[figure] for figure in WORK[2:6]] == [2, 2, 1, before["active_seconds"] + 3]


def test_days_and_hours_follow_the_clocks_of_a_zone(client):
    for month in (1, 7):
        record(
            client, Transcript(start=datetime(2026, month, 1, 22, 30, tzinfo=UTC)).prompt("Late").reply("Yes")
        )

    assert names(client, "day", zone="europe/berlin") == ["2026-01-01", "2026-07-02"]
    assert names(client, "hour", zone="Europe/Berlin") == ["00", "23"]
    assert names(client, "hour", utc_offset=-210) == ["19"]
    assert len(read(client, "sessions", hour=0, zone="Europe/Berlin")["sessions"]) == 1
    assert client.get("/api/v1/stats?zone=../etc/passwd").status_code == 400


def test_a_session_counts_only_in_a_period_in_which_it_did_something(node, showcase):
    client = node.client(showcase.admin.token)
    assert read(client, "stats", since="2026-03-11T12:00:00Z", until="2026-03-11T13:00:00Z")["sessions"] == 0
    for since in ("0001-01-01T00:00Z", "9999-12-31T23:00Z"):
        for zone in ("America/New_York", "Asia/Tokyo"):
            assert client.get("/analytics", params={"since": since, "zone": zone}).is_success


def test_figures_by_person_are_that_persons_alone(node, showcase):
    client, other = node.client(showcase.admin.token), showcase.teammate
    assert names(client, "user") == [showcase.admin.name, "(others)"]
    assert names(client, "host") == ["laptop", "(others)"]
    for query in ({"user": other.name}, {"host": "desktop"}, {"words": "desktop"}):
        stats = read(client, "stats", **query)
        assert (stats["sessions"], stats["own_figures_only"]) == (0, [other.team])
        assert read(node.client(other.token), "stats", **query)["sessions"] == 1


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ({"title": "PENNY totals"}, ["Totals"]),
        ({"words": "desktop notes"}, ["Write"]),
        ({"branch": "fix-rounding", "min_tokens": 2000}, ["Totals"]),
        ({"max_tokens": 1130, "source": "backfill"}, ["Round"]),
        ({"source": "live"}, []),
        ({"min_cost": 0.005}, ["Totals"]),
        ({"max_cost": 0.005, "max_minutes": 1}, ["Write"]),
        ({"min_minutes": 2, "tool": "bash"}, ["Totals"]),
        ({"failed_tool": "Read"}, []),
        ({"model": "house-model", "day": "2026-03-12"}, []),
        ({"day": "2026-03-11"}, ["Round"]),
    ],
)
def test_any_mix_of_filters(node, showcase, query, titles):
    found = read(node.client(showcase.admin.token), "sessions", **query)["sessions"]
    assert [session["title"].split()[0] for session in found] == titles


def test_a_machines_backlog_is_for_its_owner_and_the_teams_admins(node, showcase):
    owner, secret = node.client(showcase.teammate.token), "ghp_" + "Kd7" * 12
    backlog = {"sessions": 3, "bytes": 5_000_000}
    post(owner, body(client=f"9.9 {secret}", backlog=backlog)).raise_for_status()

    def desktop(client):
        return next(each for each in read(client, "machines")["machines"] if each["hostname"] == "desktop")

    admin, viewer = (
        node.client(showcase.admin.token),
        node.client(node.new_member(showcase.admin.team, "viewer").token),
    )
    assert [desktop(client)["backlog"] for client in (owner, admin, viewer)] == [backlog, backlog, None]
    assert desktop(viewer)["client_version"].startswith("9.9 [masked:github-token")
    assert "5 MB in 3 sessions" in admin.get("/team/machines").text
