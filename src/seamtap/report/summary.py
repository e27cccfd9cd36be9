"""The sums over a set of calls."""

import json
import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from seamtap.report.units import basis_of_sum, cost, plural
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
_SUMS = {
    "calls": "count(*)",
    "failed_calls": "count(*) FILTER (WHERE outcome != 'complete')",
    "blocked_calls": "count(*) FILTER (WHERE outcome = 'blocked')",
    "dropped_calls": "count(dropped)",
    **{
        name: f"CAST(sum({name}) AS INT)"
        for name in ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    },
    "cost_usd": "sum(cost_usd)",
    "unpriced_calls": f"count(*) FILTER (WHERE {UNPRICED})",
    "lower_bound_calls": "count(*) FILTER (WHERE cost_basis = 'lower_bound')",
    "estimated_calls": "count(*) FILTER (WHERE cost_basis = 'estimate')",
    "subscription_calls": "count(*) FILTER (WHERE subscription AND cost_usd IS NOT NULL)",
    "hook_failures": "CAST(total(hook_failures) AS INT)",
    "hidden": "group_concat(CAST(hidden AS TEXT), char(10))",
    "tenths": "group_concat(CAST(response_time_ms * 10 + 0.5 AS INT))",
    "unpriced_models": "json_group_array(DISTINCT CAST(model AS TEXT)) "
    "FILTER (WHERE cost_usd IS NULL AND coalesce(input_tokens, output_tokens) IS NOT NULL)",
}
_COLUMNS = ", ".join(_SUMS.values())


@dataclass(frozen=True, slots=True)
class Summary:
    """The totals of model calls, except for `other_calls`. A sum of nothing but unknowns is None."""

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
    cost_basis: str | None
    lower_bound_calls: int
    estimated_calls: int
    blocked_calls: int  # these are among the failed ones
    dropped_calls: int  # that lost a tool call or a tool's result

    @property
    def context_tokens(self) -> int | None:
        """Returns all input, cache included."""
        if self.input_tokens is None:
            return None
        return self.input_tokens + (self.cache_read_tokens or 0) + (self.cache_write_tokens or 0)

    @property
    def all_tokens(self) -> int | None:
        """Returns input plus output. Unlike `total_tokens`, it includes the cache."""
        return None if self.total_tokens is None else (self.context_tokens or 0) + (self.output_tokens or 0)

    @property
    def cost_text(self) -> str:
        return cost(self.cost_usd, self.cost_basis)

    def caveats(self) -> list[str]:
        return caveats_of([self])


def caveats_of(summaries: list[Summary]) -> list[str]:
    """Explains what the total cost leaves out or estimates."""
    notes = []
    if unpriced := sum(each.unpriced_calls for each in summaries):
        note = f"The cost excludes {plural(unpriced, 'unpriced call')}"
        if models := sorted({model for each in summaries for model in each.unpriced_models}):
            names = ", ".join(models[:3]) + (" and others" if models[3:] else "")
            notes.append(f'{note}. To price {names}, set "prices" in the config.')
        else:
            notes.append(f"{note}, for which the provider gave no token counts.")
    if bounded := sum(each.lower_bound_calls for each in summaries):
        notes.append(f"The cost of {plural(bounded, 'call')} is a lower bound (>): cut short, or only partly priced.")
    if estimated := sum(each.estimated_calls for each in summaries):
        notes.append(f"The cost of {plural(estimated, 'call')} is estimated from size (~), with no token counts.")
    if subscribed := sum(each.subscription_calls for each in summaries):
        which = plural(subscribed, "call")
        notes.append(f"For {which} under a subscription, the cost is what the API would have charged.")
    return notes


def summarize(reader: CallReader, only: Filter) -> Summary:
    where, values = only.where()
    query = f"SELECT count(DISTINCT session), {_COLUMNS} FROM calls WHERE {where} AND is_model_call"
    sessions, *sums = reader.db.execute(query, values).fetchone()
    query = f"SELECT count(*), CAST(total(hook_failures) AS INT) FROM calls WHERE {where} AND NOT is_model_call"
    return _summary(sums, sessions, *reader.db.execute(query, values).fetchone())


def summarize_by(reader: CallReader, only: Filter, key: Key) -> dict[str | None, Summary]:
    """Groups the totals: days in order, and anything else most expensive first."""
    where, values = only.where()
    query = f"""
        SELECT CAST({_KEYS[key]} AS TEXT), {_COLUMNS} FROM calls WHERE {where} AND is_model_call GROUP BY 1 ORDER BY 1
    """
    groups = [(name, _summary(sums)) for name, *sums in reader.db.execute(query, values)]
    if key != "day":
        groups.sort(key=lambda group: (-(group[1].cost_usd or 0), -(group[1].all_tokens or 0)))
    return dict(groups)


def restored_in(reader: CallReader, only: Filter) -> list[str]:
    """Returns the files and commands into which a secret was restored, each once."""
    where, values = only.where()
    rows = reader.db.execute(f"SELECT seq FROM calls WHERE {where} AND restored ORDER BY seq", values).fetchall()
    exchanges = (reader.exchange(call) for (seq,) in rows if (call := reader.call_at(seq)))
    return list(dict.fromkeys(place for each in exchanges if each for step in each.steps for place in step.restored_in))


def _summary(values: list[Any], sessions: int | None = None, other_calls: int = 0, other_failures: int = 0) -> Summary:
    sums = dict(zip(_SUMS, values, strict=True))
    fresh, output, read = sums["input_tokens"], sums["output_tokens"], sums["cache_read_tokens"]
    context = (fresh or 0) + (read or 0) + (sums["cache_write_tokens"] or 0)
    times = sorted(json.loads(f"[{sums.pop('tenths') or ''}]"))
    hidden: Counter[str] = Counter()
    for line in (sums["hidden"] or "").splitlines():
        with suppress(msgspec.DecodeError):
            hidden.update(msgspec.json.decode(line, type=dict[str, int]))
    basis = basis_of_sum(sums["estimated_calls"], sums["lower_bound_calls"], sums["unpriced_calls"])
    sums |= {
        "hook_failures": sums["hook_failures"] + other_failures,
        "hidden": dict(hidden.most_common()),
        "unpriced_models": sorted(filter(None, json.loads(sums["unpriced_models"]))),
    }
    return Summary(
        **sums,
        sessions=sessions,
        other_calls=other_calls,
        cost_basis=None if sums["cost_usd"] is None else basis,
        total_tokens=None if fresh is None and output is None else (fresh or 0) + (output or 0),
        cache_hit_rate=(read or 0) / context if context else None,
        response_time_median_ms=(times[(len(times) - 1) // 2] + times[len(times) // 2]) / 20 if times else None,
        response_time_p95_ms=times[math.ceil(len(times) * 0.95) - 1] / 10 if times else None,
    )
