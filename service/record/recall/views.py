"""What the API answers to a reader who picks up past work."""

from datetime import datetime

import msgspec

from rollbook.service.record.views import Hit, Session, View


class Recalled(View, frozen=True, kw_only=True):
    session: Session
    hits: list[Hit]  # Its best passages.
    cursor: str  # Gives a page that begins with it.


class Recollection(View, frozen=True, kw_only=True):
    sessions: list[Recalled]
    next_cursor: str | None = None
    behind: bool = False
    missing_words: tuple[str, ...] = ()  # Those of the question that none of the searched sessions holds.


class Quote(View, frozen=True, kw_only=True):
    kind: str
    at: datetime | None
    file: str
    cursor: str
    text: str
    cut: bool = False


class Product(View, frozen=True, kw_only=True):
    name: str  # A commit's hash, as long as git printed it, or a pull request's URL.
    subject: str
    at: datetime | None
    file: str
    cursor: str


class Brief(View, frozen=True, kw_only=True):
    session: Session
    asked: list[Quote]  # The first prompt, and the latest few.
    outcome: Quote | None  # The last reply.
    changed: list[str]  # From the top of the checkout.
    commits: list[Product]
    pull_requests: list[Product]
    errors: list[Quote]  # The last few.


class Change(View, frozen=True, kw_only=True):
    """The edits that one prompt led to. The place is that of the last."""

    prompt: Quote | None
    paths: list[str]
    edits: int
    at: datetime | None
    file: str
    cursor: str


class Blamed(View, frozen=True, kw_only=True):
    session: Session
    changes: list[Change]  # The latest first.
    commits: list[Product]  # For each change, the next that the session made.


class Blame(View, frozen=True, kw_only=True):
    path: str  # As it was looked for.
    project: str | None
    sessions: list[Blamed]
    next_cursor: str | None = None


class Asker(View, frozen=True, kw_only=True):
    """What a client knows of the session that calls a tool."""

    sessions: tuple[str, ...] = ()  # The agent's ids.
    project: str = ""
    checkout: str = ""  # Its top.


class ToolCall(View, frozen=True, kw_only=True):
    arguments: dict[str, object] = msgspec.field(default_factory=dict)
    asker: Asker = Asker()


class ToolReply(View, frozen=True, kw_only=True):
    text: str
