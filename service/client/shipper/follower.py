"""Watches the files of live sessions. Events are not enough, as agents write after their hooks return."""

import time
from datetime import UTC, datetime

from rollbook.service.client.agents.table import AGENTS
from rollbook.service.client.shipper import intake, processes, spooler
from rollbook.service.client.shipper.gate import Gate
from rollbook.service.client.shipper.tracker import Tracker
from rollbook.service.client.spool import sessions
from rollbook.service.client.spool.limits import Limits
from rollbook.service.client.spool.sessions import Session
from rollbook.service.record.upload import Action, Event

_AFTER_END_SECONDS = 10
_OPEN_SECONDS = 24 * 3600
_NAMELESS_PATIENCE = 15


def follow(gate: Gate, limits: Limits, *, thorough: bool = False) -> list[Session]:
    """One look at every live session. Returns them."""
    tracker, state = gate.tracker, gate.tracker.state
    intake.take_calls(tracker)
    live = sessions.followed(state)
    gone = [session for session in live if _has_gone(session)]
    if gone:
        # An agent waits for its last hook, so an end that was reported at all is in the spool by now.
        intake.take_calls(tracker)
    if live:
        tracker.refresh()
    for session in live:
        over = time.time() - session.active_at > _patience(session, limits)
        tracker.look(session, thorough=thorough or over)
        more = spooler.spool(gate, limits, session.id)
        if session in gone:
            _report_lost(tracker, session)
        elif over and not more:
            sessions.unfollow(state, session)
    return live


def _patience(session: Session, limits: Limits) -> float:
    if session.ended:
        return min(_AFTER_END_SECONDS, limits.idle_seconds)
    if session.pid:
        return _OPEN_SECONDS
    # A question that follows a long silence comes with no hook, and such an agent never names its process.
    is_nameless = session.agent in AGENTS and not AGENTS[session.agent].pid_variable
    return limits.idle_seconds * (_NAMELESS_PATIENCE if is_nameless else 1)


def _has_gone(session: Session) -> bool:
    if session.pid is None:
        return False
    return session.process is None or processes.identify(session.pid) != session.process


def _report_lost(tracker: Tracker, seen: Session) -> None:
    state = tracker.state
    with state.transaction():
        session = sessions.get(state, seen.id)
        if (session.pid, session.process) != (seen.pid, seen.process):
            return
        session.ended, session.pid, session.process = True, None, None
        state.put("sessions", session)
        # Dated at the last sign of life: the loss may be noticed only days later, after a restart.
        at = datetime.fromtimestamp(session.active_at + 0.05, UTC)
        event = Event(id=f"lost-{session.id}-{at.timestamp():.3f}", action=Action.SESSION_LOST, at=at)
        sessions.add_event(state, session.id, event)
