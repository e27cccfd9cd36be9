"""A call's cost, with enough beside it to price any stretch of its input later, without the price list."""

from collections.abc import Callable

from msgspec.structs import replace

from seamtap.store.records import CallRow
from seamtap.wire.view import Usage


def set_costs(row: CallRow, usage: Usage, cost_of: Callable[[Usage], float | None]) -> None:
    row.cost_usd = cost_of(usage)
    context = (usage.input or 0) + usage.cache_read + usage.cache_write
    if row.cost_usd is not None and context:
        row.input_cost_usd = cost_of(replace(usage, output=0, web_searches=0, steps=()))
        all_cached = cost_of(Usage(0, 0, cache_read=context, tier=usage.tier, model=usage.model))
        row.cached_rate = None if all_cached is None else all_cached / context
