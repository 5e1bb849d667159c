"""Picks the log's entries out of a transcript's, turn by turn."""

import re
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from rollbook.service.record import rimz
from rollbook.service.record.chat import asks
from rollbook.service.record.chat.handles import as_handle, message_id
from rollbook.service.record.chat.said import Place, Said, Voice
from rollbook.service.record.chat.views import PERSON, Author, Role
from rollbook.service.record.entries import Entry, Kind, Mark
from rollbook.service.record.values import as_time

HARNESS = "harness"

_VISIBLE_OPENERS = frozenset({Kind.PROMPT, Kind.COMMAND, Kind.BRIEF, Kind.MESSAGE})
_RELEVANT = _VISIBLE_OPENERS | {Kind.INJECTED, Kind.REPLY, Kind.TOOL_CALL, Kind.ERROR, Kind.INTERRUPT}
_TURN_ENDS = frozenset({Mark.TURN_END, "turn_duration", "stop_hook_summary"})
_SPEAKING_CALLS = frozenset({"question", "plan", "message"})
_SUBAGENT_ID = re.compile(r"a[0-9a-f]{6,}")
_MAX_OPENERS = 20


def is_relevant(entry: Entry) -> bool:
    if entry.kind == Kind.BOOKKEEPING:
        return entry.label in _TURN_ENDS or entry.label == Mark.TURN_START
    if entry.kind == Kind.TOOL_RESULT:
        return entry.label in ("answer", "approval", "refusal")
    return entry.kind in _RELEVANT


def is_mere_work(entry: Entry) -> bool:
    """Of several in a row, only the last makes a difference."""
    return entry.kind == Kind.TOOL_CALL and entry.label not in _SPEAKING_CALLS


