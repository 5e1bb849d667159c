"""Live sessions and readers at once. Uploads are made here, as 200 shippers would need their own machines.

A wait is counted from when its request was due, so a server that falls behind cannot slow the load down.
"""

import asyncio
import math
import random
import statistics
import string
import time
from collections import Counter
from datetime import UTC, datetime
from itertools import count

import aiohttp
import uvloop

from benchmarks.scale.pages import Pages
from benchmarks.scale.report import p95
from benchmarks.scale.sessions import Session
from rollbook.service.record.upload import MEDIA_TYPE
from support import uploads

SESSIONS, APPEND_SECONDS = 200, 5
READERS, READ_SECONDS = 10, 3
# Few and slow, as each look is a search that adds to the load.
_PROBED_SHARE, _PROBE_SECONDS = 0.005, 0.5
_NEVER_SECONDS = 1800
_READING = {"list_page": 30, "session_page": 35, "channel_tail": 20, "search": 14, "analytics": 1}


class Load:
    def __init__(self, rig, history):
        self._rig, self._history, self._dice = rig, history, random.Random(time.time())
        self._tokens = {person: rig.token(person) for person in history.people}
        self._pages = Pages(rig.client(history.people[0]))
        self._agents = []
        self._waits = {"acknowledged": [], "searchable": [], "read": []}
        self._refusals = Counter()

    def run(self, is_over):
        uvloop.run(self._run(is_over))

    @property
    def size(self):
        return sum(transcript.size for _, transcript in self._agents)

    def tell(self, report, *, acknowledged=None, searchable=None):
        waits = self._waits
        appends, pages = len(waits["acknowledged"]), len(waits["read"])
        report.note(f"{appends:,} appends of {self.size / 1e6:.0f} MB, and {pages:,} pages")
        report.figure("Acknowledged, median", statistics.median(waits["acknowledged"]) * 1000, "ms")
        report.figure("Acknowledged, p95", p95(waits["acknowledged"]) * 1000, "ms", most=acknowledged)
        report.figure("Acknowledged, slowest", max(waits["acknowledged"]) * 1000, "ms")
        found = waits["searchable"] or [math.nan]
        report.figure(f"Searchable, median of {len(waits['searchable'])}", statistics.median(found), "s")
        report.figure("Searchable, slowest", max(found), "s", most=searchable)
        report.figure("A reader's page, p95", p95(waits["read"]) * 1000, "ms")
        report.figure("Requests that were told to wait", self._refusals.total())

    def lost(self, node):
        """How many sessions' bytes on this node are not what was sent."""
        clients = {token: node.client(token) for token in self._tokens.values()}
        return sum(
            clients[token].get(f"/api/v1/sessions/{transcript.session_id}/raw").content != transcript.data
            for token, transcript in self._agents
        )

    async def _run(self, is_over):
        self._is_over, people = is_over, self._history.people
        connector, patience = aiohttp.TCPConnector(force_close=True), aiohttp.ClientTimeout(total=None)
        async with (
            aiohttp.ClientSession(self._rig.node.url, connector=connector, timeout=patience) as self._http,
            asyncio.TaskGroup() as self._tasks,
        ):
            for number in range(SESSIONS):
                self._tasks.create_task(self._work(people[number % len(people)]))
            for number in range(READERS):
                self._tasks.create_task(self._read(self._tokens[people[number]]))

    async def _beats(self, seconds):
        first = time.perf_counter() + self._dice.uniform(0, seconds)
        for beat in count():
            due = first + beat * seconds
            await asyncio.sleep(due - time.perf_counter())
            if self._is_over():
                return
            yield due

    async def _work(self, person):
        token, dice = self._tokens[person], self._dice
        session = Session(dice, person, *self._history.place(dice), datetime.now(UTC), leaks=False)
        transcript, sent, lines = session.main.prompt("Carry on with the work."), 0, 0
        self._agents.append((token, transcript))
        async for due in self._beats(APPEND_SECONDS):
            transcript.now = datetime.now(UTC)
            event = {
                "id": f"call-{lines}",
                "action": "tool_use",
                "at": transcript.now.isoformat(),
                "tool": "Bash",
            }
            session.step(transcript)
            if word := dice.random() < _PROBED_SHARE and "".join(dice.choices(string.ascii_lowercase, k=12)):
                transcript.reply(f"The word is {word}.")
            new = transcript.data[sent:]
            part = uploads.part(new, first_line=lines)
            await self._upload(token, uploads.session(transcript.session_id, part, events=[event]))
            self._waits["acknowledged"].append(time.perf_counter() - due)
            sent, lines = sent + len(new), lines + new.count(b"\n")
            if word:
                self._tasks.create_task(self._look_for(word, token, due))
        ending = {"id": "end", "action": "session_end", "at": datetime.now(UTC).isoformat()}
        await self._upload(token, uploads.session(transcript.session_id, events=[ending]))

    async def _upload(self, token, session):
        await self._ask("POST", "/api/v1/uploads", token, data=uploads.body(session))

    async def _look_for(self, word, token, due):
        while word.encode() not in await self._ask("GET", "/api/v1/search", token, params={"q": word}):
            assert time.perf_counter() - due < _NEVER_SECONDS, "An acknowledged line is not found."
            await asyncio.sleep(max(_PROBE_SECONDS, (time.perf_counter() - due) / 10))
        self._waits["searchable"].append(time.perf_counter() - due)

    async def _read(self, token):
        async for due in self._beats(READ_SECONDS):
            [name] = self._dice.choices(list(_READING), list(_READING.values()))
            path, query = getattr(self._pages, name)()
            await self._ask("GET", path, token, params=query)
            self._waits["read"].append(time.perf_counter() - due)

    async def _ask(self, method, path, token, **options):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": MEDIA_TYPE}
        while True:
            async with self._http.request(method, path, headers=headers, **options) as response:
                if response.status not in (429, 503):
                    response.raise_for_status()
                    return await response.read()
                self._refusals[response.status] += 1
            await asyncio.sleep(int(response.headers["Retry-After"]))
