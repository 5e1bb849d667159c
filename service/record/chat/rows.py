"""Turns the model's lines into what the API answers."""

from collections.abc import Sequence

from rollbook.service.record.chat.said import Said
from rollbook.service.record.chat.threads import Line, Links
from rollbook.service.record.chat.views import ChatEntry, Row


class Rows:
    def __init__(self, links: Links, *, names_channels: bool) -> None:
        self._links = links
        self._names_channels = names_channels

    def of(self, line: Line) -> Row:
        said = line.said
        return Row(
            role=said.role,
            entry=self._entry(said),
            answers=list(map(self._entry, line.answers)),
            parent=line.parent.id if line.parent else "",
            key=said.voice.key,
            file=said.file,
            cursor=f"{said.place.stream}:{said.place.line}",
        )

    def _entry(self, said: Said) -> ChatEntry:
        parents = self._links.parents.get(said.id, ())
        return ChatEntry(
            sender=self._handle(said.sender, said) if said.origin == "agent" else said.sender,
            origin=said.origin,
            to=self._handle(said.to, said),
            at=said.at,
            delivered_at=said.delivered_at,
            text=said.text,
            message_id=said.message_id,
            reply_to=list(said.reply_to or filter(None, (parent.message_id for parent in parents))),
            error=said.role == "error",
            questions=list(said.questions),
            answers=list(said.answers),
            stage=said.stage,
            id=said.id,
            user=next((each for each in said.twins if each.outgoing), said).voice.user,
            session=said.voice.id,
            channel=said.voice.channel,
            cut=said.cut,
        )

    def _handle(self, handle: str, said: Said) -> str:
        name, _, channel = handle.partition("#")
        channel = channel or said.voice.channel
        return f"{name}#{channel}" if name and channel and self._names_channels else name


def unfolded(lines: Sequence[Line], entries: Sequence[Said]) -> list[Line]:
    """Each answer on a line of its own, and all in the order of `entries`."""
    kept = {line.said.id: Line(line.said, line.parent) for line in lines}
    kept |= {said.id: Line(said, line.said) for line in lines for said in line.answers}
    return [kept[said.id] for said in entries if said.id in kept]
