import random

from rollbook.service.history.hashes import Hashes


def test_a_long_session_still_knows_each_of_its_lines_and_no_other():
    dice, hashes = random.Random(1), Hashes()
    added = [-(2**63), 2**63 - 2, 0, *(dice.randrange(-(2**63), 2**63, 2) for _ in range(70_000))]
    for code in added:
        hashes.add(code)

    assert all(code in hashes for code in added)
    assert not any(code + 1 in hashes for code in added)
