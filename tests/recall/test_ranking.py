import pytest

from support.recalling import QUESTION, flaky_fix
from support.transcripts import Transcript
from support.uploads import read, record, settle


def found(client, question, **query):
    return [each["session"]["id"] for each in read(client, "recall", q=question, **query)["sessions"]]


def test_a_sentence_finds_the_session_that_plain_search_misses(client):
    fix, long = flaky_fix(), Transcript()
    for number in range(60):
        long.prompt(f"How did we fix the upload of invoice {number}?").reply("We did fix the test.")
    record(client, fix, long, Transcript().prompt("Rename the cart.").reply("Done."))

    assert read(client, "search", q=QUESTION)["hits"] == []
    assert found(client, QUESTION) == [fix.session_id, long.session_id]


def test_words_match_in_their_other_forms_and_across_entries(client):
    session = Transcript().prompt("Migrating the invoices fails.").reply("The index was dropped too early.")
    record(client, session, Transcript().prompt("Print the invoices.").reply("Printed."))

    assert found(client, "why did the invoice migration drop indexes?")[0] == session.session_id


def test_a_quoted_phrase_must_occur_and_unknown_words_are_named(client):
    exact, loose = (
        Transcript().prompt("Connection reset by peer"),
        Transcript().prompt("Reset the connection"),
    )
    record(client, exact, loose)

    assert found(client, '"connection reset" error') == [exact.session_id]
    assert read(client, "recall", q="connection zeppelin")["missing_words"] == ["zeppelin"]


@pytest.mark.parametrize(
    "question", ['"', "???", "the", "a) OR (b", "-upload", "数据库", "x" * 1000, "\\ [ *"]
)
def test_any_text_is_a_question(client, question):
    record(client, flaky_fix(), Transcript().prompt("修复数据库连接"))

    assert len(found(client, question)) == (question in ("the", "-upload", "数据库"))


def test_pages_give_every_session_once(client):
    sessions = [Transcript().prompt("Tune the cache. " * (1 + number % 4)) for number in range(23)]
    record(client, *sessions)
    seen, cursor = [], {}

    while cursor is not None:
        page = read(client, "recall", q="cache tuning", limit=7, **cursor)
        seen += [each["session"]["id"] for each in page["sessions"]]
        cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}

    assert sorted(seen) == sorted(session.session_id for session in sessions)


@pytest.mark.parametrize(
    "named",
    ["4f2a9c1", "4F2A9C1" + "0d" * 16 + "e", "#212", "PR 212", "https://git.example/acme/shop/pull/212"],
)
def test_a_commit_or_a_pull_request_finds_the_session_that_made_it(client, named):
    fix, reader = flaky_fix(), Transcript().prompt("What is new?")
    reader.tool("Bash", {"command": "cat notes"}, "[main 4f2a9c1] x\nhttps://git.example/acme/shop/pull/212")
    record(client, fix, reader, fix.fork().prompt("Go on.").reply("Gone."))

    assert found(client, named)[0] == fix.session_id
    assert read(client, "search", q=named)["hits"][0]["session"] == fix.session_id


def test_a_forks_copy_of_its_parent_is_not_a_second_result(client):
    fix = flaky_fix()
    fork = fix.fork().prompt("Now the download.").reply("Done.")
    record(client, fix, fork)

    assert found(client, "flaky") == [fix.session_id]
    assert found(client, "download") == [fork.session_id]


def test_it_spans_the_readers_teams_unless_one_is_named(node, member, client):
    other = node.new_member()
    theirs, ours = flaky_fix(), flaky_fix()
    record(node.client(other.token), theirs)
    record(client, ours)
    assert found(client, QUESTION) == [ours.session_id]

    joining = f"/api/v1/admin/teams/{other.team}/members/{member.name}"
    node.client(node.admin_token).put(joining, json={"role": "viewer"}).raise_for_status()
    settle(client)

    assert set(found(client, QUESTION)) == {ours.session_id, theirs.session_id}
    assert found(client, QUESTION, team=other.team) == [theirs.session_id]
    assert len(read(client, "blame", path="src/upload.py")["sessions"]) == 2
    assert len(read(client, "blame", path="src/upload.py", team=member.team)["sessions"]) == 1


def test_the_command_prints_each_session_once(node, host):
    fix = flaky_fix()
    record(node.client(host.member.token), fix)

    assert host.text("recall", *QUESTION.split()).count(fix.session_id) == 1
    assert "goes by words" in host.run("recall", "zeppelin").stderr.decode()
