"""A call's cost, and how sure it is. What the provider did not count is estimated from the call's size."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec
from cachetools import LRUCache
from msgspec.structs import replace

from seamtap.report.cache_lifetimes import cache_ttl
from seamtap.store.outline import PartOutline, outline_of
from seamtap.store.records import CallRow, CostBasis
from seamtap.wire.http.captured import CapturedReply
from seamtap.wire.model import Usage
from seamtap.wire.prompt.cache import PartCache
from seamtap.wire.prompt.prompt import Prompt
from seamtap.wire.prompt.token_estimate import estimate_tokens

CostOf = Callable[[Usage], float | None]


class Billable(NamedTuple):
    """What one call used."""

    shown: Usage | None  # what its cost is worked out from
    basis: CostBasis = "reported"
    unseen: Usage | None = None  # what it probably used beyond that, which only a budget counts


class Estimator:
    """Estimates what a provider did not count. Only the recorder's thread may use it."""

    def __init__(self) -> None:
        self._outlines = PartCache[PartOutline]()
        self._last_counted: LRUCache[object, CallRow] = LRUCache(256)

    def billable(self, row: CallRow, request: Prompt | None, captured: CapturedReply) -> Billable:
        """Works out what a call used, once its row has the outcome and the provider's counts."""
        usage, line = captured.reply.usage or Usage(), (row.session, row.agent, row.purpose, row.asked_model)
        is_cut = row.outcome in ("aborted", "incomplete", "error") or (captured.streamed and not captured.finished)
        has_input = bool(usage.input or usage.cache_read or usage.cache_write)
        if has_input:
            self._last_counted[line] = row
            if usage.output is not None and not is_cut:
                return Billable(usage)
        written = round(sum(map(estimate_tokens, captured.reply.blocks)))
        if has_input and is_cut:
            unseen = written - (usage.output or 0)
            return Billable(usage, "lower_bound", Usage(0, unseen) if unseen > 0 else None)
        if has_input:
            return Billable(replace(usage, output=written), "estimate")
        is_taken = 200 <= (row.status or 0) < 300 and not captured.failure
        is_abandoned = row.status is None and row.outcome == "aborted"  # the provider may have gone on with it
        if not (request and (written or is_taken or is_abandoned)):
            return Billable(None)
        fresh, cached = self._input_of(row, request, self._last_counted.get(line))
        guess = replace(usage, input=fresh, cache_read=cached, output=usage.output or written, steps=())
        return Billable(guess, "estimate") if written or captured.streamed else Billable(None, unseen=guess)

    def _input_of(self, row: CallRow, request: Prompt, before: CallRow | None) -> tuple[int, int]:
        """Estimates the tokens that were new, and those that the cache still held of the last counted call."""
        tokens = round(sum(part.tokens for part in outline_of(request, self._outlines)))
        held = (before.context_tokens or 0) if before else 0
        if any(request.fields.get(name, b"null") != b"null" for name in request.format.state_fields):
            tokens += held
        caches = before and held > (before.input_tokens or 0) and row.time - before.time < cache_ttl(row.model)
        cached = min(held, tokens) if caches else 0
        return tokens - cached, cached


def set_costs(row: CallRow, billable: Billable, cost_of: CostOf) -> None:
    """Fills in a row's costs, with enough to price any stretch of its input later, without the price list."""
    usage, left_out = billable.shown, [billable.unseen] if billable.unseen else []
    if usage:
        row.cost_usd, unpriced = known_cost(usage, cost_of)
        left_out += unpriced
        if row.cost_usd is not None:
            row.cost_basis = "lower_bound" if unpriced and billable.basis == "reported" else billable.basis
        if row.cost_usd is not None and (context := row.context_tokens):
            row.input_cost_usd = cost_of(replace(usage, output=0, web_searches=0, file_searches=0, steps=()))
            all_cached = cost_of(Usage(0, 0, cache_read=context, tier=usage.tier, model=usage.model))
            row.cached_rate = None if all_cached is None else all_cached / context
    if left_out:
        counts = [(each.input or 0, each.output or 0, each.cache_read, each.cache_write) for each in left_out]
        row.unpriced_tokens = msgspec.json.encode(list(map(sum, zip(*counts, strict=True)))).decode()


def known_cost(usage: Usage, cost_of: CostOf) -> tuple[float | None, list[Usage]]:
    """Returns the cost of all that has a price, and the usage that has none."""
    costs, unpriced = [], []
    for step in usage.steps or (usage,):
        step = replace(step, input=step.input or 0, output=step.output or 0, model=step.model or usage.model)
        cost = cost_of(step)
        if cost is None and (cost := cost_of(replace(step, web_searches=0, file_searches=0))) is not None:
            unpriced.append(Usage(web_searches=step.web_searches, file_searches=step.file_searches))
        if cost is None:
            unpriced.append(step)
        else:
            costs.append(cost)
    return sum(costs) if costs else None, unpriced
