"""What an owner can change of a session, whatever their role is now."""

from dataclasses import dataclass

from rollbook.auth.documents import Scope
from rollbook.auth.errors import Invalid, NotAllowed
from rollbook.auth.gate import Caller, require_scope
from rollbook.auth.registry import Registry
from rollbook.service.history.history import History
from rollbook.service.history.sessions import Found
from rollbook.service.ingest.notes import new_note
from rollbook.service.ingest.uploads import Uploads
from rollbook.service.record.renames import rename_event
from rollbook.service.record.text import one_line
from rollbook.service.record.upload import Visibility
from rollbook.service.record.views import MAX_TITLE_LENGTH, SessionDetail


@dataclass(frozen=True)
class Owning:
    history: History
    uploads: Uploads
    registry: Registry

    async def set_visibility(
        self, caller: Caller, ref: str, visibility: Visibility, *, team: str | None = None
    ) -> SessionDetail:
        shelf, summary = found = await self._own(caller, ref, team, "change who sees")
        note = new_note(caller.origin, summary.ref, visibility, summary.notes, chosen=True)
        await shelf.stores.history.add([note])
        return await self._changed(caller, found, visibility)

    async def rename(self, caller: Caller, ref: str, title: str, *, team: str | None = None) -> SessionDetail:
        """An empty title gives the agent's back."""
        shelf, summary = found = await self._own(caller, ref, team, "rename")
        if len(title := one_line(title)) > MAX_TITLE_LENGTH:
            raise Invalid(f"A title has at most {MAX_TITLE_LENGTH} characters.")
        await self.uploads.add_event(caller, shelf.access, summary.ref, rename_event(summary.renames, title))
        return await self._changed(caller, found, "rename")

    async def _own(self, caller: Caller, ref: str, team: str | None, verb: str) -> Found:
        shelf, summary = await self.history.find(caller, ref, team)
        if summary.owner != caller.origin.user:
            raise NotAllowed(f"Only its owner can {verb} a session.")
        require_scope(caller, Scope.WRITE)
        await self.history.catch_up(shelf.access)
        return await self.history.find(caller, summary.session.key, shelf.access.team)

    async def _changed(self, caller: Caller, found: Found, action: str) -> SessionDetail:
        access, key = found[0].access, found[1].session.key
        await self.registry.note(caller.origin, f"session.{action}", key, access.team)
        await self.history.catch_up(access)
        return await self.history.session(caller, key, team=access.team)
