"""A team's year of transcripts on disk: one Claude Code directory for each person."""

import random
import re
import uuid
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from benchmarks.scale.language import length, word
from benchmarks.scale.sessions import Session

_MEDIAN_BYTES, _SPREAD = 135_000, 1.25  # A mean of 300 KB.
_UUID = re.compile(rb"[0-9a-f]{8}(?=(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_RESPONSE = re.compile(rb'"(msg|req|toolu)_')


@dataclass(frozen=True)
class History:
    directory: Path
    sessions: int
    seed: str = ""

    @property
    def people(self):
        return [f"dev{number:03}" for number in range(max(10, self.sessions // 200))]

    @property
    def transcripts(self):
        return sorted(self.directory.glob("*/projects/**/*.jsonl"))

    @property
    def size(self):
        return sum(path.stat().st_size for path in self.transcripts)

    def make(self, source=None, *, only_for=None):
        """Generates it, or multiplies the `projects` folder that is `source`. Either takes all cores."""
        if not self.directory.exists():
            originals = sorted(source.glob("*/*.jsonl")) if source else []
            if source and not originals:
                raise SystemExit(f"{source} holds no PROJECT/SESSION.jsonl. Name a `projects` folder.")
            with ProcessPoolExecutor() as processes:
                write = partial(self._write, originals, only_for)
                list(processes.map(write, range(self.sessions), chunksize=50))
        return self

    def place(self, dice):
        """A project and a branch. A few projects get most of the work."""
        projects = max(10, self.sessions // 100)
        project = word(1000 + int(projects ** dice.random()))
        return project, "main" if dice.random() < 0.4 else word(2000 + dice.randrange(20))

    def _write(self, originals, only_for, number):
        dice = random.Random(f"{self.seed}{number}")
        person = only_for or dice.choice(self.people)
        if originals:
            _copy(originals[number % len(originals)], self.directory / person, dice)
            return
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        start = today + timedelta(days=-dice.randint(2, 364), hours=dice.triangular(6, 22))
        size = length(dice, _MEDIAN_BYTES, _SPREAD, most=20 * 10**6)
        for file in Session(dice, person, *self.place(dice), start).grow_to(size).files:
            file.write(self.directory / person)


def _copy(original, claude_dir, dice):
    """With new ids throughout, or the copies would count as forks of one another."""
    salt = dice.getrandbits(32)

    def renamed(data):
        data = _UUID.sub(lambda start: b"%08x" % (int(start[0], 16) ^ salt), data)
        return _RESPONSE.sub(b'"\\1_%08x' % salt, data)

    projects = original.parent.parent
    for path in [original, *original.with_suffix("").rglob("*.jsonl")]:
        name = str(path.relative_to(projects))
        new_name = renamed(name.encode()).decode()
        if new_name == name:
            new_name = name.replace(original.stem, str(uuid.UUID(int=salt)))
        target = claude_dir / "projects" / new_name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(renamed(path.read_bytes()))
