"""Writes recorded text as Markdown that stays inert in any viewer, one that allows HTML too."""

import re
from collections.abc import Sequence

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from rollbook.service.record.text import one_line, plain
from rollbook.service.web.markup import parse_markdown

_SPECIAL = re.compile(r"[\\`*\[\]~|$]|(?<![^\W_])_|_(?![^\W_])|!\Z")
_ENTITY = re.compile(r"&(?=#?\w+;)")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |\Z))|(?=[#>+=-]))")
_LANGUAGE = re.compile(r"[\w+#-]{0,20}", re.ASCII)
_MARKS = {"em": "*", "strong": "**", "s": "~~"}
# Viewers give up at some depth, and what they then make of the rest is anyone's guess.
_DEEPEST = 6


def text(recorded: str) -> str:
    """On one line."""
    return _guarded(_escaped(one_line(recorded)))


def fenced(recorded: str, language: str = "") -> str:
    body = plain(recorded).removesuffix("\n")
    fence = "`" * max(3, _longest_ticks(body) + 1)
    return f"{fence}{language if _LANGUAGE.fullmatch(language) else ''}\n{body}\n{fence}"


def prose(recorded: str) -> str:
    """Markdown as the pages read it, written out again with nothing else left in it."""
    tokens = parse_markdown(recorded)
    if tokens is None or any(token.level > 2 * _DEEPEST for token in tokens):
        return fenced(recorded)
    return _blocks(SyntaxTreeNode(tokens).children)


def _blocks(nodes: Sequence[SyntaxTreeNode]) -> str:
    return "\n\n".join(filter(None, map(_block, nodes)))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "paragraph":
            return "  \n".join(_guarded(line.strip()) for line in _inline(node).split("\n") if line.strip())
        case "heading":
            return f"{'#' * min(int(node.tag[1]) + 3, 6)} {_inline(node, ' ')}"
        case "fence" | "code_block":
            return fenced(node.content, next(iter(node.info.split()), ""))
        case "blockquote":
            return _under("> ", "> ", _blocks(node.children))
        case "bullet_list" | "ordered_list":
            items = [_item(f"{each.info}." if each.info else "-", each) for each in node.children]
            return ("\n\n" if any("\n\n" in item for item in items) else "\n").join(items)
        case "table":
            rows = [
                [_inline(cell, " ") for cell in row.children]
                for part in node.children
                for row in part.children
            ]
            rows.insert(1, ["---"] * len(rows[0]))
            return "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "___"


def _item(marker: str, node: SyntaxTreeNode) -> str:
    # An empty item would not hold what follows it.
    return _under(f"{marker} ", " " * (len(marker) + 1), _blocks(node.children) or "&nbsp;")


def _under(first: str, rest: str, body: str) -> str:
    return first + body.replace("\n", f"\n{rest}")


def _inline(node: SyntaxTreeNode, newline: str = "\n") -> str:
    tokens: list[Token] = [
        token for each in node.children if each.token for token in each.token.children or ()
    ]
    pieces, address = [], ""
    for token in tokens:
        match token.type.removesuffix("_open").removesuffix("_close"):
            case "softbreak" | "hardbreak":
                pieces.append(newline)
            case "code_inline":
                pieces.append(_code(token.content))
            case "link" if token.nesting > 0:
                address = str(token.attrs["href"]).replace("(", "%28").replace(")", "%29")
                pieces.append("[")
            case "link":
                pieces.append(f"]({address})")
            case name if name in _MARKS:
                pieces.append(_MARKS[name])
            case _:
                pieces.append(_escaped(plain(token.content).replace("\n", " ")))
    return "".join(pieces)


def _code(content: str) -> str:
    # Viewers differ over where a span ends, most of all in tables. These would be live outside one.
    if re.search(r"[`|]|<[a-zA-Z/!?]|\][(\[:]", content):
        return _escaped(content)
    return f"`{content}`"


def _escaped(words: str) -> str:
    return _ENTITY.sub("&amp;", _SPECIAL.sub(r"\\\g<0>", words)).replace("<", "&lt;")


def _guarded(line: str) -> str:
    return _BLOCK_START.sub(r"\1\\", line)


def _longest_ticks(body: str) -> int:
    return max(map(len, re.findall("`+", body)), default=0)
