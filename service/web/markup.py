"""The only ways in which recorded text becomes HTML: with chips for masks, as code, or as Markdown."""

import re
import time
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from rollbook.service.masking.secrets import MASK
from rollbook.service.record.text import plain
from rollbook.service.web import highlighting

_MASK = re.compile(MASK.pattern.decode())
_DEEPEST = 40
_SECONDS_A_CHARACTER, _SECONDS_AT_LEAST = 1e-5, 0.25
_SCHEMES = {"http", "https", "mailto"}
_SANITISER_OPTIONS: dict[str, Any] = {
    "tags": {
        *("p", "br", "hr", "blockquote", "pre", "code", "em", "strong", "s", "a", "span"),
        *("h3", "h4", "h5", "h6", "ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td"),
    },
    "attributes": {"a": {"href"}, "ol": {"start"}},
    "allowed_classes": {"span": {"mask", *highlighting.CLASSES}},
    # A wide table scrolls, which a keyboard must be able to do too.
    "set_tag_attribute_values": {"table": {"tabindex": "0"}},
    "url_schemes": _SCHEMES,
    "link_rel": "noopener noreferrer nofollow",
}


def with_chips(text: str) -> Markup:
    return Markup(_chipped(plain(text)))


def code_lines(text: str, language: str) -> list[Markup]:
    text = plain(text)
    # A lexer would take a mask apart, so it sees a word of the same length.
    runs = highlighting.runs(_MASK.sub(lambda mask: "x" * len(mask[0]), text), language)
    masks = {mask.start(): mask.end() for mask in _MASK.finditer(text)}
    lines: list[list[str]] = [[]]
    start = end = 0
    for colour, run in runs:
        end += len(run)
        stop = max([end, start, *(last for first, last in masks.items() if first < end < last)])
        for number, piece in enumerate(text[start:stop].split("\n")):
            lines += [[]] * bool(number)
            html = _chipped(piece)
            lines[-1].append(f'<span class="{colour}">{html}</span>' if colour and piece else html)
        start = stop
    return [Markup("".join(pieces)) for pieces in lines]


def code(text: str, language: str) -> Markup:
    return Markup("\n").join(code_lines(text, language))


def parse_markdown(text: str) -> list[Token] | None:
    """None for text that would take far longer than its length warrants, or nests too deeply to show."""
    text = plain(text)
    if _table_cells(text) > len(text):
        return None
    deadline = time.thread_time() + _SECONDS_AT_LEAST + len(text) * _SECONDS_A_CHARACTER
    try:
        tokens = _PARSER.parse(text, {"deadline": deadline})
    except TimeoutError:
        return None
    nestings = (each.nesting for token in tokens for each in token.children or [token])
    return tokens if max(accumulate(nestings), default=0) <= _DEEPEST else None


def markdown(text: str) -> Markup:
    if (tokens := parse_markdown(text)) is None:
        return Markup("<pre>{}</pre>").format(with_chips(text))
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):  # The page keeps the first two levels.
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    return Markup(nh3.clean(_PARSER.renderer.render(tokens, _PARSER.options, {}), **_SANITISER_OPTIONS))


def _table_cells(text: str) -> int:
    """At most. The parser fills short rows up, so a few characters can make very many."""
    cells = columns = 0
    for line in text.split("\n"):
        if not line.strip():
            columns = 0
        elif "-" in line and not line.strip("|-:> \t"):
            columns = max(columns, line.count("|"))
        cells += columns
    return cells


def _watch_the_clock(state: StateInline, silent: bool) -> bool:
    if time.thread_time() > state.env["deadline"]:
        raise TimeoutError
    return False


def _chipped(text: str) -> str:
    return _MASK.sub(r'<span class="mask">\g<0></span>', str(escape(text)))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other link, a relative one too, stays the text that it was written as."""
        scheme, colon, _ = url.partition(":")
        return bool(colon) and scheme.lower() in _SCHEMES


def _render_text_in(frame: str) -> Any:
    def render(renderer: object, tokens: Sequence[Token], index: int, *options: object) -> str:
        # Cleaned again here, since an entity such as &#x202e; has only now become a character.
        return frame.format(with_chips(tokens[index].content))

    return render


def _render_fence(renderer: object, tokens: Sequence[Token], index: int, *options: object) -> str:
    language = next(iter(tokens[index].info.split()), "")
    return f"<pre><code>{code(tokens[index].content, language)}</code></pre>"


# With no image rule, an image is a link to it. With no reference rule, no line is hidden as a definition.
_PARSER = _Parser("js-default", {"html": False, "breaks": True}).disable(["image", "reference"])
_PARSER.inline.ruler.before("link", "clock", _watch_the_clock)
_PARSER.add_render_rule("text", _render_text_in("{}"))
_PARSER.add_render_rule("code_inline", _render_text_in("<code>{}</code>"))
_PARSER.add_render_rule("code_block", _render_text_in("<pre><code>{}</code></pre>"))
_PARSER.add_render_rule("fence", _render_fence)
