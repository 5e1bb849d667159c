"""The names that a session's files have in the record, wherever they lay on the host."""

import re
from collections.abc import Iterable

MAIN = "main"
TITLES = "titles.jsonl"  # A session's lines of an index that the agent keeps for all of them.
# What another tool recorded of a session. It counts only where the agent's own transcript is lacking.
RIMZ_LOG = "imports/rimz.jsonl"
CLAUDE_TRANSCRIPTS_LOG = "imports/claude-transcripts.jsonl"
IMPORTED = (CLAUDE_TRANSCRIPTS_LOG, RIMZ_LOG)

# The "agent" of a session that holds posts, and no agent's work.
POSTS = "post"

_COPY = re.compile(r"copies/[0-9a-f]{8}/(.+)", re.DOTALL)
_SUBAGENT = re.compile(r"subagents/(?:.+/)?agent-([^/]+?)\.(?:jsonl|meta\.json)")


def chief_of(files: Iterable[str]) -> str:
    """The main transcript, else what an import holds in its place."""
    names = set(files)
    return next((name for name in (MAIN, *IMPORTED) if name in names), MAIN)


def is_transcript(file: str) -> bool:
    """Whether each line is a JSON record. Any other file is plain text, such as a tool's output."""
    return file == MAIN or file.endswith(".jsonl")


def subagent_of(file: str) -> str:
    """The id of the subagent that a file belongs to, or an empty string."""
    match = _SUBAGENT.fullmatch(file)
    return match[1] if match else ""


def original_of(file: str) -> str:
    """The file that this one is a copy or an older form of, else itself."""
    if match := _COPY.fullmatch(file):
        return MAIN if match[1] == "main.jsonl" else original_of(match[1])
    return MAIN if file.startswith(("superseded/", "orphaned/")) else file


def is_plain(file: str, lines: int) -> bool:
    """Whether a secret's context can be on other lines, as it cannot in one-line JSON."""
    return not is_transcript(file) and not (file.endswith(".json") and lines == 1)
