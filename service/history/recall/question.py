"""Takes a question apart into the terms worth searching for, and finds them in a text."""

import re
from dataclasses import dataclass
from os.path import commonprefix

import snowballstemmer

MAX_TERMS = 12

_FILLERS = frozenset(
    """a about after again ago all already also am an and any are aren as at be because been before being
    between both but by can could did didn do does doesn doing don done down during each earlier ever for
    from get got had has have having he her here him his how i if in instead into is isn it its just let ll
    me might more most much my no nor not of off on once one only onto or other our out over own please
    previously re remember s same she should so some someone something such t than that the their them then
    there these they this those through to too under until up us ve very was wasn way we were weren what
    when where whether which while who whom whose why will with without won would you your""".split()  # noqa: SIM905
)
# As the index cuts words: at underscores too.
_WORD = re.compile(r"[^\W_]+")
_SHORTEST_PREFIX = 4
_LONGEST_WORD = 64
_STEMMER = snowballstemmer.stemmer("english")


@dataclass(frozen=True)
class Term:
    typed: str
    root: str = ""  # What its other forms begin with. Empty if it must occur as typed.
    is_required: bool = False

    @property
    def query(self) -> str:
        """The index takes a query's last word as a prefix, and a quoted one as it is."""
        return self.root or f'"{self.typed}"'

    def places(self, text: str) -> list[tuple[int, int]]:
        body = rf"{self.root}[^\W_]*" if self.root else r"[\W_]+".join(self.typed.split())
        # Scripts without spaces have no edges to their words.
        edge = self.typed.isascii()
        pattern = rf"(?<![^\W_]){body}(?![^\W_])" if edge else self.root or body
        return [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)]


def terms_of(question: str) -> list[Term]:
    pieces = question.lower().replace("“", '"').replace("”", '"').split('"')
    if len(pieces) % 2 == 0:  # A quote that is never closed makes no phrase.
        pieces[-2:] = [" ".join(pieces[-2:])]
    phrases = filter(None, (" ".join(_WORD.findall(piece)) for piece in pieces[1::2]))
    words = [word[:_LONGEST_WORD] for piece in pieces[::2] for word in _WORD.findall(piece)]
    required = [Term(phrase, is_required=True) for phrase in phrases]
    telling = [word for word in words if word not in _FILLERS] or ([] if required else words)
    # Of a long question, the longest words are kept.
    terms = {term.query: term for term in map(_term, sorted(telling, key=len, reverse=True))}
    return list(dict.fromkeys([*required, *terms.values()]))[:MAX_TERMS]


def _term(word: str) -> Term:
    root = commonprefix([word, _STEMMER.stemWord(word)])  # noqa: RUF071
    if len(root) >= _SHORTEST_PREFIX or len(root) < len(word):
        return Term(word, root if len(root) > 2 else word)
    return Term(word)
