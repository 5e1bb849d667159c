"""What each entry answers, what people are not shown, and the threads that the rest falls into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rollbook.service.record.chat.handles import name_in
from rollbook.service.record.chat.said import OPENERS, OUTPUT, Said

_FLIP_SECONDS = 300


class Links:
    """Of entries in the order of arrival. Nothing links to a later entry."""

    def __init__(self, entries: Iterable[Said]) -> None:
        self.parents: dict[str, list[Said]] = {}  # The earliest first.
        self.ask_of: dict[str, Said] = {}
        self.hidden: set[str] = set()
        self._by_id: dict[str, Said] = {}
        self._by_message: dict[str, Said] = {}
        self._last_to_agent: dict[str, Said] = {}
        self._last_to_name: dict[tuple[str, str], Said] = {}
        asks: dict[str, Said] = {}
        output = []
        for said in entries:
            if said.role == "answer":
                if said.ask in asks:
                    self.ask_of[said.id] = asks[said.ask]
                continue
            if parents := self._parents(said):
                self.parents[said.id] = parents
            if said.role in OPENERS:
                self._note(said)
            elif said.role == "ask":
                asks[said.ask] = said
            elif parents and said.role in OUTPUT:
                output.append(said)
        asked_in = {parent.id for ask in asks.values() for parent in self.parents.get(ask.id, ())}
        quiet = self.hidden - asked_in
        self.hidden.update(said.id for said in output if all(p.id in quiet for p in self.parents[said.id]))

    def _parents(self, said: Said) -> list[Said]:
        if said.openers or said.reply_to:
            named = [*map(self._by_id.get, said.openers), *map(self._by_message.get, said.reply_to)]
            return sorted(filter(None, named), key=lambda parent: parent.arrived)
        latest = None
        if said.role in OUTPUT:
            latest = self._last_to_agent.get(said.voice.id)
        elif said.role == "message" and any(not record.voice.handle for record in said.records):
            latest = self._last_to_name.get((said.voice.channel, name_in(said.sender)))  # It was posted.
        return [latest] if latest else []

    def _note(self, opener: Said) -> None:
        for record in opener.records:
            self._by_id[record.id] = opener
            self._by_message.setdefault(record.message_id, opener)
        if not opener.outgoing:
            self._last_to_agent[opener.voice.id] = opener
        if opener.role == "notice":
            self.hidden.add(opener.id)
        else:
            self._last_to_name[opener.voice.channel, name_in(opener.to)] = opener


@dataclass(slots=True)
class Line:
    said: Said
    parent: Said | None = None
    answers: list[Said] = field(default_factory=list)


Thread = list[Line]


def threads(entries: Sequence[Said], links: Links, *, flat: bool = False) -> list[Thread]:
    """In the order of their first lines. When flat, each line is one, but a flip still has its parent."""
    found: list[Thread] = []
    placed: dict[str, tuple[Line, Thread]] = {}
    spoken: dict[tuple[str, str], Said] = {}
    current: Thread | None = None
    for said in entries:
        if (ask := links.ask_of.get(said.id)) and ask.id in placed:
            placed[ask.id][0].answers.append(said)
            continue
        parent = _target(said, [each for each in links.parents.get(said.id, ()) if each.id in placed], spoken)
        thread = placed[parent.id][1] if parent else None
        opens = said.role in OPENERS or said.role == "flip"
        if thread is None or (opens and thread is not current):
            parent, thread = None, []
            found.append(thread)
        thread.append(line := Line(said, parent))
        placed[said.id] = line, thread
        current = thread if opens or current is None else current
        if said.role != "answer":
            spoken[said.voice.channel, _speaker(said)] = said
    if not flat:
        return found
    lines = (placed[said.id][0] for said in entries if said.id in placed)
    return [[line if line.said.role == "flip" else Line(line.said, None, line.answers)] for line in lines]


def _target(said: Said, parents: list[Said], spoken: dict[tuple[str, str], Said]) -> Said | None:
    if said.role == "flip":
        last = spoken.get((said.voice.channel, _speaker(said)))
        return last if last and said.arrived - last.arrived <= _FLIP_SECONDS else None
    if said.role in OUTPUT:
        return parents[-1] if parents else None
    if said.role == "message":
        return next((each for each in reversed(parents) if name_in(each.sender) == name_in(said.to)), None)
    return None


def _speaker(said: Said) -> str:
    return f" {said.voice.user}" if said.origin == "human" else name_in(said.sender)
