import shutil

import pytest

from rollbook.service.masking.engine import Masker
from rollbook.service.masking.rule import assemble
from rollbook.service.masking.secrets import Memory
from support.masking import KEY, masker
from support.rule_cache import compiled_rules


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:999] + bytes([data[999] ^ 1]) + data[1000:]],
    ids=["emptied", "one bit"],
)
def test_a_damaged_list_of_patterns_is_made_again_and_masks_the_same(tmp_path, damage):
    cache = shutil.copytree(compiled_rules(), tmp_path / "masking")
    sound = {path: path.read_bytes() for path in cache.glob("patterns-*")}
    for path, data in sound.items():
        path.write_bytes(damage(data))

    for each in (Masker(cache), Masker(cache)):
        [line] = each.mask_lines([assemble("use CLOJARS_<l60>").encode()], Memory([KEY]), plain=True)
        assert line.data.startswith(b"use [masked:") and each.version == masker().version
    assert any(path.read_bytes() == data for path, data in sound.items())
