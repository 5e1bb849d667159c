import pytest

from rollbook.auth.errors import Invalid
from rollbook.service.history.patterns import Pattern
from support.archive import LONG_PROMPTS, archive_on
from support.transcripts import Transcript, encode
from support.uploads import read, record, send, settle

LINE = encode({"isMeta": True, "text": 'first\r\nSay "héllo" in C:\\dir\nlast \ud83d'})


@pytest.fixture
def archive(node):
    return archive_on(node)


def all_pages(client, path, field, **query):
    items, cursor = [], {}
    while True:
        page = read(client, path, **query | cursor)
        items += page[field]
        if not page["next_cursor"]:
            return items, page
        cursor = {"cursor": page["next_cursor"]}


@pytest.mark.parametrize(
    ("typed", "options", "matched"),
    [
        ('"héllo" in C:\\dir', {"literal": True}, '"héllo" in C:\\dir'),
        ("HÉLLO", {"ignore_case": True}, "héllo"),
        ("HÉLLO", {}, None),
        ("^first$", {}, "first"),
        ("first.*Say", {"literal": True}, None),
        ('"isMeta":true', {}, '"isMeta":true'),
    ],
)
def test_a_pattern_meets_text_as_it_reads_and_json_as_it_is_stored(typed, options, matched):
    found = Pattern(typed, **{"literal": False, "ignore_case": False} | options).find(LINE, is_json=True)
    assert (found and found.matched) == matched


def test_a_match_across_two_pieces_is_found_and_a_border_is_no_end_of_line():
    text = b"a" * (2**18 - 3) + b"needle" + b"a" * 2**19
    finds = [
        Pattern(typed, literal=False, ignore_case=False).find(text + b"!", is_json=False)
        for typed in ("needle", "(a+)+$", "^a{9}!")
    ]
    assert [found and found.matched for found in finds] == ["needle", None, None]


@pytest.mark.parametrize("typed", ["", "x" * 1001, r"(a)\1", "(?=a)", r"\pL{1000}"])
def test_a_pattern_that_is_not_linear_or_not_small_is_refused(typed):
    with pytest.raises(Invalid):
        Pattern(typed, literal=False, ignore_case=False)


def test_the_command_scans_output_subagents_side_files_and_bookkeeping_but_no_secret(archive):
    hits = archive.host.json("grep", f"check 199|invoice module|warehouse|answers short|{archive.secret}")[
        "hits"
    ]
    assert {hit["session"] for hit in hits} == {archive.checkout.session_id}
    assert sorted((hit["kind"], hit["snippet"]) for hit in hits) == [
        ("injected", "Keep answers short."),
        ("reply", "Only the invoice module calls it."),
        ("side_file", "linking the warehouse"),
        ("tool_result", "check 199 passed"),
    ]
    assert archive.host.json("grep", "warehouse", "--branch", "main")["hits"] == []


def test_the_command_says_where_it_stopped_and_goes_on_from_there(archive):
    first = archive.host.run("grep", "-Fi", "-n", "2", "COUNT SHELF")
    place = first.stderr.decode().split()[-1]
    rest = archive.host.text("grep", "-Fi", "-n", "0", "COUNT SHELF", "--from", place)
    rows = [*first.stdout.decode().splitlines()[1:], *rest.splitlines()[1:]]
    assert [row.split("\t")[-1] for row in rows] == [
        f"Count shelf {n}." for n in range(1, LONG_PROMPTS + 1) if n != 900
    ]


def test_pages_of_hits_and_of_turns_skip_and_repeat_nothing_while_a_session_goes_on(client):
    sessions = [Transcript().wait(n).prompt(f"ask {n}a").reply("no").prompt(f"ask {n}b") for n in range(3)]
    record(client, *sessions)
    expected = [f"ask {n}{part}" for n in (2, 1, 0) for part in "ab"]
    firsts = read(client, "grep", pattern="^ask", limit=3), read(client, "turns", limit=3)
    record(client, sessions[1].wait(100).reply("still here"))

    hits, last = all_pages(client, "grep", "hits", pattern="^ask", limit=3, cursor=firsts[0]["next_cursor"])
    assert [hit["snippet"] for hit in firsts[0]["hits"] + hits] == expected
    assert last["scanned_bytes"] == last["total_bytes"] == sum(len(each.data) for each in sessions)
    turns, _ = all_pages(client, "turns", "turns", limit=3, cursor=firsts[1]["next_cursor"])
    assert [turn["text"] for turn in firsts[1]["turns"] + turns] == expected


def test_lines_whose_bytes_are_missing_are_counted_and_not_taken_for_no_match(client, member, inspector):
    session = Transcript().prompt("needle").reply("needle")
    send(client, session.session_id, session.data)
    settle(client)
    [key] = inspector.blob_keys(member.team)
    inspector.s3.delete_object(Bucket=inspector.bucket, Key=key)
    scan = read(client, "grep", pattern="needle")
    assert (scan["hits"], scan["unread_lines"]) == ([], 2)
