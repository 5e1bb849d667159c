"""Past its limits a node refuses, within a cap on its memory, and goes on working."""

import asyncio

import pytest

from rollbook.service.ingest.lanes import Busy, Doorway, Lane
from rollbook.service.record.views import BUSY
from support.node import Node
from support.overload import cap_memory, excesses, flood
from support.transcripts import Transcript
from support.uploads import post, read, record


def test_excesses_and_a_flood_are_refused_under_a_memory_cap(stores, tmp_path):
    with Node(stores, tmp_path) as node:
        client = node.client(node.admin_token)
        record(client, Transcript().prompt("Before"))
        cap_memory(node)

        for name, (content, status) in excesses().items():
            assert post(client, content).status_code == status, name
        answers = flood(node, node.admin_token)

        assert {answer.status_code for answer in answers} == {400, 503}  # Those that get in are no uploads.
        busy = [answer for answer in answers if answer.status_code == 503]
        assert {(each.headers["Retry-After"], each.json()["type"]) for each in busy} == {("1", BUSY)}
        record(client, Transcript().prompt("After"))
        assert len(read(client, "sessions")["sessions"]) == 2


async def megabytes(count):
    for _ in range(count):
        yield bytes(2**20)


async def a_few_lines():
    yield b"a few "
    yield b"lines"


async def test_large_bodies_leave_room_for_small_ones_and_give_theirs_back():
    doorway = Doorway()
    async with doorway.admit(megabytes(64)), doorway.admit(megabytes(64)):
        with pytest.raises(Busy):
            await doorway.admit(megabytes(1)).__aenter__()
        async with doorway.admit(a_few_lines()) as content:
            assert content == b"a few lines"
    async with doorway.admit(megabytes(128)) as content:
        assert len(content) == 128 * 2**20


async def test_a_full_lane_turns_the_next_upload_away():
    lane = Lane("test", uploads=1, waiting=1)
    async with lane.turn():
        waiting = asyncio.create_task((second := lane.turn()).__aenter__())
        await asyncio.sleep(0)
        with pytest.raises(Busy):
            await lane.turn().__aenter__()
    await waiting
    await second.__aexit__(None, None, None)
    lane.close()
