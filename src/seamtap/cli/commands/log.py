"""`seamtap log`: the calls, as a table or as JSON lines."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import PurePath
from shutil import get_terminal_size

from seamtap.cli.output.columns import fit
from seamtap.cli.output.record import NOTHING_RECORDED, chosen_session
from seamtap.cli.output.terminal import notice, one_line, paint, plain
from seamtap.report.calls import ending, public_fields
from seamtap.report.search import CallSearch, Hit
from seamtap.report.units import cost, duration, short_count
from seamtap.store.reader import CallReader, Filter, read_calls
from seamtap.store.records import CallRow
from seamtap.wire.model import undated

Row = tuple[CallRow, Hit | None]

_ROW = "{:8}  {:5}  {} {:>5} {:>6} {:>5} {:>8} {:>5}  {}"
_WIDTH_WITHOUT_MODEL = 63
_TABLE_ROWS = 50
_POLL_SECONDS = 0.2


def run(args: argparse.Namespace) -> int:
    rows = _rows(args)
    for line in map(_as_json, rows) if args.json else _table(rows):
        print(line, flush=args.follow or bool(args.grep))
    return 0


def _as_json(row: Row) -> str:
    call, hit = row
    found = {"match": {"place": hit.place, "text": hit.before + hit.match + hit.after}} if hit else {}
    return json.dumps(public_fields(call) | found)


def _table(rows: Iterator[Row]) -> Iterator[str]:
    """Uses fixed widths, so that rows can be printed as they come."""
    width = min(max(get_terminal_size().columns - _WIDTH_WITHOUT_MODEL, 12), 28) if sys.stdout.isatty() else 17
    group = None
    for call, hit in rows:
        if group is None:
            header = _ROW.format("ID", "TIME", "MODEL".ljust(width), "IN", "CACHE", "OUT", "COST", "TOOK", "END")
            yield paint(header, "bold")
        when = time.localtime(call.time)
        if group != (group := (when[:3], call.session)):
            about = (time.strftime("%Y-%m-%d", when), call.client, PurePath(call.project or "").name)
            yield paint(one_line(f"{', '.join(filter(None, about))}, session {call.session}"), "cyan")
        yield _table_row(call, time.strftime("%H:%M", when), width)
        if hit:
            before, match, after = (plain(text).replace("\n", " ") for text in (hit.before, hit.match, hit.after))
            yield f"  {paint(one_line(hit.place) + ':', 'dim')} {before}{paint(match, 'yellow')}{after}"


def _table_row(call: CallRow, clock: str, width: int) -> str:
    if call.is_model_call:
        name = undated(call.model or "?")
        cache = None if call.cache_read_tokens is None else call.cache_read_tokens + (call.cache_write_tokens or 0)
        counts = map(short_count, (call.input_tokens, cache, call.output_tokens))
        figures = [*counts, cost(call.cost_usd, call.cost_basis)]
    else:
        name, figures = f"{call.method} {call.path.rstrip('/').rpartition('/')[2] or '/'}", ["-"] * 4
    end = paint(ending(call), None if call.outcome == "complete" and not call.dropped else "red")
    end += paint("!", "red") if call.hook_failures else ""
    line = _ROW.format(call.id[:8], clock, fit(one_line(name), width), *figures, duration(call.duration_ms), end)
    return paint(line, "dim" if call.purpose == "side" else None)


def _rows(args: argparse.Namespace) -> Iterator[Row]:
    with read_calls() as reader:
        newest = reader.last_seq()
        only = Filter(session=chosen_session(reader, args.session), model=args.model)
        limit = args.limit
        if not newest:
            notice(NOTHING_RECORDED)
        elif not args.follow and not any(reader.calls(only, 1)):
            notice("no call matches. `seamtap log` lists them all; --model takes a glob, such as 'claude-*'.")
        elif args.grep:
            yield from _search(reader, replace(only, before_seq=newest + 1), args)
        else:
            if limit is None and not args.json:
                limit = _TABLE_ROWS
                if len(list(reader.calls(only, limit + 1))) > limit:
                    notice(f"showing the last {limit} calls; --limit N shows more.")
            yield from _matching(reader, None, _up_to(newest, reader.calls(only, limit)))
    if args.follow:
        yield from _follow(only, newest, args.grep)


def _search(reader: CallReader, only: Filter, args: argparse.Namespace) -> Iterator[Row]:
    """Yields the calls that match --grep. The table has the newest first, so that it starts at once."""
    if args.json and args.limit is None:
        rows = _matching(reader, args.grep, reader.calls(only))
    else:
        limit = _TABLE_ROWS if args.follow and args.limit is None else args.limit
        rows = islice(_matching(reader, args.grep, reader.newest_first(only)), limit)
        rows = reversed(list(rows)) if args.json or args.follow else rows
    if first := next(rows, None):
        yield from chain([first], rows)
    elif not args.follow and args.limit != 0:
        notice("no stored request or reply contains that text.")


def _matching(reader: CallReader, text: str | None, calls: Iterator[CallRow]) -> Iterator[Row]:
    if text is None:
        return ((call, None) for call in calls)
    return ((hit.call, hit) for hit in map(CallSearch(reader, text).hit_in, calls) if hit)


def _follow(only: Filter, shown: int, text: str | None) -> Iterator[Row]:
    while True:
        time.sleep(_POLL_SECONDS)
        with read_calls() as reader:  # opened each time: the store may be made, or replaced, meanwhile
            newest = reader.last_seq()
            if newest > shown:
                yield from _matching(reader, text, _up_to(newest, reader.calls(replace(only, after_seq=shown))))
            shown = newest


def _up_to(newest: int, calls: Iterator[CallRow]) -> Iterator[CallRow]:
    """Leaves calls written since `newest` was read for the next poll, so that each is printed once."""
    return (call for call in calls if (call.seq or 0) <= newest)
