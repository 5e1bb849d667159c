"""A team's year of transcripts on disk: one Claude Code directory for each person."""

import random
import re
import statistics
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path

from benchmarks.scale.language import length, word
from benchmarks.scale.sessions import Session

_MEDIAN_BYTES, _SPREAD, _MEAN_BYTES = 135_000, 1.25, 320_000
_UUID = re.compile(rb"[0-9a-f]{8}(?=(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_DAY = re.compile(rb'(?<="timestamp":")\d{4}-\d\d-\d\d(?=T)')
_SPEECH = re.compile(rb'"type": ?"assistant"')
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
            originals = _originals(source) if source else []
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


def sessions_in(size, source=None):
    """About how many make a history of this many bytes."""
    sizes = (
        [sum(path.stat().st_size for path in _files(each)) for each in _originals(source)] if source else []
    )
    return round(size / (statistics.mean(sizes) if source else _MEAN_BYTES))


def _originals(source):
    """Without loose subagents, and files in which nothing was said."""
    named = (path for path in sorted(source.glob("*/*.jsonl")) if _UUID.match(path.name.encode()))
    if not (originals := [path for path in named if _SPEECH.search(path.read_bytes())]):
        raise SystemExit(f"{source} holds no PROJECT/SESSION.jsonl. Name a `projects` folder.")
    return originals


def _files(original):
    return [original, *original.with_suffix("").rglob("*.jsonl")]


def _copy(original, claude_dir, dice):
    """Moved into the past year, with new ids throughout, or the copies would count as forks."""
    salt, today = dice.getrandbits(32), datetime.now(UTC).date()
    last_day = max(_DAY.findall(original.read_bytes()), default=str(today).encode())
    shift = today - timedelta(days=dice.randint(2, 364)) - date.fromisoformat(last_day.decode())

    def renamed(data):
        data = _UUID.sub(lambda start: b"%08x" % (int(start[0], 16) ^ salt), data)
        data = _DAY.sub(lambda day: str(date.fromisoformat(day[0].decode()) + shift).encode(), data)
        return _RESPONSE.sub(b'"\\1_%08x' % salt, data)

    projects = original.parent.parent
    for path in _files(original):
        target = claude_dir / "projects" / renamed(bytes(path.relative_to(projects))).decode()
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(renamed(path.read_bytes()))
