"""Requests past each stated limit, and a cap on the memory of the node that gets them."""

import os
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import zstandard

from rollbook.service.record.upload import MAX_UPLOAD_BYTES, MAX_UPLOAD_LINES, MAX_UPLOAD_PARTS
from support.uploads import body, part, post, session

HEADROOM_MB = 600


def cap_memory(node):
    """From here on, an allocation fails if the API has taken this much more."""
    taken = int(re.search(r"VmData:\s*(\d+)", Path(f"/proc/{node.pid}/status").read_text())[1]) * 1024
    resource.prlimit(node.pid, resource.RLIMIT_DATA, (taken + HEADROOM_MB * 10**6,) * 2)


def bomb(*, declared):
    size, block = 2**30, bytes(2**20)
    compressor = zstandard.ZstdCompressor(1).compressobj(size=size if declared else -1)
    return b"".join(compressor.compress(block) for _ in range(size // len(block))) + compressor.flush()


def excesses():
    """Each upload's body, and the status that it should get."""
    many_parts = (part(b"x\n", file=f"tool-results/{number}.txt") for number in range(MAX_UPLOAD_PARTS + 1))
    return {
        "1 GiB once decompressed": (bomb(declared=True), 413),
        "the same, undeclared": (bomb(declared=False), 413),
        "too many lines": (body(session("s", part(b"\n" * MAX_UPLOAD_LINES * 500))), 413),
        "too many parts": (body(session("s", *many_parts)), 413),
        "a header without end": (zstandard.compress(b" " * (MAX_UPLOAD_BYTES - 1)), 413),
        "a header nested a million deep": (zstandard.compress(b'{"x":' + b"[" * 10**6 + b"\n"), 400),
    }


def flood(node, token, senders=20):
    """The answers to more large bodies at once than the cap could hold."""
    frame = zstandard.compress(os.urandom(60 * 2**20), 1)
    with ThreadPoolExecutor(senders) as threads:
        return list(
            threads.map(lambda client: post(client, frame), [node.client(token) for _ in range(senders)])
        )
