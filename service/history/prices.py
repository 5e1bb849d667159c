"""Estimates what tokens cost: at the operator's prices, else at the list prices that genai-prices ships."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import msgspec

from rollbook.service.history.summary import Spend, Summary
from rollbook.service.record.rates import Rates
from rollbook.service.record.views import Cost

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_UNKNOWN = Rates()


class Prices:
    def __init__(self, overrides: Mapping[str, Rates]) -> None:
        self._overrides = {model.strip().lower(): rates for model, rates in overrides.items()}

    def priced(self, summary: Summary) -> Summary:
        spend = [self.of(each) for each in summary.spend]
        usd, unpriced = sum(each.usd for each in spend), sum(each.unpriced for each in spend)
        cost = Cost.of(usd, unpriced, summary.session.usage.total)
        session = msgspec.structs.replace(summary.session, cost=cost)
        return msgspec.structs.replace(summary, session=session, spend=spend)

    def of(self, spend: Spend) -> Spend:
        usage, hour = spend.usage, spend.cache_write_1h
        counts = usage.input, usage.output, usage.cache_write - hour, hour, usage.cache_read
        own = msgspec.structs.astuple(self._overrides.get(spend.model.lower(), _UNKNOWN))
        listed = msgspec.structs.astuple(_listed(spend.model, spend.slot, spend.band))
        usd, unpriced = 0.0, 0
        for count, override, rate in zip(counts, own, listed, strict=True):
            if (rate := rate if override is None else override) is None:
                unpriced += count
            else:
                usd += count * rate / 10**6
        return msgspec.structs.replace(spend, usd=usd, unpriced=unpriced)


def _listed(model: str, slot: int, band: int) -> Rates:
    """As they stood at the time."""
    if (known := _model(model)) is None:
        return _UNKNOWN
    listed = known.get_prices(datetime.fromtimestamp(slot, UTC))

    def rate(kind: str) -> float | None:
        return _in_band(getattr(listed, f"{kind}_mtok"), band)

    plain, write, hour, read = map(rate, ("input", "cache_write", "cache_write_1h", "cache_read"))
    # A provider that lists no price for its cache charges for those tokens as input.
    return Rates(
        input=plain,
        output=rate("output"),
        cache_write=plain if write is None else write,
        cache_write_1h=plain if write is None else hour,
        cache_read=plain if read is None else read,
    )


def _in_band(price: Any, band: int) -> float | None:
    if hasattr(price, "tiers"):
        price = next((tier.price for tier in reversed(price.tiers) if tier.start <= band), price.base)
    return None if price is None else float(price)


@lru_cache(maxsize=1024)
def _model(name: str) -> "ModelInfo | None":
    # Its table takes a third of a second to load, and nothing here ever fetches a newer one.
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        provider = "aws" if "anthropic.claude" in name else None
        return get_snapshot().find_provider_model(name, None, provider, None)[1]
    return None
