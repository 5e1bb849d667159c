"""A RimZ home, one of its workspaces, or a folder of its conversation log."""

import re
import uuid
import zlib
from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import click
import msgspec

from rollbook.service.client.agents.reading import first_value, is_session_id
from rollbook.service.client.imports.parcels import Consignment, Parcel, of_lines
from rollbook.service.record import rimz
from rollbook.service.record.chat.handles import message_id
from rollbook.service.record.files import MAIN, POSTS, RIMZ_LOG
from rollbook.service.record.upload import Setting
from rollbook.service.record.values import as_object, as_path, as_text, as_time, as_word, object_in

FORMAT = "rimz"

DESCRIPTION = "workspace.json"
_LOGS = ("audit/transcript", "transcript", ".")
_EVENTS = ("log/archive/events.*.jsonl", "log/events.log.jsonl", "events.log.jsonl")
_FRAME = re.compile(rb"(?:\d+ (?:(?P<crc>[0-9a-fA-F]{8}) )?)?(?P<event>\{.*)", re.DOTALL)
_PASTE_MARK = re.compile(r'</?pasted_content id="[^"]*">')
_KIND = re.compile(r"[a-z][a-z0-9-]{0,31}")


class _Record(NamedTuple):
    at: datetime
    line: bytes
    root: str
    channel: str
    name: str = ""
    role: str = ""


def workspaces(path: Path) -> list[Path]:
    """None if it is not RimZ's."""
    candidates = [
        path,
        *sorted(path.glob("ws/*/")),
        *sorted(each.parent for each in path.glob(f"*/{DESCRIPTION}")),
    ]
    return [each for each in candidates if _is_workspace(each)]


def read(folders: list[Path]) -> Consignment:
    found = Consignment(FORMAT)
    sessions: dict[tuple[str, str], list[_Record]] = defaultdict(list)
    for folder in folders:
        root = _root(folder)
        for agent, id, record in _entries(folder, root, found.skipped):
            sessions[agent, id].append(record)
        for record in _flips(folder, root, found.skipped):
            sessions[POSTS, str(uuid.uuid5(uuid.NAMESPACE_URL, f"rimz:{root}#{record.channel}"))].append(
                record
            )
    for (agent, id), records in sessions.items():
        records.sort(key=lambda record: record.at)
        channel, name, role = (
            next(filter(None, labels[::-1]), "") for labels in [*zip(*records, strict=True)][3:]
        )
        found.parcels.append(
            Parcel(
                agent=agent,
                id=id,
                files={MAIN if agent == POSTS else RIMZ_LOG: of_lines([record.line for record in records])},
                directories=list(dict.fromkeys(record.root for record in records)),
                labels=Setting(channel=channel, handle=role or name),
            )
        )
    return found


def _is_workspace(folder: Path) -> bool:
    if "project_root" in _description(folder) or (folder / _LOGS[0]).is_dir():
        return True
    logs = (str(file) for name in _LOGS for file in sorted((folder / name).glob("*.jsonl"))[:3])
    return any(first_value(log, "entry") and first_value(log, "agent_id") for log in logs)


def _description(folder: Path) -> dict[str, Any]:
    return object_in(file.read_bytes()) if (file := folder / DESCRIPTION).is_file() else {}


def _root(folder: Path) -> str:
    """Of the project. A log with no description goes by the name of its workspace's folder."""
    if folder.parts[-2:] == ("audit", "transcript"):
        folder = folder.parent
    if folder.name in ("audit", "transcript"):
        folder = folder.parent
    if root := as_path(_description(folder).get("project_root")):
        return root
    if (folder / DESCRIPTION).exists():
        raise click.ClickException(
            f"{folder / DESCRIPTION} is not UTF-8 JSON with a project_root. Mend or remove it."
        )
    return re.sub(r"-[0-9a-f]{4,24}$", "", folder.name)


def _lines(file: Path) -> Iterator[bytes]:
    with file.open("rb") as opened:
        yield from filter(None, (line.removeprefix(BOM_UTF8).strip() for line in opened))


def _entries(folder: Path, root: str, skipped: Counter[str]) -> Iterator[tuple[str, str, _Record]]:
    """A record has no id. One that both layouts hold counts as often as either has it."""
    earlier: Counter[bytes] = Counter()
    for name in _LOGS:
        here: Counter[bytes] = Counter()
        files = (file for file in sorted((folder / name).glob("*.jsonl")) if file.name != _EVENTS[-1])
        for line in (line for file in files for line in _lines(file)):
            here[line] += 1
            if here[line] > earlier[line] and (entry := _entry(line, root, skipped)):
                yield entry
        earlier |= here


def _entry(line: bytes, root: str, skipped: Counter[str]) -> tuple[str, str, _Record] | None:
    fields = object_in(line)
    at, kind, id = (
        as_time(fields.get("at")),
        as_word(fields.get("kind")).lower(),
        as_text(fields.get("agent_id")),
    )
    entry, is_typed = as_word(fields.get("entry")), not (fields.get("from") or fields.get("message_id"))
    if not (at and id and entry and _KIND.fullmatch(kind) and kind != POSTS):
        skipped["lines that are not JSON, or lack a time, an agent or a kind"] += 1
        return None
    if entry == "prompt" and is_typed and _PASTE_MARK.fullmatch(as_text(fields.get("text")).strip()):
        skipped["prompts that only mark pasted text"] += 1
        return None
    if entry not in rimz.ENTRIES:
        skipped["entries of an unknown kind, which are stored but not shown"] += 1
    labels = (as_word(fields.get(name)) for name in ("channel", "name", "role"))
    return (
        kind,
        id if is_session_id(id) else str(uuid.uuid5(uuid.NAMESPACE_URL, id)),
        _Record(at, line, root, *labels),
    )


def _flips(folder: Path, root: str, skipped: Counter[str]) -> Iterator[_Record]:
    for line in (
        line for pattern in _EVENTS for file in sorted(folder.glob(pattern)) for line in _lines(file)
    ):
        if b"team.stage" not in line:
            continue
        frame = _FRAME.fullmatch(line)
        is_sound = frame and (not frame["crc"] or int(frame["crc"], 16) == zlib.crc32(frame["event"]))
        event = object_in(frame["event"]) if frame and is_sound else {}
        signal = as_object(event.get("params"))
        if event and (event.get("method"), signal.get("name")) != ("signal.emit", "team.stage"):
            continue
        flip = as_object(signal.get("payload"))
        if not (at := as_time(flip.get("at"))) or not as_word(flip.get("to")):
            skipped["stage flips that are damaged"] += 1
        elif flip.get("by") == "rimz":
            skipped["stage flips that RimZ made itself"] += 1
        else:
            stage = {
                name: word
                for name in ("team", "from", "to", "owner", "by")
                if (word := as_word(flip.get(name)))
            }
            fields = {"at": at, "entry": rimz.FLIP, "stage": stage, "text": as_text(flip.get("note"))}
            line = msgspec.json.encode(
                fields | {"message_id": message_id(f"{flip['at']} {flip.get('instance')} {stage}")}
            )
            yield _Record(at, line, root, as_word(flip.get("instance")).partition("#")[2])
