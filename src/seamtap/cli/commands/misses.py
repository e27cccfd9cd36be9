"""`seamtap misses`: each cache miss of a session, with its cause and its price."""

import argparse
import json
import time
from itertools import islice

from seamtap.cli.commands.diff import changed_lines
from seamtap.cli.output.columns import paragraph
from seamtap.cli.output.record import NOTHING_RECORDED
from seamtap.cli.output.terminal import notice, one_line, paint
from seamtap.report.calls import iso_time
from seamtap.report.miss_causes import Cause, cause_of
from seamtap.report.misses import Miss, misses
from seamtap.report.summary import summarize
from seamtap.report.units import count, dollars, percent
from seamtap.store.reader import Filter, read_calls
from seamtap.wire.jsonio import Json

_SHOWN_LINES = 6


def run(args: argparse.Namespace) -> int:
    with read_calls() as reader:
        if not reader.last_seq():
            notice(NOTHING_RECORDED)
            return 0
        session = reader.find_session(args.session or "last")
        found = misses(reader, session)
        if not args.json:
            print(paint(one_line(f"Session {session}"), "bold"))
            print(paragraph(_overview(found, summarize(reader, Filter(session=session)).cache_hit_rate)))
        for miss in found:
            cause = cause_of(reader, miss)
            print(json.dumps(_fields(miss, cause)) if args.json else _describe(miss, cause))
    return 0


def _overview(found: list[Miss], hit_rate: float | None) -> str:
    served = f"The cache served {percent(hit_rate)} of the input."
    if not found:
        return f"No cache misses. {served}" if hit_rate else "No call read from a cache, so none is counted as a miss."
    costs = [miss.cost_usd for miss in found if miss.cost_usd is not None]
    price = "" if not costs else f", {'' if len(costs) == len(found) else 'over '}{dollars(sum(costs))} extra"
    return f"{count(len(found))} cache {'miss' if len(found) == 1 else 'misses'}{price}. {served}"


def _describe(miss: Miss, cause: Cause) -> str:
    call, clock = miss.call, time.strftime("%Y-%m-%d %H:%M", time.localtime(miss.call.time))
    price = "price unknown" if miss.cost_usd is None else f"{dollars(miss.cost_usd)} extra"
    title = f"{call.id[:8]}  {clock}  {count(miss.lost_tokens)} tokens not from the cache, {price}"
    lines = ["", paint(title, "yellow"), paragraph(cause.sentence, "  ")]
    if cause.change:
        lines += islice(changed_lines(cause.change, brief=True), _SHOWN_LINES)
        lines.append(paint(f"  seamtap diff {miss.previous.id[:8]} {call.id[:8]}", "dim"))
    return "\n".join(lines)


def _fields(miss: Miss, cause: Cause) -> Json:
    return {
        "call": miss.call.id,
        "previous": miss.previous.id,
        "time": iso_time(miss.call.time),
        "lost_tokens": miss.lost_tokens,
        "cost_usd": miss.cost_usd,
        "cause": cause.kind,
        "by": cause.by,
        "place": cause.place,
        "explanation": cause.sentence,
    }
