"""A fork repeats its parent's history. Where a reader has both, that is the parent's to show."""

from collections.abc import Mapping

from rollbook.service.history.summary import Summary
from rollbook.service.record.coverage import stream_order
from rollbook.service.record.files import MAIN


def is_inherited(summary: Summary, among: Mapping[str, Summary], file: str, stream: str, line: int) -> bool:
    parent = among.get(summary.rival)
    if parent is None or parent.rival == summary.session.key or file != MAIN:
        return False
    if not (summary.fork_point and stream):
        return not summary.fork_point
    own_stream, _, own_line = summary.fork_point.partition(":")
    return (stream_order(stream), line) < (stream_order(own_stream), int(own_line))
