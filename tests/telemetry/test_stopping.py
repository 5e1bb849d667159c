"""It stops this folder's node, so it comes last."""

import signal
import socket
from os import kill

from support.transcripts import Transcript
from support.uploads import body, part, session
from support.waiting import eventually


def test_a_stopping_server_finishes_an_upload_sends_its_spans_and_releases_the_lease(
    node, member, receiver, inspector
):
    content = body(session("last", part(Transcript().prompt("on the way out").data)))
    trace_id = "ab" * 16
    head = (
        f"POST /api/v1/uploads HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {member.token}\r\n"
        f"traceparent: 00-{trace_id}-{'1' * 16}-01\r\nContent-Length: {len(content)}\r\n"
        "Expect: 100-continue\r\n\r\n"
    )

    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", node.port)) != 0

    with (
        socket.create_connection(("127.0.0.1", node.port)) as slow,
        slow.makefile("rb") as answers,
        node.client(member.token).stream("GET", "/api/v1/changes") as changes,
    ):
        slow.sendall(head.encode())
        assert b" 100 " in answers.readline()
        kill(node.pid, signal.SIGTERM)
        eventually(refuses_connections)
        assert changes.read().startswith(b"data: ")  # It ends, and does not hold the server up.
        slow.sendall(content)
        assert b'"outcome":"stored"' in answers.read()

    assert eventually(lambda: node.ending) == "exit status 0"
    assert len(inspector.history(member.team, "chunk")) == 1
    assert "POST /api/v1/uploads" in {span.name for span in receiver.spans(trace_id)}
    assert inspector.couchdb.get(f"{inspector.path('node')}/_local/lease").json()["holder"] == ""
