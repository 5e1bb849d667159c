"""Prints the log's blocks as lines. All recorded text passes through `plain` or `one_line` here."""

from collections.abc import Iterable, Iterator
from typing import Any

import click

from rollbook.service.client.fitting import columns_of, wrap
from rollbook.service.client.terminal import one_line, plain
from rollbook.service.record.chat.cards import Card, card_of
from rollbook.service.record.chat.layout import Block, Header, Rule, transition
from rollbook.service.record.chat.views import Row

_SPINE = "│"
_RULE_WIDTH = 48
_TONES = ("green", "magenta", "blue", "yellow", "bright_green", "bright_magenta")


class Printer:
    def __init__(self, *, styled: bool, width: int) -> None:
        """Unstyled, a body stays as it was written, and each of its lines whole."""
        self._styled = styled
        self._width = width
        self._has_begun = False

    def heading(self, channel: str) -> Iterator[str]:
        self._has_begun = True
        yield self._style(f"#{one_line(channel)}", fg="cyan", bold=True)

    def lines(self, items: Iterable[Rule | Block]) -> Iterator[str]:
        for item in items:
            if isinstance(item, Rule):
                yield from [""] * self._has_begun
                yield self._style(f"── {item.label} ".ljust(min(_RULE_WIDTH, self._width), "─"), dim=True)
            else:
                lines = self._block(item, self._width - 2 * item.in_thread)
                yield from self._behind_spine(lines) if item.in_thread else lines
            self._has_begun = True

    def _block(self, block: Block, width: int) -> Iterator[str]:
        row = block.row
        if block.header:
            yield from [""] * self._has_begun
            yield self._header(block.header)
        if row.role == "flip":
            yield from self._flip(row, block.time, width)
            return
        card = card_of(row)
        if not (card and row.role == "answer"):
            yield from self._body(row, width)
        if card:
            yield from self._behind_spine(self._card(card, width - 2))

    def _header(self, header: Header) -> str:
        if header.is_person:
            sender = self._style(f" {one_line(header.sender)} ", fg="cyan", reverse=True, bold=True)
        else:
            sender = self._handle(header.sender)
        receiver = f" {self._style('→', dim=True)} {self._handle(header.to)}" if header.to else ""
        return f"{sender}{receiver}  {self._style(header.when, dim=True)}"

    def _handle(self, handle: str) -> str:
        tone = _TONES[sum(handle.partition("#")[0].encode(errors="replace")) % len(_TONES)]
        return self._style(one_line(handle), fg=tone, bold=True)

    def _body(self, row: Row, width: int) -> Iterator[str]:
        text = plain(row.entry.text).strip("\n").rstrip() + "…" * row.entry.cut
        if row.role == "error" or not self._styled:
            yield from self._text(text, width, fg="red")
        elif text:
            from rollbook.service.client.chat.markdown import rendered

            yield from rendered(text, width)

    def _flip(self, row: Row, time: str, width: int) -> Iterator[str]:
        lead = "  ".join(filter(None, [f"⇢ {one_line(transition(row.entry.stage or {}))}", time]))
        indent = min(columns_of(lead) + 2, width // 2)
        first, *rest = [*self._text(row.entry.text.strip(), width - indent, dim=True)] or [""]
        yield f"{self._style(lead, fg='cyan')}  {first}".rstrip()
        yield from ((" " * indent + line).rstrip() for line in rest)

    def _card(self, card: Card, width: int) -> Iterator[str]:
        for number, question in enumerate(card.questions):
            yield from [""] * bool(number)
            yield from self._text(question.text, width, bold=True)
            for choice in question.choices:
                label = f"{choice.label} — {one_line(choice.by)}" if choice.by else choice.label
                tone: dict[str, Any] = {"fg": "green"} if choice.by else {}
                for index, line in enumerate(self._text(label, width - 2, **tone)):
                    yield f"{' ' if index else self._style('●' if choice.by else '○', **tone)} {line}"
                beneath = "\n".join(
                    filter(None, [choice.description, choice.note and f"note: {choice.note}"])
                )
                yield from (f"  {line}" for line in self._text(beneath, width - 2, dim=True))
        if not card.is_answered:
            yield self._style("◌ unanswered", fg="yellow")

    def _text(self, text: str, width: int, **style: Any) -> Iterator[str]:
        for line in plain(text).split("\n") if text else ():
            yield from (
                self._style(piece, **style) for piece in (wrap(line, width) if self._styled else [line])
            )

    def _behind_spine(self, lines: Iterable[str]) -> Iterator[str]:
        spine = self._style(_SPINE, dim=True)
        return (f"{spine} {line}" if line else spine for line in lines)

    def _style(self, text: str, **style: Any) -> str:
        return click.style(text, **style) if self._styled and text and style else text
