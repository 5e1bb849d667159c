"""Reads a line of RimZ's conversation log. Posts are written in the same form, with `to` and `stage`."""

from functools import partial
from typing import Any

from rollbook.service.record.entries import Entry, Kind, Reading
from rollbook.service.record.previews import MAX_ITEMS
from rollbook.service.record.questions import read_question
from rollbook.service.record.values import ANY, as_list, as_object, as_text, as_time, as_word, decode

FLIP, NOTICE = "flip", "notice"
ENTRIES = frozenset({"prompt", "message", "subagent_report", "wait", "assistant", "ask", "answer", "error"})

_WORDS = ("from", "to", "message_id", "enqueued_at", "name", "profile", "role", "parent_agent_id")


def read(file: str, number: int, data: bytes, whole: bool) -> Reading | None:
    line = as_object(decode(ANY, data))
    detail: dict[str, Any] = {name: word for name in _WORDS if (word := as_word(line.get(name)))}
    detail["reply_to"] = [as_word(id) for id in as_list(line.get("reply_to"))[:MAX_ITEMS]]
    text, ask = as_text(line.get("text")), as_word(line.get("id") or line.get("request_id"))
    new = partial(Entry, line=number, at=as_time(line.get("at")), text=text, detail=detail)
    match as_word(line.get("entry")):
        case "prompt" if detail.get("from", "you") == "you":
            entry = new(kind=Kind.PROMPT)
        case "prompt" if detail["from"].removeprefix("@") != "rimz":
            entry = new(kind=Kind.MESSAGE)
        case "message" if "from" in detail:
            entry = new(kind=Kind.MESSAGE)
        case "prompt" | "message" | "subagent_report" | "wait":
            entry = new(kind=Kind.MESSAGE, label=NOTICE)
        case "flip":
            stage = as_object(line.get("stage"))
            detail["stage"] = {
                name: as_word(stage.get(name)) for name in ("team", "from", "to", "owner", "by")
            }
            entry = new(kind=Kind.MESSAGE, label=FLIP)
        case "assistant":
            entry = new(kind=Kind.REPLY, final=True)
        case "error":
            entry = new(kind=Kind.ERROR)
        case "ask":
            detail["questions"] = list(map(read_question, as_list(line.get("questions"))[:MAX_ITEMS]))
            detail["lead"] = text
            entry = new(kind=Kind.TOOL_CALL, label="question", tool="Question", call=ask)
        case "answer":
            detail["answers"] = list(map(_answer, as_list(line.get("answers"))[:MAX_ITEMS]))
            detail["words"] = text
            entry = new(kind=Kind.TOOL_RESULT, label="answer", call=ask)
        case _:
            return None
    return Reading([entry])


def _answer(value: object) -> dict[str, Any]:
    given = as_object(value)
    chosen, note = list(map(as_text, as_list(given.get("chosen"))[:MAX_ITEMS])), as_text(given.get("note"))
    answer = ", ".join(filter(None, [*chosen, note]))
    return {"question": as_text(given.get("question")), "answer": answer, "chosen": chosen, "note": note}
