"""Reads rates out of an entry of litellm's price table."""

import re
from typing import Any

from folkmoot.models.types import Price

_TIERS = r"(_above_\w+?(tokens|hr))*"


def with_listed_cache_rates(price: Price, entry: dict[str, Any]) -> Price:
    """An operator's price. A cache rate that it leaves out stands to its input rate as the listed ones do."""
    fields = {"cache_read": "cache_read_input_token_cost", "cache_write": "cache_creation_input_token_cost"}
    rates = {
        name: price.input * entry[field] / entry["input_cost_per_token"]
        for name, field in fields.items()
        if getattr(price, name) is None and entry.get(field) and entry.get("input_cost_per_token")
    }
    return price.model_copy(update=rates)


def listed_ceiling(entry: dict[str, Any], params: dict[str, Any], *, regional: bool = False) -> Price | None:
    """The highest rates that a request can meet, over long-context tiers, cache lifetimes and regions."""
    tables = [entry, *entry.get("tiered_pricing", ())]
    suffix = f"(_{re.escape(params['service_tier'])})?" if params.get("service_tier") else ""
    # A dearer region can be the account's own setting, but speed has to be asked for.
    factors = dict(entry.get("provider_specific_entry") or {})
    if regional:
        factors |= {key: value for key, value in entry.items() if "_uplift_multiplier" in key}
    fast = factors.pop("fast", 1)
    factor = max([1, *(value for value in factors.values() if isinstance(value, int | float))])
    factor *= fast if params.get("speed") == "fast" else 1

    def highest(field: str) -> float | None:
        pattern = re.compile(field + _TIERS + suffix)
        rates = [rate for table in tables for key, rate in table.items() if pattern.fullmatch(key)]
        return max(
            (round(rate * factor * 1e6, 12) for rate in rates if rate is not None and rate >= 0), default=None
        )

    read, written = highest("input_cost_per_token"), highest("output_cost_per_(reasoning_)?token")
    if read is None or written is None:
        return None
    return Price(
        input=read,
        output=written,
        cache_read=highest("cache_read_input_token_cost"),
        cache_write=highest("cache_creation_input_token_cost"),
    )
