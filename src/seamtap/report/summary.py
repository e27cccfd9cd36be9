"""The sums over a set of calls."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from seamtap.report.units import plural
from seamtap.store.reader import CallReader, Filter
from seamtap.store.schema import UNPRICED

Key = Literal["model", "day", "project", "session", "agent"]

_KEYS: dict[Key, str] = {
    "model": "model",
    "day": "date(time, 'unixepoch', 'localtime')",
    "project": "project",
    "session": "session",
    "agent": "agent",
}
# One pass over the calls. SQLite has no percentiles, and hands over tenths of milliseconds faster than it sorts.
_SUMS = f"""
    count(*), {{sessions}}, count(*) FILTER (WHERE outcome != 'complete'),
    sum(input_tokens), sum(output_tokens), sum(cache_read_tokens), sum(cache_write_tokens), sum(cost_usd),
    count(*) FILTER (WHERE {UNPRICED}), count(*) FILTER (WHERE subscription AND cost_usd IS NOT NULL),
    coalesce(sum(hook_failures), 0), group_concat(hidden), group_concat(CAST(response_time_ms * 10 + 0.5 AS INT)),
    json_group_array(DISTINCT model) FILTER (WHERE cost_usd IS NULL AND output_tokens IS NOT NULL)
"""


@dataclass(frozen=True, slots=True)
class Summary:
    """Of model calls, except `other_calls`. A sum of nothing but unknowns is None."""

    calls: int
    sessions: int | None  # not counted by `summarize_by`, where it would take a fifth of the time
    failed_calls: int
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    cost_usd: float | None
    unpriced_calls: int
    subscription_calls: int  # those in the cost
    hook_failures: int
    hidden: dict[str, int]  # values by kind, each counted by the call that first hid it
    total_tokens: int | None
    cache_hit_rate: float | None  # the share of all input that was read from the cache
    response_time_median_ms: float | None
    response_time_p95_ms: float | None
    other_calls: int
    unpriced_models: list[str]  # those with token counts but no price

    def caveats(self) -> list[str]:
        """What the cost does not say by itself."""
        return caveats_of([self])


def caveats_of(summaries: list[Summary]) -> list[str]:
    notes = []
    if unpriced := sum(each.unpriced_calls for each in summaries):
        note = f"The cost leaves out {plural(unpriced, 'unpriced call')}"
        if models := sorted({model for each in summaries for model in each.unpriced_models}):
            names = ", ".join(models[:3]) + (" and others" if models[3:] else "")
            notes.append(f'{note}. To price {names}, set "prices" in the config.')
        else:
            notes.append(f"{note}, for which the provider gave no token counts.")
    if subscribed := sum(each.subscription_calls for each in summaries):
        which = plural(subscribed, "call")
        notes.append(f"For {which} under a subscription, the cost is what the API would have charged.")
    return notes


def summarize(reader: CallReader, only: Filter) -> Summary:
    where, values = only.where()
    columns = _SUMS.format(sessions="count(DISTINCT session)")
    sums = reader.db.execute(f"SELECT {columns} FROM calls WHERE {where} AND is_model_call", values).fetchone()
    query = f"SELECT count(*), sum(hook_failures) FROM calls WHERE {where} AND NOT is_model_call"
    return _summary(sums, *reader.db.execute(query, values).fetchone())


def summarize_by(reader: CallReader, only: Filter, key: Key) -> dict[str | None, Summary]:
    """Days in their order, and anything else dearest first."""
    where, values = only.where()
    columns = _SUMS.format(sessions="NULL")
    query = f"SELECT {_KEYS[key]}, {columns} FROM calls WHERE {where} AND is_model_call GROUP BY 1 ORDER BY 1"
    groups = [(name, _summary(sums)) for name, *sums in reader.db.execute(query, values)]
    if key != "day":
        groups.sort(key=lambda group: (-(group[1].cost_usd or 0), -(group[1].total_tokens or 0)))
    return dict(groups)


def _summary(sums: Any, other_calls: int = 0, other_failures: int | None = None) -> Summary:
    *plain, failures, hidden_in_calls, tenths, unpriced = sums
    fresh, output, read, written = plain[3:7]
    context = (fresh or 0) + (read or 0) + (written or 0)
    times = sorted(json.loads(f"[{tenths or ''}]"))
    hidden: Counter[str] = Counter()
    for each in json.loads(f"[{hidden_in_calls or ''}]"):
        hidden.update(each)
    figures: tuple[Any, ...] = (
        *plain,
        failures + (other_failures or 0),
        dict(hidden.most_common()),
        None if fresh is None and output is None else (fresh or 0) + (output or 0),
        (read or 0) / context if context else None,
        (times[(len(times) - 1) // 2] + times[len(times) // 2]) / 20 if times else None,
        times[math.ceil(len(times) * 0.95) - 1] / 10 if times else None,
        other_calls,
        sorted(filter(None, json.loads(unpriced))),
    )
    return Summary(*figures)
