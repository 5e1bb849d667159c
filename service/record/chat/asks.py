"""Questions, plan approvals and their answers, in RimZ's form."""

from typing import Any

from rollbook.service.record.chat.said import Said
from rollbook.service.record.entries import Entry

Records = tuple[dict[str, Any], ...]

_APPROVE, _REJECT = "Approve", "Keep planning"
_PLAN = {"question": "Approve this plan?", "options": [_APPROVE, _REJECT]}


def label_of(option: str | dict[str, str]) -> str:
    return option if isinstance(option, str) else option.get("label", "")


def questions(call: Entry) -> Records:
    return (
        (_PLAN,) if call.label == "plan" else tuple(map(_question, (call.detail or {}).get("questions", ())))
    )


def answer(result: Entry, ask: Said | None) -> tuple[str, Records] | None:
    """Its text and its records. None if the result answers nothing, as when a question timed out."""
    detail, asked = result.detail or {}, ask.questions if ask else ()
    if result.label == "approval":
        return (_APPROVE, (_record(_PLAN["question"], [_APPROVE]),)) if ask else None
    if result.label == "refusal":
        chosen = [_REJECT] if asked == (_PLAN,) else []
        return (result.text, (_record(_first(asked), chosen, result.text),)) if ask else None
    records = tuple(_given(each, asked) for each in detail.get("answers", ()))
    text = detail.get("words") or "\n".join(each["answer"] for each in detail.get("answers", ()))
    return (text, records) if records or text else None


def typed_answer(ask: Said, text: str) -> Records:
    return (_record(_first(ask.questions), [text.strip()]),)


def _question(asked: dict[str, Any]) -> dict[str, Any]:
    given = map(_without_blanks, asked["options"])
    options = [option if option.keys() - {"label"} else label_of(option) for option in given]
    return {"question": asked["question"]} | _without_blanks(asked | {"options": options})


def _given(given: dict[str, Any], asked: Records) -> dict[str, Any]:
    """Codex names the question by its id, and Claude Code joins what was chosen with commas."""
    name = given["question"]
    question = next(
        (each for each in asked if name in (each.get("id"), each["question"])), {"question": name}
    )
    if "chosen" in given:
        return _record(question["question"], given["chosen"], given["note"])
    rest, chosen = f", {given['answer']}, ", []
    for label in map(label_of, question.get("options", ())):
        if f", {label}, " in rest and (question.get("multi_select") or label == given["answer"]):
            rest = rest.replace(f", {label}, ", ", ", 1)
            chosen.append(label)
    return _record(question["question"], [*chosen, *filter(None, [rest[2:-2]])])


def _record(question: object, chosen: list[str], note: str = "") -> dict[str, Any]:
    return _without_blanks({"question": question, "chosen": chosen, "note": note})


def _first(asked: Records) -> str:
    return asked[0]["question"] if asked else ""


def _without_blanks(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
