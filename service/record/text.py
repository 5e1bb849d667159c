"""Makes recorded text safe to show, in a terminal or on a page."""

import re

_CONTROL = re.compile(
    r"""
      (?:\x1b\[|\x9b) [0-?]* [ -/]* [@-~]  # Colours, cursor movement and the like.
    | (?:\x1b[]PX^_]|[\x90\x98\x9d-\x9f]) [^\x00-\x1f\x80-\x9f]* (?:\x07|\x1b\\|\x9c)  # Links, clipboard.
    | \x1b [ -/]* [0-~]
    | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]
    """,
    re.VERBOSE,
)
_CARRIAGE_RETURN = re.compile(r"\r\n?")
_BIDIRECTIONAL = re.compile(r"[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Without control sequences, and with bidirectional controls spelled out. Tabs and newlines stay."""
    if text.isprintable() or text.replace("\n", "").replace("\t", "").isprintable():
        return text
    text = _CARRIAGE_RETURN.sub("\n", _CONTROL.sub("", text))
    return _BIDIRECTIONAL.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)


def one_line(text: str) -> str:
    return " ".join(plain(text).split())
