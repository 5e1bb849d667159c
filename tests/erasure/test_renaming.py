from secrets import token_hex

from support.erasing import finished, new_word, redact, stores_holding
from support.transcripts import Transcript
from support.uploads import read, record, settle


def test_a_new_title_is_masked_found_replaced_and_redacted_like_any_text(host, client, inspector):
    first, second, secret = new_word(), new_word(), "ghp_" + token_hex(18)
    record(client, session := Transcript().title("The agent's").prompt("Hello"))
    path = f"sessions/{session.session_id}"
    before = read(client, path)

    assert host.text("rename", session.session_id, first, secret).startswith(f"{first} [masked:github-token")
    assert stores_holding(inspector, host.member.team, secret) == []
    host.run("rename", session.session_id, second)
    settle(client)
    assert read(client, path) == before | {"title": second}
    assert [len(read(client, "search", q=word)["hits"]) for word in (first, second)] == [0, 1]

    for word in (first, second):
        redact(client, word)
    finished(client)
    assert read(client, path)["title"] == "[masked:redacted]"
    assert [stores_holding(inspector, host.member.team, word) for word in (first, second)] == [[], []]

    assert host.text("rename", session.session_id, "") == "The agent's\n"
    assert client.put(f"/api/v1/{path}/title", json={"title": "x" * 121}).status_code == 400
