"""The layout, step by step. A released step is never edited: a change is a new step.

A step only declares what must exist, so applying it twice, or from two processes, does no harm.
"""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Database:
    name: str  # With `{team}` in it, there is one for each team.
    designs: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Only what can be rebuilt is dropped on the way down.
    derived: bool = False

    @property
    def per_team(self) -> bool:
        return "{team}" in self.name


@dataclass(frozen=True, kw_only=True)
class Step:
    version: int
    summary: str
    # The oldest layout whose release still runs safely once this step is applied.
    oldest_compatible: int
    databases: tuple[Database, ...]


IDENTITY = "identity"
NODE = "node"
HISTORY = "team_{team}"
CATALOG = "catalog_{team}"

# Only earlier releases read it. It stays so that they can run on these stores.
_CLAIMS_BY_RESPONSE = {
    "map": """function (doc) {
  if (doc.type !== "claims" || doc.released) return;
  doc.responses.forEach(function (claim) { emit(claim[0], [doc.session, claim[1], claim[2]]); });
}""",
    # The keys are ids, and comparing bytes is far cheaper than Unicode's collation.
    "options": {"collation": "raw"},
}

STEPS = (
    Step(
        version=1,
        summary="identity, and each team's history",
        oldest_compatible=1,
        databases=(Database(name=IDENTITY), Database(name=HISTORY)),
    ),
    Step(
        version=2,
        summary="each team's catalog",
        oldest_compatible=1,
        databases=(
            Database(
                name=CATALOG,
                derived=True,
                designs={"claims": {"views": {"by_response": _CLAIMS_BY_RESPONSE}}},
            ),
        ),
    ),
    Step(
        version=3,
        summary="the replicator's jobs, and the blobs that each team still lacks",
        oldest_compatible=1,
        databases=(
            Database(name="links/_replicator", derived=True),
            Database(name="wants_{team}", derived=True),
        ),
    ),
)
