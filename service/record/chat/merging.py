"""Makes one entry of what was recorded twice: by its sender and its receiver, or by two tools."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from msgspec.structs import replace

from rollbook.service.record.chat.handles import name_in
from rollbook.service.record.chat.said import OPENERS, Said, digest

# How long a message can wait for its receiver.
DELIVERY_SECONDS = 24 * 3600
# Two records of one moment differ by this much at most: hosts' clocks do, and a post can follow the delivery.
_SKEW_SECONDS = 300
_NEIGHBOURS = 10

arrival = attrgetter("arrived")


def joined(own: Sequence[Said], imported: Sequence[Said]) -> list[Said]:
    """One agent's entries. The other tool knows better who sent what, and when it was written."""
    free: dict[str, list[Said]] = defaultdict(list)
    for said in sorted(own, key=arrival):
        free[_family(said)].append(said)
    same: dict[tuple[str, int], list[Said]] = defaultdict(list)
    for said in own:
        same[_family(said), digest(_substance(said))].append(said)
    merged: dict[str, Said] = {}
    asks: dict[str, str] = {}
    left = []
    for other in imported:
        exact = [said for said in same[_family(other), digest(_substance(other))] if said.id not in merged]
        near = (said for said in _around(free[_family(other)], other) if said.id not in merged)
        twins = exact or [said for said in near if _is_like(said, other)]
        if twin := min(twins, key=lambda said: abs(said.arrived - other.arrived), default=None):
            merged[twin.id] = _joined(twin, other)
            asks[other.ask] = twin.ask
        else:
            left.append(other)
    left = [replace(said, ask=asks[said.ask]) if said.ask and asks.get(said.ask) else said for said in left]
    return [*(merged.get(said.id, said) for said in own), *left]


def _family(said: Said) -> str:
    return "opener" if said.role in OPENERS and not said.outgoing else said.role + "-out" * said.outgoing


def _substance(said: Said) -> str:
    return str([question["question"] for question in said.questions]) if said.role == "ask" else said.text


def _around(entries: list[Said], other: Said) -> list[Said]:
    middle = bisect_left(entries, other.arrived, key=arrival)
    return entries[max(middle - _NEIGHBOURS, 0) : middle + _NEIGHBOURS]


def _is_like(own: Said, other: Said) -> bool:
    """A tool wraps what it delivers, and words asks, answers and errors in its own way."""
    if abs(own.arrived - other.arrived) > _SKEW_SECONDS:
        return False
    mine, theirs = " ".join(own.text.split()), " ".join(other.text.split())
    is_wrapped = bool(mine and theirs) and (theirs in mine or (own.cut and mine in theirs))
    return own.role in ("ask", "answer", "error") or is_wrapped


def _joined(own: Said, other: Said) -> Said:
    if other.role not in OPENERS or other.role == "prompt":
        return replace(own, message_id=other.message_id or own.message_id, twins=(other,))
    return replace(other, id=own.id, arrived=own.arrived, twins=(own,))


def delivered(entries: Iterable[Said]) -> list[Said]:
    """In the order of arrival. A message that has reached its receiver stands where it did so."""
    ordered = _without_repeated_posts(sorted(entries, key=arrival))
    waiting: dict[int, list[Said]] = defaultdict(list)
    for said in ordered:
        if said.outgoing and said.to:
            waiting[digest(said.text)].append(said)
    if not waiting:
        return ordered
    merged, gone = [], set()
    for said in ordered:
        sendings = waiting.get(digest(said.text), []) if said.is_incoming else []
        if sent := next((each for each in sendings if _is_delivery(each, said)), None):
            sendings.remove(sent)
            gone.add(sent.id)
        merged.append(_delivery(sent, said) if sent else said)
    return [said for said in merged if not (said.outgoing and said.id in gone)]


def _without_repeated_posts(entries: list[Said]) -> list[Said]:
    places: dict[tuple[str, str], int] = {}
    kept: list[Said] = []
    for said in entries:
        if said.message_id and not said.voice.handle:
            place = places.setdefault((said.voice.user, said.message_id), len(kept))
            if place < len(kept):
                kept[place] = replace(kept[place], twins=(*kept[place].twins, said))
                continue
        kept.append(said)
    return kept


def _is_delivery(sent: Said, received: Said) -> bool:
    if (
        sent.voice == received.voice
        or not -_SKEW_SECONDS <= received.arrived - sent.arrived <= DELIVERY_SECONDS
    ):
        return False
    # An orchestrator types a message in as a prompt. Only its address tells it from a person's.
    return received.role == "message" or name_in(sent.to) in received.voice.names


def _delivery(sent: Said, received: Said) -> Said:
    return replace(
        sent,
        voice=received.voice,
        to=received.to,
        at=min(sent.at, received.at),
        delivered_at=received.delivered_at or received.at,
        arrived=received.arrived,
        file=received.file,
        place=received.place,
        text=received.text,
        cut=received.cut,
        outgoing=False,
        twins=(sent, *sent.twins, *received.records),
    )
