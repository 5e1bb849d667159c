"""The masker's compiled rules, which take several seconds to make."""

from functools import cache

import filelock

from rollbook.service.masking.engine import Masker
from support.environment import CACHE


@cache
def compiled_rules():
    """Their directory. One process fills it, or all the servers that start together would."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(CACHE / "masking.lock"):
        Masker(CACHE / "masking")
    return CACHE / "masking"
