"""What a model's tokens cost."""

from typing import Annotated

import msgspec

Rate = Annotated[float, msgspec.Meta(ge=0, le=10**6)]


class Rates(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """US dollars for a million tokens. None is unknown, which is not free."""

    input: Rate | None = None
    output: Rate | None = None
    cache_write: Rate | None = None
    cache_write_1h: Rate | None = None
    cache_read: Rate | None = None
