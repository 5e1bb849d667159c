"""What a `session_meta` says of a subagent. Each version and kind of subagent has its own fields."""

from typing import Any

from rollbook.service.record.values import as_object, as_word


def parent(meta: dict[str, Any]) -> str:
    """The id of a thread above this one. Empty for a session, which a person's fork is too."""
    named = [meta.get("session_id"), _spawn(meta).get("parent_thread_id"), meta.get("parent_thread_id")]
    if "subagent" in as_object(meta.get("source")) or meta.get("thread_source") == "subagent":
        named.append(meta.get("forked_from_id"))
    elif meta.get("forked_from_id") and not meta.get("parent_thread_id"):
        return ""
    return next((id for id in map(as_word, named) if id and id != meta.get("id")), "")


def labels(meta: dict[str, Any]) -> tuple[str, str]:
    """Its nickname and its role."""
    fields, kind = _spawn(meta) | meta, as_object(meta.get("source")).get("subagent")
    role = as_word(fields.get("agent_role")) or as_word(kind) or as_word(as_object(kind).get("other"))
    return as_word(fields.get("agent_nickname")), role


def _spawn(meta: dict[str, Any]) -> dict[str, Any]:
    return as_object(as_object(as_object(meta.get("source")).get("subagent")).get("thread_spawn"))
