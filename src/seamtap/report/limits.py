"""What is left of a subscription's limits, as last reported by the provider."""

from dataclasses import dataclass

from seamtap.report.units import span
from seamtap.store.reader import CallReader, Filter
from seamtap.wire.http.rate_limits import windows_in

_LATEST = 20  # not every reply reports them


@dataclass(frozen=True, slots=True)
class Limit:
    vendor: str
    window: str  # such as `5 hours`
    left: float  # from 0 to 1
    resets: float | None
    as_of: float


def limits(reader: CallReader, only: Filter) -> list[Limit]:
    where, values = only.where()
    query = f"SELECT seq FROM calls WHERE subscription AND protocol = ? AND {where} ORDER BY time DESC LIMIT {_LATEST}"
    found: list[Limit] = []
    for protocol in ("anthropic", "openai"):
        for (seq,) in reader.db.execute(query, (protocol, *values)).fetchall():
            call = reader.call_at(seq)
            exchange = call and reader.exchange(call)
            if call and exchange and (windows := list(windows_in(exchange.response_headers))):
                for each in sorted(windows, key=lambda window: window.seconds or 0):
                    name = ", ".join(filter(None, (span(each.seconds) if each.seconds else None, each.scope)))
                    found.append(Limit(each.vendor, name, round(max(1 - each.used, 0), 4), each.resets, call.time))
                break
    return found
