"""An export of Claude Transcripts. Its blobs are the truth; its documents give hosts, events and the rest."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import click
import msgspec

from rollbook.service.client.agents import claude_events, claude_files
from rollbook.service.client.agents.reading import is_session_id, open_file
from rollbook.service.client.agents.table import CLAUDE
from rollbook.service.client.imports.parcels import Consignment, Parcel, of_file, of_lines
from rollbook.service.record.claude_transcripts import GAP, SESSION
from rollbook.service.record.files import CLAUDE_TRANSCRIPTS_LOG, MAIN
from rollbook.service.record.upload import Event
from rollbook.service.record.values import as_count, as_list, as_path, as_time, as_word, object_in, shallow

FORMAT = "claude-transcripts"

MANIFEST, DOCUMENTS = "manifest.json", "docs.ndjson"
_NEWEST_FORMAT = 1
_BLOB = re.compile(r"blobs/([^/]+)/transcript\.jsonl")

Document = dict[str, Any]


def is_bundle(path: Path) -> bool:
    manifest = path / MANIFEST
    has_its_manifest = manifest.is_file() and "checksums" in object_in(manifest.read_bytes())
    return os.path.lexists(path / DOCUMENTS) or has_its_manifest


def bundle_of(blob: str) -> Path | None:
    """The bundle that a transcript lies in. There every session's file has the same name."""
    path = Path(blob)
    return path.parents[2] if path.match("blobs/*/transcript.jsonl") and is_bundle(path.parents[2]) else None


def read(root: Path) -> Consignment:
    files, found = _verified(root), Consignment(FORMAT)
    sessions: dict[str, dict[object, Document]] = defaultdict(dict)
    with open_file(str(files[DOCUMENTS])) as lines:
        for line in filter(bytes.strip, lines):
            document = object_in(line)
            if document.get("type") in ("event", "chunk", "summary"):
                sessions[as_path(document.get("session_id"))][as_path(document.get("_id")) or line] = document
            else:
                found.skipped["documents that are not JSON, or of an unknown type"] += 1
    blobs = {match[1]: path for name, path in files.items() if (match := _BLOB.fullmatch(name))}
    unlisted = (path for path in root.glob("blobs/*/transcript.jsonl") if path.parent.name not in blobs)
    found.skipped.update("transcripts that have no checksum" for _ in unlisted)
    for id in sorted({*sessions, *blobs}):
        if is_session_id(id):
            found.parcels.append(_parcel(id, list(sessions[id].values()), blobs.get(id), found.skipped))
        else:
            found.skipped["sessions whose id is not one"] += 1
    return found


def _verified(root: Path) -> dict[str, Path]:
    if not (root / MANIFEST).is_file():
        raise _unsound(root, f"it has no {MANIFEST}, so its export did not finish")
    manifest = object_in((root / MANIFEST).read_bytes())
    format, checksums = as_count(manifest.get("format")), manifest.get("checksums")
    if format > _NEWEST_FORMAT:
        raise _unsound(root, f"it has format {format}, and this Rollbook reads format {_NEWEST_FORMAT}")
    if not (format and isinstance(checksums, dict) and DOCUMENTS in checksums):
        raise _unsound(root, f"its {MANIFEST} is not UTF-8 JSON with a format and a checksum of {DOCUMENTS}")
    files = {name: _confined(root, name) for name in checksums}
    for name, path in files.items():
        if not path.is_file():
            raise _unsound(root, f"{name!r} is missing")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if as_word(checksums[name]).lower() != f"sha256:{digest}":
            raise _unsound(root, f"{name!r} does not match its checksum, so it was changed after the export")
    return files


def _confined(root: Path, name: str) -> Path:
    parts = PurePosixPath(name).parts
    is_plain = parts and not name.startswith("/") and ".." not in parts and not {"\0", "\\"} & set(name)
    if not (is_plain and (path := Path(os.path.realpath(root / name))).is_relative_to(root.resolve())):
        raise _unsound(root, f"{name!r} leads out of it")
    return path


def _unsound(root: Path, cause: str) -> click.ClickException:
    return click.ClickException(f"Nothing was imported from the Claude Transcripts bundle {root}: {cause}.")


def _parcel(id: str, documents: list[Document], blob: Path | None, skipped: Counter[str]) -> Parcel:
    documents.sort(key=lambda document: as_word(document.get("timestamp")))
    hostname, cwd, actor = (
        next(filter(None, (as_path(document.get(name)) for document in documents)), "")
        for name in ("hostname", "cwd", "actor")
    )
    size = blob.stat().st_size if blob else 0
    files = {MAIN: of_file(str(blob))} if size else {}
    rest = list(_abridged([each for each in documents if each["type"] == "chunk"], size, skipped))
    if rest or not size:
        began = documents[0].get("timestamp") if documents else None
        opening = {"role": SESSION, "cwd": cwd, "timestamp": as_word(began)}
        files[CLAUDE_TRANSCRIPTS_LOG] = of_lines([msgspec.json.encode(line) for line in (opening, *rest)])
    visited = claude_files.working_directories(str(blob), 0, size) if size else []
    return Parcel(
        agent=CLAUDE.name,
        id=id,
        files=files,
        directories=list(dict.fromkeys(filter(None, [cwd, *visited]))),
        hostname=hostname[:256],
        user=actor[:256],
        events=list(filter(None, map(_event, documents))),
        is_partial=CLAUDE_TRANSCRIPTS_LOG in files,
    )


def _abridged(chunks: list[Document], covered: int, skipped: Counter[str]) -> Iterator[object]:
    """The entries from a byte on. Chunks can leave gaps, overlap, or hold only their range."""
    seen: set[bytes] = set()
    for chunk in sorted(chunks, key=lambda chunk: as_count(chunk.get("byte_start"))):
        start, end = as_count(chunk.get("byte_start")), as_count(chunk.get("byte_end"))
        if end <= covered:
            continue
        if not (entries := shallow(as_list(chunk.get("entries")))):
            skipped["chunks that hold no text"] += 1
            start = end
        if start > covered:
            yield {"role": GAP, "bytes": start - covered}
        yield from (entry for entry in entries if start >= covered or msgspec.json.encode(entry) not in seen)
        seen.update(map(msgspec.json.encode, entries))
        covered = end


def _event(document: Document) -> Event | None:
    """Those that a backfill made up say nothing that the transcript does not."""
    at = as_time(document.get("timestamp"))
    if not at or document.get("reconstructed") or document.get("source") == "backfill":
        return None
    payload = document | {"hook_event_name": document.get("event"), "reason": document.get("end_reason")}
    id = hashlib.sha256(f"{document.get('_id')} {at}".encode()).hexdigest()[:24]
    return claude_events.report(msgspec.json.encode(shallow(payload, 2)), f"import-{id}", at).event
