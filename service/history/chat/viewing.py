"""Makes one view of the log, reading back from its end until nothing older could change it."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate

from rollbook.service.history.chat.agents import Agent
from rollbook.service.history.chat.following import position_after
from rollbook.service.history.chat.reading import Reader
from rollbook.service.history.chat.readings import Readings
from rollbook.service.history.chat.sources import Source, Sources
from rollbook.service.record import phrases
from rollbook.service.record.chat.rows import Rows, unfolded
from rollbook.service.record.chat.said import Said
from rollbook.service.record.chat.selection import Selection, Wish, select
from rollbook.service.record.chat.spans import digests
from rollbook.service.record.chat.views import ChatLog

_GROWTH = 3


async def view(
    sources: Sources, readings: Readings, wish: Wish, *, target: str, began_at: datetime | None
) -> ChatLog:
    """With `began_at`, it has the position to follow from."""
    live = [agent for agent in sources.agents if agent.is_live and not agent.is_child]
    cohort = min((agent.started_at.timestamp() for agent in live), default=None)
    reader = Reader(sources, readings)
    entries, chosen = await _read_enough(sources, reader, wish, cohort)
    lines = unfolded(chosen.lines, entries) if wish.hidden else chosen.lines
    await reader.complete(lines)

    read = [source for source in sources.own if source.said is not None]
    unread = [source for source in sources.own if source.said is None]
    before = [source for source in unread if cohort and source.last < cohort]
    since = [source for source in unread if not (cohort and source.last < cohort)]
    current = chosen.current + _count(since, read, wish)
    earlier = len(chosen.earlier) + _count(before, read, wish)
    left_out = earlier if current and not wish.prior else 0
    times = [said.arrived for said in chosen.earlier[-1:]] + [source.last for source in before]
    rows = Rows(chosen.links, names_channels=sources.scope.channel is None)
    return ChatLog(
        scope=sources.scope,
        rows=await asyncio.to_thread(lambda: list(map(rows.of, lines))),
        focus=f"@{sources.focus.name}" if sources.focus else "",
        total=current + earlier - left_out,
        archived_count=left_out,
        archived_at=datetime.fromtimestamp(max(times), UTC) if left_out else None,
        live_since=datetime.fromtimestamp(cohort, UTC) if cohort and chosen.live_from else None,
        live_from=chosen.live_from,
        emptiness="" if lines else _emptiness(sources, target, len(entries)),
        position=position_after(sources, began_at) if began_at else None,
    )


async def _read_enough(
    sources: Sources, reader: Reader, wish: Wish, cohort: float | None
) -> tuple[list[Said], Selection]:
    needed = [s for s in sources.own if not s.is_counted or (cohort and s.first < cohort <= s.last)]
    latest_first = sorted(sources.own, key=lambda source: -source.last)
    in_cohort = sum(source.last >= cohort for source in latest_first) if cohort and not wish.prior else 0
    sums = accumulate(source.entries if wish.hidden else source.shown for source in latest_first)
    count = next((n for n, total in enumerate(sums, 1) if 0 < wish.last < total), len(latest_first))
    count = min(count, in_cohort or count)
    while True:
        entries = await reader.read([*needed, *latest_first[:count]])
        chosen = await asyncio.to_thread(select, entries, wish, cohort)
        # Every entry that arrived after this has been read.
        horizon = next((source.last for source in latest_first[count:] if source.said is None), -math.inf)
        has_cohort = cohort and not wish.prior and chosen.current and horizon < cohort
        is_sure = chosen.sure_from and chosen.sure_from > horizon
        if horizon == -math.inf or has_cohort or is_sure:
            return entries, chosen
        overlapping = (
            sum(source.last >= chosen.sure_from for source in latest_first) if chosen.sure_from else math.inf
        )
        count = max(count + 1, int(min(count * _GROWTH, overlapping)))


def _count(unread: Sequence[Source], read: Sequence[Source], wish: Wish) -> int:
    """What the unread add. A message that is there as sent and as received counts once."""
    doubles = _deliveries([*unread, *read]) - _deliveries(read) if unread else 0
    return max(sum(source.entries if wish.hidden else source.shown for source in unread) - doubles, 0)


def _deliveries(sources: Sequence[Source]) -> int:
    sent = Counter(digests(b"".join(span.sent for source in sources for span in source.spans)))
    own = (span.received for source in sources if sent and not source.is_peers for span in source.spans)
    return (sent & Counter(digests(b"".join(own)))).total()


def _emptiness(sources: Sources, target: str, hidden: int) -> str:
    scope, focus = sources.scope, sources.focus
    name = focus.address if focus else target if scope.run or not scope.channel else f"#{scope.channel}"
    if hidden:
        count = f"{hidden:,} {'entry' if hidden == 1 else 'entries'}"
        return f"{name or 'This project'} shows only harness traffic: {count} hidden (--json shows them)"
    if focus and focus.is_live and not focus.is_child:
        return f"{name} has no messages yet{_launch(focus)}"
    if not focus and not any(agent.summary.chat for agent in sources.project):
        return "No conversation recorded yet."
    return f"No conversation for {name or 'this project'} yet."


def _launch(agent: Agent) -> str:
    """Only a hook knows when an agent was launched."""
    session = agent.summary.session
    if session.source != "live":
        return ""
    age = phrases.duration(max(int((agent.shelf.now - session.started_at).total_seconds()), 0))
    return f" (launched {age} ago{'' if agent.summary.has_turn else ', no turn opened'})"
