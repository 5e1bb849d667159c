"""Finds the sessions that hold the same model responses: a fork and what it was forked from.

A view would do, but CouchDB takes a millisecond for each key, and nearly every response is one session's
alone. So memory tells which few may be shared, and only those are read from the catalog.
"""

import sys
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable

import msgspec

from rollbook.service.history.summary import CLAIMS_PREFIX, Claims, Rank
from rollbook.service.record import ids
from rollbook.service.store.mirror import CatalogMirror
from rollbook.service.store.own_writes import OwnWrites

Ranks = dict[str, list[Rank]]

_decoder = msgspec.json.Decoder(Claims)


class ClaimIndex:
    def __init__(self, writes: OwnWrites) -> None:
        self._writes = writes
        # By the hash of a response's id. They only grow, and a session too many costs only a read.
        self._first: dict[int, str] = {}
        self._later: dict[int, set[str]] = defaultdict(set)
        self.restart()

    def restart(self) -> None:
        """For when the catalog may have been made anew."""
        self._mirror = CatalogMirror(self._writes, self._take, CLAIMS_PREFIX)

    async def ranks(self, held: Iterable[tuple[str, str]]) -> Ranks:
        """For responses and a session that holds each: all claims to those that another may hold too."""
        responses = set()
        for response, session in held:
            self._note(response, session)
            responses.add(response)
        if responses:
            await self._mirror.refresh()
        ranks: Ranks = {response: [] for response in responses if hash(response) in self._later}
        holders = {key for code in map(hash, ranks) for key in (self._first[code], *self._later[code])}
        async for claims in self._staked_by(holders):
            for response, negative_total, inherited in claims.responses:
                if response in ranks:
                    ranks[response].append(Rank(negative_total, inherited, claims.session))
        return ranks

    async def relatives(self, sessions: set[str]) -> set[str]:
        held = [
            (each[0], claims.session)
            async for claims in self._staked_by(sessions)
            for each in claims.responses
        ]
        return {rank.session for ranks in (await self.ranks(held)).values() for rank in ranks} - sessions

    async def _staked_by(self, sessions: Iterable[str]) -> AsyncIterator[Claims]:
        for session in sessions:
            async for body in self._writes.database.scan(CLAIMS_PREFIX + ids.session_prefix(session)):
                if not (claims := _decoder.decode(body)).released:
                    yield claims

    def _take(self, id: str, body: msgspec.Raw | None) -> None:
        if body is not None:
            claims = _decoder.decode(body)
            for response, _, _ in claims.responses:
                self._note(response, claims.session)

    def _note(self, response: str, session: str) -> None:
        if self._first.setdefault(code := hash(response), sys.intern(session)) != session:
            self._later[code].add(session)
