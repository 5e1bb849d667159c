"""A small team at work, with every kind of entry that a page draws in its own way. Tests only read it."""

import struct
import zlib
from base64 import b64encode
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from secrets import token_hex

from support import uploads
from support.node import Member
from support.transcripts import Transcript

START = datetime(2026, 3, 10, 9, 0, tzinfo=UTC)
QUESTION = "Where should totals be rounded?"
REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:"
OLD_CODE = "def total(cart):\n    return sum(round(line.price * line.count, 2) for line in cart)\n"
NEW_CODE = (
    "def total(cart):\n    exact = sum(line.price * line.count for line in cart)\n"
    '    return exact.quantize(Decimal("0.01"), ROUND_HALF_EVEN)\n'
)


@dataclass(frozen=True)
class Showcase:
    admin: Member
    teammate: Member
    rounding: Transcript  # The admin's, on the morning of 10 March.
    fork: Transcript  # Of it, on 11 March.
    release: Transcript  # The teammate's, from late on 10 March to 12 March, with a model that has no price.


def png(width=240, height=80):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = (b"\0" + b"\x2f\x8a\x6d" * width) * height
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def image_block(data, media_type="image/png"):
    source = {"type": "base64", "media_type": media_type, "data": b64encode(data).decode()}
    return {"type": "image", "source": source}


@cache
def showcase_on(node):
    admin = node.new_member(role="admin")
    teammate = node.new_member(admin.team, host="desktop")
    rounding, helper = rounding_session()
    fork = (
        rounding.fork().wait(86400).title("Round per line instead").prompt("Try it per line.").reply("Done.")
    )
    release = Transcript(cwd="/work/docs", branch="release", start=START + timedelta(hours=14, minutes=30))
    release.title("Write the release notes").prompt("Draft the notes.").reply("Drafted.", model="house-model")
    release.wait(36 * 3600).prompt("Publish them.")
    release.tool("Bash", {"command": "make publish"}, "upload refused: quota", failed=True)
    uploads.record(node.client(admin.token), rounding, helper, fork)
    uploads.record(node.client(teammate.token), release)
    return Showcase(admin, teammate, rounding, fork, release)


def rounding_session(start=START):
    session = Transcript(cwd="/work/shop", branch="fix-rounding", start=start).title(
        "Totals are off by a penny"
    )
    session.prompt("Some invoices are a penny over the cart's total. Find out why, and fix it.").wait(8)
    session.tool(
        "Bash", {"command": "pytest tests/test_invoice.py -q"}, "1 failed: 30.01 != 30.00", failed=True
    )
    helper = session.subagent().prompt("Find every caller of `total`.")
    helper.tool("Grep", {"pattern": "total\\("}, "invoice.py:41").reply("Only `invoice.py` calls it.")
    found = {"agentId": helper.agent_id}
    session.tool("Agent", {"description": "Find the callers of total"}, "One caller.", toolUseResult=found)
    session.reply("`total` rounds **each line** before adding them up, so half-pennies accumulate.")
    options = [
        {"label": "Once, on the sum", "description": "Matches the payment provider"},
        {"label": "On each line", "description": "Matches older invoices"},
    ]
    session.tool(
        "AskUserQuestion",
        {"questions": [{"question": QUESTION, "header": "Rounding", "options": options}]},
        "Answered.",
        toolUseResult={"answers": {QUESTION: "Once, on the sum"}},
    )
    edit = {"file_path": "/work/shop/cart/totals.py", "old_string": OLD_CODE, "new_string": NEW_CODE}
    session.wait(40).tool("Edit", edit, "The file has been updated.")
    session.reply('Fixed. To check:\n\n```python\nassert total(cart) == Decimal("30.00")  # was 30.01\n```')
    session.wait(90).prompt(
        [{"type": "text", "text": f"Staging shows this. Its key is ghp_{token_hex(18)}"}, image_block(png())]
    )
    session.tool("Edit", edit | {"file_path": "/work/shop/missing.py"}, "No such file.", failed=True)
    session.tool("Read", {"file_path": "/tmp/after.png"}, [image_block(png(60, 60))])
    session.tool(
        "ExitPlanMode", {"plan": "# Reissue\n\n1. List them"}, f"{REFUSED}\nNot on Fridays.", failed=True
    )
    session.api_error().compaction().reply("The old invoices stay as they are.")
    return session, helper