class Extractor:
    """For a run of one stream's lines that begins between two turns."""

    def __init__(self, voice: Voice, file: str, stream: str) -> None:
        self.said: list[Said] = []
        self._voice, self._file, self._stream = voice, file, stream
        self._line, self._on_line = -1, 0
        self._arrived = 0.0
        self._openers: list[str] = []
        self._awaits_its_end = False  # The agent marked the turn's start, so it will mark the end.
        self._last_words: Said | None = None  # A reply, if no work has followed it.
        self._asks: dict[str, Said] = {}  # Those with no answer, by call.
        self._open_ask: Said | None = None  # The one that a prompt would answer.

    @property
    def has_last_words(self) -> bool:
        return self._last_words is not None

    def may_end_before(self, entry: Entry, *, at_any_cost: bool) -> bool:
        """Whether another extractor can take over here, and give the same entries."""
        is_visible = entry.kind in _VISIBLE_OPENERS and entry.label != rimz.NOTICE
        if entry.line == self._line or self._open_ask:
            return False
        if entry.label == Mark.TURN_START or (at_any_cost and is_visible):
            return True
        is_between_turns = not self._awaits_its_end and (not self._openers or self.has_last_words)
        return (
            is_between_turns
            and not self._asks
            and (is_visible or entry.kind in (Kind.INJECTED, Kind.MESSAGE))
        )

    def finished(self) -> list[Said]:
        """Also with the reply that nothing followed, which is final once no more can."""
        return [*self.said, self._settled(self._last_words)] if self._last_words else self.said

    def add(self, entry: Entry) -> None:
        if not is_relevant(entry):
            return
        self._line, self._on_line = entry.line, self._on_line + 1 if entry.line == self._line else 0
        if entry.at:
            # Times step backwards in an agent's file. Another tool's log is ordered by them.
            is_logged = "reply_to" in (entry.detail or ())
            self._arrived = max(entry.at.timestamp(), 0 if is_logged else self._arrived)
        if self._arrived:
            self._take(entry, entry.detail or {})

    def _take(self, entry: Entry, detail: dict[str, Any]) -> None:
        match entry.kind:
            case Kind.BRIEF if self._voice.parent:
                self._open(self._new(entry, "message", self._voice.parent, "agent"))
            case Kind.PROMPT | Kind.COMMAND:
                self._typed(entry)
            case Kind.BRIEF if entry.label == "plan":
                self._typed(entry)
            case Kind.MESSAGE:
                self._message(entry, detail)
            case Kind.INJECTED:
                self._open(self._new(entry, "notice", HARNESS, "harness"))
                if entry.label == "command-output":
                    self._openers.clear()
            case Kind.REPLY:
                self._last_words, self._open_ask = self._output(entry, "reply"), None
                if entry.final:
                    self._conclude()
            case Kind.ERROR if entry.label != "retry":
                self._last_words = None
                self.said.append(self._output(entry, "error"))
                self._conclude()
            case Kind.TOOL_CALL:
                self._call(entry, detail)
            case Kind.TOOL_RESULT:
                self._result(entry, detail)
            case Kind.INTERRUPT | Kind.BOOKKEEPING:
                if entry.kind == Kind.INTERRUPT:
                    self._last_words = None
                self._awaits_its_end = False
                self._conclude()
                self._awaits_its_end = entry.label == Mark.TURN_START

    def _typed(self, entry: Entry) -> None:
        said = self._new(entry, "prompt", PERSON, "human")
        if entry.label == "queued" and said.arrived > said.at.timestamp():
            said = replace(said, delivered_at=datetime.fromtimestamp(said.arrived, UTC))
        if (ask := self._open_ask) and entry.kind == Kind.PROMPT:
            self._answer(replace(said, role="answer", answers=asks.typed_answer(ask, entry.text)), ask.ask)
        else:
            self._open(said)

    def _message(self, entry: Entry, detail: dict[str, Any]) -> None:
        sender = detail.get("from", "")
        if entry.label == rimz.FLIP:
            stage = {name: value for name, value in detail.get("stage", {}).items() if value}
            by = stage.get("by", PERSON)
            said = self._new(
                entry, "flip", *((PERSON, "human") if by == PERSON else (as_handle(by), "agent"))
            )
            self.said.append(replace(said, stage=stage, to="", outgoing=False))
        elif entry.label == rimz.NOTICE:
            self._open(self._new(entry, "notice", sender or "@rimz", "harness"))
        elif detail.get("within") and not self._voice.parent:
            self._open(self._new(entry, "notice", HARNESS, "harness"))  # A subagent's report.
        else:
            is_parents = detail.get("within") and sender in ("", "/root")
            self._open(
                self._new(entry, "message", self._voice.parent if is_parents else as_handle(sender), "agent")
            )

    def _call(self, entry: Entry, detail: dict[str, Any]) -> None:
        lead, self._last_words = self._last_words, None
        self._open_ask = None
        if entry.label in ("question", "plan"):
            own = detail.get("lead") or detail.get("plan") or ""
            said = self._output(entry, "ask")
            self._open_ask = self._asks[entry.call] = replace(
                said,
                text="\n\n".join(filter(None, [lead.text if lead else "", own])),
                cut=False,
                ask=f"{self._voice.id}:{entry.call or said.id}",
                questions=asks.questions(entry),
            )
            self.said.append(self._open_ask)
        elif entry.label == "message" and not self._is_to_a_child(detail):
            to = self._voice.parent if detail.get("to") == "/root" else as_handle(detail.get("to", ""))
            said = self._output(entry, "message")
            self.said.append(replace(said, text=detail.get("message", ""), cut=False, to=to, outgoing=True))

    def _is_to_a_child(self, detail: dict[str, Any]) -> bool:
        return not self._voice.parent and bool(
            detail.get("within") or _SUBAGENT_ID.fullmatch(detail.get("to", ""))
        )

    def _result(self, entry: Entry, detail: dict[str, Any]) -> None:
        ask = self._asks.get(entry.call)
        if (given := asks.answer(entry, ask)) is None:
            return
        sender = detail.get("from", "you")
        origin: Author = (
            "harness" if sender in ("rimz", "@rimz") else "agent" if sender[:1] == "@" else "human"
        )
        said = self._new(entry, "answer", PERSON if origin == "human" else sender, origin)
        said = replace(said, text=given[0], cut=False, answers=given[1])
        self._answer(said, ask.ask if ask else f"{self._voice.id}:{entry.call}")

    def _answer(self, said: Said, ask: str) -> None:
        self._asks = {call: each for call, each in self._asks.items() if each.ask != ask}
        self._open_ask = None
        self.said.append(replace(said, ask=ask))

    def _open(self, said: Said) -> None:
        if self._last_words and not self._awaits_its_end:
            self._conclude()
        self.said.append(said)
        if self._voice.handle and (said.role != "notice" or len(self._openers) < _MAX_OPENERS):
            self._openers = [*self._openers[-_MAX_OPENERS:], said.id]

    def _conclude(self) -> None:
        if self._last_words:
            self.said.append(self._settled(self._last_words))
            self._last_words = None
        if not (self._awaits_its_end or self._open_ask):
            self._openers = []

    def _settled(self, reply: Said) -> Said:
        return replace(reply, place=reply.place._replace(settled=self._line))

    def _output(self, entry: Entry, role: Role) -> Said:
        said = self._new(entry, role, self._voice.handle, "agent")
        # Another tool's log names the openers itself.
        return replace(
            said, to="", openers=() if "reply_to" in (entry.detail or ()) else tuple(self._openers)
        )

    def _new(self, entry: Entry, role: Role, sender: str, origin: Author) -> Said:
        voice, detail = self._voice, entry.detail or {}
        id = f"{voice.key[:12]}:{self._stream}:{entry.line}:{self._on_line}"
        recorded = entry.at or datetime.fromtimestamp(self._arrived, UTC)
        written = as_time(detail["enqueued_at"]) if "enqueued_at" in detail else None
        return Said(
            id=id,
            role=role,
            voice=voice,
            sender=sender,
            to=voice.handle or detail.get("to", ""),
            origin=origin,
            at=written or recorded,
            delivered_at=written and recorded,
            arrived=self._arrived,
            text=entry.text,
            cut=entry.cut,
            file=self._file,
            place=Place(self._stream, entry.line, entry.line),
            reply_to=tuple(detail.get("reply_to", ())),
            message_id=detail.get("message_id") or (message_id(id) if role == "message" else ""),
            outgoing=not voice.handle,
        )
