"""Speaks the upload protocol directly, for tests of the server that need no shipper."""

import json

import zstandard

from rollbook.service.record.upload import MEDIA_TYPE

STREAM = "000000" + "a" * 10


def part(data, *, file="main", stream=STREAM, first_line=0, **fields):
    return {"file": file, "stream": stream, "first_line": first_line, "size": len(data), **fields}, data


def session(session_id, *parts, **fields):
    header = {"agent": "claude", "id": session_id, "parts": [header for header, _ in parts], **fields}
    return header, b"".join(data for _, data in parts)


def body(*sessions, **fields):
    header = json.dumps({"client": "test", "sessions": [header for header, _ in sessions]} | fields).encode()
    return zstandard.compress(b"".join([header, b"\n", *(data for _, data in sessions)]))


def post(client, content):
    return client.post("/api/v1/uploads", content=content, headers={"Content-Type": MEDIA_TYPE})


def upload(client, *sessions):
    """The receipt of each session."""
    response = post(client, body(*sessions))
    assert response.status_code == 200, response.text
    return response.json()["sessions"]


def send(client, session_id, data, *, session_fields=None, **part_fields):
    """Upload one part, and return its receipt."""
    [receipt] = upload(client, session(session_id, part(data, **part_fields), **session_fields or {}))
    assert not receipt["refusal"], receipt["refusal"]
    return receipt["parts"][0]


def settle(client):
    """Wait until all that is stored is listed and searchable."""
    progress = client.get("/api/v1/progress", params={"wait": 30}).json()
    assert progress["listed"] and progress["searchable"], progress


def record(client, *transcripts, **session_fields):
    """Upload whole transcripts, and wait until they can be read."""
    for transcript in transcripts:
        send(
            client,
            transcript.session_id,
            transcript.data,
            file=transcript.file,
            session_fields=session_fields,
        )
    settle(client)


def read(client, path, /, **query):
    response = client.get(f"/api/v1/{path}", params=query)
    assert response.status_code == 200, response.text
    return response.content if path.endswith("/raw") else response.json()


def all_entries(client, ref, **query):
    entries, cursor = [], {}
    while True:
        page = read(client, f"sessions/{ref}/entries", **query, **cursor)
        entries += page["entries"]
        if not page["next_cursor"]:
            return entries
        cursor = {"cursor": page["next_cursor"]}
