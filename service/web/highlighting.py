"""Splits code into runs of one colour each."""

import time
from functools import cache
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, String

# Lexers backtrack, so only those of common languages are run, on code of a sane shape, for a bounded time.
_MOST_CHARACTERS, _LONGEST_LINE = 16_000, 400
_SECONDS_A_CHARACTER, _SECONDS_AT_LEAST = 1e-5, 0.02
_NAMES = {
    "bash": "sh shell zsh console",
    "c": "h",
    "cpp": "c++ cc hpp",
    "csharp": "cs c#",
    "css": "",
    "diff": "patch",
    "docker": "dockerfile",
    "go": "golang",
    "html": "htm",
    "java": "",
    "javascript": "js mjs cjs jsx",
    "json": "jsonc jsonl",
    "kotlin": "kt",
    "php": "",
    "python": "py python3",
    "ruby": "rb",
    "rust": "rs",
    "sql": "",
    "swift": "",
    "toml": "",
    "typescript": "ts tsx",
    "xml": "svg",
    "yaml": "yml",
}
_LANGUAGES = {name: language for language, others in _NAMES.items() for name in (language, *others.split())}
_COLOURS = {
    Comment: "comment",
    Keyword: "keyword",
    String: "string",
    Number: "number",
    Name.Function: "name",
    Name.Class: "name",
    Name.Tag: "name",
    Name.Builtin: "number",
    Generic.Inserted: "string",
    Generic.Deleted: "keyword",
}

CLASSES = frozenset(f"t-{colour}" for colour in _COLOURS.values())

Run = tuple[str, str]  # A class, which may be empty, and its text.


def language_of(path: str) -> str:
    name = PurePosixPath(path)
    return name.suffix.removeprefix(".") or name.name


def runs(code: str, language: str) -> list[Run]:
    """Their texts always add up to `code`."""
    known = _LANGUAGES.get(language.lower())
    if not known or len(code) > _MOST_CHARACTERS or max(map(len, code.split("\n"))) > _LONGEST_LINE:
        return [("", code)]
    lexer, found, done = _lexer(known), list[Run](), 0
    deadline = time.thread_time() + _SECONDS_AT_LEAST + len(code) * _SECONDS_A_CHARACTER
    for _, kind, text in lexer.get_tokens_unprocessed(code + "\n"):
        if not code.startswith(text := text[: len(code) - done], done) or time.thread_time() > deadline:
            break
        colour = _class_of(kind)
        found.append((colour, found.pop()[1] + text if found and found[-1][0] == colour else text))
        done += len(text)
    return [*found, ("", code[done:])]


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, startinline=True)


@cache
def _class_of(kind: tuple[str, ...]) -> str:
    return next((f"t-{colour}" for family, colour in _COLOURS.items() if kind[: len(family)] == family), "")
