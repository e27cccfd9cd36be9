"""The sums over a set of calls."""

from dataclasses import dataclass
from typing import Any

from seamtap.report.units import plural
from seamtap.store.reader import CallReader, Filter

# A call that was refused before it used a token costs nothing, so the sum lacks nothing without it.
_UNPRICED = "cost_usd IS NULL AND (usage IS NOT NULL OR outcome NOT IN ('error', 'blocked'))"
_SUMS = f"""
    SELECT count(*), count(DISTINCT session), count(*) FILTER (WHERE outcome != 'complete'),
           sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens), sum(cost_usd),
           count(*) FILTER (WHERE {_UNPRICED}), count(*) FILTER (WHERE subscription AND cost_usd IS NOT NULL)
    FROM calls
"""


@dataclass(frozen=True, slots=True)
class Summary:
    """Of model calls, except `other_calls`. A sum of nothing but unknowns is None."""

    calls: int
    sessions: int
    failed_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    cost_usd: float | None
    unpriced_calls: int
    subscription_calls: int  # those in the cost
    total_tokens: int | None
    other_calls: int
    unpriced_models: list[str]  # those with token counts but no price

    def caveats(self) -> list[str]:
        """What the cost does not say by itself."""
        notes = []
        if self.unpriced_calls:
            note = f"The cost leaves out {plural(self.unpriced_calls, 'unpriced call')}"
            if self.unpriced_models:
                names = ", ".join(self.unpriced_models[:3]) + (" and others" if self.unpriced_models[3:] else "")
                notes.append(f'{note}. To price {names}, set "prices" in the config.')
            else:
                notes.append(f"{note}, for which the provider gave no token counts.")
        if self.subscription_calls:
            which = plural(self.subscription_calls, "call")
            notes.append(f"For {which} under a subscription, the cost is what the API would have charged.")
        return notes


def summarize(reader: CallReader, only: Filter) -> Summary:
    where, values = only.where()
    of_models = f"WHERE {where} AND is_model_call"
    sums = reader.db.execute(f"{_SUMS} {of_models}", values).fetchone()
    tokens = [count for count in sums[3:5] if count is not None]
    (others,) = reader.db.execute(f"SELECT count(*) FROM calls WHERE {where} AND NOT is_model_call", values).fetchone()
    query = f"SELECT DISTINCT model FROM calls {of_models} AND cost_usd IS NULL AND output_tokens IS NOT NULL"
    unpriced = sorted(model for (model,) in reader.db.execute(query, values) if model)
    figures: tuple[Any, ...] = (*sums, sum(tokens) if tokens else None, others, unpriced)
    return Summary(*figures)
