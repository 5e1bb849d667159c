"""All the sessions on this machine's disk, and what the rules do with each project."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from rollbook.service.client.agents.contract import Found
from rollbook.service.client.agents.table import AGENTS
from rollbook.service.client.sharing.audience import Background
from rollbook.service.client.sharing.place import Place
from rollbook.service.client.sharing.policy import Policy, Verdict
from rollbook.service.client.shipper import changes, checkout
from rollbook.service.client.shipper.library import Library
from rollbook.service.client.shipper.tracker import first_directory
from rollbook.service.client.spool import directories, places, sessions, streams, withheld
from rollbook.service.client.spool.directories import Directory
from rollbook.service.client.spool.layout import Layout
from rollbook.service.client.spool.state import State
from rollbook.service.record.files import is_transcript
from rollbook.service.record.project import project_name
from rollbook.service.record.upload import Setting


class OnDisk(NamedTuple):
    agent: str
    name: str
    places: list[Place]
    background: Background
    files: int
    bytes: int
    modified: float

    @property
    def setting(self) -> Setting:
        return self.places[0].setting if self.places else Setting()

    def verdict(self, policy: Policy) -> Verdict:
        return policy.decide(self.places, self.background)


class Project(msgspec.Struct):
    """A project is listed once for each thing that happens to its sessions."""

    project: str
    directory: str | None  # If it has no remote.
    sessions: int
    files: int
    bytes: int
    sharing: Verdict

    @property
    def label(self) -> str:
        return self.directory or self.project or "(unknown)"


def own_directories() -> list[Directory]:
    return [Directory(agent.name, agent.directory(), None) for agent in AGENTS.values()]


def survey(layout: Layout, state: State | None, *, everywhere: bool, moves: bool = True) -> list[OnDisk]:
    """Oldest first, as the agent deletes those first. It writes nothing.

    `everywhere` adds the agents' other directories, and what is only in the spool. `moves` reads whole
    transcripts, to find each directory that a session went to.
    """
    library, known = Library(), own_directories()
    names = set()
    if state and everywhere:
        own = {directory.path.resolve() for directory in known}
        known += [directory for directory in directories.known(state) if directory.path not in own]
        waiting = [sessions.get(state, one) for one in withheld.with_queued(state)]
        names = {(session.agent, session.name) for session in waiting}
    library.refresh(known)
    on_disk = {(directory.agent, name) for directory in known for name in library.sessions(directory)}
    found = []
    for agent, name in sorted(names | on_disk):
        files = library.files(agent, name)
        if (files or (agent, name) in names) and not layout.is_off(agent, name):
            found.append(_examine(state, agent, name, files, moves))
    return sorted(found, key=lambda session: session.modified)


def closed_folders() -> list[str]:
    """A sentence for each folder that `survey` cannot look into."""
    return [
        f"Cannot read {error.filename!r}: {error.strerror}."
        for directory in own_directories()
        for error in AGENTS[directory.agent].finder(directory.path).closed_folders()
    ]


def by_project(found: Iterable[OnDisk], policy: Policy) -> list[Project]:
    groups = defaultdict(list)
    for session in found:
        setting = session.setting
        directory = None if session.places and session.places[0].remote else setting.root or None
        groups[project_name(setting.remote, setting.root), directory, session.verdict(policy)].append(session)
    projects = [
        Project(name, place, len(group), sum(s.files for s in group), sum(s.bytes for s in group), verdict)
        for (name, place, verdict), group in groups.items()
    ]
    return sorted(projects, key=lambda project: (project.project, project.label))


def _examine(state: State | None, agent: str, name: str, files: list[Found], moves: bool) -> OnDisk:
    known: dict[str, Place] = {}
    background, unread = Background(), files
    if state and (session := sessions.find(state, agent, name)):
        known, background = places.of(state, session.id), withheld.background(state, session.id)
        read = streams.current(state, session.id)
        unread = [
            file for file in files if not (file.name in read and changes.is_unchanged(read[file.name], file))
        ]
    visited = []
    for directory in dict.fromkeys([*known, *_directories(agent, unread, moves)]):
        place = checkout.locate(directory)
        if directory in known:
            visited.append(known[directory].updated(place))
        else:
            visited.append(places.remembered(state, directory, place) if state else place)
    size, modified = sum(file.stat.st_size for file in files), files[0].stat.st_mtime if files else 0
    return OnDisk(agent, name, visited, background, len(files), size, modified)


def _directories(agent: str, files: list[Found], moves: bool) -> list[str]:
    if not moves:
        return list(filter(None, [first_directory(agent, files)]))
    found = []
    for file in files:
        with suppress(OSError):  # Sending it reports that.
            if is_transcript(file.name):
                found += AGENTS[agent].working_directories(file.path, 0, sys.maxsize)
    return found
