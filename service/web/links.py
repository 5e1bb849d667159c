"""Every address in a page comes from here, so the UI also works under a proxy's path prefix."""

from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote, quote_plus, urlsplit

from rollbook.service.record.addresses import anchor_of
from rollbook.service.record.entries import BACKSTAGE
from rollbook.service.record.files import MAIN, is_transcript
from rollbook.service.record.views import Hit

STATIC_FILES = {path.name: path for path in sorted(Path(__file__).with_name("static").iterdir())}
# In the address of each static file, so that a browser never keeps one across an upgrade.
_EDITION = sha256(b"".join(path.read_bytes() for path in STATIC_FILES.values())).hexdigest()[:12]
_LONGEST_MARK = 100


# A page has thousands of links, which share most of their parts.
@lru_cache(maxsize=256)
def _segment(text: str) -> str:
    return quote(text, safe="")


@lru_cache(maxsize=256)
def _pair(name: str, value: str) -> str:
    return f"{name}={quote_plus(value, safe=':')}"


class Links:
    def __init__(self, base_url: str) -> None:
        self._prefix = urlsplit(base_url).path.rstrip("/")

    def to(self, *segments: str, **query: object) -> str:
        """Empty query values are left out."""
        given = [_pair(name, str(value)) for name, value in query.items() if value or str(value) == "0"]
        path = f"{self._prefix}/{'/'.join(map(_segment, segments))}"
        return f"{path}?{'&'.join(given)}" if given else path

    def static(self, name: str) -> str:
        return self.to("static", _EDITION, name)

    def session(
        self, key: str, file: str = MAIN, *parts: str, backstage: bool = False, **query: object
    ) -> str:
        return self.to(
            "sessions", key, *parts, file=file != MAIN and file, **query, backstage=backstage and "true"
        )

    def line(self, key: str, file: str, cursor: str) -> str:
        return self.session(key, file, "line", at=cursor)

    def entry(self, key: str, file: str, cursor: str, *, backstage: bool = False, **query: object) -> str:
        """Opens the page that holds a line, scrolled to it."""
        return f"{self.session(key, file, at=cursor, backstage=backstage, **query)}#{anchor_of(cursor)}"

    def hit(self, hit: Hit) -> str:
        """With the words that matched marked."""
        if not hit.cursor:
            return self.session(hit.key)
        if not is_transcript(hit.file):
            return self.line(hit.key, hit.file, hit.cursor)
        matched = (
            hit.snippet[start:end].replace('"', '" "')[:_LONGEST_MARK] for start, end in hit.highlights
        )
        words = " ".join(f'"{text}"' for text in dict.fromkeys(matched))
        return self.entry(hit.key, hit.file, hit.cursor, backstage=hit.kind in BACKSTAGE, q=words)

    def api(self, key: str, part: str, **query: object) -> str:
        return self.to("api", "v1", "sessions", key, part, **query)

    def raw(self, key: str, file: str, **query: object) -> str:
        return self.api(key, "raw", file=file, **query)
