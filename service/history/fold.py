"""Folds a session's documents into its summary. The result depends on the set of documents alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Literal

import msgspec

from rollbook.auth.origin import Origin
from rollbook.service.history.activity import MAX_PAUSE_SECONDS, Answer, Credit
from rollbook.service.history.filefold import CountedLine, FileFold, extend_ranges
from rollbook.service.history.sightings import Sightings
from rollbook.service.history.summary import SUMMARY_PREFIX, HostSeen, Rank, Summary
from rollbook.service.record import ids
from rollbook.service.record.coverage import Run
from rollbook.service.record.documents import (
    Chunk,
    Erasure,
    Events,
    Note,
    Redaction,
    SessionDocument,
    SessionRef,
    TeamDocument,
    Unreadable,
)
from rollbook.service.record.entries import Context, Kind, Response, Usage
from rollbook.service.record.files import MAIN, is_transcript, original_of, subagent_of
from rollbook.service.record.ids import ChunkId
from rollbook.service.record.project import project_name
from rollbook.service.record.renames import Rename, renames_in
from rollbook.service.record.upload import RENAME, Action, Setting
from rollbook.service.record.views import Counts, File, Session, Stream
from rollbook.service.record.visibility import Policy

# An agent writes a few more lines after it has said that it is ending.
_LINGERING = timedelta(seconds=5)
_CLOSINGS: dict[str, Literal["ended", "abandoned"]] = {
    Action.SESSION_END: "ended",
    Action.SESSION_LOST: "abandoned",
}
_OPENINGS = {Action.SESSION_START, Action.PROMPT, Action.TOOL_USE}


def rank_of(response: Response, session: SessionRef) -> Rank:
    return Rank(-response.usage.total, response.session not in ("", session.id), session.key)


class SessionFold:
    def __init__(self, key: str) -> None:
        self.key = key
        self.taken: set[str] = set()
        self.answers: dict[str, Answer] = {}
        self.rivals: dict[str, Rank] = {}  # For each response that other sessions hold too, their best claim.
        self.weight = 1  # Grows with the memory that this holds.
        self._first: tuple[datetime, str, Origin, SessionRef] | None = None
        self._files: dict[str, FileFold] = {}
        self._hosts: dict[tuple[str, str], datetime] = {}
        self._rename = Rename()
        self._hooked = False
        self._setting: dict[str, tuple[datetime, str]] = {}
        self._seconds: set[int] = set()
        self._last_entry_at: datetime | None = None
        self._last_event: tuple[datetime, bool, str] | None = None
        self._policy = Policy()
        self._sealed = False
        self._redactions: set[str] = set()
        self._obeyed: set[tuple[str, ...]] = set()
        self._sightings = Sightings()
        self._erased = False
        self._needs_upgrade = False

    def is_continued_by(self, chunk: ChunkId) -> bool:
        """Whether adding the chunk now gives what folding everything again would."""
        files = [file for file in self._files.values() if ids.same_file(file.streams[0].id, chunk.stream)]
        return all(file.is_continued_by(chunk) for file in files)

    def add(self, document: TeamDocument, run: Run | None = None) -> None:
        self.taken.add(document.id)
        self.weight += 1
        if isinstance(document, Note | Chunk | Events):
            self._policy.add(document)
        if isinstance(document, Chunk | Events):
            self._obeyed.add(document.amended)
        if isinstance(document, Unreadable):
            self._add_unreadable(document)
        elif isinstance(document, Erasure):
            self._erased = True
        elif isinstance(document, Redaction):
            self._redactions.add(document.order)
        elif isinstance(document, Chunk) and run:
            self._note(document, document.setting)
            if document.file not in self._files:
                self._files[document.file] = FileFold(is_copy=original_of(document.file) != document.file)
            self._files[document.file].add(run, document)
            self._add_entries(document, run.first)
            self._sightings.add(document, run.first)
        elif isinstance(document, Events):
            self._rename = max([self._rename, *renames_in(document.events)])
            if all(event.action == RENAME for event in document.events):
                return
            self._note(document, document.setting)
            self._add_events(document)

    def summary(self, team: str, origin: Origin) -> Summary | None:
        """None if the session was erased, or has neither a line nor an event."""
        if self._erased or self._first is None:
            return None
        stored_at, _, first_origin, session = self._first
        files = [self._files[name] for name in sorted(self._files, key=lambda name: (name != MAIN, name))]
        main = self._files.get(MAIN) or FileFold()
        first = next((file.first_context for file in files if file.first_context), Context())
        last = next((file.last_context for file in files if file.last_context), Context())
        setting = {name: value for name, (_, value) in self._setting.items()}
        seconds = sorted(self._seconds) or [int(stored_at.timestamp())]
        answers = sorted(self.answers.values(), key=lambda answer: (answer.at, answer.response.id))
        credit = Credit(answers, self.rivals)
        spend = credit.spend()
        counts = sum((file.counts for file in files), Counter[str]())
        tools = sum((file.tools for file in files), Counter[str]())
        echoes: dict[str, list[tuple[int, int]]] = {}
        echoed = set()
        for line in self._echoes():
            echoed.add((line.stream, line.number))
            counts.subtract(["lines", *line.counts])
            tools.subtract(line.tools)
            extend_ranges(echoes.setdefault(line.stream, []), line.number)
        # One with no brief is the harness warming up.
        counts["subagents"] = sum(
            1 for name, file in self._files.items() if subagent_of(name) and file.opening
        )
        deeds = (deed for file in files for deed in file.deeds if (deed.stream, deed.line) not in echoed)
        inherited = [answer for answer in answers if answer.rank.inherited]
        shared = inherited or [answer for answer in answers if answer.response.id in credit.lost]
        rival = credit.lost.get(shared[-1].response.id) if shared else None
        titles = main.titles
        summary = Summary(
            id=SUMMARY_PREFIX + self.key,
            origin=origin,
            session=Session(
                id=session.id,
                key=self.key,
                team=team,
                agent=session.agent,
                title=self._rename.title
                or titles.get("custom")
                or titles.get("ai")
                or main.opening
                or main.errand,
                project=project_name(setting.get("remote", ""), setting.get("root") or first.cwd),
                channel=setting.get("channel") or last.branch,
                branch=last.branch,
                cwd=first.cwd,
                status="ended",
                visibility="private" if self._sealed else self._policy.visibility,
                origin=first_origin,
                user="",
                models=list(
                    dict.fromkeys(answer.response.model for answer in answers if answer.response.model)
                ),
                client_version=last.version,
                started_at=datetime.fromtimestamp(seconds[0], UTC),
                last_active_at=datetime.fromtimestamp(seconds[-1], UTC),
                wall_seconds=seconds[-1] - seconds[0],
                active_seconds=sum(b - a for a, b in pairwise(seconds) if b - a <= MAX_PAUSE_SECONDS),
                usage=sum((item.usage for item in spend), Usage()),
                counts=Counts(**counts),
                tools=dict(sorted((+tools).items(), key=_most_first)),
                forked_from=inherited[-1].response.session if inherited else None,
                needs_upgrade=self._needs_upgrade,
                source="live" if self._hooked else "backfill",
            ),
            owner=session.owner,
            hostnames=sorted({hostname for _, hostname in self._hosts}),
            files=self._file_views(),
            spend=spend,
            repeats={s.id: list(s.repeats) for file in files for s in file.streams if s.repeats},
            echoes=echoes,
            redactions=len(self._redactions),
            notes=self._policy.notes,
            secrets=self._sightings.listed(),
            closing=self._closing() if self._seconds else "undated",
            has_lines=bool(self._files or self._needs_upgrade),
            activity=credit.activity(deeds, {call for file in files for call in file.failed_calls}, seconds),
            hosts=[HostSeen(*host, at) for host, at in sorted(self._hosts.items())],
            renames=self._rename.number,
            fork_point=main.first_prompt_after(shared[-1].at) if shared else None,
            rival=rival.session if rival else "",
        )
        is_current = all(self._redactions.issubset(amended) for amended in self._obeyed)
        return summary if is_current else summary.without_text()

    def _echoes(self) -> Iterator[CountedLine]:
        """The lines of copies that their original, or a copy of an earlier name, holds too."""
        families: dict[str, list[FileFold]] = defaultdict(list)
        for name in sorted(self._files, key=lambda name: (name != original_of(name), name)):
            family = families[original_of(name)]
            yield from self._files[name].echoes(family)
            family.append(self._files[name])

    def _note(self, document: SessionDocument, setting: Setting) -> None:
        self._introduce(document.at, document.id, document.origin, document.session)
        for name, value in msgspec.structs.asdict(setting).items():
            if value:
                self._setting[name] = max((document.at, value), self._setting.get(name, (document.at, "")))

    def _introduce(self, at: datetime, id: str, origin: Origin, session: SessionRef) -> None:
        if self._first is None or (at, id) < self._first[:2]:
            self._first = at, id, origin, session
        host = origin.host, origin.hostname
        self._hosts[host] = max(at, self._hosts.get(host, at))

    def _add_unreadable(self, document: Unreadable) -> None:
        self._needs_upgrade = True
        if document.origin and document.session and document.at:
            self._introduce(document.at, document.id, document.origin, document.session)
            self._policy.add(
                SessionDocument(id=document.id, origin=document.origin, session=document.session)
            )
        if document.id.startswith(ids.erasure_prefix(self.key)):
            self._erased = True
        elif document.id.startswith(ids.head_prefix(self.key)):
            # It may be what made the session private.
            self._sealed = True

    def _add_entries(self, chunk: Chunk, first: int) -> None:
        self.weight += len(chunk.entries)
        for entry in chunk.entries:
            if entry.line < first:
                continue
            if entry.at and entry.kind != Kind.BOOKKEEPING:
                self._seconds.add(int(entry.at.timestamp()))
                self._last_entry_at = max(entry.at, self._last_entry_at or entry.at)
            if response := entry.response:
                answer = Answer(rank_of(response, chunk.session), entry.at or chunk.at, response)
                if response.id not in self.answers or answer[:2] < self.answers[response.id][:2]:
                    self.answers[response.id] = answer

    def _add_events(self, document: Events) -> None:
        self._hooked = True
        for event in document.events:
            if event.action not in (Action.SESSION_LOST, RENAME):
                self._seconds.add(int(event.at.timestamp()))
            if event.action in _CLOSINGS or event.action in _OPENINGS:
                latest = event.at, event.action in _CLOSINGS, event.action
                self._last_event = max(latest, self._last_event or latest)

    def _closing(self) -> Literal["ended", "abandoned", "open", "unhooked"]:
        if self._last_event is None:
            return "unhooked"
        at, closes, action = self._last_event
        if not closes:
            return "open"
        resumed_without_hooks = self._last_entry_at and self._last_entry_at - at > _LINGERING
        return "unhooked" if resumed_without_hooks else _CLOSINGS[action]

    def _file_views(self) -> list[File]:
        named = sorted(self._files.items(), key=lambda item: (item[0] != MAIN, item[0]))
        calls = {child: call for _, file in reversed(named) for child, call in file.calls.items()}
        descriptions = {subagent_of(name): file.description for name, file in named if file.description}
        views = []
        for name, file in named:
            child = subagent_of(name) if is_transcript(name) else ""
            views.append(
                File(
                    name=name,
                    streams=[
                        Stream(
                            id=s.id, hostname=s.hostname, lines=s.end, bytes=s.bytes, missing_lines=s.missing
                        )
                        for s in file.streams
                    ],
                    subagent=child,
                    description=child and descriptions.get(child, file.opening),
                    call=child and calls.get(child, ""),
                )
            )
        return views


def _most_first(item: tuple[str, int]) -> tuple[int, str]:
    return -item[1], item[0]
