"""Prose and code whose vocabulary grows with its length, as a team's does."""

import base64
import math
import random
from functools import cache

_ENGLISH = """the to a and is in of for that it this with i not be on now we test file let me as if from are
should use so run can add all error code but will at when new change by an need check or tests no which then
have function fix one update first you there only also into each make build read call has type name value
before after user session case line return path data config does default token key request server"""
_COMMON = _ENGLISH.split()
_SYLLABLES = [
    start + vowel for start in "bcdfghklmnprstvz" for vowel in ("a", "e", "i", "o", "u", "an", "er")
]
# Fitted to the public corpus, which has about 5,000 distinct words among its 85,000.
_ZIPF_SHIFT, _ZIPF_TAIL = 14, 1 / 0.56
_CODE = [
    "def {a}_{b}(self, {c}: {D}) -> {A}:",
    "    {a} = self.{b}.{c}({d}, timeout={n})",
    "    if not {a}_{b} or {c} is None:",
    '        raise {A}Error(f"cannot {b} the {c}: {{{d}}}")',
    "    return {A}({b}={c}, {d}_id={a}.id)",
    "func ({a} *{D}) {A}{B}(ctx context.Context, {c} string) error {{",
    '\t{a}, err := {b}.{A}(ctx, "{c}-{d}")',
    "\tif err != nil {{",
    '\t\treturn fmt.Errorf("{a} {b}: %w", err)',
    "\t}}",
    "}}",
    "",
    "// {A} {b} {c} {d}.",
    'import {{ {a}{B} }} from "../{c}/{d}";',
    "  const {a}{B} = await {c}.{d}({{ {b}: {n} }});",
    '  {a}_{b}: "{c}"',
    "src/{a}/{b}_{c}.py:{n}: {d} {a}",
    "ok      example.com/{a}/{b}  0.{n}s",
]
_CODE_LINES = 12_000


@cache
def word(rank):
    if rank < len(_COMMON):
        return _COMMON[rank]
    syllables, rest = [], rank * 7919
    while rest:
        rest, digit = divmod(rest, len(_SYLLABLES))
        syllables.append(_SYLLABLES[digit])
    return "".join(syllables[:5])


def words(dice, count):
    roll = dice.random
    return [word(int(_ZIPF_SHIFT * ((1 - roll()) ** -_ZIPF_TAIL - 1))) for _ in range(count)]


def length(dice, median, spread, most=30_000):
    return min(int(dice.lognormvariate(math.log(median), spread)) + 1, most)


def prose(dice, characters):
    left, sentences = characters // 5 + 1, []
    while left > 0:
        sentence = words(dice, min(left, dice.randint(5, 20)))
        sentences.append(" ".join(sentence).capitalize() + dice.choice([". ", ". ", ". ", ".\n\n", ":\n- "]))
        left -= len(sentence)
    return "".join(sentences).rstrip("-:\n ")


def picture(dice, characters):
    return base64.b64encode(dice.randbytes(characters * 3 // 4)).decode()


class Codebase:
    """A project's files. Sessions read the same ones again and again."""

    def __init__(self, project):
        dice = random.Random(project)
        self.paths = ["src/{}/{}_{}.py".format(*words(dice, 3)) for _ in range(300)]
        self._text = "\n".join(_code_line(dice) for _ in range(_CODE_LINES))

    def excerpt(self, path, characters):
        start = random.Random(path).randrange(len(self._text) - characters)
        return self._text[start : start + characters]


def _code_line(dice):
    a, b, c, d = words(dice, 4)
    names = {"a": a, "b": b, "c": c, "d": d, "A": a.title(), "B": b.title(), "D": d.title()}
    return dice.choice(_CODE).format(n=dice.randrange(1000), **names)


codebase = cache(Codebase)
