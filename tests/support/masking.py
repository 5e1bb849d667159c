"""Shared by the masking tests and their benchmark."""

import importlib.util
import json
import random
import string
from base64 import b64decode, b64encode
from functools import cache
from itertools import product
from urllib.parse import quote, unquote
from zlib import crc32

from rollbook.service.masking.engine import Masker
from rollbook.service.masking.rule import assemble
from rollbook.service.masking.secrets import MASK, Key, Memory
from support.prerequisites import shared
from support.rule_cache import compiled_rules

KEY = Key("first", b"k" * 32)


@cache
def masker():
    return Masker(compiled_rules())


def mask(lines, memory=None, **options):
    return [line.data for line in masker().mask_lines(lines, memory or Memory([KEY]), **options)]


def corpus():
    return [path.read_bytes().split(b"\n") for path in sorted(shared("corpus").rglob("*.jsonl"))]


def evaluate(directory, seed):
    """The scores of ../shared/tools/maskeval.py on a fresh set."""
    spec = importlib.util.spec_from_file_location("maskeval", shared("tools", "maskeval.py"))
    maskeval = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(maskeval)
    maskeval.make(directory / "set", seed)
    for path in (directory / "set" / "sessions").iterdir():
        (directory / path.name).write_bytes(b"\n".join(mask(path.read_bytes().split(b"\n"))))
    return maskeval.score(directory / "set", directory)


def slow_inputs(size):
    """Contents of one JSON string, each about `size` bytes, that each strain a part of the masker."""
    rng = random.Random(1)

    def noise(length):
        return "".join(rng.choices(string.ascii_letters + string.digits, k=length))

    def repeated(make):
        return "".join(make() for _ in range(size // len(make()))).encode()

    begin, end = (f"-----{edge} PRIVATE KEY-----" for edge in ("BEGIN", "END"))
    pieces = {
        "one endless token": lambda: "ghp_" + noise(size - 4),
        "one endless name": lambda: "password" * 8,
        "backslashes": lambda: "\\\\" * 32,
        "unicode escapes": lambda: "\\u00e9",
        "colour codes": lambda: "\\u001b[1m",
        "percent escapes": lambda: "%41%2F ",
        "chained assignments": lambda: "token=",
        "unclosed quotes": lambda: "password='\\\\",
        "URLs without an end": lambda: "a://a:",
        "key beginnings": lambda: begin,
        "key ends": lambda: end + noise(24) + " ",
        "key rows": lambda: f"{begin}\\n{noise(64)}\\n{noise(64)}\\n{end}\\n",
        "commands": lambda: "curl mysql -u ",
        "prose about passwords": lambda: "password is ",
        "vendor names": lambda: f"datadog={noise(40).lower()} ",
        "short base64": lambda: b64encode(noise(12).encode()).decode() + " ",
        "old masks": lambda: "[masked:private-key] ",
        "tables": lambda: f"a,password\\n{noise(4)},{noise(4)}\\n",
        "irregular mentions": lambda: f"password {noise(4)} token {noise(4)} ",
        "distinct tokens": lambda: f"ghp_{noise(36)} ",
        "distinct passwords": lambda: f"pwd={noise(10)} ",
    }
    return {name: repeated(make) for name, make in pieces.items()}


PASSWORDS = ["<a17>7", "k<a4>#4<a6>", "Walnut<d4>!", "amber-kettle-river-quartz", "<a3>4<l5>"]
TOKENS = ["<a24>", "<h32>", "<h40>", "<a19>_<a20>", "x<b39>"]


def outcome(example):
    """What becomes of a text inside a JSON line, with `#` for each mask."""
    (masked,) = mask([json.dumps({"text": example}, ensure_ascii=False).encode()])
    return json.loads(MASK.sub(b"#", masked))["text"]


def _each_line(margin):
    return lambda text: "".join(margin.format(n, line) for n, line in enumerate(text.splitlines(True), 9))


def _from_base64(text):
    return "" if "#" in text else b64decode(text).decode()


# How a text may arrive, and how to read what is left of it.
WRAPPINGS = {
    "as it is": (str, str),
    "nested JSON": (lambda text: json.dumps({"output": text}), str),
    "colour codes": (_each_line("\x1b[32m{1}\x1b[0m"), str),
    "line numbers": (_each_line("{0:6}→{1}"), str),
    "grep": (_each_line("conf/app.txt:{0}:{1}"), str),
    "diff": (_each_line("+{1}"), str),
    "CRLF": (lambda text: text.replace("\n", "\r\n"), str),
    "URL encoding": (lambda text: "https://acme.test/?q=" + quote(text, safe=""), unquote),
    "base64": (lambda text: b64encode(text.encode()).decode(), _from_base64),
}


def leaks(places, secrets, wrapping="as it is"):
    """The places in which six characters of the secret are left, each with what is left of it."""
    wrap, unwrap = WRAPPINGS[wrapping]
    left = []
    for place, shape in product(places, secrets):
        secret = assemble(shape, crc32(place.encode()))
        result = unwrap(outcome(wrap(place.replace("@V", secret))))
        if any(secret[start : start + 6] in result for start in range(len(secret) - 5)):
            left.append((place, result))
    return left


def harmed(decoys, wrapping="as it is"):
    """What became of the decoys that were changed."""
    texts = [WRAPPINGS[wrapping][0](assemble(decoy)) for decoy in decoys]
    return [result for text in texts if (result := outcome(text)) != text]
