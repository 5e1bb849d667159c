"""A question to a person, as an entry's `detail` holds it. Agents and orchestrators spell it much alike."""

from typing import Any

from rollbook.service.record.previews import MAX_ITEMS
from rollbook.service.record.values import as_list, as_object, as_text, as_word


def read_question(value: object) -> dict[str, Any]:
    asked = as_object(value)
    question = {
        "question": as_text(asked.get("question")),
        "header": as_text(asked.get("header")),
        "multi_select": True in (asked.get("multiSelect"), asked.get("multi_select")),
        "options": [_option(option) for option in as_list(asked.get("options"))[:MAX_ITEMS]],
    }
    if asked.get("has_option_previews") is True:
        question["has_option_previews"] = True
    return question | ({"id": id} if (id := as_word(asked.get("id"))) else {})


def _option(value: object) -> dict[str, str]:
    given = {"label": value} if isinstance(value, str) else as_object(value)
    option = {"label": as_text(given.get("label")), "description": as_text(given.get("description"))}
    return option | ({"caution": caution} if (caution := as_text(given.get("caution"))) else {})
