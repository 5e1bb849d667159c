"""Tells the server how much this host has yet to send, for its team's page of machines."""

from contextlib import suppress

from rollbook.service.client.http import ApiError
from rollbook.service.client.shipper.batch import Batch
from rollbook.service.client.shipper.link import Link
from rollbook.service.client.spool import streams
from rollbook.service.client.spool.state import State
from rollbook.service.record.upload import Backlog


class Teller:
    """One for all of a process's senders."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._has_told_of_some = False

    def after(self, batch: Batch) -> Backlog:
        owed = streams.backlog_by_session(self._state)
        for share in batch.shares:
            if share.session.id in owed:
                owed[share.session.id] -= sum(cut.stop - cut.delivery.sent for cut in share.cuts)
        left = [size for size in owed.values() if size > 0]
        self._has_told_of_some |= bool(left)
        return Backlog(sessions=len(left), bytes=sum(left))

    def tell_if_done(self, link: Link) -> None:
        """The last batch cannot say so, if another was under way beside it."""
        if self._has_told_of_some and not streams.backlog_by_session(self._state):
            self._has_told_of_some = False
            with suppress(ApiError):
                link.upload(Batch(0).pack(Backlog()))
