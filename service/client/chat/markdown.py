"""Renders a body's Markdown as styled lines. It is imported only for a terminal, as rich is slow to load."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich import markdown
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from rollbook.service.client.terminal import plain

MAX_CHARACTERS = 100_000  # A longer body is only wrapped.

_COLUMNS_A_LEVEL = 4  # Of a quote or a list, and at least that of a table's column.
_DEEPEST = 18  # The parser drops what lies deeper than 20.
_BETWEEN_CELLS = re.compile(r"(?<!\\)\|")
_MENTION = re.compile(r"((?<![\w@#/&])(?:@[^\W\d][\w-]*(?:#[\w/-]+)?|#[^\W\d][\w/-]*))")
_MENTIONED = Style(color="cyan", bold=True)
# No backgrounds, so it suits light and dark terminals.
_THEME = Theme({"markdown.code": "yellow", "markdown.code_block": "none", "markdown.block_quote": "italic"})


class _Heading(markdown.Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "left"
        yield self.text


class _Code(markdown.CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True, padding=(0, 0, 0, 2))


class _Table(markdown.TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _Body(markdown.Markdown):
    """As in a chat: `<T>` is text, a new line stays one, and a link shows where it leads."""

    elements = markdown.Markdown.elements | {
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, tokens: list[Token]) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = tokens
        for token in (child for block in self.parsed for child in block.children or ()):
            if token.type == "softbreak":
                token.type = "hardbreak"
            # An entity can spell a control character.
            token.content = plain(token.content)


def rendered(text: str, width: int) -> Iterator[str]:
    console = _console(width)
    tokens = _parser().parse(text) if len(text) <= MAX_CHARACTERS else []
    body = _Body(tokens) if tokens and _shows_whole(tokens, text, width) else Text(text)
    lines = [
        "".join(map(_styled, Segment.simplify(_trimmed(line))))
        for line in console.render_lines(body, pad=False)
    ]
    return iter("\n".join(lines).strip("\n").split("\n"))


def _shows_whole(tokens: Sequence[Token], text: str, width: int) -> bool:
    """Rendering drops what it has no room for, and the cells that a row has beyond its table's."""
    room = width // _COLUMNS_A_LEVEL
    if max(accumulate(token.nesting for token in tokens)) > min(room, _DEEPEST):
        return False
    lines, columns, cells = text.split("\n"), 0, 0
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        if token.type == "tr_open" and token.map and columns:
            cells += columns
            if len(_BETWEEN_CELLS.split(lines[token.map[0]].strip("|> \t"))) > columns:
                return False
        # Short rows are filled up, so a few characters can make a table that takes minutes.
        if columns > room or cells > len(text):
            return False
    return True


def _trimmed(line: list[Segment]) -> list[Segment]:
    while line and not line[-1].text.strip():
        line.pop()
    return [*line[:-1], line[-1]._replace(text=line[-1].text.rstrip())] if line else []


def _styled(segment: Segment) -> str:
    style = (segment.style or Style()).update_link(None)
    pieces = _MENTION.split(plain(segment.text))
    return "".join(
        (style + _MENTIONED if odd % 2 else style).render(piece) for odd, piece in enumerate(pieces)
    )


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
    return parser.disable(["image", "reference"])


@cache
def _console(width: int) -> Console:
    return Console(width=width, height=25, force_terminal=True, color_system="standard", theme=_THEME)
