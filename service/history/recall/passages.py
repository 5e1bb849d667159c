"""Finds the stretch of an entry's text that holds the most of a question."""

from collections.abc import Sequence
from typing import NamedTuple

from rollbook.service.history.indexer import MARKS
from rollbook.service.history.recall.question import Term
from rollbook.service.store.meilisearch import Passage

Weights = dict[Term, float]

_WINDOW, _LEAD = 260, 50
_PLACES_A_TERM = 20


class Scored(NamedTuple):
    score: float
    passage: Passage
    marked: str  # The stretch, with `MARKS` around each match.


def best_passages(passages: Sequence[Passage], weights: Weights) -> list[Scored]:
    """The best first. A title comes last, as it is shown anyway."""
    scored = (_scored(passage, weights) for passage in {each.text: each for each in passages}.values())
    return sorted(scored, key=lambda each: (not each.passage.stream, -each.score, -each.passage.time))


def share_of(text: str, weights: Weights) -> float:
    return sum(weight for term, weight in weights.items() if term.places(text))


def _scored(passage: Passage, weights: Weights) -> Scored:
    text = " ".join(passage.text.split())
    places = sorted(
        ((span, term) for term in weights for span in term.places(text)[:_PLACES_A_TERM]),
        key=lambda place: place[0],
    )
    score, best = 0.0, places[:0]
    for index, ((start, _), _) in enumerate(places):
        near = [place for place in places[index : index + _PLACES_A_TERM] if place[0][0] < start + _WINDOW]
        if (total := sum(weights[term] for term in dict.fromkeys(term for _, term in near))) > score:
            score, best = total, near
    return Scored(score, passage, _marked(text, [span for span, _ in best]))


def _marked(text: str, spans: list[tuple[int, int]]) -> str:
    first = spans[0][0] if spans else 0
    start = text.rfind(" ", 0, max(first - _LEAD, 0)) + 1
    stop = text.find(" ", first + _WINDOW)
    marked, done = "…" if start else "", start
    for begin, end in spans:
        if begin >= done:
            marked += text[done:begin] + MARKS[0] + text[begin:end] + MARKS[1]
            done = end
    return marked + (text[done:] if stop < 0 else text[done:stop] + "…")
