"""Damages real lines: their values, their structure and their bytes."""

import json

from support.transcripts import encode

WRONG = [None, True, -1, 10**30, 0.5, "", "\ud800", "x" * 500, [], [None, [{}], "a"], {}, {"type": {}}]
_ODD = [
    *WRONG,
    *(
        0,
        2**63,
        -(2**63) - 1,
        1e308,
        "0",
        " ",
        "\0",
        "\n",
        "\x1b]0;x\x07",
        "\u202e",
        "İß",
        "../..",
        "/",
        "@",
        "#",
    ),
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "1969-12-31T23:59:59Z", "2026-02-30"),
    *("[masked:password]", "<command-name>", "<teammate-message", "```\n" * 3, "> " * 200, "{", '{"a":1}'),
]
_BYTES = [b'"', b"\\", b"\\ud83d", b"{", b"]", b",", b"\xff", b"\xed\xa0\x80", b"\0", b"1e999", b"<", b""]


def slots(value):
    """Each container in a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def with_damaged_bytes(line, dice):
    for _ in range(dice.randint(1, 3)):
        start = dice.randrange(len(line) + 1)
        line = line[:start] + dice.choice(_BYTES) + line[start + dice.choice([0, 1, 8]) :]
    return line


def mutated(line, other, dice):
    """Some of its values go, become odd, or come from the other line."""
    if dice.random() < 0.1:
        return with_damaged_bytes(line, dice)
    record = json.loads(line)
    foreign = [container[key] for container, key in slots(json.loads(other))]
    for _ in range(dice.randint(1, 3)):
        container, key = dice.choice([*slots(record)] or [(record, "type")])
        value, way = container[key] if container else None, dice.randrange(6)
        if way == 0 and container:
            del container[key]
        elif way == 1 and isinstance(value, str):
            at = dice.randrange(len(value) + 1)
            container[key] = value[:at] + str(dice.choice(_ODD)) + value[dice.choice([at, len(value)]) :]
        else:
            container[key] = json.loads(json.dumps(dice.choice(foreign if way == 2 else _ODD)))
    return encode(record)
