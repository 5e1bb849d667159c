"""An ask with its answers folded in."""

from typing import Any, NamedTuple

from rollbook.service.record.chat.asks import label_of
from rollbook.service.record.chat.layout import name_of
from rollbook.service.record.chat.views import ChatEntry, Row


class Choice(NamedTuple):
    label: str
    description: str = ""
    by: str = ""  # Who chose it, if anyone did.
    note: str = ""


class Question(NamedTuple):
    text: str
    choices: list[Choice]


class Card(NamedTuple):
    questions: list[Question]
    is_answered: bool


def card_of(row: Row) -> Card | None:
    """An answer whose ask is missing has a card too, unless it does not say what was asked."""
    entry = row.entry
    if row.role == "answer":
        asked = [{"question": given["question"]} for given in entry.answers if given.get("question")]
        return _card(asked, [entry]) if asked and len(asked) == len(entry.answers) else None
    return _card(entry.questions or [{"question": ""}], row.answers) if row.role == "ask" else None


def _card(asked: list[dict[str, Any]], answers: list[ChatEntry]) -> Card:
    questions = [Question(each["question"], list(map(_choice, each.get("options", ())))) for each in asked]
    texts = [question.text for question in questions]
    for answer in answers:
        for number, given in enumerate(answer.answers or [{"chosen": [answer.text]}]):
            place = texts.index(given["question"]) if given.get("question") in texts else number
            _choose(questions[min(place, len(questions) - 1)].choices, given, name_of(answer))
    return Card(questions, bool(answers))


def _choice(option: str | dict[str, str]) -> Choice:
    fields = {} if isinstance(option, str) else option
    return Choice(label_of(option), "\n".join(filter(None, map(fields.get, ("description", "caution")))))


def _choose(choices: list[Choice], given: dict[str, Any], by: str) -> None:
    labels, note = [choice.label for choice in choices], given.get("note", "")
    chosen = given.get("chosen") or [note]
    for number, label in enumerate(chosen, 1):
        noted = note if number == len(chosen) and given.get("chosen") else ""
        if label in labels:
            choices[labels.index(label)] = choices[labels.index(label)]._replace(by=by, note=noted)
        else:
            choices.append(Choice(f"other: {label}" if labels else label, "", by, noted))
