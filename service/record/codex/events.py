"""Reads `event_msg` lines: what Codex showed its user, most of which repeats a response item."""

import hashlib
from typing import Any

from rollbook.service.record.codex.items import text_of
from rollbook.service.record.codex.tools import embedded
from rollbook.service.record.entries import Entry, Kind, Mark, NewEntry, Response, Usage
from rollbook.service.record.values import as_count, as_object, as_text, as_word

_BOOKKEEPING = frozenset(
    {
        "agent_reasoning",
        "agent_reasoning_raw_content",
        "context_compacted",
        "entered_review_mode",
        "exited_review_mode",
        "guardian_assessment",
        "item_started",
        "sub_agent_activity",
        "undo_completed",
        "view_image_tool_call",
        "warning",
    }
)
_TOTALS = ("input_tokens", "cached_input_tokens", "output_tokens", "reasoning_output_tokens", "total_tokens")


def read_event(event: dict[str, Any], typed: Kind, new: NewEntry) -> list[Entry]:
    item = as_object(event.get("item"))
    match as_word(event.get("type")), as_word(item.get("type")):
        case "user_message", _:
            return [new(kind=typed, text=as_text(event.get("message")))]
        case "item_completed", "UserMessage":
            return [new(kind=typed, text=text_of(item.get("content")))]
        case "agent_message", _:
            return [_second_reply(as_text(event.get("message")), new)]
        case "item_completed", "AgentMessage":
            return [_second_reply(text_of(item.get("content")), new)]
        case "item_completed", name:
            return [new(kind=Kind.BOOKKEEPING, label=name)]
        case "token_count", _:
            return [new(kind=Kind.BOOKKEEPING, label="usage", response=_response(event))]
        case "task_started" | "turn_started", _:
            return [new(kind=Kind.BOOKKEEPING, label=Mark.TURN_START, text=as_word(event.get("turn_id")))]
        case "task_complete" | "turn_complete", _:
            failure = [new(kind=Kind.ERROR, text=_cause(error))] if (error := event.get("error")) else []
            return [*failure, new(kind=Kind.BOOKKEEPING, label=Mark.TURN_END)]
        case "turn_aborted", _:
            return [new(kind=Kind.INTERRUPT, text=f"Turn {as_word(event.get('reason')) or 'aborted'}")]
        case "error", _:
            return [new(kind=Kind.ERROR, text=_cause(event))]
        case "stream_error", _:
            return [new(kind=Kind.ERROR, label="retry", text=_cause(event))]
        case "thread_name_updated", _:
            return [new(kind=Kind.TITLE, label="custom", text=as_text(event.get("thread_name")))]
        case name, _ if name in _BOOKKEEPING or name.startswith("thread_") or name.endswith("_end"):
            return [new(kind=Kind.BOOKKEEPING, label=name)]
    return []


def _second_reply(text: str, new: NewEntry) -> Entry:
    return new(kind=Kind.BOOKKEEPING, label="shown", stands_for=Kind.REPLY if text.strip() else "", text=text)


def _cause(error: object) -> str:
    """Codex passes the provider's own answer on, as JSON in a string."""
    message = as_text(error) or as_text(as_object(error).get("message"))
    return as_text(as_object(embedded(message).get("error")).get("message")) or message


def _response(event: dict[str, Any]) -> Response | None:
    """It has no id. The running total stands for one, so an event that is repeated counts once."""
    info = as_object(event.get("info"))
    last, total = as_object(info.get("last_token_usage")), as_object(info.get("total_token_usage"))
    sent = as_count(last.get("input_tokens"))
    read = min(as_count(last.get("cached_input_tokens")), sent)
    written = min(as_count(last.get("cache_write_input_tokens")), sent - read)
    usage = Usage(sent - read - written, as_count(last.get("output_tokens")), written, read)
    if not usage.total:
        return None
    counts = repr([as_count((total or last).get(name)) for name in _TOTALS])
    return Response(id=f"total-{hashlib.sha256(counts.encode()).hexdigest()[:16]}", usage=usage, running=True)
