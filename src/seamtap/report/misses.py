"""Finding cache misses and their price, from the figures of calls alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from seamtap.store.reader import CallReader
from seamtap.store.records import CallRow
from seamtap.wire.formats.registry import FORMATS

_SMALLEST = 1024  # tokens; providers cache no shorter prefix, and round longer ones down
_FAILED_TRIES = 20
# A quick filter, which passes every call that `_lost` could count.
_CANDIDATES = """
    SELECT call.seq FROM calls call JOIN calls before ON before.seq = call.previous
    WHERE call.session = ?1 AND call.input_tokens + call.cache_write_tokens >= ?2 AND coalesce(
        nullif(before.input_tokens + before.cache_read_tokens + before.cache_write_tokens, 0) - call.cache_read_tokens,
        ?2
    ) >= ?2
    ORDER BY call.time
"""


@dataclass(frozen=True, slots=True)
class Miss:
    call: CallRow
    previous: CallRow  # the last call before it that the provider counted
    lost_tokens: int  # those that the cache could have served
    cost_usd: float | None  # what they cost beyond the price of reading them


def misses(reader: CallReader, session: str) -> list[Miss]:
    """Lists a session's cache misses, oldest first."""
    candidates = reader.db.execute(_CANDIDATES, (session, _SMALLEST)).fetchall()
    return list(_misses_among(reader, [call for (seq,) in candidates if (call := reader.call_at(seq))]))


def miss_of(reader: CallReader, call: CallRow) -> Miss | None:
    return next(_misses_among(reader, [call]), None)


def _misses_among(reader: CallReader, calls: list[CallRow]) -> Iterator[Miss]:
    known, ever_caches = {call.seq: call for call in calls}, cache(_ever_caches)
    for call in calls:
        before = _counted_before(reader, call, known)
        if before is None or (lost := _lost(call, before)) < _SMALLEST:
            continue
        if before.cache_read_tokens or before.cache_write_tokens or ever_caches(reader, call.session, call.protocol):
            _, cached_rate, fresh_rate = call.input_rates()
            cost = None if call.cached_rate is None else lost * max(fresh_rate - cached_rate, 0)
            yield Miss(call, before, lost, cost)


def _counted_before(reader: CallReader, call: CallRow, known: dict[int | None, CallRow]) -> CallRow | None:
    for _ in range(_FAILED_TRIES):
        before = call.previous and (known.get(call.previous) or reader.call_at(call.previous))
        if not before or before.context_tokens:
            return before or None
        call = before
    return None


def _lost(call: CallRow, before: CallRow) -> int:
    held = before.context_tokens or 0
    if FORMATS[before.format].caches_up_to_markers:
        held -= before.input_tokens or 0
    return min(held, call.context_tokens or 0) - (call.cache_read_tokens or 0)


def _ever_caches(reader: CallReader, session: str, protocol: str) -> bool:
    """Whether any call of the session used a cache. A server that reports none never misses."""
    query = "SELECT 1 FROM calls WHERE session = ? AND +protocol = ? AND cache_read_tokens + cache_write_tokens LIMIT 1"
    return reader.db.execute(query, (session, protocol)).fetchone() is not None
