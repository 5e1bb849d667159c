"""Tells what a person typed from what the harness wrote in their place."""

import re
from collections.abc import Iterator
from html import unescape
from typing import NamedTuple

from rollbook.service.record.entries import Entry, Kind, NewEntry
from rollbook.service.record.previews import MAX_ENTRIES
from rollbook.service.record.values import as_word


class Speaker(NamedTuple):
    """What a line's own fields say that its plain text is."""

    kind: Kind
    label: str = ""
    vouched: bool = False  # The client says that a person typed it, whatever it looks like.


# Elements that the harness puts before a person's words, and their labels.
_PREFACES = {"ide_opened_file": "ide", "ide_selection": "ide", "system-reminder": "reminder"}
_INJECTED = _PREFACES | {
    "local-command-caveat": "caveat",
    "local-command-stdout": "command-output",
    "local-command-stderr": "command-output",
    "bash-stdout": "command-output",
    "bash-stderr": "command-output",
    "bash-notification": "task-notification",
    "user-prompt-submit-hook": "hook",
}
_DELIVERIES = {"task-notification", "teammate-message", "cross-session-message", "agent-message"}
_FROM_HARNESS = {*_INJECTED, *_DELIVERIES}

_OPENING = re.compile(
    r"\s*(?:Another Claude session sent a message(?: while you were working)?:\n)?"
    r'<(?P<tag>[a-z_-]{1,40})(?P<attributes>(?: [\w-]{1,40}="[^"]{0,2000}"){0,20})>'
)
_ATTRIBUTE = re.compile(r'([\w-]+)="([^"]*)"')


def read_speech(text: str, speaker: Speaker, new: NewEntry) -> Iterator[Entry]:
    """An entry for each of the harness's elements that open the text, then one for the rest."""
    position = 0
    for _ in range(MAX_ENTRIES):
        opening = _OPENING.match(text, position)
        if not opening or opening["tag"] not in (_PREFACES if speaker.vouched else _FROM_HARNESS):
            break
        closing = f"</{opening['tag']}>"
        end = text.find(closing, opening.end())
        if end < 0:
            break
        body = text[opening.end() : end].strip()
        position = end + len(closing)
        if opening["tag"] in _DELIVERIES:
            # The harness adds advice after what it delivers.
            speaker = Speaker(Kind.INJECTED, "note")
        if body:
            yield _element(opening["tag"], opening["attributes"], body, new)
    rest = text[position:].lstrip() if position else text
    if rest and not rest.isspace():
        yield _plain(rest, speaker, new)


def _element(tag: str, attributes: str, body: str, new: NewEntry) -> Entry:
    if tag == "task-notification":
        return _notification(body, new)
    if tag in _DELIVERIES:
        return _message(dict(_ATTRIBUTE.findall(attributes)), body, new)
    return new(kind=Kind.INJECTED, label=_INJECTED[tag], text=body)


def _notification(body: str, new: NewEntry) -> Entry:
    summary = _inside("summary", body)
    return new(
        kind=Kind.INJECTED,
        label="task-notification",
        text=f"{summary}\n{_inside('result', body)}".strip() or body,
        call=as_word(_inside("tool-use-id", body)),
        # Shell commands run in the background too.
        child=as_word(_inside("task-id", body)) if summary.startswith("Agent") else "",
        detail={"status": as_word(_inside("status", body))},
    )


def _message(attributes: dict[str, str], body: str, new: NewEntry) -> Entry:
    name = attributes.get("teammate_id") or attributes.get("from-name") or attributes.get("from", "")
    sender = as_word(unescape(name))
    if sender == "system" or body.startswith('{"type":"idle_notification"'):
        return new(kind=Kind.INJECTED, label="team-notice", text=body)
    detail = {"from": sender, "summary": unescape(attributes.get("summary", ""))}
    return new(kind=Kind.MESSAGE, text=body, detail=detail)


def _plain(text: str, speaker: Speaker, new: NewEntry) -> Entry:
    if text.startswith("<") and (command := _command(text.rstrip(), new)):
        return command
    if not speaker.vouched:
        if text in ("[Request interrupted by user]", "[Request interrupted by user for tool use]"):
            return new(kind=Kind.INTERRUPT, text=text[1:-1])
        if speaker.kind == Kind.BRIEF and text == "Warmup":
            return new(kind=Kind.INJECTED, label="warmup", text=text)
        if speaker.kind == Kind.PROMPT and text.startswith("Implement the following plan:\n"):
            return new(kind=Kind.BRIEF, label="plan", text=text)
    return new(kind=speaker.kind, label=speaker.label, text=text)


def _command(text: str, new: NewEntry) -> Entry | None:
    if text.startswith("<bash-input>") and text.endswith("</bash-input>"):
        return new(kind=Kind.COMMAND, label="shell", text=f"!{_inside('bash-input', text)}")
    if text.startswith("<command-") and text.endswith(">") and (name := _inside("command-name", text)):
        command = f"/{name.removeprefix('/')} {_inside('command-args', text)}"
        return new(kind=Kind.COMMAND, label="slash", text=command.rstrip())
    return None


def _inside(tag: str, text: str) -> str:
    body, closed, _ = text.partition(f"<{tag}>")[2].partition(f"</{tag}>")
    return body.strip() if closed else ""
