"""A recorded session that is to be restored."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple, Self

import click

from rollbook.service.client import paths
from rollbook.service.client.agents.contract import Agent
from rollbook.service.client.fetching import session_path
from rollbook.service.client.http import Api
from rollbook.service.record.files import MAIN
from rollbook.service.record.phrases import counted
from rollbook.service.record.views import SessionDetail

_MASK = b"[masked:"


class Restored(NamedTuple):
    arguments: list[str]  # They make the agent fork it.
    notes: list[str]


class Source:
    def __init__(self, api: Api, session: SessionDetail) -> None:
        self.api = api
        self.session = session
        self._masks = 0

    @classmethod
    def fetch(cls, api: Api, reference: str, team: str | None) -> Self:
        return cls(api, api.get(session_path(reference), SessionDetail, team=team))

    @property
    def notes(self) -> list[str]:
        """Of what has been downloaded."""
        counts = self.session.counts
        lacking = counts.missing_lines + counts.omitted_lines
        return [
            f"The history holds {counted(self._masks, 'mask')}: the agent sees [masked:…] in place of a "
            "secret, and must not copy that into a file."
            if self._masks
            else "The history is the masked record, and needed no masks.",
            *[f"The record lacks {counted(lacking, 'line')} of it."] * bool(lacking),
        ]

    def original(self, agent: Agent) -> str | None:
        """The path of its main transcript, if the agent still has it."""
        finder = agent.finder(agent.directory())
        finder.refresh()
        mains = (file for file in finder.files(self.session.id) if file.name == MAIN and file.stat.st_size)
        return next((file.path for file in sorted(mains, key=lambda file: -file.stat.st_mtime_ns)), None)

    @contextmanager
    def downloaded(self) -> Iterator[IO[bytes]]:
        """Its main transcript, up to the last whole line."""
        if not any(file.name == MAIN for file in self.session.files):
            raise click.ClickException(
                "The record lacks the agent's own transcript of this session, so it cannot be resumed. "
                f"To read what there is, run: rollbook show {self.session.key}"
            )
        with tempfile.TemporaryFile() as file:
            file.writelines(self.api.stream(f"{session_path(self.session.key)}/raw"))
            file.seek(0)
            whole = 0
            for line in file:
                whole += len(line) * line.endswith(b"\n")
                self._masks += line.count(_MASK)
            file.truncate(whole)
            file.seek(0)
            yield file


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    """It appears whole, and never in the place of another."""
    paths.private_directory(path.parent)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".") as draft:
        yield draft
        draft.flush()
        os.link(draft.name, path)
