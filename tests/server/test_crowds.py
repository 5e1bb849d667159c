"""Small uploads that arrive together share their calls to CouchDB."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from rollbook.service.store.gathering import Gatherer
from support.transcripts import Transcript
from support.uploads import read, send, settle


def test_sessions_that_append_at_once_each_get_their_own_lines(node, member):
    def work(number):
        client, transcript = node.client(member.token), Transcript()
        for turn in range(3):
            sent = transcript.size
            new = transcript.prompt(f"Turn {turn} of session {number}").data[sent:]
            assert send(client, transcript.session_id, new, first_line=turn)["next_line"] == turn + 1
        return transcript

    with ThreadPoolExecutor(20) as threads:
        transcripts = list(threads.map(work, range(20)))

    settle(client := node.client(member.token))
    assert [read(client, f"sessions/{each.session_id}/raw") for each in transcripts] == [
        each.data for each in transcripts
    ]


async def test_who_comes_during_a_call_shares_the_next_and_a_failure_reaches_only_its_own_callers():
    calls, under_way, go_on = [], asyncio.Event(), asyncio.Event()

    async def double(numbers):
        calls.append(list(numbers))
        under_way.set()
        await go_on.wait()
        if 0 in numbers:
            raise ValueError
        return [2 * number for number in numbers]

    gather = Gatherer(double)
    first = asyncio.create_task(gather([0]))
    await under_way.wait()
    leaver, *later = (asyncio.create_task(gather(numbers)) for numbers in ([9], [1, 2], [3]))
    await asyncio.sleep(0)
    leaver.cancel()
    go_on.set()

    assert await asyncio.gather(*later) == [[2, 4], [6]]
    assert isinstance(first.exception(), ValueError)
    assert calls == [[0], [9, 1, 2, 3]]
