"""What the server keeps in memory gives the answers that CouchDB would."""

import asyncio
import random
from secrets import token_hex

import msgspec
import pytest

from rollbook.auth.origin import Document, Origin
from rollbook.service.store.couchdb import CouchDB, KeyRange
from rollbook.service.store.listings import Listings
from rollbook.service.store.mirror import CatalogMirror
from rollbook.service.store.own_writes import OwnWrites
from rollbook.service.store.pool import Pool
from rollbook.service.store.recent import Recent

ORIGIN = Origin(node="n", host="h", hostname="laptop", user="u")
PREFIXES = [f"s:{digit * 32}:chunk:" for digit in "abcd"]


class Jotting(Document, frozen=True, kw_only=True, tag="jotting"):
    text: str = ""


def jotting(id, text=""):
    return Jotting(id=id, origin=ORIGIN, text=text)


def contents(answers):
    return [[(row.id, (msgspec.json.decode(row.doc) or {}).get("text")) for row in rows] for rows in answers]


@pytest.fixture
async def database(stores):
    login = (stores.settings[f"couchdb_{name}"] for name in ("url", "user", "password"))
    couchdb = CouchDB(*login, f"t{token_hex(4)}")
    await couchdb.create("team")
    yield couchdb.database("team")
    await couchdb.close()


@pytest.fixture
def listings(database, monkeypatch):
    # However slow the machine is.
    monkeypatch.setattr("rollbook.service.store.listings._LONGEST_PAUSE_SECONDS", 600)
    return Listings(database, Recent())


async def test_a_crowds_ranges_follow_others_writes_and_deletions(database, listings):
    dice, held = random.Random(1), []
    for round in range(25):
        new = [f"{dice.choice(PREFIXES)}{dice.randrange(100):02}{round}.{n}" for n in range(20)]
        await database.add([jotting(id, token_hex(4)) for id in new])
        held += new
        await database.remove_all([held.pop(dice.randrange(len(held))) for _ in range(2)])
        spans = [
            KeyRange(prefix, dice.choice([None, f"{prefix}{dice.randrange(100):02}"]), bodies=round % 5 == 0)
            for prefix in PREFIXES
        ]

        assert contents(await listings.ranges(spans)) == contents(await database.ranges(spans))


async def test_a_range_is_read_once_unless_more_has_changed_than_a_page_of_the_feed(
    database, listings, monkeypatch
):
    spans, asked, ranges = [KeyRange(prefix) for prefix in PREFIXES], [], database.ranges
    monkeypatch.setattr(database, "ranges", lambda some: asked.extend(some) or ranges(some))
    await listings.ranges(spans)
    await database.add([jotting(f"{PREFIXES[0]}1")])

    assert [len(rows) for rows in await listings.ranges(spans)] == [1, 0, 0, 0]
    assert asked == spans

    await database.add([*(jotting(f"other:{n}") for n in range(1000)), jotting(f"{PREFIXES[1]}1")])

    assert [len(rows) for rows in await listings.ranges(spans)] == [1, 1, 0, 0]
    assert asked == spans * 2


async def test_a_mirror_takes_another_process_s_write_over_its_own(database):
    writes, mirrored = OwnWrites(database), {}
    mirror = CatalogMirror(writes, mirrored.__setitem__, "summary:")
    names = "summary:kept", "summary:overwritten", "summary:removed", "claims:other"
    revisions = await writes.save_all([(jotting(id, "ours"), None) for id in names])
    await database.save_all([(jotting(names[1], "theirs"), revisions[1])])
    await database.remove_all([names[2]])

    await mirror.refresh()

    texts = {id: body and msgspec.json.decode(body)["text"] for id, body in mirrored.items()}
    assert texts == {"summary:kept": "ours", "summary:overwritten": "theirs", "summary:removed": None}


async def test_a_pool_drops_the_longest_unused_when_full_and_all_that_lies_unused():
    pool = Pool(10, seconds=0.05)
    pool.keep("first", 1, 4)
    pool.keep("second", 2, 4)
    pool.get("first")
    pool.keep("third", 3, 4)
    assert [pool.get(key) for key in ("first", "second", "third")] == [1, None, 3]

    await asyncio.sleep(0.1)
    await asyncio.sleep(0.01)

    assert [pool.get(key) for key in ("first", "third")] == [None, None]
