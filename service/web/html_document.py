"""A session as one HTML file, with its styles and images inside it and no script."""

from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from markupsafe import Markup

from rollbook.service.record.conversation import Step
from rollbook.service.record.views import File, SessionDetail
from rollbook.service.web.links import STATIC_FILES
from rollbook.service.web.rendering import TEMPLATES
from rollbook.service.web.session import unique_anchors

_STYLE = "".join(STATIC_FILES[name].read_text("utf-8") for name in ("rollbook.css", "session.css"))
_POLICY = (
    f"default-src 'none'; style-src 'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'; "
    "img-src data:; base-uri 'none'; form-action 'none'"
)


class HtmlDocument:
    def __init__(self, session: SessionDetail) -> None:
        # With no links, the shared templates leave out all that needs a server, and shorten nothing.
        values = {"session": session, "links": None, "anchor": unique_anchors(), "excerpt_length": None}
        self._parts: Any = TEMPLATES.get_template("document.html").make_module(values)

    def opening(self) -> str:
        return str(self._parts.opening(Markup(_STYLE), _POLICY))

    def steps(self, steps: Sequence[Step], file: File) -> str:
        return str(self._parts.some(steps, file))

    def enter(self, subagent: File) -> str:
        return str(self._parts.enter(subagent))

    def leave(self, subagent: File) -> str:
        return str(self._parts.leave())

    def side_file(self, file: File, content: str) -> str:
        return str(self._parts.side_file(file, content))

    def closing(self) -> str:
        return str(self._parts.closing())
